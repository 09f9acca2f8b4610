//! Token counts, as the usage file and a few kinds of line give them.

use std::collections::BTreeMap;

use paseka_adapter::{Tally, Usage};
use serde::Deserialize;

/// The totals of the whole session.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionTotals {
    model_metrics: BTreeMap<String, ModelMetrics>,
}

impl SessionTotals {
    pub fn to_tally(&self) -> Tally {
        self.model_metrics
            .iter()
            .map(|(model, metrics)| metrics.usage.to_usage(model))
            .collect()
    }
}

#[derive(Deserialize)]
struct ModelMetrics {
    usage: Tokens,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_tokens: u64,
    cache_write_tokens: u64,
}

impl Tokens {
    pub fn to_usage(&self, model: &str) -> Usage {
        // Copilot's input count includes cache reads and writes.
        let uncached_input = self
            .input_tokens
            .saturating_sub(self.cache_read_tokens)
            .saturating_sub(self.cache_write_tokens);

        Usage::new(
            model,
            uncached_input,
            self.output_tokens,
            self.cache_read_tokens,
            self.cache_write_tokens,
        )
    }
}
