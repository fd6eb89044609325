//! The price table and the config's overrides as they are written, in USD per million tokens.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::Deserialize;

use crate::usage::BAND_TOKENS;

pub const BUILT_IN: &str = include_str!("../prices.json");
const VERSION: u32 = 1;

#[derive(Clone, Deserialize)]
pub struct Table {
    version: u32,
    pub as_of: String,
    pub source: String,
    pub default_model: String,
    #[serde(default)]
    pub aliases: BTreeMap<String, String>,
    #[serde(default)]
    pub regions: BTreeMap<String, f64>,
    /// By the prefix of a Bedrock id.
    #[serde(default)]
    pub bedrock_regions: BTreeMap<String, f64>,
    pub web_search_usd: f64,
    pub models: BTreeMap<String, Model>,
}

#[derive(Clone, Deserialize)]
pub struct Model {
    #[serde(flatten)]
    pub base: Row,
    pub fast: Option<Row>,
    pub long_context: Option<LongContext>,
    /// The UTC day from which an entry of `changes` applies.
    from: Option<String>,
    #[serde(default)]
    changes: Vec<Model>,
}

#[derive(Clone, Deserialize)]
pub struct LongContext {
    pub above_prompt_tokens: i64,
    #[serde(flatten)]
    pub row: Row,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Row {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write_5m: f64,
    pub cache_write_1h: f64,
}

#[derive(Deserialize)]
pub struct Override {
    input: f64,
    output: f64,
    cache_read: f64,
    cache_write: f64,
    cache_write_1h: Option<f64>,
}

impl Override {
    pub fn row(&self) -> Row {
        Row {
            input: self.input,
            output: self.output,
            cache_read: self.cache_read,
            cache_write_5m: self.cache_write,
            cache_write_1h: self.cache_write_1h.unwrap_or(self.cache_write),
        }
    }
}

impl Row {
    pub fn values(&self) -> [f64; 5] {
        [self.input, self.output, self.cache_read, self.cache_write_5m, self.cache_write_1h]
    }
}

impl Model {
    /// The prices in force at a moment.
    pub fn at(&self, at_ms: i64) -> &Self {
        let begun = self.changes.iter().filter(|change| change.start_ms() <= Some(at_ms));
        begun.max_by_key(|change| change.start_ms()).unwrap_or(self)
    }

    fn start_ms(&self) -> Option<i64> {
        let date: Date = self.from.as_ref()?.parse().ok()?;
        Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs() * 1000)
    }

    fn check(&self) -> Result<(), &'static str> {
        let long = self.long_context.as_ref();
        let rows = [Some(self.base), self.fast, long.map(|long| long.row)];
        if !rows.iter().flatten().flat_map(Row::values).all(|rate| (0.0..1e6).contains(&rate)) {
            return Err("a rate is negative or too large");
        }
        if self.base.input == 0.0 || self.base.output == 0.0 {
            return Err("input and output cannot be free");
        }
        if long.is_some_and(|long| long.above_prompt_tokens % BAND_TOKENS != 0) {
            return Err("the long-context threshold is not a multiple of 100,000");
        }
        if self.changes.iter().any(|change| change.start_ms().is_none()) {
            return Err("a change has no `from` date");
        }
        self.changes.iter().try_for_each(Self::check)
    }
}

impl Table {
    pub fn parse(json: &[u8]) -> Result<Self, String> {
        let table: Self = serde_json::from_slice(json).map_err(|error| error.to_string())?;
        if table.version != VERSION {
            return Err(format!("its format is version {}, not {VERSION}", table.version));
        }
        let is_missing = |key: &&String| !table.models.contains_key(*key);
        if let Some(missing) = table.aliases.values().chain([&table.default_model]).find(is_missing)
        {
            return Err(format!("it names {missing} but has no rates for it"));
        }
        let mut factors = table.regions.values().chain(table.bedrock_regions.values());
        if table.web_search_usd < 0.0 || factors.any(|&factor| factor <= 0.0) {
            return Err("a surcharge is negative".into());
        }
        for (key, model) in &table.models {
            model.check().map_err(|cause| format!("{key}: {cause}"))?;
        }
        Ok(table)
    }
}
