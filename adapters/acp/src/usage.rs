//! Token counts and cost. ACP has no stable field for them, so each agent has its own.

use paseka_adapter::{Output, Request, Usage, json, usd_ticks};
use paseka_jsonrpc::params_of;
use serde::Deserialize;

use crate::counts::{Counts, Overlap};
use crate::habits::Habits;
use crate::reasonix::StatusUpdate;
use crate::update::Cost;
use crate::vendor::{Quirk, Vendor};

const COST_MEMO: &str = "session-cost";

/// What this run has used.
#[derive(Default)]
pub struct Meter {
    model: String,
    known_overlap: Overlap,
    /// The largest of each count over the reports that cover the whole turn.
    turn_counts: Counts,
    /// The sum of the reports that cover one model call each.
    calls_sum: Option<Usage>,
    /// The session's cost before this run, in ticks.
    earlier_cost: u64,
    /// This run's cost, in ticks.
    run_cost: u64,
    /// The number of the newest status from Reasonix.
    status_sequence: u64,
}

impl Meter {
    pub fn new(vendor: &Vendor, request: &Request, habits: Habits, model: String) -> Self {
        let known_overlap = Overlap {
            input_includes_cache: vendor.has(Quirk::InputIncludesCache),
            thoughts_apart: habits.thoughts_apart,
        };
        let earlier_cost = request.memo(COST_MEMO).and_then(|ticks| ticks.parse().ok());
        Self {
            model,
            known_overlap,
            earlier_cost: earlier_cost.unwrap_or(0),
            ..Self::default()
        }
    }

    /// Takes counts that cover the whole turn so far.
    pub fn record_turn_counts(&mut self, counts: Counts, out: &mut Output) {
        self.turn_counts = self.turn_counts.max(counts);
        self.report(out);
    }

    /// Takes counts that cover one model call.
    pub fn record_model_call(&mut self, counts: Counts, out: &mut Output) {
        self.record_call_usage(counts.to_usage(self.known_overlap), out);
    }

    /// As `record_model_call`, for counts that are known not to overlap.
    pub fn record_call_usage(&mut self, usage: Usage, out: &mut Output) {
        match &mut self.calls_sum {
            Some(sum) => sum.combine(&usage, u64::saturating_add),
            None => self.calls_sum = Some(usage),
        }
        self.report(out);
    }

    /// Takes the cost in a `usage_update`, which is that of the whole session.
    pub fn record_session_cost(&mut self, cost: &Cost, out: &mut Output) {
        let session_cost = usd_ticks(cost.amount);
        if cost.currency != "USD" || session_cost == 0 {
            return;
        }

        // A total below the earlier one shows an agent that counts from zero in each process.
        if session_cost < self.earlier_cost {
            self.earlier_cost = 0;
        }
        let run_cost = session_cost.saturating_sub(self.earlier_cost);
        self.run_cost = self.run_cost.max(run_cost);

        out.remember(COST_MEMO, session_cost.to_string());
        self.report(out);
    }

    /// Reads the reply to the prompt: `usage`, then `_meta.usage` and `_meta` for what it lacks.
    pub fn read_prompt_reply(&mut self, result: &str, out: &mut Output) {
        let reply: PromptReply = json::parse(result).unwrap_or_default();
        let raw_meta = reply.meta.as_deref();
        let meta: ReplyMeta = raw_meta.and_then(json::from_raw).unwrap_or_default();
        let counts_in_meta: Counts = raw_meta.and_then(json::from_raw).unwrap_or_default();

        if let Some(model) = meta.model() {
            self.model = model.into();
        }
        let counts = reply.usage.fill_from(meta.usage).fill_from(counts_in_meta);
        self.record_turn_counts(counts, out);
    }

    /// Reads Reasonix's status. Each one replaces the last, and they can arrive out of order.
    pub fn read_reasonix_status(&mut self, line: &str, out: &mut Output) {
        let Some(status) = params_of::<StatusUpdate>(line) else {
            return;
        };
        if status.sequence < self.status_sequence {
            return;
        }

        self.status_sequence = status.sequence;
        self.calls_sum = Some(status.tokens());
        self.run_cost = status.cost();
        self.report(out);
    }

    pub fn has_tokens(&self) -> bool {
        let tokens_only = self.total().cost(0);
        !tokens_only.is_zero()
    }

    /// The turn's counts and the sum of the calls describe the same tokens, so only one is used.
    /// The cost is the largest that was reported.
    fn total(&self) -> Usage {
        let mut usage = self.turn_counts.to_usage(self.known_overlap);
        let mut cost = usage.cost_usd_ticks.max(self.run_cost);

        let turn_counts_are_empty = usage.input == 0 && usage.output == 0;
        if turn_counts_are_empty && let Some(sum) = &self.calls_sum {
            usage = sum.clone();
            cost = cost.max(sum.cost_usd_ticks);
        }

        usage.model = self.model.clone();
        usage.cost(cost)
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
struct PromptReply {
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

impl ReplyMeta {
    /// The model that answered, if the reply names exactly one.
    fn model(&self) -> Option<&str> {
        if let Some(model) = &self.model_id {
            return Some(model);
        }
        match self.quota.model_usage.as_slice() {
            [only] => Some(&only.model),
            _ => None,
        }
    }
}

#[derive(Default, Deserialize)]
struct Quota {
    model_usage: Vec<ModelUsage>,
}

#[derive(Deserialize)]
struct ModelUsage {
    model: String,
}
