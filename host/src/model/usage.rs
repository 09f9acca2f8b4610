//! Tokens and their cost.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Tokens and cost. The four counts never overlap, and zero means not reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Usage {
    /// Input, without cache reads and writes.
    pub input_tokens: u64,
    /// Output, with reasoning.
    pub output_tokens: u64,
    /// Input that was read from the provider's cache.
    pub cache_read_tokens: u64,
    /// Input that was written to the provider's cache.
    pub cache_write_tokens: u64,
    /// The cost that the agent reported, or else that of the colony's `prices`, 10^10 to the US dollar.
    pub cost_usd_ticks: u64,
}

impl Usage {
    /// The sum of the four counts.
    pub(crate) fn tokens(&self) -> u64 {
        let counts = [
            self.input_tokens,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
        ];
        counts.into_iter().fold(0, u64::saturating_add)
    }

    pub(crate) fn add(&mut self, other: &Usage) {
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cache_read_tokens = self
            .cache_read_tokens
            .saturating_add(other.cache_read_tokens);
        self.cache_write_tokens = self
            .cache_write_tokens
            .saturating_add(other.cache_write_tokens);
        self.cost_usd_ticks = self.cost_usd_ticks.saturating_add(other.cost_usd_ticks);
    }

    /// Adds up an adapter's rows per model. A row with no name belongs to the model that was asked for.
    pub(crate) fn by_model(rows: &[ModelUsage], asked: Option<&str>) -> BTreeMap<String, Usage> {
        let mut models = BTreeMap::<String, Usage>::new();
        for row in rows {
            if row.usage == Usage::default() {
                continue;
            }
            let model = match row.model.as_str() {
                "" => asked.unwrap_or("unknown"),
                named => named,
            };
            models.entry(model.into()).or_default().add(&row.usage);
        }
        models
    }
}

/// What an adapter reports for one model.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelUsage {
    /// Empty for the model that was asked for.
    pub model: String,
    pub usage: Usage,
}

pub const TICKS_PER_DOLLAR: f64 = 1e10;

/// A cost for people. Small ones keep their digits.
pub fn dollars(ticks: u64) -> String {
    let amount = ticks as f64 / TICKS_PER_DOLLAR;
    if amount < 1.0 {
        format!("${amount:.4}")
    } else {
        format!("${amount:.2}")
    }
}
