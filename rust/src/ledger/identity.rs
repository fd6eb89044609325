//! Whether the files that a connection has open are still the ones at the ledger's path.

use std::path::{Path, PathBuf};

use super::with_suffix;
use crate::transcript::cursor::Stamp;

/// One of the ledger's files, as it was when it was opened.
pub struct Identity {
    path: PathBuf,
    inode: i64,
    least_size: i64,
}

impl Identity {
    /// Of the database (`suffix` is empty), its log or the log's index. None if there is no file.
    pub fn of(ledger: &Path, suffix: &str) -> Option<Self> {
        let path = with_suffix(ledger, suffix);
        let Stamp { inode, size, .. } = Stamp::of(&path.metadata().ok()?);
        // Only the log is ever shortened. A database that was just created is about to be filled.
        let least_size = if suffix == "-wal" { 0 } else { size.max(1) };
        Some(Self { path, inode, least_size })
    }

    /// The file is never opened here: closing it would drop SQLite's locks on it.
    pub fn holds(&self) -> bool {
        self.path.metadata().map(|file| Stamp::of(&file)).is_ok_and(|now| {
            // Windows has no inodes, and lets nobody replace an open file.
            (cfg!(windows) || now.inode == self.inode) && now.size >= self.least_size
        })
    }
}
