//! One SQLite file per user: file cursors, requests, rolled-up totals, agents and holds.

mod backup;
mod branches;
mod catch_up;
mod holds;
mod intake;
mod keys;
mod notes;
mod projects;
mod provisional;
mod prune;
mod queue;
mod requests;
mod rollup;
mod sessions;
mod side;
mod spend;
mod sweep;
mod threads;

use std::cell::{Cell, RefCell};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use catch_up::Limits;
pub use holds::Hold;
pub use provisional::Observed;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, Row};
pub use sessions::{Agent, Session};
pub use threads::Thread;

const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];
/// Each new process reads the whole log, while emptying it costs a sync to disk.
const LONGEST_LOG: u64 = 256 << 10;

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
    longest_wait: Duration,
    deadline: Option<Instant>,
    turn: RefCell<Option<queue::Turn>>,
    open_transactions: Cell<u32>,
    last_listing: RefCell<sweep::Listing>,
}

impl Ledger {
    /// With no path the ledger lives in memory.
    pub fn open(path: Option<&Path>, wait: Duration) -> Result<Self> {
        let db = path.map_or_else(Connection::open_in_memory, Connection::open)?;
        Self::from_connection(db, path, wait)
    }

    fn from_connection(db: Connection, path: Option<&Path>, wait: Duration) -> Result<Self> {
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        db.set_prepared_statement_cache_capacity(48);
        let mut ledger = Self {
            db,
            path: path.map(Path::to_owned),
            longest_wait: wait,
            deadline: None,
            turn: RefCell::new(None),
            open_transactions: Cell::new(0),
            last_listing: RefCell::default(),
        };
        ledger.wait_for_locks(wait, None)?;
        ledger.db.execute_batch(
            "PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -24000",
        )?;
        if ledger.version()? != MIGRATIONS.len() {
            ledger.migrate(wait)?;
        }
        Ok(ledger)
    }

    /// Bound each wait for a lock, and all of them by a deadline.
    pub fn wait_for_locks(&mut self, each: Duration, deadline: Option<Instant>) -> Result<()> {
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

    /// Empty a long log. Only a very long one is worth waiting for others.
    pub fn finish(&mut self) -> Result<()> {
        let log = self.beside("-wal");
        let length = || log.as_ref().and_then(|log| log.metadata().ok()).map_or(0, |log| log.len());
        let patience = match length() {
            0..=LONGEST_LOG => return Ok(()),
            long => Duration::from_millis(if long > 4 * LONGEST_LOG { 500 } else { 0 }),
        };
        if let Some(_turn) = self.wait_for_turn(patience)
            && length() > LONGEST_LOG
        {
            let (each, deadline) = (self.longest_wait, self.deadline);
            self.wait_for_locks(patience / 5, deadline)?;
            self.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
            self.wait_for_locks(each, deadline)?;
        }
        Ok(())
    }

    /// Let go of the file, with the log written into it if nobody else has it open. From then on
    /// this is an empty ledger in memory.
    pub fn close(&mut self) -> Result<()> {
        self.db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        *self = Self::open(None, self.longest_wait)?;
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
        while let Err(error) =
            self.db.execute_batch("PRAGMA page_size = 2048; PRAGMA journal_mode = WAL")
        {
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
        let outcome = work();
        let ended = self.end(outcome.is_ok());
        outcome.and_then(|value| ended.map(|()| value))
    }

    /// Run many queries on one snapshot, and under one lock.
    fn read<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return work();
        }
        self.begin_reading()?;
        let outcome = work();
        let ended = self.end_reading();
        outcome.and_then(|value| ended.map(|()| value))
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

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.as_os_str().to_owned();
    path.push(suffix);
    path.into()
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
