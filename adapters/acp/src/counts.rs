//! Turning an agent's token counts, which may overlap, into counts that do not.

use paseka_adapter::Usage;
use serde::Deserialize;

/// Counts as an agent gives them. They may overlap.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Counts {
    #[serde(alias = "input_tokens")]
    input_tokens: Option<u64>,
    #[serde(alias = "output_tokens")]
    output_tokens: Option<u64>,
    #[serde(alias = "thought_tokens", alias = "reasoningTokens")]
    thought_tokens: Option<u64>,
    #[serde(
        alias = "cached_read_tokens",
        alias = "cacheReadTokens",
        alias = "cache_read_tokens"
    )]
    cached_read_tokens: Option<u64>,
    #[serde(
        alias = "cached_write_tokens",
        alias = "cacheWriteTokens",
        alias = "cache_write_tokens"
    )]
    cached_write_tokens: Option<u64>,
    #[serde(alias = "total_tokens")]
    total_tokens: Option<u64>,
    #[serde(alias = "cost_usd_ticks")]
    cost_usd_ticks: Option<u64>,
}

/// How an agent's counts relate to each other.
#[derive(Clone, Copy, Default)]
pub struct Overlap {
    pub input_includes_cache: bool,
    /// The output count leaves the thoughts out.
    pub thoughts_apart: bool,
}

impl Counts {
    /// Takes the larger of each pair of counts.
    pub fn max(self, other: Self) -> Self {
        self.merge(other, Option::max)
    }

    /// Takes from `fallback` each count that is missing or zero.
    pub fn fill_from(self, fallback: Self) -> Self {
        self.merge(fallback, |count, fallback| match count {
            None | Some(0) => fallback,
            Some(_) => count,
        })
    }

    fn merge(self, other: Self, pick: fn(Option<u64>, Option<u64>) -> Option<u64>) -> Self {
        Self {
            input_tokens: pick(self.input_tokens, other.input_tokens),
            output_tokens: pick(self.output_tokens, other.output_tokens),
            thought_tokens: pick(self.thought_tokens, other.thought_tokens),
            cached_read_tokens: pick(self.cached_read_tokens, other.cached_read_tokens),
            cached_write_tokens: pick(self.cached_write_tokens, other.cached_write_tokens),
            total_tokens: pick(self.total_tokens, other.total_tokens),
            cost_usd_ticks: pick(self.cost_usd_ticks, other.cost_usd_ticks),
        }
    }

    /// Counts that do not overlap, with no model. `known` is what is known of the agent beforehand.
    pub fn to_usage(self, known: Overlap) -> Usage {
        let overlap = self.infer_overlap(known);

        let input = if overlap.input_includes_cache {
            self.input_without_cache()
        } else {
            self.input()
        };
        let output = if overlap.thoughts_apart || known.thoughts_apart {
            self.output().saturating_add(self.thoughts())
        } else {
            self.output()
        };

        let usage = Usage::new("", input, output, self.cache_read(), self.cache_write());
        usage.cost(self.cost_usd_ticks.unwrap_or(0))
    }

    /// What the total has beyond the input and the output usually shows which of the cache and the
    /// thoughts are counted apart from them.
    fn infer_overlap(self, known: Overlap) -> Overlap {
        let cache = self.cache();
        let thoughts = self.thoughts();

        match self.rest_of_total() {
            Some(0) => Overlap {
                input_includes_cache: true,
                thoughts_apart: false,
            },
            Some(rest) if rest == cache => Overlap {
                input_includes_cache: false,
                thoughts_apart: false,
            },
            Some(rest) if rest == thoughts => Overlap {
                input_includes_cache: true,
                thoughts_apart: true,
            },
            Some(rest) => Overlap {
                input_includes_cache: known.input_includes_cache,
                thoughts_apart: rest == cache.saturating_add(thoughts),
            },
            None => Overlap {
                input_includes_cache: known.input_includes_cache,
                thoughts_apart: false,
            },
        }
    }

    /// The total less the input and the output, unless it is missing or too small to hold them.
    fn rest_of_total(self) -> Option<u64> {
        let total = self.total_tokens?;
        total.checked_sub(self.input())?.checked_sub(self.output())
    }

    /// An input that is too small to hold the whole cache may still hold the reads.
    fn input_without_cache(self) -> u64 {
        let input = self.input();
        if input >= self.cache() {
            input - self.cache()
        } else if input >= self.cache_read() {
            input - self.cache_read()
        } else {
            input
        }
    }

    fn cache(self) -> u64 {
        self.cache_read().saturating_add(self.cache_write())
    }

    fn input(self) -> u64 {
        self.input_tokens.unwrap_or(0)
    }

    fn output(self) -> u64 {
        self.output_tokens.unwrap_or(0)
    }

    fn thoughts(self) -> u64 {
        self.thought_tokens.unwrap_or(0)
    }

    fn cache_read(self) -> u64 {
        self.cached_read_tokens.unwrap_or(0)
    }

    fn cache_write(self) -> u64 {
        self.cached_write_tokens.unwrap_or(0)
    }
}
