//! Merge freshly scanned requests with the stored ones, keeping totals and threads in step.

use std::collections::hash_map::Entry;
use std::path::PathBuf;

use rusqlite::params;
use rustc_hash::FxHashMap;

use super::requests::ROWS_AT_ONCE;
use super::rollup::Rollup;
use super::threads::Threads;
use super::{Ledger, Result};
use crate::pricing::side::{Recorded, picodollars};
use crate::transcript::cursor::Cursor;
use crate::transcript::files::Source;
use crate::transcript::request::Place;
use crate::transcript::tally::Tally;
use crate::transcript::{Chunk, Key};
use crate::usage::Name;

/// Where a session was launched, as far as its first record and its file's folder tell.
pub struct Origin {
    pub folder: Name,
    pub directory: Name,
    pub transcript: Option<PathBuf>,
}

/// For each session and agent: its file, and the tool calls that the file gained.
type Files = FxHashMap<(Name, Name), (PathBuf, Vec<Key>)>;

#[derive(Default)]
pub struct Batch {
    pub cursors: FxHashMap<PathBuf, Cursor>,
    tally: Tally,
    titles: FxHashMap<(Name, bool), String>,
    /// That of each session's latest request by its main agent.
    branches: FxHashMap<Name, Name>,
    origins: FxHashMap<Name, Origin>,
    /// By session and subagent.
    agent_kinds: FxHashMap<(Name, Name), Name>,
    recorded: FxHashMap<Name, Recorded>,
    files: Files,
}

impl Batch {
    pub fn len(&self) -> usize {
        self.tally.len()
    }

    pub fn add(&mut self, source: &Source, chunk: Chunk) {
        let is_main = source.path.file_stem().is_some_and(|stem| *stem == *source.session);
        for (session, directory) in chunk.directories {
            let transcript = (is_main && session == source.session).then(|| source.path.clone());
            let origin = Origin { folder: source.folder.clone(), directory, transcript };
            if origin.transcript.is_some()
                && self.origins.get(&session).is_some_and(|known| known.transcript.is_none())
            {
                self.origins.remove(&session);
            }
            self.origins.entry(session).or_insert(origin);
        }
        self.agent_kinds.extend(chunk.agent_kinds);
        self.recorded.extend(chunk.recorded);
        self.titles.extend(chunk.titles);
        if let Some(last) = chunk.records.iter().rfind(|record| !record.request.aside) {
            let thread = (last.request.home.session.clone(), source.agent.clone());
            if !source.agent.is_empty()
                && !self.agent_kinds.contains_key(&thread)
                && let Some(kind) = source.agent_kind()
            {
                self.agent_kinds.insert(thread.clone(), kind);
            }
            let (path, tools) = self.files.entry(thread).or_default();
            path.clone_from(&source.path);
            tools.extend(chunk.recent_tools);
            if last.request.home.agent.is_empty() {
                self.branches
                    .insert(last.request.home.session.clone(), last.request.branch.clone());
            }
        }
        chunk.records.into_iter().for_each(|record| self.tally.add(record));
    }
}

/// A session's row id and its project's.
#[derive(Clone, Copy)]
pub struct SessionIds {
    pub session: i64,
    pub project: i64,
}

/// Looks each session up once per batch.
pub struct Directory<'a> {
    ledger: &'a Ledger,
    known: FxHashMap<Name, SessionIds>,
}

impl<'a> Directory<'a> {
    pub fn new(ledger: &'a Ledger) -> Self {
        Self { ledger, known: FxHashMap::default() }
    }

    pub fn ids(&mut self, session: &Name) -> Result<SessionIds> {
        if let Some(ids) = self.known.get(session) {
            return Ok(*ids);
        }
        let ids = self.ledger.session_ids(session)?;
        self.known.insert(session.clone(), ids);
        Ok(ids)
    }
}

