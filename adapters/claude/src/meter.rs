//! Counting this run's tokens.

use std::collections::{BTreeMap, VecDeque};
use std::hash::{DefaultHasher, Hasher};

use paseka_adapter::{Output, Request, Tally, Usage, json, usd_ticks};
use serde::Deserialize;

use crate::vendor::Vendor;

/// The memo with the session's totals, from which a resumed agent goes on counting.
const TOTALS_MEMO: &str = "usage";
/// Only parallel sub-agents interleave their messages, so few ids need keeping.
const RECENT_MESSAGES: usize = 64;
/// Older versions of Claude count a resumed session from zero.
const FIRST_VERSION_TO_RESTORE_TOTALS: &[u64] = &[2, 1, 277];

/// The counts of one message, or of a whole run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

/// The counts and the cost of one model, as a `result` gives them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ModelTokens {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
    #[serde(rename = "costUSD")]
    cost_usd: Option<f64>,
}

impl ModelTokens {
    fn to_usage(&self, model: &str) -> Usage {
        let usage = Usage::new(
            model,
            self.input_tokens,
            self.output_tokens,
            self.cache_read_input_tokens,
            self.cache_creation_input_tokens,
        );
        let cost_usd = self.cost_usd.unwrap_or(0.0);
        usage.cost(usd_ticks(cost_usd))
    }
}

type PerModel = BTreeMap<String, ModelTokens>;

/// The three reports of usage that a `result` may give, best first. The cost goes with the last.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ResultUsage {
    #[serde(deserialize_with = "json::lenient")]
    model_usage_since_last_result: PerModel,
    #[serde(rename = "modelUsage", deserialize_with = "json::lenient")]
    model_usage: PerModel,
    #[serde(deserialize_with = "json::lenient")]
    usage: Tokens,
    #[serde(deserialize_with = "json::lenient")]
    total_cost_usd: f64,
}

/// A `stream_event` line, which Claude prints with `--include-partial-messages`.
#[derive(Deserialize)]
struct PartialLine {
    api_message_id: String,
    event: PartialEvent,
}

#[derive(Deserialize)]
struct PartialEvent {
    /// Only the event that ends a message has this.
    usage: Tokens,
}

struct CountedMessage {
    /// Each line is compared with all recent ones, and the ids themselves are slow to compare.
    id_hash: u64,
    model: String,
    /// How much of its output has been counted.
    output: u64,
}

pub struct Meter {
    vendor: Vendor,
    /// The model that counts go to when they name none.
    current_model: String,
    is_resumed: bool,
    /// What the agent's totals hold from earlier runs.
    earlier_runs: Tally,
    /// This run's usage up to the last `result`.
    confirmed: Tally,
    /// `confirmed`, and the messages since. Claude's messages give only the start of their output
    /// count, so the next `result` replaces this.
    this_run: Tally,
    /// The newest is first.
    recent_messages: VecDeque<CountedMessage>,
}

impl Meter {
    pub fn new(vendor: Vendor, request: &Request) -> Self {
        let earlier_runs = match vendor {
            Vendor::Claude | Vendor::Qwen => Tally::from_memo(request.memo(TOTALS_MEMO)),
            Vendor::CodeBuddy => Tally::default(),
        };
        Self {
            vendor,
            current_model: String::new(),
            is_resumed: request.resume.is_some(),
            earlier_runs,
            confirmed: Tally::default(),
            this_run: Tally::default(),
            recent_messages: VecDeque::new(),
        }
    }

    pub fn begin_turn(&mut self, model: Option<String>, claude_version: Option<&str>) {
        self.current_model = model.unwrap_or_default();
        if claude_version.is_some_and(counts_resumed_session_from_zero) {
            self.earlier_runs = Tally::default();
        }
    }

    /// A message comes as one line for each of its blocks, and each line repeats the usage. So an
    /// id is counted only once.
    pub fn count_message(
        &mut self,
        id: Option<&str>,
        model: Option<&str>,
        tokens: &Tokens,
        out: &mut Output,
    ) {
        let model = model.unwrap_or(&self.current_model);
        let usage = self.to_usage(model, tokens);
        if usage.is_zero() {
            return;
        }
        let id_hash = id.map(hash_of);
        if let Some(id_hash) = id_hash
            && self.recent_message(id_hash).is_some()
        {
            return;
        }

        self.recent_messages.truncate(RECENT_MESSAGES);
        if let Some(id_hash) = id_hash {
            self.recent_messages.push_front(CountedMessage {
                id_hash,
                model: usage.model.clone(),
                output: usage.output,
            });
        }

        self.current_model.clone_from(&usage.model);
        self.this_run.add(usage);
        out.usage(&self.this_run);
    }

