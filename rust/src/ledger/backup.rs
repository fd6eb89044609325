//! The ledger's second copy: a database of the same shape, which is given the rows that differ.
//!
//! Rows are copied and not pages, so damage is met and not passed on. Both hold the time of the
//! last backup; a ledger whose time is earlier than its backup's has lost history.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rusqlite::backup::{Backup, StepResult};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, ffi};

use super::sweep::WALK;
use super::{Error, Ledger, Result, temporary_beside, with_suffix};

pub const BACKED_UP: &str = "backed-up";

impl Ledger {
    /// Bring the backup up to date, unless that was done at or after `fresh_ms`. Returns false,
    /// and leaves the backup alone, if it has history that this ledger has lost. The caller keeps
    /// others from doing this at the same time.
    pub fn back_up(&self, path: &Path, fresh_ms: i64, now_ms: i64) -> Result<bool> {
        if self.path.is_none() {
            return Ok(true);
        }
        let own_ms: i64 = self.typed_note("", BACKED_UP)?;
        let backup_ms = match backed_up_ms(path) {
            Err(Error::Damaged(_)) => None,
            other => other?,
        };
        match backup_ms {
            Some(backup_ms) if backup_ms > own_ms => return Ok(false),
            Some(backup_ms) if (fresh_ms..=now_ms).contains(&backup_ms) => return Ok(true),
            _ => self.set_typed_note("", BACKED_UP, &now_ms.max(own_ms + 1))?,
        }
        match backup_ms.map(|_| self.copy_changes(path)) {
            Some(Ok(true)) => Ok(true),
            Some(Err(error @ (Error::Unusable(_) | Error::TooNew))) => Err(error),
            // If the ledger is the damaged one, this finds out before it replaces anything.
            _ => self.copy_whole(path).map(|()| true),
        }
    }

    /// Make a ledger at `target` from a backup, and return the backup's time.
    pub fn restore(backup: &Path, target: &Path) -> Result<i64> {
        let time_ms = backed_up_ms(backup)?.ok_or_else(|| damaged("the backup is empty"))?;
        let source = Connection::open_with_flags(backup, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        check(&source, "quick_check")?;
        let mut db = Connection::open(target)?;
        copy_pages(&source, &mut db)?;
        db.execute("DELETE FROM notes WHERE session = '' AND key LIKE ? || '%'", [WALK])?;
        db.execute_batch("DELETE FROM holds; PRAGMA journal_mode = WAL")?;
        Ok(time_ms)
    }

    /// A copy in memory of a ledger that can be read but not written.
    pub fn snapshot(path: &Path) -> Result<Self> {
        let read = |options: &str, locking: &str| -> Result<Connection> {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
            let source = Connection::open_with_flags(uri(path) + options, flags)?;
            source.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
            source.busy_timeout(Duration::from_millis(100))?;
            source.pragma_update(None, "locking_mode", locking)?;
            let mut memory = Connection::open_in_memory()?;
            copy_pages(&source, &mut memory)?;
            check(&memory, "quick_check").map(|()| memory)
        };
        // Where the log's index cannot be shared, one who takes no locks keeps it in memory.
        let unlocked = match (with_suffix(path, "-wal").exists(), cfg!(windows)) {
            (false, _) => "?immutable=1",
            (true, false) => "?vfs=unix-none",
            (true, true) => "?vfs=win32-none",
        };
        let memory = match read("?readonly_shm=1", "NORMAL") {
            Err(Error::Unusable(_)) => read(unlocked, "EXCLUSIVE")?,
            other => other?,
        };
        let mut copy = Self::from_connection(memory, None, Duration::ZERO)?;
        copy.mark_stale();
        Ok(copy)
    }

    /// False if the backup has another shape.
    fn copy_changes(&self, path: &Path) -> Result<bool> {
        self.db.execute("ATTACH ? AS backup", [uri(path)])?;
        let copied = (|| {
            let transaction = self.db.unchecked_transaction()?;
            let schema = |of: &str| -> Result<Vec<(String, String)>> {
                let sql = format!(
                    "SELECT name, sql FROM {of}.sqlite_schema WHERE type = 'table' ORDER BY name"
                );
                self.all(&sql, [], |row| row.try_into())
            };
            let tables = schema("main")?;
            if tables != schema("backup")? {
                return Ok(false);
            }
            // In this order, requests come before the tables that tell which have changed.
            tables.iter().try_for_each(|(table, _)| self.copy_table(table))?;
            Ok(transaction.commit().map(|()| true)?)
        })();
        self.db.execute_batch("DETACH backup")?;
        copied
    }

    fn copy_table(&self, table: &str) -> Result<()> {
        let (key, columns) = self.columns(table)?;
        let mut wanted = self.differs(table)?;
        if table == "requests" {
            wanted = format!(
                "id IN (SELECT id FROM main.requests WHERE id > (SELECT coalesce(max(id), 0) FROM backup.requests)
                    UNION SELECT id FROM main.requests WHERE session IN
                    (SELECT session FROM main.session_totals m WHERE {}
                        UNION SELECT id FROM main.sessions m WHERE {})) AND {wanted}",
                self.differs("session_totals")?, self.differs("sessions")?
            );
        }
        let columns = columns.join(", ");
        self.db.execute_batch(&format!(
            "INSERT OR REPLACE INTO backup.{table} ({columns})
            SELECT {columns} FROM main.{table} m WHERE {wanted}"
        ))?;
        let sql = format!(
            "SELECT (SELECT count(*) FROM backup.{table}) > (SELECT count(*) FROM main.{table})"
        );
        if self.db.query_row(&sql, [], |row| row.get(0))? {
            // Damage can hide rows without a word.
            check(&self.db, &format!("main.quick_check({table})"))?;
            self.db.execute_batch(&format!(
                "DELETE FROM backup.{table} AS b
                WHERE NOT EXISTS (SELECT 1 FROM main.{table} m WHERE {})",
                alike(&key, "=")
            ))?;
        }
        Ok(())
    }

