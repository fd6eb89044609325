//! For each agent, what its requests so far say about its next.

use std::collections::hash_map::Entry;
use std::path::Path;

use rusqlite::params;
use rustc_hash::FxHashMap;

use super::intake::Directory;
use super::{Ledger, Result};
use crate::transcript::attribution::{attribute, own_files};
use crate::transcript::files::subagent_files;
use crate::transcript::request::Request;
use crate::transcript::{Key, RECENT_TOOLS, tool_key};
use crate::usage::Name;

const FIVE_MINUTES_MS: i64 = 300_000;
const ONE_HOUR_MS: i64 = 3_600_000;

#[derive(Default)]
pub struct Thread {
    pub path: String,
    pub requests: i64,
    latest: i64,
    latest_ms: i64,
    latest_prompt: i64,
    pub previous_ms: i64,
    pub wrote_1h: bool,
    pub cache_ttl_ms: i64,
    pub has_missed: bool,
    /// How many of `requests` are estimates.
    pub estimates: i64,
    /// The keys of its latest tool calls, eight bytes each.
    tools: Vec<u8>,
}

impl Thread {
    pub fn called(&self, tool_use_id: &str) -> bool {
        self.tools.as_chunks().0.contains(&tool_key(tool_use_id.as_bytes()).to_le_bytes())
    }

    /// Whether its next cache write is taken to last an hour. Until one is seen, only the main
    /// agent's is.
    pub fn hour_cache(&self, agent: &str) -> bool {
        self.wrote_1h || agent.is_empty() && self.cache_ttl_ms == 0
    }

    /// Returns whether the request is now the latest.
    fn advance(&mut self, id: i64, request: &Request) -> bool {
        self.requests += 1;
        self.estimates += i64::from(request.is_estimate());
        if request.at_ms < self.latest_ms {
            return false;
        }
        let tokens = &request.charge.tokens;
        let should_have_hit = request.at_ms - self.latest_ms < self.cache_ttl_ms
            && request.context() >= self.latest_prompt;
        self.has_missed |= should_have_hit && tokens.cache_read < self.latest_prompt / 2;
        if tokens.cache_write() > 0 {
            self.cache_ttl_ms =
                if tokens.cache_write_5m > 0 { FIVE_MINUTES_MS } else { ONE_HOUR_MS };
            self.wrote_1h |= tokens.cache_write_1h > 0;
        }
        self.previous_ms = self.latest_ms;
        (self.latest, self.latest_ms, self.latest_prompt) = (id, request.at_ms, request.context());
        true
    }
}

/// The threads that a batch touches.
pub struct Threads<'a> {
    ledger: &'a Ledger,
    open: FxHashMap<(i64, Name), Thread>,
}

impl<'a> Threads<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        Self { ledger, open: FxHashMap::default() }
    }

    /// Add a request to each thread that its `earlier` forms were not in.
    pub fn follow(
        &mut self,
        id: i64,
        request: &Request,
        earlier: &[Request],
        directory: &mut Directory,
    ) -> Result<()> {
        for place in request.places().filter(|_| !request.aside) {
            let mut known = earlier.iter().flat_map(Request::places);
            if !known.any(|known| known.session == place.session && known.agent == place.agent) {
                self.thread(directory.ids(&place.session)?.session, place.agent.clone())?
                    .advance(id, request);
            }
        }
        Ok(())
    }

    pub fn note_file(
        &mut self,
        session: i64,
        agent: Name,
        path: &Path,
        tools: &[Key],
    ) -> Result<()> {
        let thread = self.thread(session, agent)?;
        thread.path = path.to_string_lossy().into_owned();
        thread.tools.extend(tools.iter().flat_map(|key| key.to_le_bytes()));
        thread.tools.drain(..thread.tools.len().saturating_sub(8 * RECENT_TOOLS));
        Ok(())
    }

    pub fn save(self) -> Result<()> {
        for ((session, agent), t) in self.open {
            self.ledger.run(
                "INSERT OR REPLACE INTO threads (session, agent, path, requests, latest, latest_ms,
                    latest_prompt, previous_ms, wrote_1h, cache_ttl_ms, has_missed, tools)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                params![
                    session,
                    agent,
                    t.path,
                    t.requests,
                    t.latest,
                    t.latest_ms,
                    t.latest_prompt,
                    t.previous_ms,
                    t.wrote_1h,
                    t.cache_ttl_ms,
                    t.has_missed,
                    t.tools,
                ],
            )?;
        }
        Ok(())
    }

    fn thread(&mut self, session: i64, agent: Name) -> Result<&mut Thread> {
        Ok(match self.open.entry((session, agent)) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(free) => {
                let stored = self.ledger.stored_thread(session, &free.key().1)?;
                free.insert(stored.unwrap_or_default())
            }
        })
    }
}

