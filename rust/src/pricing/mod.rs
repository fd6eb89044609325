//! Tokens times rates, in picodollars.

mod contract;
mod model_id;
pub mod side;
mod summary;
mod table;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use contract::{Contract, Terms};
pub use summary::{Group, Summary, Usage};
pub use table::BUILT_IN;
use table::{Override, Row, Table};

use crate::usage::{BAND_TOKENS, Name, Tariff, Tokens};

pub type Money = i128;

pub struct Prices {
    table: Table,
    overrides: BTreeMap<String, Row>,
    contract: Contract,
}

/// What one token of each kind, and one web search, costs.
#[derive(Clone)]
pub struct Rates {
    pub model: Name,
    pub estimated: bool,
    pub overridden: bool,
    pub contracted: bool,
    pub each: Tokens,
}

impl Rates {
    pub fn cost(&self, tokens: &Tokens) -> Money {
        let each = &self.each;
        [
            (tokens.input, each.input),
            (tokens.output, each.output),
            (tokens.cache_read, each.cache_read),
            (tokens.cache_write_5m, each.cache_write_5m),
            (tokens.cache_write_1h, each.cache_write_1h),
            (tokens.web_searches, each.web_searches),
        ]
        .iter()
        .map(|&(count, rate)| Money::from(count) * Money::from(rate))
        .sum()
    }
}

impl Prices {
    pub fn new(table: Option<&[u8]>, overrides: Option<&[u8]>) -> Result<Self, String> {
        let table = Table::parse(table.unwrap_or(BUILT_IN.as_bytes()))?;
        let given: BTreeMap<String, Override> = serde_json::from_slice(overrides.unwrap_or(b"{}"))
            .map_err(|error| error.to_string())?;
        let overrides = given.iter().map(|(id, rates)| (key(&table, id), rates.row())).collect();
        Ok(Self { table, overrides, contract: Contract::read(&Default::default()) })
    }

    pub fn under_contract(self, setting: &[u8]) -> Result<Self, String> {
        let setting = serde_json::from_slice(setting).map_err(|error| error.to_string())?;
        Ok(Self { contract: Contract::read(&setting), ..self })
    }

    /// Without what Claude Code's own total leaves out: the overrides, and Bedrock's premium.
    pub fn as_reported(&self) -> Self {
        let mut table = self.table.clone();
        table.bedrock_regions.clear();
        Self { table, overrides: BTreeMap::new(), contract: self.contract.clone() }
    }

