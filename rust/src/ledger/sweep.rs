//! Keep up with every project on the machine at a cost that each hook call can bear.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Ledger, Limits, Result};
use crate::transcript::cursor::Stamp;
use crate::transcript::files::Found;
use crate::transcript::scan::Report;

const WALK_EVERY_MS: i64 = 60_000;
const LATELY_MS: i64 = 15 * 60_000;
const MOST_WATCHED: usize = 32;

#[derive(Default, Serialize, Deserialize)]
struct Walk {
    fingerprint: u64,
    at_ms: i64,
    since_ms: i64,
    watched: Vec<PathBuf>,
}

impl Ledger {
    pub fn read_recent(
        &self,
        folder: &Path,
        since_ms: i64,
        now_ms: i64,
        limits: Limits,
    ) -> Result<Report> {
        let note = format!("walk:{}", folder.display());
        let last: Walk = self.typed_note("", &note)?;
        let fingerprint = fingerprint(folder);
        let mut found = Found::default();
        if last.fingerprint == fingerprint
            && last.since_ms <= since_ms
            && (0..WALK_EVERY_MS).contains(&(now_ms - last.at_ms))
        {
            last.watched.into_iter().for_each(|path| found.file(path));
            return self.catch_up(found, since_ms, limits);
        }
        found.folder(folder);
        let ages = found
            .files
            .iter()
            .map(|(source, file)| (now_ms - Stamp::of(file).modified_ms(), &source.path));
        let mut lately: Vec<_> = ages.filter(|(age, _)| *age < LATELY_MS).collect();
        lately.sort_unstable();
        let watched = lately.into_iter().take(MOST_WATCHED).map(|(_, path)| path.clone()).collect();
        let report = self.catch_up(found, since_ms, limits)?;
        if report.complete {
            self.set_typed_note(
                "",
                &note,
                &Walk { fingerprint, at_ms: now_ms, since_ms, watched },
            )?;
        }
        Ok(report)
    }
}

/// Changes when a project is added or gains a session.
fn fingerprint(folder: &Path) -> u64 {
    let projects = fs::read_dir(folder).into_iter().flatten().flatten();
    projects.fold(0, |print, project| {
        let modified_ns = project.metadata().map_or(0, |folder| Stamp::of(&folder).modified_ns);
        print ^ xxh3_64_with_seed(project.file_name().as_encoded_bytes(), modified_ns as u64)
    })
}
