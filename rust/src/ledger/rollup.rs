//! Token totals by session, period and branch, so that no ceiling has to add up requests.

use rusqlite::{Row, ToSql, params, params_from_iter};
use rustc_hash::FxHashMap;

use super::intake::Directory;
use super::requests::tokens_from;
use super::{Ledger, Result};
use crate::transcript::request::Request;
use crate::usage::{Name, Sum, Tariff};

/// Every time zone's day starts on a quarter hour.
pub const QUARTER_MS: i64 = 900_000;
pub const DAY_MS: i64 = 86_400_000;

/// The columns that these tables end with, and that `total_from` reads.
pub const TOTAL: &str = "model, fast, region, band, requests,
    input, output, cache_read, cache_write_5m, cache_write_1h, web_searches, first_ms, last_ms";
pub const TOTAL_COLUMNS: usize = 13;

pub fn total_from(row: &Row) -> rusqlite::Result<(Tariff, Sum)> {
    let tariff =
        Tariff { model: row.get(0)?, fast: row.get(1)?, region: row.get(2)?, band: row.get(3)? };
    let tokens = tokens_from(row, 5)?;
    Ok((
        tariff,
        Sum {
            requests: row.get(4)?,
            tokens,
            first_ms: row.get(11)?,
            last_ms: row.get(12)?,
            unfinished: 0,
        },
    ))
}

/// Changes to the totals, not yet saved.
#[derive(Default)]
pub struct Rollup {
    sessions: FxHashMap<(i64, Name, Name, i64, Tariff), Sum>,
    periods: FxHashMap<(i64, i64, i64, Tariff), Sum>,
    branches: FxHashMap<(Name, i64, i64, Tariff), Sum>,
}

impl Rollup {
    pub fn add(&mut self, request: &Request, sign: i64, directory: &mut Directory) -> Result<()> {
        let start = |span| request.at_ms - request.at_ms.rem_euclid(span);
        let project = directory.ids(&request.home.session)?.project;
        for (charge, sum) in request.sums() {
            for place in request.places() {
                let session = directory.ids(&place.session)?.session;
                let key = (
                    session,
                    place.agent.clone(),
                    place.parent.clone(),
                    start(DAY_MS),
                    charge.tariff.clone(),
                );
                self.sessions.entry(key).or_default().add(&sum, sign);
            }
            if !request.branch.is_empty() {
                let key = (request.branch.clone(), project, start(DAY_MS), charge.tariff.clone());
                self.branches.entry(key).or_default().add(&sum, sign);
            }
            for span in [QUARTER_MS, DAY_MS] {
                let key = (span, start(span), project, charge.tariff.clone());
                self.periods.entry(key).or_default().add(&sum, sign);
            }
        }
        Ok(())
    }

    pub fn save(self, ledger: &Ledger) -> Result<()> {
        let sql = upsert("session_totals", &["session", "agent", "parent", "day"]);
        for ((session, agent, parent, day, tariff), sum) in self.sessions {
            add(ledger, &sql, params![session, agent, parent, day], &tariff, &sum)?;
        }
        let sql = upsert("branch_totals", &["branch", "project", "day"]);
        for ((branch, project, day, tariff), sum) in self.branches {
            add(ledger, &sql, params![branch, project, day], &tariff, &sum)?;
        }
        let sql = upsert("period_totals", &["span_ms", "start_ms", "project"]);
        for ((span, start, project, tariff), sum) in self.periods {
            add(ledger, &sql, params![span, start, project], &tariff, &sum)?;
        }
        Ok(())
    }
}

fn upsert(table: &str, key: &[&str]) -> String {
    let marks = vec!["?"; key.len() + TOTAL_COLUMNS].join(",");
    let key = key.join(",");
    format!(
        "INSERT INTO {table} ({key}, {TOTAL}) VALUES ({marks}) ON CONFLICT DO UPDATE SET
            requests = requests + excluded.requests, input = input + excluded.input,
            output = output + excluded.output, cache_read = cache_read + excluded.cache_read,
            cache_write_5m = cache_write_5m + excluded.cache_write_5m,
            cache_write_1h = cache_write_1h + excluded.cache_write_1h,
            web_searches = web_searches + excluded.web_searches,
            first_ms = min(first_ms, excluded.first_ms), last_ms = max(last_ms, excluded.last_ms)"
    )
}

fn add(ledger: &Ledger, sql: &str, key: &[&dyn ToSql], tariff: &Tariff, sum: &Sum) -> Result<()> {
    let tokens = &sum.tokens;
    let total = params![
        tariff.model,
        tariff.fast,
        tariff.region,
        tariff.band,
        sum.requests,
        tokens.input,
        tokens.output,
        tokens.cache_read,
        tokens.cache_write_5m,
        tokens.cache_write_1h,
        tokens.web_searches,
        sum.first_ms,
        sum.last_ms,
    ];
    ledger.run(sql, params_from_iter(key.iter().chain(total))).map(drop)
}
