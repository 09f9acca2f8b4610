//! The params of all layers that say how far a run may go: its budget, its waiting and its fallbacks.

use std::time::Duration;

use super::origin::{Field, Layer, Origin};
use crate::config::budget::Dollars;
use crate::config::params::Params;
use crate::store::documents::Overrides;
use crate::yaml::Declared;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Endurance {
    pub usd: Field<Dollars>,
    pub tokens: Field<u64>,
    /// Zero is off.
    pub wait_for_limit: Field<Duration>,
    pub fallback: Field<Vec<Declared<String>>>,
}

impl Endurance {
    pub(super) fn add_layer(&mut self, layer: Layer, params: &Params) {
        self.usd.declare(layer, params.budget.usd.as_ref());
        if let Some(tokens) = &params.budget.tokens {
            self.tokens
                .push(tokens.value.0, Origin::file(layer, &tokens.at));
        }
        if let Some(limit) = &params.wait_for_limit {
            self.wait_for_limit.push(
                limit.value.0.unwrap_or_default(),
                Origin::file(layer, &limit.at),
            );
        }
        self.fallback.declare(layer, params.fallback.as_ref());
    }

    pub(super) fn add_flags(&mut self, overrides: &Overrides) {
        let flag = |name| Origin::via(Layer::Cli, name);
        if let Some(usd) = overrides.max_usd {
            self.usd.push(Dollars(usd), flag("--max-usd"));
        }
        if let Some(tokens) = overrides.max_tokens {
            self.tokens.push(tokens, flag("--max-tokens"));
        }
        if let Some(millis) = overrides.wait_for_limit_ms {
            self.wait_for_limit
                .push(Duration::from_millis(millis), flag("--wait-for-limit"));
        }
    }

    pub fn longest_wait(&self) -> Duration {
        self.wait_for_limit.get().copied().unwrap_or_default()
    }
}
