//! Counting this run's tokens.

use std::collections::{BTreeMap, VecDeque};

use paseka_adapter::{Output, Request, Tally, Usage, json, usd_ticks};
use serde::Deserialize;

use crate::vendor::Vendor;

/// The memo with the session's totals, from which a resumed agent goes on counting.
const TOTALS: &str = "usage";
/// Only parallel sub-agents interleave their messages, so few ids need keeping.
const RECENT_MESSAGES: usize = 64;
const FIRST_TO_RESTORE_TOTALS: [u64; 3] = [2, 1, 277];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
}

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

type PerModel = BTreeMap<String, ModelTokens>;

/// The three accounts that a `result` may give, best first.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Accounts {
    #[serde(deserialize_with = "json::lenient")]
    model_usage_since_last_result: PerModel,
    #[serde(rename = "modelUsage", deserialize_with = "json::lenient")]
    model_usage: PerModel,
    #[serde(deserialize_with = "json::lenient")]
    usage: Tokens,
    #[serde(deserialize_with = "json::lenient")]
    total_cost_usd: f64,
}

pub struct Meter {
    vendor: Vendor,
    model: String,
    resumed: bool,
    /// What the agent's totals hold from earlier runs.
    earlier: Tally,
    /// Up to the last `result`.
    confirmed: Tally,
    /// `confirmed`, and the messages since. Claude's give only the start of the output count.
    run: Tally,
    recent: VecDeque<String>,
}

impl Meter {
    pub fn new(vendor: Vendor, request: &Request) -> Self {
        let memo = request.memo(TOTALS).filter(|_| vendor != Vendor::CodeBuddy);
        Self {
            vendor,
            model: String::new(),
            resumed: request.resume.is_some(),
            earlier: Tally::from_memo(memo),
            confirmed: Tally::default(),
            run: Tally::default(),
            recent: VecDeque::new(),
        }
    }

    pub fn begin(&mut self, model: Option<String>, claude_version: Option<&str>) {
        self.model = model.unwrap_or_default();
        let parts =
            claude_version.map(|version| version.split('.').map(|part| part.parse().unwrap_or(0)));
        if parts.is_some_and(|parts| parts.lt(FIRST_TO_RESTORE_TOTALS)) {
            self.earlier = Tally::default();
        }
    }

    /// A message comes as one line for each of its blocks, and each repeats the usage.
    pub fn message(
        &mut self,
        id: Option<String>,
        model: Option<&str>,
        tokens: &Tokens,
        out: &mut Output,
    ) {
        let usage = self.counts(model.unwrap_or(&self.model), tokens);
        if usage.is_zero() || id.as_ref().is_some_and(|id| self.recent.contains(id)) {
            return;
        }
        self.recent.truncate(RECENT_MESSAGES);
        id.into_iter().for_each(|id| self.recent.push_front(id));
        self.model.clone_from(&usage.model);
        self.run.add(usage);
        out.usage(&self.run);
    }

    pub fn result(&mut self, line: &str, out: &mut Output) {
        let accounts: Accounts = json::parse(line).unwrap_or_default();
        let total: Tally = if !accounts.model_usage_since_last_result.is_empty() {
            Vec::from(&self.confirmed)
                .into_iter()
                .chain(rows(accounts.model_usage_since_last_result))
                .collect()
        } else if !accounts.model_usage.is_empty() {
            rows(accounts.model_usage)
                .collect::<Tally>()
                .since(&self.earlier)
        } else {
            Tally::from_iter([self.unattributed(&accounts)])
        };
        if !total.is_empty() {
            self.run = total;
            out.usage(&self.run);
        }
        self.confirmed.clone_from(&self.run);
    }

    pub fn remember(&self, out: &mut Output) {
        if !self.run.is_empty() {
            let totals: Tally = [&self.earlier, &self.run]
                .into_iter()
                .flat_map(Vec::from)
                .collect();
            out.remember(TOTALS, totals.to_memo());
        }
    }

    fn unattributed(&self, accounts: &Accounts) -> Usage {
        let mut usage = self.counts(&self.model, &accounts.usage);
        if !self.resumed {
            usage.cost_usd_ticks = usd_ticks(accounts.total_cost_usd);
        }
        // Qwen's figure covers the whole session, whichever models ran in it.
        if self.vendor == Vendor::Qwen {
            Vec::from(&self.earlier)
                .iter()
                .for_each(|earlier| usage.combine(earlier, u64::saturating_sub));
        }
        usage
    }

    fn counts(&self, model: &str, tokens: &Tokens) -> Usage {
        let [input, output, read, write] = [
            tokens.input_tokens,
            tokens.output_tokens,
            tokens.cache_read_input_tokens,
            tokens.cache_creation_input_tokens,
        ]
        .map(Option::unwrap_or_default);
        // Qwen uses Claude's field names, but counts cache reads as input too.
        let input = if self.vendor == Vendor::Qwen {
            input.saturating_sub(read)
        } else {
            input
        };
        Usage::new(model, input, output, read, write)
    }
}

fn rows(per_model: PerModel) -> impl Iterator<Item = Usage> {
    per_model.into_iter().map(|(model, used)| {
        let (read, write) = (
            used.cache_read_input_tokens,
            used.cache_creation_input_tokens,
        );
        Usage::new(&model, used.input_tokens, used.output_tokens, read, write)
            .cost(used.cost_usd.map_or(0, usd_ticks))
    })
}