impl Ledger {
    pub(super) fn take_in(&self, batch: Batch) -> Result<()> {
        let Batch { tally, origins, titles, branches, agent_kinds, recorded, files, .. } = batch;
        let mut directory = Directory::new(self);
        for (session, origin) in origins {
            let ids = self.locate_session(&session, &origin)?;
            directory.known.insert(session, ids);
        }
        for ((session, is_own), title) in titles {
            let column = if is_own { "own_title" } else { "title" };
            self.label_session(directory.ids(&session)?, column, &title)?;
        }
        for (session, branch) in branches {
            self.label_session(directory.ids(&session)?, "branch", &branch)?;
        }
        for ((session, agent), kind) in agent_kinds {
            self.note_agent_kind(&session, &agent, &kind)?;
        }
        if !tally.is_empty() {
            self.merge_requests(tally, &files, &mut directory)?;
        }
        for (session, recorded) in recorded {
            let id = directory.ids(&session)?.session;
            self.run(
                "UPDATE sessions SET recorded = ? WHERE id = ?",
                [picodollars(recorded.usd), id],
            )?;
            self.claim_recorded(id, &recorded)?;
        }
        directory.known.into_values().try_for_each(|ids| self.settle_side_spend(ids))
    }

    fn merge_requests(
        &self,
        mut tally: Tally,
        files: &Files,
        directory: &mut Directory,
    ) -> Result<()> {
        let mut newest = self.newest_request()?;
        let mut keys = tally.keys();
        let known = if newest == 0 { Vec::new() } else { self.known_keys(&keys)? };
        let stored_ids = tally.join_by(&known);
        keys.iter_mut().for_each(|(_, slot)| *slot = tally.find(*slot as u32).into());

        let mut ids = vec![0; tally.len()];
        let (mut rollup, mut threads) = (Rollup::default(), Threads::new(self));
        // Two stored requests can turn out to be one; this is where the second went.
        let mut absorbed = FxHashMap::default();
        let mut unsaved = Vec::new();
        let mut noted_branches = FxHashMap::default();
        let has_keyless = self.has_keyless()?;
        for (slot, fresh) in tally.into_requests() {
            let mut same = stored_ids.get(&slot).cloned().unwrap_or_default();
            if same.is_empty() && has_keyless {
                same.extend(self.take_keyless(&fresh)?);
            }
            same.sort_unstable();
            let mut stored = Vec::new();
            for &id in &same {
                stored.extend(self.stored_request(id)?);
            }
            newest += i64::from(same.is_empty());
            let id = same.first().copied().unwrap_or(newest);
            ids[slot as usize] = id;
            absorbed.extend(same.iter().skip(1).map(|&other| (other, id)));
            let mut request = fresh;
            if same.is_empty() && request.branch.is_empty() {
                let Place { session, agent, .. } = &request.home;
                request.branch = match noted_branches.entry((session.clone(), agent.clone())) {
                    Entry::Occupied(known) => Name::clone(known.get()),
                    Entry::Vacant(new) => {
                        new.insert(self.noted_branch(session, agent)?.unwrap_or_default()).clone()
                    }
                };
            }
            for earlier in stored.iter().rev() {
                let later = std::mem::replace(&mut request, earlier.clone());
                request.merge(later);
            }
            if matches!(&stored[..], [unchanged] if *unchanged == request) {
                continue;
            }
            for earlier in &stored {
                rollup.add(earlier, -1, directory)?;
            }
            same.iter().try_for_each(|&id| self.delete_request(id))?;
            rollup.add(&request, 1, directory)?;
            threads.follow(id, &request, &stored, directory)?;
            unsaved.push((id, request));
            if unsaved.len() == ROWS_AT_ONCE {
                self.insert_requests(&unsaved, directory)?;
                unsaved.clear();
            }
        }
        self.insert_requests(&unsaved, directory)?;
        for ((session, agent), (path, tools)) in files {
            threads.note_file(directory.ids(session)?.session, agent.clone(), path, tools)?;
        }
        threads.save()?;
        rollup.save(self)?;
        for (other, id) in absorbed {
            self.move_keys(other, id)?;
            self.run("UPDATE threads SET latest = ? WHERE latest = ?", params![id, other])?;
        }
        keys.iter_mut().for_each(|(_, slot)| *slot = ids[*slot as usize]);
        self.add_keys(&keys)?;
        self.replace_provisional()?;
        files.iter().try_for_each(|((session, _), (_, tools))| {
            self.drop_estimates(directory.ids(session)?.session, tools)
        })
    }
}