    /// The condition that the backup lacks row `m` as it is.
    fn differs(&self, table: &str) -> Result<String> {
        let (key, columns) = self.columns(table)?;
        let (key, columns) = (alike(&key, "="), alike(&columns, "IS"));
        Ok(format!("NOT EXISTS (SELECT 1 FROM backup.{table} b WHERE {key} AND {columns})"))
    }

    /// Those of the primary key, and all.
    fn columns(&self, table: &str) -> Result<(Vec<String>, Vec<String>)> {
        let sql = "SELECT '\"' || name || '\"', pk FROM pragma_table_info(?, 'main')";
        let mut all: Vec<(String, i64)> = self.all(sql, [table], |row| row.try_into())?;
        if all.iter().all(|column| column.1 == 0) {
            all.push(("rowid".into(), 1));
        }
        let key = all.iter().filter(|column| column.1 > 0).map(|column| column.0.clone());
        Ok((key.collect(), all.into_iter().map(|column| column.0).collect()))
    }

    fn copy_whole(&self, path: &Path) -> Result<()> {
        let temporary = temporary_beside(path);
        let copied = (|| {
            super::queue::open_private(&temporary).and_then(|file| file.set_len(0))?;
            let mut db = Connection::open(&temporary)?;
            copy_pages(&self.db, &mut db)?;
            // One file with no log beside it, which anybody can copy.
            db.execute_batch("PRAGMA journal_mode = DELETE")?;
            check(&db, "quick_check")?;
            drop(db);
            // A killed backup's journal would be rolled into the new file.
            let _ = fs::remove_file(with_suffix(path, "-journal"));
            Ok(fs::rename(&temporary, path)?)
        })();
        let _ = fs::remove_file(&temporary);
        copied
    }
}

/// None if there is no backup.
fn backed_up_ms(path: &Path) -> Result<Option<i64>> {
    if path.metadata().is_ok_and(|file| file.len() > 0) {
        let db = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        let sql = "SELECT max(CAST(value AS INTEGER)) FROM notes WHERE session = '' AND key = ?";
        return Ok(db.query_row(sql, [BACKED_UP], |row| row.get(0))?);
    }
    Ok(None)
}

fn copy_pages(from: &Connection, to: &mut Connection) -> Result<()> {
    let page_size: i64 = from.query_row("PRAGMA page_size", [], |row| row.get(0))?;
    to.pragma_update(None, "page_size", page_size)?;
    match Backup::new(from, to)?.step(-1)? {
        StepResult::Done => Ok(()),
        _ => Err(failure(ffi::SQLITE_BUSY, "database is locked")),
    }
}

fn check(db: &Connection, pragma: &str) -> Result<()> {
    let finding: String = db.query_row(&format!("PRAGMA {pragma}"), [], |row| row.get(0))?;
    if finding == "ok" { Ok(()) } else { Err(damaged(&finding)) }
}

fn alike(columns: &[String], operator: &str) -> String {
    let tests: Vec<_> =
        columns.iter().map(|name| format!("b.{name} {operator} m.{name}")).collect();
    tests.join(" AND ")
}

/// Every byte is escaped, so that no path is taken for more than a path.
fn uri(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    bytes.fold("file:".to_owned(), |uri, byte| uri + &format!("%{byte:02X}"))
}

fn damaged(message: &str) -> Error {
    failure(ffi::SQLITE_CORRUPT, message)
}

fn failure(code: i32, message: &str) -> Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(code), Some(message.into())).into()
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        failure(ffi::SQLITE_IOERR, &error.to_string())
    }
}
