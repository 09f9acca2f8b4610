//! Token counts and cost. ACP has no stable field for them, so each agent has its own.

use paseka_adapter::{Output, Request, Usage, json, usd_ticks};
use paseka_jsonrpc::params_of;
use serde::Deserialize;

use crate::habits::Habits;
use crate::update::Cost;
use crate::vendor::{Quirk, Vendor};

const COST_MEMO: &str = "session-cost";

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

/// What is known of an agent's counts beforehand.
#[derive(Clone, Copy, Default)]
struct Overlap {
    input_holds_cache: bool,
    thoughts_apart: bool,
}

impl Counts {
    /// Combines each count with its twin in `other`.
    fn merge(self, other: Self, with: fn(Option<u64>, Option<u64>) -> Option<u64>) -> Self {
        Self {
            input_tokens: with(self.input_tokens, other.input_tokens),
            output_tokens: with(self.output_tokens, other.output_tokens),
            thought_tokens: with(self.thought_tokens, other.thought_tokens),
            cached_read_tokens: with(self.cached_read_tokens, other.cached_read_tokens),
            cached_write_tokens: with(self.cached_write_tokens, other.cached_write_tokens),
            total_tokens: with(self.total_tokens, other.total_tokens),
            cost_usd_ticks: with(self.cost_usd_ticks, other.cost_usd_ticks),
        }
    }

    /// The total usually shows whether the input holds the cache, and the output the thoughts.
    fn disjoint(self, known: Overlap) -> Usage {
        let [input, output, thoughts, read, write] = [
            self.input_tokens,
            self.output_tokens,
            self.thought_tokens,
            self.cached_read_tokens,
            self.cached_write_tokens,
        ]
        .map(Option::unwrap_or_default);
        let cache = read.saturating_add(write);
        let rest = self
            .total_tokens
            .and_then(|total| total.checked_sub(input)?.checked_sub(output));
        let (cache_inside, thoughts_apart) = match rest {
            Some(0) => (true, false),
            Some(rest) if rest == cache => (false, false),
            Some(rest) if rest == thoughts => (true, true),
            Some(rest) => (
                known.input_holds_cache,
                rest == cache.saturating_add(thoughts),
            ),
            None => (known.input_holds_cache, false),
        };
        let input = if cache_inside {
            input
                .checked_sub(cache)
                .or(input.checked_sub(read))
                .unwrap_or(input)
        } else {
            input
        };
        let output = if thoughts_apart || known.thoughts_apart {
            output.saturating_add(thoughts)
        } else {
            output
        };
        Usage::new("", input, output, read, write).cost(self.cost_usd_ticks.unwrap_or(0))
    }
}

/// What this run has used.
#[derive(Default)]
pub struct Meter {
    pub model: String,
    overlap: Overlap,
    /// The largest of each count over the reports that cover the whole turn.
    snapshot: Counts,
    /// The sum of the reports that cover one model call.
    steps: Option<Usage>,
    /// The session's cost before this run, and since then, in ticks.
    earlier_cost: u64,
    cost: u64,
    status_sequence: u64,
}

impl Meter {
    pub fn new(vendor: &Vendor, request: &Request, habits: Habits) -> Self {
        Self {
            overlap: Overlap {
                input_holds_cache: vendor.has(Quirk::InputHoldsCache),
                thoughts_apart: habits.thoughts_apart,
            },
            earlier_cost: request
                .memo(COST_MEMO)
                .and_then(|ticks| ticks.parse().ok())
                .unwrap_or(0),
            ..Self::default()
        }
    }

    pub fn snapshot(&mut self, counts: Counts, out: &mut Output) {
        self.snapshot = self.snapshot.merge(counts, Option::max);
        self.report(out);
    }

    pub fn step(&mut self, counts: Counts, out: &mut Output) {
        let step = counts.disjoint(self.overlap);
        self.steps
            .get_or_insert_with(|| Usage::new("", 0, 0, 0, 0))
            .combine(&step, u64::saturating_add);
        self.report(out);
    }