    /// Adds the rest of a message's output, if this `stream_event` line has its true count.
    pub fn count_message_end(&mut self, line: &str, out: &mut Output) {
        let Some(PartialLine {
            api_message_id,
            event,
        }) = json::parse(line)
        else {
            return;
        };
        let Some(message) = self.recent_message(hash_of(&api_message_id)) else {
            return;
        };

        let output = event.usage.output_tokens.unwrap_or(0);
        let uncounted = output.saturating_sub(message.output);
        message.output += uncounted;
        let rest = Usage::new(&message.model, 0, uncounted, 0, 0);
        self.this_run.add(rest);
        out.usage(&self.this_run);
    }

    fn recent_message(&mut self, id_hash: u64) -> Option<&mut CountedMessage> {
        let mut messages = self.recent_messages.iter_mut();
        messages.find(|message| message.id_hash == id_hash)
    }

    /// Replaces what the messages added up to with the exact figures of a `result` line.
    pub fn count_result(&mut self, line: &str, out: &mut Output) {
        let reported: ResultUsage = json::parse(line).unwrap_or_default();
        let total = self.run_total(&reported);
        if !total.is_empty() {
            self.this_run = total;
            out.usage(&self.this_run);
        }
        self.confirmed.clone_from(&self.this_run);
    }

    /// Stores the session's totals, for a later resume to subtract.
    pub fn remember_totals(&self, out: &mut Output) {
        if self.this_run.is_empty() {
            return;
        }

        let mut totals = self.earlier_runs.clone();
        for usage in Vec::from(&self.this_run) {
            totals.add(usage);
        }
        out.remember(TOTALS_MEMO, totals.to_memo());
    }

    /// This run's usage, by the best report that the `result` has.
    fn run_total(&self, reported: &ResultUsage) -> Tally {
        if !reported.model_usage_since_last_result.is_empty() {
            let mut total = self.confirmed.clone();
            add_per_model(&mut total, &reported.model_usage_since_last_result);
            return total;
        }

        if !reported.model_usage.is_empty() {
            let mut session_total = Tally::default();
            add_per_model(&mut session_total, &reported.model_usage);
            return session_total.since(&self.earlier_runs);
        }

        let mut total = Tally::default();
        total.add(self.usage_without_model(reported));
        total
    }

    /// This run's usage, from a `result` that does not divide it among models.
    fn usage_without_model(&self, reported: &ResultUsage) -> Usage {
        let mut usage = self.to_usage(&self.current_model, &reported.usage);
        if !self.is_resumed {
            usage.cost_usd_ticks = usd_ticks(reported.total_cost_usd);
        }

        // Qwen's figure covers the whole session, whichever models ran in it.
        if self.vendor == Vendor::Qwen {
            for earlier in Vec::from(&self.earlier_runs) {
                usage.combine(&earlier, u64::saturating_sub);
            }
        }
        usage
    }

    fn to_usage(&self, model: &str, tokens: &Tokens) -> Usage {
        let mut input = tokens.input_tokens.unwrap_or(0);
        let output = tokens.output_tokens.unwrap_or(0);
        let cache_read = tokens.cache_read_input_tokens.unwrap_or(0);
        let cache_write = tokens.cache_creation_input_tokens.unwrap_or(0);

        // Qwen uses Claude's field names, but counts cache reads as input too.
        if self.vendor == Vendor::Qwen {
            input = input.saturating_sub(cache_read);
        }
        Usage::new(model, input, output, cache_read, cache_write)
    }
}

fn add_per_model(tally: &mut Tally, per_model: &PerModel) {
    for (model, tokens) in per_model {
        tally.add(tokens.to_usage(model));
    }
}

fn hash_of(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(id.as_bytes());
    hasher.finish()
}

fn counts_resumed_session_from_zero(claude_version: &str) -> bool {
    let version: Vec<u64> = claude_version
        .split('.')
        .map(|part| part.parse().unwrap_or(0))
        .collect();
    version.as_slice() < FIRST_VERSION_TO_RESTORE_TOTALS
}
