//! One SQLite file per user: file cursors, requests, rolled-up totals, agents and holds.

mod backup;
mod branches;
mod cache;
mod catch_up;
mod holds;
mod identity;
mod intake;
mod keys;
mod notes;
mod pages;
mod projects;
mod provisional;
mod prune;
mod queue;
mod requests;
mod rollup;
mod salvage;
mod sessions;
mod side;
mod spend;
mod sweep;
mod threads;

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

pub use cache::{Repriced, Spenders};
pub use catch_up::Limits;
pub use holds::Hold;
use identity::Identity;
pub use provisional::Observed;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row};
pub use sessions::{Agent, Session};
pub use threads::Thread;

const PAGE_SIZE: usize = 2048;
const MIGRATIONS: [&str; 3] = [
    include_str!("migrations/1.sql"),
    include_str!("migrations/2.sql"),
    include_str!("migrations/3.sql"),
];
/// Each new process reads the whole log, while emptying it costs a sync to disk.
const LONGEST_LOG: u64 = 256 << 10;
const LONG_READ: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the ledger is damaged ({0})")]
    Damaged(rusqlite::Error),
    #[error("the ledger cannot be used ({0})")]
    Unusable(rusqlite::Error),
    #[error("the ledger was written by a newer brake; upgrade this one")]
    TooNew,
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType};
        match (&error, error.sqlite_error_code()) {
            (InvalidColumnType(..) | FromSqlConversionFailure(..), _)
            | (_, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => {
                Self::Damaged(error)
            }
            _ => Self::Unusable(error),
        }
    }
}

pub type Result<T> = std::result::Result<T, Error>;

pub struct Ledger {
    db: Connection,
    path: Option<PathBuf>,
    files: Vec<Identity>,
    version_at_open: usize,
    is_retired: bool,
    wait_at_open: Duration,
    longest_wait: Duration,
    deadline: Option<Instant>,
    turn: RefCell<Option<queue::Turn>>,
    open_transactions: Cell<u32>,
    last_listing: RefCell<sweep::Listing>,
    /// Of transcripts, since memory was last given back.
    bytes_read: Cell<u64>,
}

impl Ledger {
    /// With no path the ledger lives in memory.
    pub fn open(path: Option<&Path>, wait: Duration) -> Result<Self> {
        let Some(path) = path else {
            return Self::from_connection(Connection::open_in_memory()?, None, wait);
        };
        // Taken first, so that a file which is replaced meanwhile makes the ledger stale.
        let before = Identity::of(path, "");
        let mut ledger = Self::from_connection(Connection::open(path)?, Some(path), wait)?;
        ledger.files.extend(before.or_else(|| Identity::of(path, "")));
        ledger.files.extend(["-wal", "-shm"].iter().filter_map(|log| Identity::of(path, log)));
        Ok(ledger)
    }