    /// The cost in a `usage_update` is that of the whole session.
    pub fn session_cost(&mut self, cost: &Cost, out: &mut Output) {
        let total = usd_ticks(cost.amount);
        if cost.currency != "USD" || total == 0 {
            return;
        }
        // A total below the earlier one shows an agent that counts from zero in each process.
        if total < self.earlier_cost {
            self.earlier_cost = 0;
        }
        self.cost = self.cost.max(total.saturating_sub(self.earlier_cost));
        out.remember(COST_MEMO, total.to_string());
        self.report(out);
    }

    /// Reads the reply to the prompt: `usage`, then `_meta.usage` and `_meta` for what it lacks.
    pub fn reply(&mut self, result: &str, out: &mut Output) {
        let Reply { usage, meta } = json::parse(result).unwrap_or_default();
        let flat: Counts = meta.as_deref().and_then(json::from_raw).unwrap_or_default();
        let meta: ReplyMeta = meta.as_deref().and_then(json::from_raw).unwrap_or_default();
        let only_model = <[_; 1]>::try_from(meta.quota.model_usage)
            .ok()
            .map(|[ModelUsage { model }]| model);
        if let Some(model) = meta.model_id.or(only_model) {
            self.model = model;
        }
        let fill = |first: Option<u64>, second| first.filter(|count| *count > 0).or(second);
        self.snapshot(usage.merge(meta.usage, fill).merge(flat, fill), out);
    }

    /// Reads Reasonix's status. Each one replaces the last, and they can arrive out of order.
    pub fn reasonix_status(&mut self, line: &str, out: &mut Output) {
        let Some(StatusUpdate { sequence, status }) = params_of(line) else {
            return;
        };
        if sequence < self.status_sequence {
            return;
        }
        self.status_sequence = sequence;
        let turn = status.usage.turn;
        let input = turn.prompt_tokens.saturating_sub(turn.cache_hit_tokens);
        let cost = turn
            .estimated_cost
            .filter(|_| matches!(turn.currency.as_deref(), Some("USD" | "$")));
        self.steps = Some(Usage::new(
            "",
            input,
            turn.completion_tokens,
            turn.cache_hit_tokens,
            0,
        ));
        self.cost = cost.map_or(0, usd_ticks);
        self.report(out);
    }

    pub fn has_tokens(&self) -> bool {
        !self.total().cost(0).is_zero()
    }

    /// The sources describe the same tokens, so one is picked.
    fn total(&self) -> Usage {
        let snapshot = self.snapshot.disjoint(self.overlap);
        let cost = snapshot.cost_usd_ticks.max(self.cost);
        let usage = match &self.steps {
            Some(steps) if snapshot.input == 0 && snapshot.output == 0 => steps.clone(),
            _ => snapshot,
        };
        Usage {
            model: self.model.clone(),
            cost_usd_ticks: cost.max(usage.cost_usd_ticks),
            ..usage
        }
    }

    fn report(&self, out: &mut Output) {
        let usage = self.total();
        if !usage.is_zero() {
            out.usage([usage]);
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reply {
    #[serde(deserialize_with = "json::lenient")]
    usage: Counts,
    #[serde(rename = "_meta")]
    meta: Option<json::Raw>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ReplyMeta {
    #[serde(deserialize_with = "json::lenient")]
    usage: Counts,
    model_id: Option<String>,
    /// Gemini CLI names here the model that its router chose.
    #[serde(deserialize_with = "json::lenient")]
    quota: Quota,
}

#[derive(Default, Deserialize)]
struct Quota {
    model_usage: Vec<ModelUsage>,
}

#[derive(Deserialize)]
struct ModelUsage {
    model: String,
}

#[derive(Deserialize)]
struct StatusUpdate {
    #[serde(default)]
    sequence: u64,
    status: Status,
}

#[derive(Deserialize)]
struct Status {
    usage: StatusUsage,
}

#[derive(Deserialize)]
struct StatusUsage {
    turn: TurnUsage,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct TurnUsage {
    prompt_tokens: u64,
    completion_tokens: u64,
    cache_hit_tokens: u64,
    estimated_cost: Option<f64>,
    currency: Option<String>,
}
