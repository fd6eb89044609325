//! Sessions, their projects and their subagents.

use std::path::Path;

use rusqlite::{Row, params};

use super::intake::{Origin, SessionIds};
use super::{Ledger, Result};
use crate::transcript::files::folder_name;
use crate::transcript::tool_key;

pub struct Session {
    pub id: String,
    pub project: String,
    pub root: String,
    pub transcript: String,
    pub seen_ms: i64,
    pub ended: bool,
    pub reported: i64,
    pub recorded: i64,
    pub inherited: i64,
    pub branch: String,
    pub title: String,
}

pub struct Agent {
    pub id: String,
    pub kind: String,
    pub state: String,
    pub started_ms: i64,
    pub seen_ms: i64,
}

const SESSION: &str = "SELECT name, coalesce(p.path, s.root), s.root, transcript, seen_ms, ended,
    reported, recorded, inherited, branch, iif(own_title = '', title, own_title)
    FROM sessions s LEFT JOIN projects p ON p.id = s.project";
const AGENT_KIND: &str = "agent-kind:";
const AGENT: &str = "SELECT id, kind, state, started_ms, seen_ms FROM agents WHERE session = ?1";

fn session_from(row: &Row) -> rusqlite::Result<Session> {
    let (
        id,
        project,
        root,
        transcript,
        seen_ms,
        ended,
        reported,
        recorded,
        inherited,
        branch,
        title,
    ) = row.try_into()?;
    Ok(Session {
        id,
        project,
        root,
        transcript,
        seen_ms,
        ended,
        reported,
        recorded,
        inherited,
        branch,
        title,
    })
}

fn agent_from(row: &Row) -> rusqlite::Result<Agent> {
    let (id, kind, state, started_ms, seen_ms) = row.try_into()?;
    Ok(Agent { id, kind, state, started_ms, seen_ms })
}

impl Ledger {
    pub fn session(&self, session: &str) -> Result<Option<Session>> {
        self.one(&format!("{SESSION} WHERE name = ?"), [session], session_from)
    }

    pub fn sessions(&self, seen_since_ms: i64) -> Result<Vec<Session>> {
        let sql = format!("{SESSION} WHERE seen_ms >= ? ORDER BY seen_ms DESC, s.id DESC");
        self.all(&sql, [seen_since_ms], session_from)
    }

    pub fn see_session(
        &self,
        session: &str,
        transcript: &str,
        root: &str,
        now_ms: i64,
        ended: bool,
    ) -> Result<()> {
        self.write(|| {
            let ids = self.session_ids(session)?;
            self.run(
                "UPDATE sessions SET transcript = iif(?2 = '', transcript, ?2), root = ?3, seen_ms = ?4,
                    ended = ?5 WHERE id = ?1",
                params![ids.session, transcript, root, now_ms, ended],
            )?;
            // A worktree's transcripts count toward the project whose config it runs under.
            self.run("UPDATE projects SET root = ?2 WHERE id = ?1 AND root <> ?2", params![ids.project, root])
        })?;
        Ok(())
    }

    pub fn report_total(&self, session: &str, own: i64, inherited: i64) -> Result<()> {
        let sql = "UPDATE sessions SET inherited = ?2,
            reported = max(?1, reported + max(inherited, 0) - max(?2, 0)) WHERE id = ?3";
        self.write(|| self.run(sql, [own, inherited, self.session_ids(session)?.session])).map(drop)
    }

    pub fn agent(&self, session: &str, agent: &str) -> Result<Option<Agent>> {
        self.one(&format!("{AGENT} AND id = ?2"), [session, agent], agent_from)
    }

    pub fn agents(&self, session: &str, state: Option<&str>) -> Result<Vec<Agent>> {
        let mut agents = match state {
            Some(state) => {
                self.all(&format!("{AGENT} AND state = ?2"), [session, state], agent_from)?
            }
            None => self.all(AGENT, [session], agent_from)?,
        };
        agents.sort_by_key(|agent| agent.started_ms);
        Ok(agents)
    }