impl Ledger {
    /// An agent's thread with its latest request. What is stored knows only of transcripts, so
    /// that a provisional request leaves no trace once it is replaced.
    pub fn thread(&self, session: &str, agent: &str) -> Result<Option<(Thread, Request)>> {
        self.read(|| {
            let Some(ids) = self.known_session(session)? else { return Ok(None) };
            let mut thread = self.stored_thread(ids.session, agent)?.unwrap_or_default();
            let mut latest = self.bare_request(thread.latest)?;
            for request in self.provisional_requests(ids.session, agent)? {
                if thread.advance(0, &request) {
                    latest = Some(request);
                }
            }
            Ok(latest.map(|latest| (thread, latest)))
        })
    }

    /// Each agent that hooks have seen, and `also` unless it is empty, with its thread and how sure
    /// that is. It looks at the session's files, and at threads whose files are gone.
    pub fn agent_threads(
        &self,
        session: &str,
        also: &str,
    ) -> Result<Vec<(String, (String, &'static str))>> {
        let known = self.session(session)?.filter(|known| !known.transcript.is_empty());
        let on_disk = known.map(|known| subagent_files(Path::new(&known.transcript)));
        let on_disk =
            on_disk.into_iter().flatten().map(|(source, ms)| (source.agent.to_string(), ms));
        let read = self.thread_files(session)?.into_iter().map(|(name, _)| (name, i64::MIN));
        let files: FxHashMap<String, i64> = read.chain(on_disk).collect();
        let seen = self.agents(session, None)?.into_iter();
        let mut agents: Vec<_> = seen.map(|agent| (agent.id, agent.started_ms)).collect();
        if !also.is_empty() && agents.iter().all(|(id, _)| id != also) {
            agents.push((also.to_owned(), i64::MAX));
        }
        let threads = attribute(&Vec::from_iter(files), &agents);
        Ok(agents.into_iter().map(|(id, _)| id).zip(threads).collect())
    }

    /// The one thread that is named after an agent; else the agent's id.
    pub(super) fn thread_name(&self, session: i64, agent: &str) -> Result<String> {
        let sql = "SELECT 1 FROM threads WHERE session = ? AND agent = ?";
        if agent.is_empty() || self.one(sql, params![session, agent], |_| Ok(()))?.is_some() {
            return Ok(agent.to_owned());
        }
        let sql = "SELECT agent FROM threads WHERE session = ? AND instr(agent, ?)";
        let names: Vec<String> = self.all(sql, params![session, agent], |row| row.get(0))?;
        let own = own_files(names.iter().map(String::as_str)).get(agent).copied().flatten();
        Ok(own.unwrap_or(agent).to_owned())
    }

    /// How many of an agent's requests are here with their final count.
    pub(super) fn settled_requests(&self, session: i64, agent: &str) -> Result<i64> {
        let sql = "SELECT (SELECT count(*) FROM provisional WHERE session = ?1 AND agent = ?2 AND NOT aside)
            + coalesce((SELECT requests - (NOT settled) FROM threads t JOIN requests r ON r.id = t.latest
                WHERE t.session = ?1 AND t.agent = ?2), 0)";
        let values = params![session, self.thread_name(session, agent)?];
        Ok(self.one(sql, values, |row| row.get(0))?.unwrap_or(0))
    }

    pub fn thread_files(&self, session: &str) -> Result<Vec<(String, String)>> {
        let sql = "SELECT agent, path FROM threads WHERE path <> ''
            AND session = (SELECT id FROM sessions WHERE name = ?)";
        self.all(sql, [session], |row| row.try_into())
    }

    fn stored_thread(&self, session: i64, agent: &str) -> Result<Option<Thread>> {
        let sql = "SELECT path, requests, latest, latest_ms, latest_prompt, previous_ms, wrote_1h,
            cache_ttl_ms, has_missed, tools FROM threads WHERE session = ? AND agent = ?";
        self.one(sql, params![session, agent], |row| {
            let (
                path,
                requests,
                latest,
                latest_ms,
                latest_prompt,
                previous_ms,
                wrote_1h,
                cache_ttl_ms,
                has_missed,
                tools,
            ) = row.try_into()?;
            Ok(Thread {
                path,
                requests,
                latest,
                latest_ms,
                latest_prompt,
                previous_ms,
                wrote_1h,
                cache_ttl_ms,
                has_missed,
                estimates: 0,
                tools,
            })
        })
    }
}
