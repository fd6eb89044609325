//! Read what files have gained since their cursors. Scanning happens outside the write lock:
//! taking the same records in twice changes nothing.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::intake::Batch;
use super::sweep::{Listing, WALK_AGENTS};
use super::{Ledger, Result};
use crate::transcript::cursor::{Cursor, Stamp, sample};
use crate::transcript::files::{self, Found};
use crate::transcript::scan::{self, Job, Report};

/// These bound memory, and how long others wait for the lock. Keys go in fastest all at once, but
/// a read with a deadline must not leave much to write when its time is up.
const BATCH_REQUESTS: usize = 125_000;
const HURRIED_BATCH_REQUESTS: usize = 25_000;

#[derive(Default)]
pub struct Limits<'a> {
    pub deadline: Option<Instant>,
    /// Told the bytes done and the bytes to do; returning false ends the read.
    pub progress: Option<&'a mut dyn FnMut(u64, u64) -> bool>,
}

/// A session's `agent-*.jsonl` neighbours, looked for again only when their folder changes.
#[derive(Default, Serialize, Deserialize)]
struct Neighbours {
    folder_ns: i64,
    paths: Vec<PathBuf>,
}

impl Ledger {
    pub fn read_session(&self, transcript: &Path, session: &str, limits: Limits) -> Result<Report> {
        let mut found = Found::default();
        found.session(transcript);
        for (source, _) in &mut found.files {
            source.session = session.into();
        }
        let folder = transcript.parent().and_then(|folder| folder.metadata().ok());
        let folder_ns = folder.map_or(0, |folder| Stamp::of(&folder).modified_ns);
        let mut neighbours: Neighbours = self.typed_note(session, "neighbours")?;
        if neighbours.folder_ns != folder_ns {
            let paths = match self.has_older_subagents(transcript, folder_ns)? {
                true => files::older_subagents(transcript, session),
                false => Vec::new(),
            };
            neighbours = Neighbours { folder_ns, paths };
            self.set_typed_note(session, "neighbours", &neighbours)?;
        }
        neighbours.paths.into_iter().for_each(|path| found.file(path));
        self.catch_up(found, 0, limits)
    }

    pub fn read_paths(&self, paths: &[PathBuf], since_ms: i64, limits: Limits) -> Result<Report> {
        let mut found = Found::default();
        paths.iter().for_each(|path| found.path(path));
        self.catch_up(found, since_ms, limits)
    }

    /// The transcripts among or under `paths`, as far as they have been read. None is opened.
    pub fn survey(&self, paths: &[PathBuf]) -> Result<Report> {
        let mut found = Found::default();
        paths.iter().for_each(|path| found.path(path));
        found.sort();
        let (files, unreadable) = (found.files.len(), found.unreadable);
        let mut report = Report { files, complete: true, unreadable, ..Report::default() };
        self.read(|| {
            for (source, _) in &found.files {
                let cursor = self.cursor(&source.path)?.unwrap_or_default();
                report.bytes += cursor.offset as u64;
                report.broken_lines += cursor.broken_lines;
            }
            Ok(report)
        })
    }

    pub fn broken_lines(&self, session: &str) -> Result<i64> {
        let sql = "SELECT total(broken_lines) FROM files WHERE path IN
            (SELECT t.path FROM threads t JOIN sessions s ON s.id = t.session WHERE s.name = ?1
             UNION SELECT transcript FROM sessions WHERE name = ?1)";
        Ok(self.one(sql, [session], |row| row.get::<_, f64>(0))?.unwrap_or(0.0) as i64)
    }

