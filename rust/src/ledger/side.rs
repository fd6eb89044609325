//! Side spend, by when it became known.

use rusqlite::{Row, params};

use super::intake::SessionIds;
use super::requests::{REQUEST, request_from};
use super::rollup::{DAY_MS, TOTAL, total_from};
use super::{Ledger, Result};
use crate::pricing::side::{Basis, Claim, Recorded, dearest_model};
use crate::pricing::{Group, Money, Prices, Summary};
use crate::usage::{Name, Sum, Tariff};

/// The status line's total is taken to hold every request, so that none counts twice.
const ALL_REQUESTS: i64 = i64::MAX;

impl Ledger {
    /// Take `total`, at the built-in prices, for the session's whole spend.
    pub fn claim_reported(&self, session: &str, total: Money, now_ms: i64) -> Result<()> {
        self.write(|| {
            let ids = self.session_ids(session)?;
            let claim = Claim {
                total,
                model: dearest_model(&self.counted(ids.session, ALL_REQUESTS)?),
                basis: Basis::Dollars,
            };
            self.save_claim(ids.session, &claim, now_ms, ALL_REQUESTS)?;
            self.settle_side_spend(ids)
        })
    }

    pub(super) fn claim_recorded(&self, session: i64, recorded: &Recorded) -> Result<()> {
        // A fork's total holds its parent's, of which the copied lines are only a part.
        let sql = "SELECT 1 FROM sessions WHERE id = ?1 AND (inherited > 0
            OR EXISTS (SELECT 1 FROM copies WHERE session = ?1)
            OR EXISTS (SELECT 1 FROM session_totals WHERE session = ?1 AND parent <> '')
            OR EXISTS (SELECT 1 FROM claims WHERE session = ?1 AND at_ms > ?2))";
        if self.one(sql, [session, recorded.until_ms], |_| Ok(()))?.is_some() {
            return Ok(());
        }
        self.drop_side_estimates(session, recorded.until_ms)?;
        let claim = Claim::of(recorded, &self.counted(session, recorded.until_ms)?);
        // Dated by its last request, since a file's time changes when it is copied.
        let sql =
            "SELECT coalesce(max(at_ms), ?2) FROM requests WHERE session = ?1 AND at_ms <= ?2";
        let at_ms = self.one(sql, [session, recorded.until_ms], |row| row.get(0))?;
        self.save_claim(session, &claim, at_ms.unwrap_or(recorded.until_ms), recorded.until_ms)
    }

    /// Bring a session's side spend in line with its claim. What comes off is the latest.
    pub(super) fn settle_side_spend(&self, ids: SessionIds) -> Result<()> {
        let sql = "SELECT total, model, by_tokens, at_ms, until_ms FROM claims WHERE session = ?";
        let claimed =
            self.one(sql, [ids.session], |row| <(i64, Name, i64, i64, i64)>::try_from(row))?;
        let Some((total, model, basis, at_ms, until_ms)) = claimed else { return Ok(()) };
        let claim = Claim { total: total.into(), model, basis: basis.into() };
        let wanted = claim.beyond(&self.counted(ids.session, until_ms)?) as i64;
        let sql = "SELECT at_ms, project, model, amount FROM side_spend WHERE session = ?
            ORDER BY at_ms DESC";
        let stored: Vec<(i64, i64, Name, i64)> =
            self.all(sql, [ids.session], |row| row.try_into())?;
        let mut excess = stored.iter().map(|row| row.3).sum::<i64>() - wanted;
        if excess == 0 {
            return Ok(());
        }
        if excess < 0 {
            self.change_side_spend(ids, at_ms, &claim.model, -excess)?;
        }
        for (at_ms, project, model, amount) in stored {
            if excess > 0 {
                let ids = SessionIds { project, ..ids };
                self.change_side_spend(ids, at_ms, &model, -amount.min(excess))?;
                excess -= amount;
            }
        }
        self.lay_side_spend_to_branches(ids.session)
    }

    pub(super) fn lay_side_spend_to_branches(&self, session: i64) -> Result<()> {
        self.run("DELETE FROM side_branches WHERE session = ?", [session])?;
        let sql = "INSERT INTO side_branches
            SELECT session, branch, project, model, max(at_ms), sum(amount)
            FROM side_spend_on_branches WHERE session = ? AND branch <> '' GROUP BY 2, 3, 4";
        self.run(sql, [session]).map(drop)
    }

    pub(super) fn add_side_spend_on(
        &self,
        summary: &mut Summary,
        branch: &str,
        group: impl Fn(i64, i64, Name) -> Option<Group>,
    ) -> Result<()> {
        let sql = "SELECT at_ms, project, '', model, amount FROM side_branches WHERE branch = ?";
        self.all(sql, [branch], |row| add_row(summary, row, &group)).map(drop)
    }

    /// None if Claude Code's word has not been taken for the session.
    pub fn side_spend(&self, session: &str, prices: &Prices) -> Result<Option<Money>> {
        let sql =
            "SELECT coalesce(s.model, c.model), coalesce(max(s.at_ms), 0), coalesce(sum(amount), 0)
            FROM claims c LEFT JOIN side_spend s USING (session)
            WHERE c.session = (SELECT id FROM sessions WHERE name = ?) GROUP BY 1";
        let rows: Vec<(Name, i64, i64)> = self.all(sql, [session], |row| row.try_into())?;
        let costs = rows.iter().map(|(model, at_ms, amount)| prices.scaled(model, *at_ms, *amount));
        Ok(costs.reduce(|a, b| a + b))
    }

    /// `group` is given the time, the project and the session.
    pub(super) fn add_side_spend(
        &self,
        summary: &mut Summary,
        [since_ms, until_ms]: [i64; 2],
        group: impl Fn(i64, i64, Name) -> Option<Group>,
    ) -> Result<()> {
        let sql = "SELECT at_ms, side_spend.project, name, model, amount
            FROM side_spend JOIN sessions s ON s.id = session WHERE at_ms >= ? AND at_ms < ?";
        self.all(sql, [since_ms, until_ms], |row| add_row(summary, row, &group)).map(drop)
    }

    /// Whole days come rolled up, with no session.
    pub(super) fn add_side_spend_since(
        &self,
        summary: &mut Summary,
        since_ms: i64,
        group: impl Fn(i64, i64, Name) -> Option<Group>,
    ) -> Result<()> {
        let next_day = since_ms + (-since_ms).rem_euclid(DAY_MS);
        self.add_side_spend(summary, [since_ms, next_day], &group)?;
        let sql = "SELECT start_ms, project, '', model, amount FROM side_days WHERE start_ms >= ?";
        self.all(sql, [next_day], |row| add_row(summary, row, &group)).map(drop)
    }

    fn save_claim(&self, session: i64, claim: &Claim, at_ms: i64, until_ms: i64) -> Result<()> {
        let total = claim.total.clamp(0, i64::MAX.into()) as i64;
        self.run(
            "INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?, ?, ?)",
            params![session, total, claim.model, claim.basis as i64, at_ms, until_ms],
        )
        .map(drop)
    }

    /// The session's own requests up to a moment: its totals, and the later requests negated.
    fn counted(&self, session: i64, until_ms: i64) -> Result<Vec<(Tariff, Sum)>> {
        let sql = format!("SELECT {TOTAL} FROM session_totals WHERE session = ? AND parent = ''");
        let mut sums = rustc_hash::FxHashMap::<Tariff, Sum>::default();
        for (tariff, sum) in self.all(&sql, [session], total_from)? {
            sums.entry(tariff).or_default().add(&sum, 1);
        }
        let sql = format!(
            "SELECT {REQUEST} FROM requests r JOIN sessions s ON s.id = r.session
            WHERE r.session = ? AND r.at_ms > ? AND r.parent = ''"
        );
        let mut left_out = self.all(&sql, [session, until_ms], request_from)?;
        left_out.extend(self.uncounted_estimates(session, until_ms)?);
        for request in left_out {
            for (charge, sum) in request.sums() {
                sums.entry(charge.tariff.clone()).or_default().add(&sum, -1);
            }
        }
        Ok(sums.into_iter().collect())
    }

    fn change_side_spend(&self, ids: SessionIds, at_ms: i64, model: &str, by: i64) -> Result<()> {
        let adding = "ON CONFLICT DO UPDATE SET amount = amount + excluded.amount";
        self.run(
            &format!("INSERT INTO side_spend VALUES (?, ?, ?, ?, ?) {adding}"),
            params![ids.session, at_ms, ids.project, model, by],
        )?;
        self.run(
            "DELETE FROM side_spend WHERE session = ? AND at_ms = ? AND amount = 0",
            [ids.session, at_ms],
        )?;
        self.run(
            &format!("INSERT INTO side_days VALUES (?, ?, ?, ?) {adding}"),
            params![at_ms - at_ms.rem_euclid(DAY_MS), ids.project, model, by],
        )
        .map(drop)
    }
}

fn add_row(
    summary: &mut Summary,
    row: &Row,
    group: &impl Fn(i64, i64, Name) -> Option<Group>,
) -> rusqlite::Result<()> {
    let (at_ms, project, session, model, amount) = row.try_into()?;
    if let Some(group) = group(at_ms, project, session) {
        summary.add_side(group, &model, at_ms, amount);
    }
    Ok(())
}
