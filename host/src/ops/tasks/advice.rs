//! Warnings about new tasks, given while the person who wrote them is still there.

use std::collections::{HashMap, HashSet};

use super::Draft;
use crate::base::problem::{Findings, Problem};
use crate::config::bee::Bee;
use crate::plan::Colony;
use crate::queue::route;

pub(super) fn advice(colony: &Colony, bees: &[Bee], drafts: &[Draft]) -> Vec<Problem> {
    let mut warnings = unknown_intents(colony, bees, drafts);
    warnings.extend(sharing_the_root(colony, bees, drafts));
    warnings
}

/// Each is named once, at the first task that has it.
fn unknown_intents(colony: &Colony, bees: &[Bee], drafts: &[Draft]) -> Vec<Problem> {
    let mut seen = HashSet::new();
    let mut warnings = Vec::new();
    for draft in drafts {
        let task = &draft.task;
        let (Some(intent), Ok(bee)) = (&task.intent, route::bee_for(colony, bees, task)) else {
            continue;
        };
        if !seen.insert((&bee.name, intent)) {
            continue;
        }
        let mut findings = Findings::default();
        colony.intent(bee, intent.trim(), &mut findings);
        for warning in findings.warnings {
            warnings.push(warning.or_at(draft.at.as_ref()));
        }
    }
    warnings
}

/// A reactor runs traces side by side, so those without a worktree would change the same files.
fn sharing_the_root(colony: &Colony, bees: &[Bee], drafts: &[Draft]) -> Option<Problem> {
    let mut traces = HashMap::<&str, HashSet<&str>>::new();
    for draft in drafts {
        let Ok(bee) = route::bee_for(colony, bees, &draft.task) else {
            continue;
        };
        if bee.command.is_some() || bee.worktree().is_some_and(|on| on.value) {
            continue;
        }
        let own = traces.entry(bee.role()).or_default();
        own.insert(&draft.trace_id);
        if own.len() > 1 {
            let message = format!(
                "the bee `{}` has no worktree, so its tasks work in your checkout at the same time",
                bee.role()
            );
            return Some(
                Problem::new(message)
                    .hint("give it `worktree: true`, or use `paseka run --concurrency 1`"),
            );
        }
    }
    None
}
