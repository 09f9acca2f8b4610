//! The environment of the commands that run an agent's code without being the agent: set-up,
//! checks and teardown. They get no key of a model.

use super::merge::environment::Environment;
use super::{Spec, command_line};
use crate::base::hosts::HostRule;
use crate::proxy::Policy;

impl Spec {
    pub fn chore_environment(&self) -> Environment {
        let mut environment = self.agent.base_env.clone();
        for name in &self.agent.credentials {
            if self.is_withheld_from_chores(name) {
                environment.unset(name);
            }
        }
        environment
    }

    /// What a confined chore may reach: the colony's own hosts and secrets, and `more_hosts`.
    pub fn chore_policy(&self, more_hosts: &[HostRule]) -> Policy {
        let mut policy = self
            .confinement
            .as_ref()
            .map(|confinement| confinement.policy.clone())
            .unwrap_or_default();
        let secrets = &self.agent.params.sandbox.secrets;
        policy.keys.retain(|key| {
            secrets.contains_key(&key.name) && !self.is_withheld_from_chores(&key.name)
        });
        policy.hosts.extend_from_slice(more_hosts);
        policy
    }

    /// The words of a chore, with the variables that `post_exec` has.
    pub fn chore_words(
        &self,
        words: &[String],
        environment: &Environment,
        result: &str,
    ) -> Vec<String> {
        let values = command_line::Values {
            request: &self.agent.briefing,
            record: &self.record,
            environment,
            secrets: &self.secrets,
        };
        command_line::post_exec(words, &values, result)
    }

    /// Another adapter's credential may be the project's own too, if the colony passes it on.
    fn is_withheld_from_chores(&self, name: &str) -> bool {
        let agent = &self.agent;
        let is_the_agents = agent.adapter.about().credentials().any(|own| own == name)
            || agent
                .provider
                .api_key_env
                .get()
                .is_some_and(|own| own == name);
        let is_passed_on =
            agent.base_env.is_declared(name) || agent.params.sandbox.secrets.contains_key(name);
        agent.credentials.contains(name) && (is_the_agents || !is_passed_on)
    }
}
