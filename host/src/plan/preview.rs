//! A launch that has not started: what `bee plan` shows, and what a run starts from.

use super::view::PlanView;
use super::{Invocation, Situation, Spec, locate};
use crate::base::problem::{Kind, Problem};
use crate::yaml;

/// A spec, and its first invocation.
pub struct Plan {
    pub spec: Spec,
    pub invocation: Invocation,
}

impl Plan {
    pub(super) fn new(spec: Spec) -> Result<Self, Problem> {
        let situation = Situation {
            agent_version: spec.known_version().map(|known| known.version),
            usd_left: spec
                .agent
                .params
                .endurance
                .usd
                .get()
                .map(|usd| usd.0)
                .filter(|_| !spec.is_chat()),
            stops_at_limit: spec.stops_at_limit(!spec.fallbacks.is_empty()),
            ..Situation::default()
        };
        let invocation = Invocation::new(&spec, situation)?;
        Ok(Self { spec, invocation })
    }

    pub fn argv(&self) -> Vec<String> {
        self.invocation.masked_argv(&self.spec)
    }

    /// Whether `params.env` or the adapter sets the variable.
    pub fn is_chosen_for_the_agent(&self, name: &str) -> bool {
        let is_the_adapters = self
            .invocation
            .launch
            .env
            .iter()
            .any(|variable| variable.name == name);
        is_the_adapters || self.invocation.environment.is_declared(name)
    }

    pub fn view(&self) -> PlanView {
        PlanView::new(&self.spec, &self.invocation, &self.warnings())
    }

    /// What was asked for and will not happen, what is deprecated, and what is assumed.
    pub fn warnings(&self) -> Vec<Problem> {
        let mut warnings = self.spec.standing_warnings(&self.invocation);
        warnings.extend(self.assumptions());
        warnings
    }

    /// Warnings that stop holding once the launch starts, since it then finds out.
    pub fn assumptions(&self) -> Vec<Problem> {
        let mut assumptions = Vec::new();
        if self.spec.needs_version() && self.invocation.situation.agent_version.is_none() {
            assumptions.push(self.assumed_version());
        }
        if let Err(problem) = &self.invocation.executable {
            assumptions.push(problem.clone());
        }
        assumptions.extend(self.missing_post_exec());
        assumptions.extend(self.missing_chores());
        assumptions
    }

    fn assumed_version(&self) -> Problem {
        let about = self.spec.agent.adapter.about();
        let assumed = match about.tested_version.or(about.min_version) {
            Some(version) => version.to_string(),
            None => "the adapter's default".into(),
        };
        let message =
            format!("the agent's version is not known yet, so this plan assumes {assumed}");
        Problem::of(Kind::AgentVersion, message)
            .hint("a run or `paseka doctor --probe` finds it out")
    }

    /// A path in the workspace is not looked for, since the set-up or the agent may make it.
    fn missing_chores(&self) -> Vec<Problem> {
        let spec = &self.spec;
        let mut commands = Vec::new();
        for check in &spec.proof.checks {
            commands.push((&check.value.words, check.origin.at.as_ref()));
        }
        if let Some(set_up) = &spec.set_up.commands {
            commands.extend(set_up.value.0.iter().map(|words| (words, Some(&set_up.at))));
        }
        let mut problems = Vec::new();
        for (words, at) in commands {
            if let Some(program) = words.first().filter(|word| !word.contains(['/', '$']))
                && locate(spec, &spec.agent.base_env, program).is_none()
            {
                let problem = Problem::of(
                    Kind::ExecutableMissing,
                    format!("`{program}` is not on PATH"),
                );
                problems.push(problem.at_some(at).hint("install it; no shell is involved"));
            }
        }
        problems
    }

    fn missing_post_exec(&self) -> Option<Problem> {
        let words = self.invocation.post_exec(&self.spec, "");
        let program = words.first()?;
        if locate(&self.spec, &self.invocation.environment, program).is_some() {
            return None;
        }
        let program = self.spec.secrets.hide(program);
        let message = format!("`{program}` is not an executable file or on PATH");
        let problem = Problem::of(Kind::ExecutableMissing, message)
            .at_some(yaml::place_of(&self.spec.bee.post_exec))
            .hint("check the path; no shell is involved");
        Some(problem)
    }
}

impl Spec {
    /// Its own warnings and the invocation's, with secrets masked.
    pub fn standing_warnings(&self, invocation: &Invocation) -> Vec<Problem> {
        let mut warnings = self.warnings.clone();
        warnings.extend(invocation.all_warnings());
        for warning in &mut warnings {
            self.secrets.hide_in(&mut warning.message);
        }
        warnings
    }
}
