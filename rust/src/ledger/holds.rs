//! Money set aside for requests that are on their way.

use rusqlite::{Row, params};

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
    pub taken_ms: i64,
    pub expires_ms: i64,
    pub pid: i64,
}

impl Ledger {
    /// Those whose request is not in the ledger with its final count yet.
    pub fn holds(&self, now_ms: i64) -> Result<Vec<Hold>> {
        let sql =
            "SELECT s.id, h.session, h.agent, coalesce(s.root, ''), checkpoint, amount, share,
                until_requests, taken_ms, expires_ms, pid
            FROM holds h LEFT JOIN sessions s ON s.name = h.session WHERE expires_ms > ?";
        let numbered = |row: &Row| {
            let hold = Hold {
                session: row.get(1)?,
                agent: row.get(2)?,
                root: row.get(3)?,
                checkpoint: row.get(4)?,
                amount: row.get(5)?,
                share: row.get(6)?,
                until_requests: row.get(7)?,
                taken_ms: row.get(8)?,
                expires_ms: row.get(9)?,
                pid: row.get(10)?,
            };
            Ok((row.get(0)?, hold))
        };
        self.read(|| {
            let mut open = Vec::new();
            for (session, hold) in self.all::<(Option<i64>, Hold)>(sql, [now_ms], numbered)? {
                if self.settled_requests(session.unwrap_or(0), &hold.agent)? < hold.until_requests {
                    open.push(hold);
                }
            }
            Ok(open)
        })
    }

    /// Also clears away the holds of sessions that ended without a word.
    pub fn take_hold(&self, hold: &Hold) -> Result<()> {
        let Hold { session, agent, checkpoint, amount, share, until_requests, .. } = hold;
        let Hold { taken_ms, expires_ms, pid, .. } = hold;
        self.write(|| {
            self.run("DELETE FROM holds WHERE expires_ms < ?", [taken_ms])?;
            self.run(
                "INSERT OR REPLACE INTO holds
                (session, agent, checkpoint, amount, share, until_requests, taken_ms, expires_ms, pid)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![session, agent, checkpoint, amount, share, until_requests, taken_ms, expires_ms, pid],
            )
            .map(drop)
        })
    }

    pub fn release_holds(&self, session: &str, agent: Option<&str>) -> Result<()> {
        let sql = "DELETE FROM holds WHERE session = ? AND agent = coalesce(?, agent)";
        self.change(sql, params![session, agent]).map(drop)
    }
}
