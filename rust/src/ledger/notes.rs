//! Small JSON values kept for a session, or under "" for the machine.

use rusqlite::params;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Ledger, Result};

impl Ledger {
    pub fn note(&self, session: &str, key: &str) -> Result<Option<Vec<u8>>> {
        self.one("SELECT value FROM notes WHERE session = ? AND key = ?", [session, key], |row| {
            row.get(0)
        })
    }

    pub fn notes(&self, session: &str, prefix: &str) -> Result<Vec<(String, Vec<u8>)>> {
        let sql = "SELECT key, value FROM notes WHERE session = ? AND key >= ? AND key < ?";
        self.all(sql, [session, prefix, &format!("{prefix}{}", char::MAX)], |row| row.try_into())
    }

    pub fn set_note(&self, session: &str, key: &str, json: Option<&[u8]>) -> Result<()> {
        match json {
            Some(json) => self.change(
                "INSERT OR REPLACE INTO notes (session, key, value) VALUES (?, ?, ?)",
                params![session, key, json],
            ),
            None => self.change("DELETE FROM notes WHERE session = ? AND key = ?", [session, key]),
        }
        .map(drop)
    }

    /// Set the note, and return whether it was not set before.
    pub fn once(&self, session: &str, key: &str) -> Result<bool> {
        let sql = "INSERT OR IGNORE INTO notes (session, key, value) VALUES (?, ?, ?)";
        Ok(self.note(session, key)?.is_none()
            && self.change(sql, params![session, key, b"true"])? == 1)
    }

    /// For caches: one that is missing or has another shape reads as the default.
    pub(super) fn typed_note<T: DeserializeOwned + Default>(
        &self,
        session: &str,
        key: &str,
    ) -> Result<T> {
        Ok(self
            .note(session, key)?
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default())
    }

    pub(super) fn set_typed_note(
        &self,
        session: &str,
        key: &str,
        value: &impl Serialize,
    ) -> Result<()> {
        self.set_note(session, key, serde_json::to_vec(value).ok().as_deref())
    }
}
