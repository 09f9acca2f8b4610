//! How tables of runs write a result, a cost, a count of tokens and the size of a change.

use crate::base::text;
use crate::model::proof::Changed;
use crate::model::usage::{Usage, dollars};
use crate::store::Summary;
use crate::store::documents::State;

pub fn result(run: &Summary) -> String {
    if run.state == State::Running && run.cause.is_some() {
        return "waiting".into();
    }
    let state = text::name_of(&run.state);
    match &run.reason {
        Some(reason) => format!("{state} ({})", text::name_of(reason)),
        None => state,
    }
}

pub fn cause(run: &Summary) -> String {
    run.cause.as_ref().map_or("-".into(), text::name_of)
}

/// A `+` says that more was spent than is known.
pub fn cost(usage: &Usage, is_partly_unknown: bool) -> String {
    match (usage.cost_usd_ticks, is_partly_unknown) {
        (0, false) => "-".into(),
        (0, true) => "unknown".into(),
        (ticks, false) => dollars(ticks),
        (ticks, true) => format!("{}+", dollars(ticks)),
    }
}

pub fn tokens(usage: &Usage) -> String {
    match usage.tokens() {
        0 => "-".into(),
        count @ ..10_000 => count.to_string(),
        count @ ..1_000_000 => format!("{}k", count / 1000),
        count => format!("{:.1}M", count as f64 / 1e6),
    }
}

pub fn changed(changed: Option<Changed>) -> String {
    match changed {
        Some(Changed {
            files: 1..,
            added,
            removed,
        }) => format!("+{added} -{removed}"),
        _ => "-".into(),
    }
}

pub fn task(run: &Summary) -> String {
    text::non_empty(text::one_line(&run.task, 50)).unwrap_or("-".into())
}