    fn from_connection(db: Connection, path: Option<&Path>, wait: Duration) -> Result<Self> {
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        db.set_prepared_statement_cache_capacity(48);
        let mut ledger = Self {
            db,
            path: path.map(Path::to_owned),
            files: Vec::new(),
            version_at_open: 0,
            is_retired: false,
            wait_at_open: wait,
            longest_wait: wait,
            deadline: None,
            turn: RefCell::new(None),
            open_transactions: Cell::new(0),
            last_listing: RefCell::default(),
            bytes_read: Cell::new(0),
        };
        ledger.wait_for_locks(wait, None)?;
        ledger.db.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -24000",
        )?;
        ledger.version_at_open = ledger.version()?;
        if ledger.version_at_open != MIGRATIONS.len() {
            ledger.migrate(wait)?;
            ledger.version_at_open = ledger.version()?;
        }
        Ok(ledger)
    }

    /// Whether a process that keeps the ledger open must close it and open it again.
    pub fn is_stale(&self) -> bool {
        // The files come first: SQLite maps the log's index, and reading an emptied one is fatal.
        self.is_retired
            || !self.has_its_files()
            || self.version().ok() != Some(self.version_at_open)
    }

    /// After a failure, a new connection may succeed where this one would fail for good.
    pub fn mark_stale(&mut self) {
        self.is_retired = true;
    }

    fn has_its_files(&self) -> bool {
        self.files.iter().all(Identity::holds)
    }

    /// Wait for no lock once `time` has passed. None goes back to the wait given at the opening.
    pub fn give_up_after(&mut self, time: Option<Duration>) -> Result<()> {
        let deadline = time.map(|time| Instant::now() + time);
        self.wait_for_locks(time.unwrap_or(self.wait_at_open), deadline)
    }

    /// Bound each wait for a lock, and all of them by a deadline.
    fn wait_for_locks(&mut self, each: Duration, deadline: Option<Instant>) -> Result<()> {
        (self.longest_wait, self.deadline) = (each, deadline);
        let mut since = Instant::now();
        // SQLite's own handler backs off to 100 ms, which starves whoever has waited longest.
        Ok(self.db.busy_handler(Some(move |tries: i32| {
            if tries == 0 {
                since = Instant::now();
            }
            std::thread::sleep(Duration::from_millis(1 + tries.min(7) as u64));
            since.elapsed() < each && deadline.is_none_or(|deadline| Instant::now() < deadline)
        }))?)
    }

    pub fn begin(&self) -> Result<()> {
        if self.open_transactions.get() == 0 {
            self.end_reading()?;
            let turn = self.wait_for_turn(self.longest_wait);
            self.db.execute_batch("BEGIN IMMEDIATE")?;
            self.turn.replace(turn);
        }
        self.open_transactions.update(|open| open + 1);
        Ok(())
    }

    pub fn end(&self, commit: bool) -> Result<()> {
        self.open_transactions.update(|open| open.saturating_sub(1));
        if self.open_transactions.get() > 0 {
            return Ok(());
        }
        let _turn = self.turn.take();
        let committed = if commit { self.db.execute_batch("COMMIT") } else { Ok(()) };
        if !self.db.is_autocommit() {
            self.db.execute_batch("ROLLBACK")?;
        }
        Ok(committed?)
    }

    /// Until `end_reading` or a write, reads see one state and keep no writer waiting.
    pub fn begin_reading(&self) -> Result<()> {
        if self.db.is_autocommit() {
            self.db.execute_batch("BEGIN")?;
        }
        Ok(())
    }

    pub fn end_reading(&self) -> Result<()> {
        if self.open_transactions.get() == 0 && !self.db.is_autocommit() {
            self.db.execute_batch("COMMIT")?;
        }
        Ok(())
    }

    /// End a piece of work, so that the next finds the ledger as if it had just been opened.
    pub fn finish(&mut self) -> Result<()> {
        let shortened = if self.has_its_files() { self.shorten_log() } else { Ok(()) };
        self.last_listing.take();
        // Cached pages take up to 24 MB, and would hide what is done to the file behind SQLite.
        self.db.release_memory()?;
        if self.bytes_read.get() > LONG_READ {
            self.bytes_read.set(0);
            give_memory_back();
        }
        self.give_up_after(None).and(shortened)
    }

    /// Empty a long log. Only a very long one is worth waiting for others.
    fn shorten_log(&mut self) -> Result<()> {
        let log = self.beside("-wal");
        let length = || log.as_ref().and_then(|log| log.metadata().ok()).map_or(0, |log| log.len());
        let patience = match length() {
            0..=LONGEST_LOG => return Ok(()),
            long => Duration::from_millis(if long > 4 * LONGEST_LOG { 500 } else { 0 }),
        };
        if let Some(_turn) = self.wait_for_turn(patience)
            && length() > LONGEST_LOG
        {
            self.wait_for_locks(patience / 5, self.deadline)?;
            self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
        }
        Ok(())
    }

    /// Let go of the file, with the log written into it if nobody else has it open. From then on
    /// this is an empty ledger in memory.
    pub fn close(&mut self) -> Result<()> {
        // SQLite would write the log into an emptied file, and delete its successor's log.
        self.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, !self.has_its_files())?;
        *self = Self::open(None, self.longest_wait)?;
        self.mark_stale();
        Ok(())
    }

    pub fn problems(&self) -> Result<Vec<String>> {
        let mut found = self.all("PRAGMA integrity_check(5)", [], |row| row.get::<_, String>(0))?;
        found.retain(|finding| finding != "ok");
        Ok(found)
    }

    fn beside(&self, suffix: &str) -> Option<PathBuf> {
        Some(with_suffix(self.path.as_ref()?, suffix))
    }

    fn wait_for_turn(&self, within: Duration) -> Option<queue::Turn> {
        self.wait_in_line("-queue", within)
    }

    fn wait_in_line(&self, line: &str, within: Duration) -> Option<queue::Turn> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        queue::wait_for_turn(&self.beside(line)?, within.min(left.unwrap_or(within)))
    }

    fn version(&self) -> Result<usize> {
        Ok(self.db.query_row("PRAGMA user_version", [], |row| row.get::<_, u32>(0))? as usize)
    }

    fn migrate(&self, wait: Duration) -> Result<()> {
        if self.version()? > MIGRATIONS.len() {
            let oldest =
                self.one("SELECT oldest_writer FROM format", [], |row| row.get::<_, u32>(0))?;
            let may_write = oldest.is_some_and(|oldest| oldest as usize <= MIGRATIONS.len());
            return if may_write { Ok(()) } else { Err(Error::TooNew) };
        }
        // Changing the journal mode does not wait for locks by itself.
        let since = Instant::now();
        let format = format!("PRAGMA page_size = {PAGE_SIZE}; PRAGMA journal_mode = WAL");
        while let Err(error) = self.db.execute_batch(&format) {
            if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || since.elapsed() > wait
            {
                return Err(error.into());
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        self.write(|| {
            for (done, migration) in MIGRATIONS.iter().enumerate().skip(self.version()?) {
                self.db.execute_batch(migration)?;
                self.db.pragma_update(None, "user_version", done as u32 + 1)?;
            }
            Ok(())
        })
    }

    fn write<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.begin()?;
        // The process outlives a panic, and the lock must not.
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let ended = self.end(matches!(outcome, Ok(Ok(_))));
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).and_then(|value| ended.map(|()| value))
    }

    /// Run many queries on one snapshot, and under one lock.
    fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        self.begin_reading()?;
        let outcome = catch_unwind(AssertUnwindSafe(work));
        let ended = self.end_reading();
        outcome.unwrap_or_else(|panic| resume_unwind(panic)).and_then(|value| ended.map(|()| value))
    }

    fn run(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    /// One statement that may be a transaction by itself.
    fn change(&self, sql: &str, params: impl Params) -> Result<usize> {
        self.write(|| self.run(sql, params))
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.db.prepare_cached(sql)?.query_row(params, read).optional()?)
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        Ok(self
            .db
            .prepare_cached(sql)?
            .query_map(params, read)?
            .collect::<rusqlite::Result<_>>()?)
    }
}

/// glibc keeps what a long read has freed, tens of megabytes, for as long as the process lives.
fn give_memory_back() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        unsafe extern "C" {
            safe fn malloc_trim(pad: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// Named like brake's other temporary files, which are swept up after a kill.
fn temporary_beside(path: &Path) -> PathBuf {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let number = COUNT.fetch_add(1, Ordering::Relaxed);
    path.with_file_name(format!(".ledger-{number}.{}.brake-tmp", std::process::id()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_ledger_is_used_only_if_it_allows_this_writer() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("ledger.db");
        let open = || Ledger::open(Some(&path), Duration::from_secs(1));
        open().unwrap().db.execute_batch("PRAGMA user_version = 99").unwrap();
        let newer = open().unwrap();
        assert_eq!(newer.version().unwrap(), 99);
        newer.db.execute_batch("UPDATE format SET oldest_writer = 99").unwrap();
        assert!(matches!(open(), Err(Error::TooNew)));
    }
}