    /// What Claude Code charges with no contract.
    pub fn built_in() -> &'static Self {
        static PRICES: OnceLock<Prices> = OnceLock::new();
        PRICES.get_or_init(|| {
            Self::new(None, None).expect("the built-in table is sound").as_reported()
        })
    }

    /// An amount at the built-in prices, scaled as these prices scale a model's input.
    pub fn scaled(&self, model: &Name, at_ms: i64, amount: i64) -> Money {
        let input =
            |prices: &Self| Money::from(prices.rates(&Tariff::plain(model), at_ms).each.input);
        if amount == 0 { 0 } else { Money::from(amount) * input(self) / input(Self::built_in()) }
    }

    pub fn source(&self) -> &str {
        &self.table.source
    }

    pub fn as_of(&self) -> &str {
        &self.table.as_of
    }

    pub fn rates(&self, tariff: &Tariff, at_ms: i64) -> Rates {
        let Table { models, default_model, .. } = &self.table;
        let key = key(&self.table, &tariff.model);
        let known = models.get(&key);
        let priced_as = known.map(|_| key.as_str()).unwrap_or_else(|| {
            let keys = models.keys().map(String::as_str);
            model_id::newest_relative(&tariff.model, keys).unwrap_or(default_model)
        });
        let model = models[priced_as].at(at_ms);
        let long = model.long_context.as_ref();
        let long = long.filter(|long| tariff.band * BAND_TOKENS >= long.above_prompt_tokens);
        let fast = model.fast.filter(|_| tariff.fast);
        let listed = fast.or(long.map(|long| long.row)).unwrap_or(model.base);
        let geography = self.table.regions.get(&*tariff.region).copied().unwrap_or(1.0);
        let multiplier = self.contract.multiplier;
        let (own, terms) = (self.overrides.get(&key), self.terms(&tariff.model, &key));
        let (row, factor) = match (own, terms) {
            // A negotiated rate does not make fast mode or a long context free.
            (Some(own), _) => {
                (*own, geography * known.map_or(1.0, |_| listed.input / model.base.input))
            }
            (None, Some(terms)) => (terms.row(tariff), multiplier),
            (None, None) => {
                (listed, geography * self.premium(&tariff.model, priced_as) * multiplier)
            }
        };
        let [input, output, cache_read, cache_write_5m, cache_write_1h] =
            row.values().map(|usd| (usd * factor * 1e6).round() as i64);
        let web_searches = (self.table.web_search_usd * multiplier * 1e12).round() as i64;
        Rates {
            model: if known.is_some() { key.into() } else { tariff.model.clone() },
            estimated: known.is_none() && own.is_none() && terms.is_none(),
            overridden: own.is_some(),
            contracted: own.is_none() && (terms.is_some() || multiplier != 1.0),
            each: Tokens {
                input,
                output,
                cache_read,
                cache_write_5m,
                cache_write_1h,
                web_searches,
            },
        }
    }

    /// A model's plain id covers all its spellings. Any other id covers itself, and comes first.
    fn terms(&self, id: &str, key: &str) -> Option<&Terms> {
        let all = &self.contract.terms;
        let covers = |terms: &&Terms| {
            self.table.models.contains_key(key)
                && !terms.id.starts_with("arn:")
                && model_id::normalise(&terms.id) == key
        };
        let exact = all.iter().find(|terms| terms.id.eq_ignore_ascii_case(id));
        exact
            .or_else(|| all.iter().find(|terms| terms.id == key))
            .or_else(|| all.iter().find(covers))
    }

    fn premium(&self, id: &str, priced_as: &str) -> f64 {
        let region = model_id::bedrock_region(id, priced_as);
        region.and_then(|region| self.table.bedrock_regions.get(&region).copied()).unwrap_or(1.0)
    }
}

fn key(table: &Table, id: &str) -> String {
    let name = model_id::normalise(id);
    table.aliases.get(&name).cloned().unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tariff(model: &str, fast: bool) -> Tariff {
        Tariff { model: model.into(), fast, region: "".into(), band: 0 }
    }

    #[test]
    fn a_dated_change_applies_from_its_day() {
        let rates = r#""output":1,"cache_read":1,"cache_write_5m":1,"cache_write_1h":1"#;
        let table = format!(
            r#"{{"version":1,"as_of":"","source":"","default_model":"m","web_search_usd":0,"models":
            {{"m":{{"input":1,{rates},"changes":[{{"from":"1970-01-02","input":2,{rates}}}]}}}}}}"#
        );
        let prices = Prices::new(Some(table.as_bytes()), None).unwrap();
        let input = |at_ms| prices.rates(&tariff("m", false), at_ms).each.input;
        assert_eq!((input(86_399_999), input(86_400_000)), (1_000_000, 2_000_000));
    }

    #[test]
    fn an_override_covers_every_spelling_and_keeps_the_fast_premium() {
        let own = br#"{"claude-opus-5":{"input":1,"output":2,"cache_read":0,"cache_write":3}}"#;
        let prices = Prices::new(None, Some(own)).unwrap();
        let rates = prices.rates(&tariff("us.anthropic.claude-opus-5-v1:0", true), 0);
        assert!(rates.overridden && !rates.estimated);
        assert_eq!((rates.each.output, rates.each.cache_write_1h), (4_000_000, 6_000_000));
    }
}
