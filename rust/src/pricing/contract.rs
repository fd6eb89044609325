//! An organisation's contracted prices: `modelPricing` of Claude Code's managed settings.
//!
//! As in Claude Code, an invalid part is passed over and the rest applies.

use serde_json::Value;

use super::table::Row;
use crate::usage::{BAND_TOKENS, Tariff};

const LARGEST_MULTIPLIER: f64 = 10.0;
const LARGEST_RATE: f64 = 10_000.0;

#[derive(Clone)]
pub struct Contract {
    pub multiplier: f64,
    pub terms: Vec<Terms>,
}

/// One model's rates. Nothing is added to them for speed or region.
#[derive(Clone)]
pub struct Terms {
    pub id: String,
    base: Row,
    /// For prompts above this many tokens.
    long: Option<(i64, Row)>,
}

impl Contract {
    pub fn read(setting: &Value) -> Self {
        let multiplier = setting["multiplier"].as_f64();
        let multiplier = multiplier.filter(|&by| by > 0.0 && by <= LARGEST_MULTIPLIER);
        let terms = setting["overrides"].as_object().into_iter().flatten();
        let terms = terms.filter_map(|(id, rates)| {
            let long = &rates["longPrompt"];
            let long = long["abovePromptTokens"].as_i64().zip(row(long));
            Some(Terms { id: id.to_lowercase(), base: row(rates)?, long })
        });
        Self { multiplier: multiplier.unwrap_or(1.0), terms: terms.collect() }
    }
}

impl Terms {
    /// Prompts are known by band, so the band that a threshold falls in counts as long.
    pub fn row(&self, tariff: &Tariff) -> Row {
        let long = self.long.filter(|(above, _)| (tariff.band + 1) * BAND_TOKENS > *above);
        long.map_or(self.base, |(_, row)| row)
    }
}

fn row(rates: &Value) -> Option<Row> {
    let rate = |name: &str| rates[name].as_f64().filter(|usd| (0.0..=LARGEST_RATE).contains(usd));
    let write = |name| rate(name).or(rate("cacheWrite"));
    Some(Row {
        input: rate("input")?,
        output: rate("output")?,
        cache_read: rate("cacheRead")?,
        cache_write_5m: write("cacheWrite5m")?,
        cache_write_1h: write("cacheWrite1h")?,
    })
}