    pub fn see_agent(
        &self,
        session: &str,
        agent: &str,
        kind: &str,
        state: &str,
        now_ms: i64,
    ) -> Result<()> {
        let values = params![session, agent, kind, state, now_ms];
        let update = "UPDATE agents SET kind = iif(?3 = '', kind, ?3), state = ?4, seen_ms = ?5
            WHERE session = ?1 AND id = ?2";
        let insert = "INSERT INTO agents (session, id, kind, state, started_ms, seen_ms)
            VALUES (?1, ?2, ?3, ?4, ?5, ?5)";
        self.write(|| {
            if self.run(update, values)? == 0 { self.run(insert, values).map(drop) } else { Ok(()) }
        })
    }

    /// The type of each subagent, as its files gave it. It outlasts them and the session's notes.
    pub fn agent_kinds(&self, session: &str) -> Result<Vec<(String, String)>> {
        let prefix = format!("{AGENT_KIND}{session}/");
        let kind = |(key, json): (String, Vec<u8>)| {
            Some((key[prefix.len()..].to_owned(), serde_json::from_slice(&json).ok()?))
        };
        Ok(self.notes("", &prefix)?.into_iter().filter_map(kind).collect())
    }

    pub(super) fn note_agent_kind(&self, session: &str, agent: &str, kind: &str) -> Result<()> {
        let key = format!("{AGENT_KIND}{session}/{agent}");
        if self.note("", &key)?.is_some() { Ok(()) } else { self.set_typed_note("", &key, &kind) }
    }

    pub fn count_attempt(&self, session: &str, tool_use_id: &str, tool: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO attempts (session, call, tool) VALUES (?, ?, ?)";
        let call = tool_key(format!("{tool}:{tool_use_id}").as_bytes());
        self.write(|| self.run(sql, params![self.session_ids(session)?.session, call, tool]))
            .map(drop)
    }

    pub fn attempts(&self, session: &str) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT tool, count(*) FROM attempts
            WHERE session = (SELECT id FROM sessions WHERE name = ?) GROUP BY tool ORDER BY 2 DESC, 1";
        self.all(sql, [session], |row| row.try_into())
    }

    pub(super) fn label_session(&self, ids: SessionIds, column: &str, text: &str) -> Result<()> {
        let sql = format!("UPDATE sessions SET {column} = ?1 WHERE id = ?2 AND {column} <> ?1");
        self.run(&sql, params![text, ids.session]).map(drop)
    }

    pub(super) fn known_session(&self, session: &str) -> Result<Option<SessionIds>> {
        let ids = |row: &Row| Ok(SessionIds { session: row.get(0)?, project: row.get(1)? });
        self.one("SELECT id, project FROM sessions WHERE name = ?", [session], ids)
    }

    pub(super) fn session_ids(&self, session: &str) -> Result<SessionIds> {
        if let Some(ids) = self.known_session(session)? {
            return Ok(ids);
        }
        self.run("INSERT INTO sessions (name) VALUES (?)", [session])?;
        Ok(SessionIds { session: self.db.last_insert_rowid(), project: 0 })
    }

    /// Give a session its project, which then never changes: period totals are filed under it.
    pub(super) fn locate_session(&self, session: &str, origin: &Origin) -> Result<SessionIds> {
        let ids = self.session_ids(session)?;
        if ids.project != 0 {
            return Ok(ids);
        }
        // The agent may have changed directory since the launch, which the folder is named after.
        let mut above = Path::new(&*origin.directory).ancestors().filter_map(Path::to_str);
        let launch = above.find(|path| folder_name(path) == *origin.folder);
        let path = launch.unwrap_or(if origin.directory.is_empty() {
            &origin.folder
        } else {
            &origin.directory
        });
        let names = [&*origin.folder, path];
        let project = match self.one(
            "SELECT id FROM projects WHERE folder = ? AND path = ?",
            names,
            |row| row.get(0),
        )? {
            Some(project) => project,
            None => {
                self.run("INSERT INTO projects (folder, path) VALUES (?, ?)", names)?;
                self.db.last_insert_rowid()
            }
        };
        self.run(
            "UPDATE sessions SET project = ?, transcript = iif(transcript = '', ?, transcript) WHERE id = ?",
            params![project, origin.transcript.as_deref().unwrap_or(Path::new("")).to_string_lossy(), ids.session],
        )?;
        Ok(SessionIds { project, ..ids })
    }
}
