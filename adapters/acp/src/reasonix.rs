//! Reasonix's status notification, which carries the usage of the turn so far.

use paseka_adapter::{Usage, usd_ticks};
use serde::Deserialize;

pub const STATUS_METHOD: &str = "_reasonix.io/session/status_update";

#[derive(Deserialize)]
pub struct StatusUpdate {
    #[serde(default)]
    pub sequence: u64,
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

impl StatusUpdate {
    pub fn tokens(&self) -> Usage {
        let turn = &self.status.usage.turn;
        let input = turn.prompt_tokens.saturating_sub(turn.cache_hit_tokens);
        Usage::new("", input, turn.completion_tokens, turn.cache_hit_tokens, 0)
    }

    /// The cost in ticks. It is zero unless it is given in dollars.
    pub fn cost(&self) -> u64 {
        let turn = &self.status.usage.turn;
        let is_in_dollars = matches!(turn.currency.as_deref(), Some("USD" | "$"));
        match turn.estimated_cost {
            Some(dollars) if is_in_dollars => usd_ticks(dollars),
            _ => 0,
        }
    }
}
