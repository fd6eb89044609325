//! Side spend: what Claude Code's own total has beyond the usage lines, at the built-in prices.

use super::{Money, Prices};
use crate::usage::{Name, Sum, Tariff, Tokens};

/// A `cost-state` line.
pub struct Recorded {
    pub usd: f64,
    /// Empty unless they account for the whole total.
    pub models: Vec<(Name, Tokens)>,
    /// Requests stamped later than this are not in the total.
    pub until_ms: i64,
}

/// A session's total by Claude Code's word.
pub struct Claim {
    pub total: Money,
    /// The side spend is filed under it, and scaled as the user's price for it is.
    pub model: Name,
    pub basis: Basis,
}

/// How a total was priced. The numbers are stored, as `by_tokens`.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    Dollars = 0,
    /// Token counts at plain rates, so Claude Code's prices play no part. Older versions tell no
    /// lifetime, so every cache write is taken for one of five minutes.
    Tokens = 1,
    TokensAndLifetimes = 2,
}

impl From<i64> for Basis {
    fn from(stored: i64) -> Self {
        match stored {
            0 => Self::Dollars,
            1 => Self::Tokens,
            _ => Self::TokensAndLifetimes,
        }
    }
}

pub fn picodollars(usd: f64) -> i64 {
    ((usd * 1e9).round() * 1e3) as i64
}

impl Claim {
    pub fn of(recorded: &Recorded, counted: &[(Tariff, Sum)]) -> Self {
        let basis = match recorded.models.iter().map(|(_, tokens)| tokens.cache_write_1h).max() {
            None => Basis::Dollars,
            Some(0) => Basis::Tokens,
            Some(_) => Basis::TokensAndLifetimes,
        };
        let total = picodollars(recorded.usd).into();
        let mut claim = Self { total, model: dearest_model(counted), basis };
        if basis != Basis::Dollars {
            let each = recorded.models.iter();
            claim.total = each.map(|(model, tokens)| claim.plain_cost(model, tokens)).sum();
        }
        claim
    }

    pub fn beyond(&self, counted: &[(Tariff, Sum)]) -> Money {
        let cost = |(tariff, sum): &(Tariff, Sum)| match self.basis {
            Basis::Dollars => listed_cost(tariff, sum),
            _ => self.plain_cost(&tariff.model, &sum.tokens),
        };
        (self.total - counted.iter().map(cost).sum::<Money>()).max(0)
    }

    /// A `cost-state` line tells no speed, region or context.
    fn plain_cost(&self, model: &Name, tokens: &Tokens) -> Money {
        let rates = |model| Prices::built_in().rates(&Tariff::plain(model), 0);
        // It may know a model by a name, such as an ARN, that the usage lines do not use.
        let rates =
            Some(rates(model)).filter(|own| !own.estimated).unwrap_or_else(|| rates(&self.model));
        if self.basis == Basis::TokensAndLifetimes {
            return rates.cost(tokens);
        }
        rates.cost(&Tokens { cache_write_5m: tokens.cache_write(), cache_write_1h: 0, ..*tokens })
    }
}

/// The default model's alias if nothing was counted.
pub fn dearest_model(counted: &[(Tariff, Sum)]) -> Name {
    let dearest =
        counted.iter().max_by_key(|(tariff, sum)| (listed_cost(tariff, sum), &tariff.model));
    dearest.map_or("opus".into(), |(tariff, _)| tariff.model.clone())
}

fn listed_cost(tariff: &Tariff, sum: &Sum) -> Money {
    Prices::built_in().rates(tariff, sum.last_ms).cost(&sum.tokens)
}
