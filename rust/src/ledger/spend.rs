//! What was spent, priced when it is asked for.

use jiff::Timestamp;
use rusqlite::{Params, Row, params};

use super::requests::{REQUEST, REQUEST_COLUMNS, request_from};
use super::rollup::{DAY_MS, QUARTER_MS, TOTAL, TOTAL_COLUMNS, total_from};
use super::{Ledger, Result};
use crate::pricing::{Group, Prices, Summary, Usage};
use crate::usage::{Name, Sum};

/// Beyond any correction of a clock that was about right.
const FUTURE_MS: i64 = 600_000;

impl Ledger {
    /// By agent and model: what a session paid for, or, with `session` naming who did, inherited.
    pub fn session_usage(
        &self,
        session: &str,
        prices: &Prices,
        inherited: bool,
    ) -> Result<Vec<Usage>> {
        let sql = format!(
            "SELECT {TOTAL}, agent, parent FROM session_totals
            WHERE session = (SELECT id FROM sessions WHERE name = ?) AND (parent <> '') = ?"
        );
        let (mut summary, mut group) =
            (Summary::new(prices), Group { session: session.into(), ..Group::default() });
        self.add_totals(&mut summary, &sql, params![session, inherited], |row| {
            group.agent = row.get(TOTAL_COLUMNS)?;
            if inherited {
                group.session = row.get(TOTAL_COLUMNS + 1)?;
            }
            Ok(Some(group.clone()))
        })?;
        Ok(summary.rows())
    }

    /// Single requests up to the next quarter hour, quarter hours up to the next day, then days.
    pub fn usage_since(
        &self,
        since_ms: i64,
        prices: &Prices,
        roots: Option<&[String]>,
        now_ms: Option<i64>,
    ) -> Result<Vec<Usage>> {
        self.read(|| {
            let projects = roots.map(|roots| self.projects_under(roots)).transpose()?;
            let everything = Group::default();
            let group = |row: &Row, column| {
                let project = row.get(column)?;
                Ok(projects.as_ref().is_none_or(|ids| ids.contains(&project)).then(|| everything.clone()))
            };
            let next = |span: i64| since_ms + (-since_ms).rem_euclid(span);
            let mut summary = Summary::new(prices);
            if since_ms < next(QUARTER_MS) {
                let sql = format!(
                    "SELECT {REQUEST}, s.project FROM requests r JOIN sessions s ON s.id = r.session
                    WHERE r.at_ms >= ? AND r.at_ms < ?"
                );
                self.add_requests(&mut summary, &sql, [since_ms, next(QUARTER_MS)], 1, |row| group(row, REQUEST_COLUMNS))?;
            }
            let sql = format!(
                "SELECT {TOTAL}, project FROM period_totals WHERE span_ms = ? AND start_ms >= ? AND start_ms < ?"
            );
            for range in [[QUARTER_MS, next(QUARTER_MS), next(DAY_MS)], [DAY_MS, next(DAY_MS), i64::MAX]] {
                self.add_totals(&mut summary, &sql, range, |row| group(row, TOTAL_COLUMNS))?;
            }
            self.add_side_spend_since(&mut summary, since_ms, |_, project, _| {
                projects.as_ref().is_none_or(|ids| ids.contains(&project)).then(Group::default)
            })?;
            // What was stamped while the clock ran ahead belongs to no current period.
            let sql = format!(
                "SELECT {REQUEST}, s.project FROM requests r JOIN sessions s ON s.id = r.session
                WHERE r.at_ms >= ?"
            );
            let now_ms = now_ms.unwrap_or_else(|| Timestamp::now().as_millisecond());
            let future_ms = since_ms.max(now_ms + FUTURE_MS);
            self.add_requests(&mut summary, &sql, [future_ms], -1, |row| group(row, REQUEST_COLUMNS))?;
            Ok(summary.rows())
        })
    }

    /// By model, in the projects at or under `roots`.
    pub fn branch_usage(
        &self,
        branch: &str,
        prices: &Prices,
        roots: &[String],
    ) -> Result<Vec<Usage>> {
        self.read(|| {
            let projects = self.projects_under(roots)?;
            let sql = format!("SELECT {TOTAL}, project FROM branch_totals WHERE branch = ?");
            let mut summary = Summary::new(prices);
            self.add_totals(&mut summary, &sql, [branch], |row| {
                Ok(projects.contains(&row.get(TOTAL_COLUMNS)?).then(Group::default))
            })?;
            self.add_side_spend_on(&mut summary, branch, |_, project, _| {
                projects.contains(&project).then(Group::default)
            })?;
            Ok(summary.rows())
        })
    }

