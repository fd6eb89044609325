//! Price sums of tokens and gather them into rows.

use rustc_hash::FxHashMap;

use super::{Money, Prices, Rates};
use crate::usage::{Name, Sum, Tariff};

const DAY_MS: i64 = 86_400_000;

/// What a row is grouped by besides its model; unused fields stay empty.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Group {
    pub start_ms: i64,
    pub project: Name,
    pub session: Name,
    pub agent: Name,
    pub branch: Name,
}

pub struct Usage {
    pub group: Group,
    pub model: Name,
    pub estimated: bool,
    pub overridden: bool,
    pub contracted: bool,
    pub sum: Sum,
    pub cost: Money,
    pub cache_read_cost: Money,
    pub unseen_cost: Money,
    /// Beside `cost`, not in it.
    pub side_cost: Money,
}

pub struct Summary<'a> {
    prices: &'a Prices,
    rates: FxHashMap<(Tariff, i64), Rates>,
    rows: FxHashMap<(Group, Name), Usage>,
    /// Neighbours mostly share a row, a tariff and a day, and are priced together.
    run: Option<(Group, Tariff, Sum)>,
}

impl<'a> Summary<'a> {
    pub fn new(prices: &'a Prices) -> Self {
        Self { prices, rates: FxHashMap::default(), rows: FxHashMap::default(), run: None }
    }

    /// `sum` must lie within one UTC day, since prices change between days.
    pub fn add(&mut self, group: &Group, tariff: &Tariff, sum: &Sum) {
        let day = |sum: &Sum| sum.last_ms.div_euclid(DAY_MS);
        match &mut self.run {
            Some(run) if run.0 == *group && run.1 == *tariff && day(&run.2) == day(sum) => {
                run.2.add(sum, 1)
            }
            _ => {
                self.price_run();
                self.run = Some((group.clone(), tariff.clone(), *sum));
            }
        }
    }

    /// `amount` is at the built-in prices.
    pub fn add_side(&mut self, group: Group, model: &Name, at_ms: i64, amount: i64) {
        let row = row(&mut self.rows, group, &self.prices.rates(&Tariff::plain(model), at_ms));
        row.sum.add(&Sum { first_ms: at_ms, last_ms: at_ms, ..Sum::default() }, 1);
        row.side_cost += self.prices.scaled(model, at_ms, amount);
    }

    fn price_run(&mut self) {
        let Some((group, ref tariff, ref sum)) = self.run.take() else { return };
        let rates = self
            .rates
            .entry((tariff.clone(), sum.last_ms.div_euclid(DAY_MS)))
            .or_insert_with(|| self.prices.rates(tariff, sum.last_ms));
        let row = row(&mut self.rows, group, rates);
        row.sum.add(sum, 1);
        let cost = rates.cost(&sum.tokens);
        row.cost += cost;
        row.unseen_cost += if tariff.is_estimate() { cost } else { 0 };
        row.cache_read_cost +=
            Money::from(sum.tokens.cache_read) * Money::from(rates.each.cache_read);
    }

    pub fn rows(mut self) -> Vec<Usage> {
        self.price_run();
        let mut rows: Vec<Usage> = self.rows.into_values().collect();
        rows.retain(|row| {
            row.sum.requests != 0 || row.sum.tokens != Default::default() || row.side_cost != 0
        });
        rows.sort_unstable_by(|a, b| (&a.group, &a.model).cmp(&(&b.group, &b.model)));
        rows
    }
}

fn row<'a>(
    rows: &'a mut FxHashMap<(Group, Name), Usage>,
    group: Group,
    rates: &Rates,
) -> &'a mut Usage {
    rows.entry((group, rates.model.clone())).or_insert_with_key(|key| Usage {
        group: key.0.clone(),
        model: key.1.clone(),
        estimated: rates.estimated,
        overridden: rates.overridden,
        contracted: rates.contracted,
        sum: Sum::default(),
        cost: 0,
        cache_read_cost: 0,
        unseen_cost: 0,
        side_cost: 0,
    })
}