    pub(super) fn catch_up(
        &self,
        mut found: Found,
        since_ms: i64,
        mut limits: Limits,
    ) -> Result<Report> {
        let unreadable = std::mem::take(&mut found.unreadable);
        let (jobs, mut cursors) = self.read(|| self.plan(found, since_ms))?;
        let mut report = Report { files: jobs.len(), unreadable, ..Report::default() };
        let to_do = jobs.iter().map(|job| job.stamp.size as u64 - job.from).sum();
        let mut failed = vec![false; jobs.len()];
        let most_requests = limits.deadline.map_or(BATCH_REQUESTS, |_| HURRIED_BATCH_REQUESTS);
        let (mut batch, mut stored) = (Batch::default(), Ok(()));
        report.complete = scan::scan_all(&jobs, |stretch, scanned| {
            let (job, cursor) = (&jobs[stretch.job], &mut cursors[stretch.job]);
            match scanned {
                // The cursor must not pass a stretch that was not read.
                Ok(_) if failed[stretch.job] => {}
                Ok(scanned) => {
                    report.bytes += stretch.bytes();
                    report.broken_lines += scanned.chunk.broken_lines;
                    cursor.broken_lines += scanned.chunk.broken_lines;
                    cursor.offset = scanned.next.map_or(cursor.offset, |next| next as i64);
                    cursor.stamp = Stamp { size: stretch.end as i64, ..job.stamp };
                    batch.add(&job.source, scanned.chunk);
                    batch.cursors.insert(job.source.path.clone(), *cursor);
                }
                Err(error) => {
                    failed[stretch.job] = true;
                    report.failed(job, &error);
                }
            }
            if batch.len() >= most_requests {
                stored = self.store(std::mem::take(&mut batch));
            }
            let go_on = stored.is_ok()
                && limits.progress.as_mut().is_none_or(|tell| tell(report.bytes, to_do))
                && limits.deadline.is_none_or(|deadline| Instant::now() < deadline);
            if go_on { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        self.bytes_read.update(|bytes| bytes + report.bytes);
        stored.and_then(|()| self.store(batch)).map(|()| report)
    }

    /// Whether any session beside `transcript` has them. One session looks for all the others.
    fn has_older_subagents(&self, transcript: &Path, folder_ns: i64) -> Result<bool> {
        let Some(folder) = transcript.parent().filter(|_| folder_ns != 0) else { return Ok(true) };
        let note = format!("{WALK_AGENTS}{}", folder.display());
        let (seen_ns, mut has): (i64, bool) = self.typed_note("", &note)?;
        if seen_ns != folder_ns {
            let listing = Listing::of(folder, folder_ns);
            has = listing.names.iter().any(|name| name.as_encoded_bytes().starts_with(b"agent-"));
            self.last_listing.replace(listing);
            self.set_typed_note("", &note, &(folder_ns, has))?;
        }
        Ok(has)
    }

    fn plan(&self, mut found: Found, since_ms: i64) -> Result<(Vec<Job>, Vec<Cursor>)> {
        found.sort();
        let mut planned = (Vec::new(), Vec::new());
        for (source, metadata) in found.files {
            let stamp = Stamp::of(&metadata);
            if stamp.modified_ms() < since_ms {
                continue;
            }
            let cursor = match self.cursor(&source.path)? {
                Some(cursor) if cursor.stamp == stamp => continue,
                Some(cursor) if cursor.still_holds(&source.path, &stamp) => cursor,
                _ => Cursor::default(),
            };
            planned.extend([(
                Job { source, stamp, from: cursor.offset.min(stamp.size) as u64 },
                cursor,
            )]);
        }
        Ok(planned)
    }

    fn cursor(&self, path: &Path) -> Result<Option<Cursor>> {
        let sql = "SELECT size, modified_ns, changed_ns, inode, offset, sample, broken_lines
            FROM files WHERE path = ?";
        self.one(sql, [path.to_string_lossy()], |row| {
            let (size, modified_ns, changed_ns, inode, offset, sample, broken_lines) =
                row.try_into()?;
            Ok(Cursor {
                stamp: Stamp { size, modified_ns, changed_ns, inode },
                offset,
                sample,
                broken_lines,
            })
        })
    }

    fn store(&self, mut batch: Batch) -> Result<()> {
        if batch.cursors.is_empty() {
            return Ok(());
        }
        // A file that has gone meanwhile keeps its requests, and needs no cursor.
        let sampled =
            std::mem::take(&mut batch.cursors).into_iter().filter_map(|(path, cursor)| {
                let sample = sample(&path, cursor.offset).ok()?;
                Some((path, cursor, sample))
            });
        let sampled: Vec<_> = sampled.collect();
        self.write(|| {
            self.take_in(batch)?;
            for (path, Cursor { stamp, offset, broken_lines, .. }, sample) in sampled {
                let Stamp { size, modified_ns, changed_ns, inode } = stamp;
                self.run(
                    "INSERT OR REPLACE INTO files (path, size, modified_ns, changed_ns, inode, offset,
                        sample, broken_lines) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    params![path.to_string_lossy(), size, modified_ns, changed_ns, inode, offset, sample, broken_lines],
                )?;
            }
            Ok(())
        })
    }
}
