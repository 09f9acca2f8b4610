//! The colony's bees at a glance. No adapter is loaded for this.

use serde::Serialize;

use crate::adapter::builtin;
use crate::base::problem::{Findings, Problem};
use crate::plan::Colony;
use crate::plan::merge::layers::{self, Merged};
use crate::store::documents::Overrides;

#[derive(Default, Serialize)]
pub struct BeeRow {
    pub role: String,
    /// `None` if the file cannot be read.
    pub adapter: Option<String>,
    pub model: Option<String>,
    pub yolo: bool,
    pub plan: bool,
    pub worktree: bool,
    pub sector: Option<String>,
    /// Why the bee's file does not load.
    pub errors: Vec<Problem>,
}

pub fn roster(colony: &Colony) -> Vec<BeeRow> {
    colony
        .bees()
        .into_iter()
        .map(|role| row(colony, role))
        .collect()
}

fn row(colony: &Colony, role: String) -> BeeRow {
    let mut findings = Findings::default();
    let Some(bee) = colony.config.bee(&role, &mut findings) else {
        return BeeRow {
            role,
            errors: findings.errors,
            ..BeeRow::default()
        };
    };
    let stack = layers::stack(&colony.config, &bee);
    let mut merged = Merged::new(&stack, &Overrides::default());
    if bee.command.is_some() {
        merged = merged.for_command(&mut findings);
    }
    let chosen = layers::adapter(&colony.config, &bee, builtin::default_id());
    let named = chosen.get().map_or("", |name| name.trim());
    let known = colony.catalog.require(named);
    let known = findings.take(known.map_err(|problem| problem.at_some(chosen.place())));
    BeeRow {
        role,
        adapter: Some(known.unwrap_or(named).into()),
        model: merged.resolve_model(&colony.aliases, &mut findings).id,
        yolo: merged.yolo.is_on(),
        plan: merged.plan.is_on(),
        worktree: bee.worktree().is_some_and(|worktree| worktree.value),
        sector: bee.sector.map(|sector| sector.value),
        errors: findings.errors,
    }
}

/// The roles of the bees that run on an adapter.
pub fn users_of(colony: &Colony, adapter_id: &str) -> Vec<String> {
    let mut bees = roster(colony);
    bees.retain(|bee| bee.adapter.as_deref() == Some(adapter_id));
    bees.into_iter().map(|bee| bee.role).collect()
}
