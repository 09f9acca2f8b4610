//! How one attempt ended, before anything that it left has been looked at.

use super::recorder::Recorder;
use crate::adapter::contract::{Ending, Verdict};
use crate::base::problem::Problem;
use crate::model::outcome::Rebuff;
use crate::model::outcome::{Failure, Reason};
use crate::model::usage::ModelUsage;
use crate::plan::Spec;
use crate::process::Exit;

const ERROR_LIMIT: usize = 8 << 10;
const HINT_LIMIT: usize = 2048;

/// `attempt::run` makes it.
#[derive(Debug, Default)]
pub struct AttemptReport {
    /// The adapter's word. There is none after its fault, or if nothing was started.
    pub verdict: Option<Verdict>,
    /// Why the launcher ended the agent. It stands above the verdict.
    pub stop: Option<Failure>,
    pub exit: Exit,
    /// The tree is known to be gone.
    pub clean: bool,
    pub usage: Vec<ModelUsage>,
    /// It used tokens for which neither the agent nor the colony gives a cost.
    pub lacks_a_price: bool,
    /// Why the provider turned the agent down.
    pub rebuff: Option<Rebuff>,
    pub was_started: bool,
    /// It was to go on with a session.
    pub was_resumed: bool,
    pub tool_used: bool,
    pub model_answered: bool,
    /// The agent named a session, so it got as far as opening one.
    pub session_named: bool,
    /// The provider's session that a resume would continue.
    pub session_id: Option<String>,
}

impl AttemptReport {
    pub(super) fn not_started(failure: Failure, recorder: &Recorder) -> Self {
        Self {
            stop: Some(failure),
            clean: true,
            session_id: recorder.meta.provider_session_id.clone(),
            ..Self::default()
        }
    }

    /// For an agent that is not started, since another run has met this limit.
    pub(super) fn held_back(rebuff: Rebuff, recorder: &Recorder) -> Self {
        Self {
            rebuff: Some(rebuff),
            ..Self::not_started(super::limits::held_back(rebuff).into(), recorder)
        }
    }

    /// Why the attempt did not end well, with secrets masked.
    pub fn failure(&self, spec: &Spec) -> Option<Failure> {
        let mut failure = self
            .stop
            .clone()
            .or_else(|| self.agents_failure(spec.is_chat()))?;
        let problem = &mut failure.problem;
        problem.message = spec.secrets.hide_and_clip(&problem.message, ERROR_LIMIT);
        if let Some(hint) = &mut problem.hint {
            *hint = spec.secrets.hide_and_clip(hint, HINT_LIMIT);
        }
        Some(failure)
    }

    /// Whether the attempt may have cost more than its agent has reported.
    pub fn has_unknown_cost(&self) -> bool {
        // The request that was under way when an agent was ended is in no report.
        let was_killed = self.exit.signal.is_some() && !self.has_completed();
        let is_incomplete = self.usage.is_empty() || self.stop.is_some() || was_killed;
        self.lacks_a_price || (self.model_answered && is_incomplete)
    }

    pub fn has_completed(&self) -> bool {
        let verdict = self.verdict.as_ref();
        verdict.is_some_and(|verdict| verdict.ending == Ending::Completed)
    }

    fn agents_failure(&self, is_chat: bool) -> Option<Failure> {
        // A person ends a chat, so only the exit code says whether that went well.
        if is_chat {
            let problem = Problem::new(format!("the agent ended with {}", self.exit));
            return (self.exit.code != Some(0)).then(|| problem.into());
        }

        let mut problem = Problem::new("the agent gave no reason");
        let Some(verdict) = &self.verdict else {
            return Some(problem.into());
        };
        if let Some(error) = &verdict.error {
            problem.message = error.clone();
        }
        problem.hint = verdict.hint.clone();
        match verdict.ending {
            Ending::Completed => None,
            Ending::Failed => Some(problem.into()),
            Ending::Aborted => Some(Failure::new(Reason::Aborted, problem)),
        }
    }
}
