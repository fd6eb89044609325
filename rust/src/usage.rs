//! Token counts, and what else decides their price.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An id that many records share.
pub type Name = Arc<str>;

/// Prompts are told apart in steps of this size, so that totals kept by step can be priced under
/// any table whose long-context thresholds are multiples of it.
pub const BAND_TOKENS: i64 = 100_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: i64,
    pub output: i64,
    pub cache_read: i64,
    pub cache_write_5m: i64,
    pub cache_write_1h: i64,
    pub web_searches: i64,
}

impl Tokens {
    pub fn cache_write(&self) -> i64 {
        self.cache_write_5m + self.cache_write_1h
    }

    pub fn prompt(&self) -> i64 {
        self.input + self.cache_read + self.cache_write()
    }

    /// `sign` is 1 to add and -1 to take away.
    pub fn add(&mut self, other: &Self, sign: i64) {
        self.input += sign * other.input;
        self.output += sign * other.output;
        self.cache_read += sign * other.cache_read;
        self.cache_write_5m += sign * other.cache_write_5m;
        self.cache_write_1h += sign * other.cache_write_1h;
        self.web_searches += sign * other.web_searches;
    }
}

/// Tokens with the same tariff have the same price, so they can be added up before pricing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tariff {
    /// As the transcript spells it.
    pub model: Name,
    pub fast: bool,
    pub region: Name,
    /// The prompt is longer than this many steps of `BAND_TOKENS`.
    pub band: i64,
}

/// In place of a region, for tokens that nobody counted. Totals are kept by tariff, so this keeps
/// estimates apart in all of them.
pub const ESTIMATE: &str = "(estimate)";

impl Tariff {
    pub fn plain(model: &Name) -> Self {
        Self { model: model.clone(), fast: false, region: Name::default(), band: 0 }
    }

    pub fn is_estimate(&self) -> bool {
        &*self.region == ESTIMATE
    }
}

pub fn band(prompt: i64) -> i64 {
    (prompt - 1).max(0) / BAND_TOKENS
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Charge {
    pub tariff: Tariff,
    pub tokens: Tokens,
}

/// Charges added up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sum {
    pub requests: i64,
    /// Those that never got a final output count. The ledger's totals do not keep it.
    pub unfinished: i64,
    pub tokens: Tokens,
    pub first_ms: i64,
    pub last_ms: i64,
}

impl Sum {
    pub fn add(&mut self, other: &Self, sign: i64) {
        self.requests += sign * other.requests;
        self.unfinished += sign * other.unfinished;
        self.tokens.add(&other.tokens, sign);
        if self.first_ms == 0 || other.first_ms < self.first_ms {
            self.first_ms = other.first_ms;
        }
        self.last_ms = self.last_ms.max(other.last_ms);
    }
}
