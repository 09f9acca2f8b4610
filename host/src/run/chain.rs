//! A run and its fallbacks, one after the other on one thread.

use std::time::Duration;

use super::Run;
use super::pipeline::{self, Ended};
use super::shared::Inbox;
use crate::base::problem::Problem;
use crate::model::outcome::Outcome;
use crate::plan::{Invocation, Plan};
use crate::store::RunDir;
use crate::store::spending::Amount;

/// What a fallback knows of the runs before it.
#[derive(Clone)]
pub struct Predecessor {
    pub agent_id: String,
    /// Why that run ended, for the user.
    pub why: String,
    /// What its agent is told of the work so far, if there is any.
    pub note: Option<String>,
    pub spent: Amount,
    pub waited: Duration,
}

/// Gives the last run's outcome. An error says that the first was refused.
pub(super) fn run(
    mut first: Run,
    invocation: Invocation,
    fallbacks: Vec<Plan>,
    inbox: Inbox,
    on_record: impl FnOnce(&RunDir),
) -> Result<Outcome, Problem> {
    let shared = first.shared.clone();
    first.has_fallback = !fallbacks.is_empty();
    let Ended {
        mut outcome,
        mut handover,
    } = pipeline::run(first, invocation, inbox, None, on_record)?;

    let mut fallbacks = fallbacks.into_iter();
    while let (Some(earlier), Some(plan)) = (handover.take(), fallbacks.next()) {
        let profile = plan.spec.record.profile.clone();
        let mut run = Run::new(plan.spec, shared.clone(), None);
        run.has_fallback = fallbacks.len() > 0;
        run.predecessor = Some(earlier.predecessor);
        match pipeline::run(
            run,
            plan.invocation,
            earlier.inbox,
            Some(earlier.prepared),
            |_| (),
        ) {
            Ok(ended) => Ended { outcome, handover } = ended,
            Err(refusal) => outcome
                .warnings
                .push(format!("the fallback `{profile}` is refused: {refusal}")),
        }
    }
    Ok(outcome)
}
