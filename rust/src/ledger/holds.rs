//! Money set aside for requests that are on their way.

use rusqlite::params;

use super::{Ledger, Result};

pub struct Hold {
    pub session: String,
    pub agent: String,
    pub root: String,
    /// What the hold was taken at, so that the same event seen twice holds once.
    pub checkpoint: String,
    pub amount: i64,
    /// What it holds of a share such as `fanout`, which reckons with a warm cache.
    pub share: i64,
    pub until_requests: i64,
    pub expires_ms: i64,
    pub pid: i64,
}

impl Ledger {
    /// Those whose request is not in the ledger with its final count yet.
    pub fn holds(&self, now_ms: i64) -> Result<Vec<Hold>> {
        let sql = "SELECT h.session, h.agent, coalesce(s.root, ''), checkpoint, amount, share, until_requests, expires_ms, pid
            FROM holds h LEFT JOIN sessions s ON s.name = h.session
            LEFT JOIN threads t ON t.session = s.id AND t.agent = coalesce(
                (SELECT agent FROM threads WHERE session = s.id AND agent = h.agent),
                -- The file may be agent-<name>-<id>.jsonl.
                (SELECT agent FROM threads WHERE session = s.id
                    AND substr(agent, -1 - length(h.agent)) = '-' || h.agent))
            LEFT JOIN requests r ON r.id = t.latest
            WHERE expires_ms > ? AND coalesce(t.requests - (NOT r.settled), 0) < until_requests";
        self.all(sql, [now_ms], |row| {
            let (session, agent, root, checkpoint, amount, share, until_requests, expires_ms, pid) =
                row.try_into()?;
            Ok(Hold {
                session,
                agent,
                root,
                checkpoint,
                amount,
                share,
                until_requests,
                expires_ms,
                pid,
            })
        })
    }

    pub fn take_hold(&self, hold: &Hold) -> Result<()> {
        let Hold {
            session, agent, checkpoint, amount, share, until_requests, expires_ms, pid, ..
        } = hold;
        self.change(
            "INSERT OR REPLACE INTO holds (session, agent, checkpoint, amount, share, until_requests, expires_ms, pid)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![session, agent, checkpoint, amount, share, until_requests, expires_ms, pid],
        )
        .map(drop)
    }

    /// Also clears away the holds of sessions that ended without a word.
    pub fn release_holds(&self, session: &str, agent: Option<&str>) -> Result<()> {
        let sql = "DELETE FROM holds WHERE session = ? AND agent = coalesce(?, agent)
            OR expires_ms < 1000 * unixepoch()";
        self.change(sql, params![session, agent]).map(drop)
    }
}
