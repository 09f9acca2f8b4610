//! `closing`: a review of the whole trace, once its work is done.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::params::{Params, ParamsFile};
use crate::base::problem::Problem;
use crate::model::task::Review;
use crate::yaml::{Declared, Ignored};

const DEFAULT_ROUNDS: u32 = 2;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Closing {
    pub enabled: Option<Declared<bool>>,
    pub when: When,
    pub task: ClosingTask,
    /// How many rounds a trace may have. The default is 2.
    max_rounds: Option<Declared<u32>>,
}

/// What a trace needs to get a round.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct When {
    min_work_tasks: usize,
    /// One of its tasks must have proposed changes in the worktree.
    has_isolated_proposal: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ClosingTask {
    /// The default is the colony's default bee.
    pub bee: Option<Declared<String>>,
    intent: Option<String>,
    title: Option<String>,
    /// What the bee is asked, in place of the usual words.
    body: Option<String>,
    #[schemars(with = "Option<String>")]
    review: Option<Declared<Review>>,
    /// They win over the bee's own.
    #[schemars(with = "ParamsFile")]
    pub params: Params,
    #[schemars(skip)]
    phase: Option<Declared<Ignored>>,
}

/// The part of `closing` that a trace keeps to from its start.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    /// Zero if it is off.
    pub max_rounds: usize,
    pub min_work_tasks: usize,
    pub needs_a_proposal: bool,
    pub task: crate::model::task::Task,
}

impl Closing {
    pub fn is_enabled(&self) -> bool {
        self.enabled.as_ref().is_some_and(|enabled| enabled.value)
    }

    pub fn policy(&self) -> Policy {
        if !self.is_enabled() {
            return Policy::default();
        }
        let own = &self.task;
        let review = own
            .review
            .as_ref()
            .map(|review| serde_json::json!(review.value));
        Policy {
            max_rounds: self
                .max_rounds
                .as_ref()
                .map_or(DEFAULT_ROUNDS, |rounds| rounds.value) as usize,
            min_work_tasks: self.when.min_work_tasks,
            needs_a_proposal: self.when.has_isolated_proposal,
            task: crate::model::task::Task {
                title: own.title.clone(),
                body: own.body.clone(),
                bee: own.bee.as_ref().map(|bee| bee.value.clone()),
                intent: own.intent.clone(),
                review: review.unwrap_or_default(),
                ..Default::default()
            },
        }
    }

    pub fn faults(&self) -> Vec<Problem> {
        let mut faults = Vec::new();
        if let Some(rounds) = self.max_rounds.as_ref().filter(|rounds| rounds.value == 0) {
            faults.push(
                Problem::new("`max_rounds` must be at least 1")
                    .at(&rounds.at)
                    .hint("`enabled: false` turns closing off"),
            );
        }
        if let Some(review) = self
            .task
            .review
            .as_ref()
            .filter(|review| review.value == Review::Final)
        {
            faults.push(
                Problem::new("a closing round runs, so it cannot be the final gate")
                    .at(&review.at)
                    .hint("use `none` or `required`"),
            );
        }
        if let Some(phase) = &self.task.phase {
            faults.push(
                Problem::new("a closing round's `phase` is always `closing`")
                    .at(&phase.at)
                    .hint("remove the key"),
            );
        }
        faults
    }
}