    pub fn usage_by_period(
        &self,
        prices: &Prices,
        since_ms: i64,
        until_ms: i64,
    ) -> Result<Vec<Usage>> {
        let sql = format!(
            "SELECT {TOTAL}, start_ms, project FROM period_totals
            WHERE span_ms = ? AND start_ms >= ? AND start_ms < ?"
        );
        let (mut summary, blank) = (Summary::new(prices), Group::default());
        self.read(|| {
            let names = self.project_names()?;
            self.add_totals(&mut summary, &sql, [QUARTER_MS, since_ms, until_ms], |row| {
                let project = names.get(&row.get(TOTAL_COLUMNS + 1)?).cloned().unwrap_or_default();
                Ok(Some(Group { start_ms: row.get(TOTAL_COLUMNS)?, project, ..blank.clone() }))
            })?;
            let group = |at_ms: i64, project: i64| {
                let project = names.get(&project).cloned().unwrap_or_default();
                Group { start_ms: at_ms - at_ms % QUARTER_MS, project, ..blank.clone() }
            };
            let sql = format!(
                "SELECT {REQUEST}, s.project FROM requests r JOIN sessions s ON s.id = r.session
                WHERE NOT r.settled AND r.at_ms >= ? AND r.at_ms < ?"
            );
            self.all(&sql, [since_ms, until_ms], |row| {
                let request = request_from(row)?;
                let (at_ms, unfinished) = (request.at_ms, request.is_unfinished().into());
                let sum = Sum { unfinished, first_ms: at_ms, last_ms: at_ms, ..Sum::default() };
                summary.add(&group(at_ms, row.get(REQUEST_COLUMNS)?), &request.charge.tariff, &sum);
                Ok(())
            })?;
            self.add_side_spend(&mut summary, [since_ms, until_ms], |at_ms, project, _| {
                Some(group(at_ms, project))
            })
        })?;
        Ok(summary.rows())
    }

    /// Each request in its home, or with `session` those that it paid for, wherever their home is.
    pub fn usage_by_session(
        &self,
        prices: &Prices,
        [since_ms, until_ms]: [i64; 2],
        session: Option<&str>,
        by_branch: bool,
    ) -> Result<Vec<Usage>> {
        let in_span = "r.at_ms >= ?1 AND r.at_ms < ?2";
        let at_home = format!(
            "SELECT {REQUEST}, s.project FROM requests r JOIN sessions s ON s.id = r.session
            WHERE {in_span}"
        );
        let mut summary = Summary::new(prices);
        self.read(|| {
            let names = self.project_names()?;
            let group = |row: &Row| {
                Ok(Some(Group {
                    project: names.get(&row.get(REQUEST_COLUMNS)?).cloned().unwrap_or_default(),
                    session: row.get(1)?,
                    agent: row.get(2)?,
                    branch: if by_branch { row.get(REQUEST_COLUMNS - 1)? } else { Name::default() },
                    ..Group::default()
                }))
            };
            if let Some(session) = session {
                let copied = REQUEST.replace("r.agent, r.parent", "c.agent, c.parent");
                let sql = format!(
                    "{at_home} AND s.name = ?3 AND r.parent = '' UNION ALL
                    SELECT {copied}, s.project FROM sessions s
                    JOIN copies c ON c.session = s.id AND c.parent = ''
                    JOIN requests r ON r.id = c.request WHERE {in_span} AND s.name = ?3"
                );
                self.add_requests(
                    &mut summary,
                    &sql,
                    params![since_ms, until_ms, session],
                    1,
                    group,
                )?;
            } else {
                self.add_requests(&mut summary, &at_home, [since_ms, until_ms], 1, group)?;
            }
            self.add_side_spend(&mut summary, [since_ms, until_ms], |_, project, spender| {
                let project = names.get(&project).cloned().unwrap_or_default();
                let is_wanted = session.is_none_or(|wanted| *spender == *wanted);
                is_wanted.then(|| Group { project, session: spender, ..Group::default() })
            })
        })?;
        Ok(summary.rows())
    }

    fn add_totals(
        &self,
        summary: &mut Summary,
        sql: &str,
        params: impl Params,
        mut group: impl FnMut(&Row) -> rusqlite::Result<Option<Group>>,
    ) -> Result<()> {
        self.all(sql, params, |row| {
            if let Some(group) = group(row)? {
                let (tariff, sum) = total_from(row)?;
                summary.add(&group, &tariff, &sum);
            }
            Ok(())
        })
        .map(drop)
    }

    /// `sign` is 1 to add them and -1 to take them away.
    fn add_requests(
        &self,
        summary: &mut Summary,
        sql: &str,
        params: impl Params,
        sign: i64,
        mut group: impl FnMut(&Row) -> rusqlite::Result<Option<Group>>,
    ) -> Result<()> {
        self.all(sql, params, |row| {
            if let Some(group) = group(row)? {
                for (charge, sum) in request_from(row)?.sums() {
                    let mut signed = Sum::default();
                    signed.add(&sum, sign);
                    summary.add(&group, &charge.tariff, &signed);
                }
            }
            Ok(())
        })
        .map(drop)
    }
}
