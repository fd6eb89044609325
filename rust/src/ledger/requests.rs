//! Requests as rows.

use rusqlite::types::Type;
use rusqlite::{Row, params};

use super::intake::Directory;
use super::{Ledger, Result};
use crate::transcript::request::{Place, Request};
use crate::usage::{Charge, Tariff, Tokens, band};

/// The columns that `request_from` reads, for `requests r` joined to `sessions s`.
pub const REQUEST: &str = "r.at_ms, s.name, r.agent, r.parent, r.aside, r.settled, r.extras,
    r.model, r.fast, r.region,
    r.input, r.output, r.cache_read, r.cache_write_5m, r.cache_write_1h, r.web_searches,
    r.last_prompt, r.branch";
pub const REQUEST_COLUMNS: usize = 18;
/// A statement for each row would spend much of a first read on opening the table and its indexes.
pub const ROWS_AT_ONCE: usize = 32;

pub fn tokens_from(row: &Row, first: usize) -> rusqlite::Result<Tokens> {
    Ok(Tokens {
        input: row.get(first)?,
        output: row.get(first + 1)?,
        cache_read: row.get(first + 2)?,
        cache_write_5m: row.get(first + 3)?,
        cache_write_1h: row.get(first + 4)?,
        web_searches: row.get(first + 5)?,
    })
}

pub fn request_from(row: &Row) -> rusqlite::Result<Request> {
    let tokens = tokens_from(row, 10)?;
    let tariff = Tariff {
        model: row.get(7)?,
        fast: row.get(8)?,
        region: row.get(9)?,
        band: band(tokens.prompt()),
    };
    let extras = row.get::<_, Option<String>>(6)?.map(|json| serde_json::from_str(&json));
    let unreadable =
        |error| rusqlite::Error::FromSqlConversionFailure(6, Type::Text, Box::new(error));
    Ok(Request {
        at_ms: row.get(0)?,
        charge: Charge { tariff, tokens },
        extras: extras.transpose().map_err(unreadable)?.unwrap_or_default(),
        aside: row.get(4)?,
        settled: row.get(5)?,
        last_prompt: row.get(16)?,
        branch: row.get(17)?,
        home: Place { session: row.get(1)?, agent: row.get(2)?, parent: row.get(3)? },
        copies: Vec::new(),
    })
}

impl Ledger {
    /// A session's own requests, oldest first, each with that session as its home.
    pub fn requests(&self, session: &str, last: Option<u32>) -> Result<Vec<Request>> {
        let copied = REQUEST.replace("r.agent, r.parent", "c.agent, c.parent");
        let sources = [
            format!(
                "{REQUEST}, r.id FROM sessions s JOIN requests r ON r.session = s.id AND r.parent = ''"
            ),
            format!(
                "{copied}, r.id FROM sessions s JOIN copies c ON c.session = s.id AND c.parent = ''
                JOIN requests r ON r.id = c.request"
            ),
        ];
        let mut found: Vec<(i64, Request)> = Vec::new();
        for source in sources {
            // With a bare parameter as its limit, SQLite prepares a statement anew for each use.
            let sql = format!(
                "SELECT {source} WHERE s.name = ? ORDER BY r.at_ms DESC, r.id DESC LIMIT ? + 0"
            );
            let numbered = |row: &Row| Ok((row.get(REQUEST_COLUMNS)?, request_from(row)?));
            found.extend(self.all(&sql, params![session, last.map_or(-1, i64::from)], numbered)?);
        }
        found.sort_unstable_by_key(|(id, request)| (request.at_ms, *id));
        let skipped = last.map_or(0, |last| found.len().saturating_sub(last as usize));
        Ok(found.into_iter().skip(skipped).map(|(_, request)| request).collect())
    }

    /// The highest id in use, or 0.
    pub(super) fn newest_request(&self) -> Result<i64> {
        Ok(self
            .one("SELECT coalesce(max(id), 0) FROM requests", [], |row| row.get(0))?
            .unwrap_or(0))
    }

    /// Without its copies.
    pub(super) fn bare_request(&self, id: i64) -> Result<Option<Request>> {
        let sql = format!(
            "SELECT {REQUEST} FROM requests r JOIN sessions s ON s.id = r.session WHERE r.id = ?"
        );
        self.one(&sql, [id], request_from)
    }

    pub(super) fn stored_request(&self, id: i64) -> Result<Option<Request>> {
        let sql =
            "SELECT s.name, c.agent, c.parent FROM copies c JOIN sessions s ON s.id = c.session
            WHERE c.request = ?";
        let place =
            |row: &Row| Ok(Place { session: row.get(0)?, agent: row.get(1)?, parent: row.get(2)? });
        let copies = self.all(sql, [id], place)?;
        Ok(self.bare_request(id)?.map(|request| Request { copies, ..request }))
    }

    pub(super) fn delete_request(&self, id: i64) -> Result<()> {
        self.run("DELETE FROM requests WHERE id = ?", [id])?;
        self.run("DELETE FROM copies WHERE request = ?", [id]).map(drop)
    }

    /// Takes each request with its id.
    pub(super) fn insert_requests(
        &self,
        requests: &[(i64, Request)],
        directory: &mut Directory,
    ) -> Result<()> {
        let (many, rest) = requests.as_chunks::<ROWS_AT_ONCE>();
        for rows in many.iter().map(|rows| &rows[..]).chain(rest.chunks(1)) {
            self.insert_rows(rows, directory)?;
        }
        for (id, request) in requests {
            for copy in &request.copies {
                self.run(
                    "INSERT INTO copies (request, session, agent, parent) VALUES (?, ?, ?, ?)",
                    params![id, directory.ids(&copy.session)?.session, copy.agent, copy.parent],
                )?;
            }
        }
        Ok(())
    }

    fn insert_rows(&self, rows: &[(i64, Request)], directory: &mut Directory) -> Result<()> {
        // `OR FAIL` spares SQLite a journal of its own for the statement; we roll back anyway.
        let sql = format!(
            "INSERT OR FAIL INTO requests (id, at_ms, session, agent, parent, aside, settled, extras,
                model, fast, region, input, output, cache_read, cache_write_5m, cache_write_1h,
                web_searches, last_prompt, branch) VALUES {}",
            vec!["(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"; rows.len()].join(",")
        );
        let mut statement = self.db.prepare_cached(&sql)?;
        let mut numbers = 1usize..;
        for (
            id,
            Request { at_ms, charge, extras, last_prompt, aside, settled, branch, home, .. },
        ) in rows
        {
            let Charge { tariff, tokens } = charge;
            let session = directory.ids(&home.session)?.session;
            let extras =
                (!extras.is_empty()).then(|| serde_json::to_string(extras).expect("plain data"));
            let values = params![
                id,
                at_ms,
                session,
                home.agent,
                home.parent,
                aside,
                settled,
                extras,
                tariff.model,
                tariff.fast,
                tariff.region,
                tokens.input,
                tokens.output,
                tokens.cache_read,
                tokens.cache_write_5m,
                tokens.cache_write_1h,
                tokens.web_searches,
                last_prompt,
                branch,
            ];
            for (value, number) in values.iter().zip(&mut numbers) {
                statement.raw_bind_parameter(number, value)?;
            }
        }
        Ok(statement.raw_execute().map(drop)?)
    }
}
