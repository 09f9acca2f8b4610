//! What a confined launch may see, change and reach. Nothing is started here.

mod keys;
mod mounts;
mod paths;
mod variables;

use std::path::PathBuf;

pub use keys::Network;
pub use mounts::{Command, Inside, mounts, tool_mounts};

use self::paths::Paths;
use super::briefing::Facts;
use super::merge::environment::Environment;
use crate::adapter::mcp::Server;
use crate::base::hosts::HostRule;
use crate::base::id;
use crate::base::problem::{Findings, Problem};
use crate::config::params::EnvMode;
use crate::process::Mounts;
use crate::proxy::Policy;
use crate::sandbox::{self, Installer};
use crate::secret::Secrets;

/// All that does not depend on what the adapter answers.
pub struct Confinement {
    /// The host's folder that the agent has as its home.
    pub home: PathBuf,
    /// The one that set-up and checks have, which no agent writes.
    pub chore_home: PathBuf,
    /// What only set-up and teardown may reach.
    pub set_up_hosts: Vec<HostRule>,
    /// The colony's hosts and keys, and those of its MCP servers.
    pub policy: Policy,
    /// The system and the toolchains.
    pub base_mounts: Mounts,
    /// The checkouts, which an agent may have written.
    pub untrusted: Vec<PathBuf>,
    pub paths: Paths,
    /// The commands of the MCP servers that the agent starts.
    pub server_commands: Vec<Vec<String>>,
    /// What `post_exec` gets, which runs outside.
    pub outside_env: Environment,
}

impl Confinement {
    /// Turns the environment and the servers into what a confined agent gets.
    pub(super) fn new(
        facts: &Facts<'_>,
        environment: &mut Environment,
        servers: &mut [Server],
        secrets: &mut Secrets,
        findings: &mut Findings,
    ) -> Option<Self> {
        let environ = &facts.colony.environ;
        let params = &facts.layered.params;
        let mut outside_env = environment.clone();
        if params
            .env_mode
            .declared()
            .is_none_or(|mode| mode.value == EnvMode::Inherit)
        {
            outside_env = environment.without_strict(environ);
        }

        let mut policy = Policy::default();
        policy
            .hosts
            .extend(params.sandbox.network.iter().map(|rule| rule.value.clone()));
        let mut binder = keys::Binder {
            facts,
            policy: &mut policy,
            secrets,
            findings,
        };
        binder.bind_variables(environment);
        binder.bind_servers(servers);
        variables::set_for_the_sandbox(environment, facts);

        let untrusted = paths::checkouts(facts.site);
        let mut base_mounts = sandbox::base_mounts(environ, &facts.colony.runner);
        let installer = Installer {
            environ,
            variables: &environment.variables,
            untrusted: &untrusted,
        };
        installer.add_toolchains(&mut base_mounts);

        let home = findings.take(home(facts))?;
        let set_up_hosts = &facts.colony.config.manifest.worktrees.setup_network;
        Some(Self {
            chore_home: home.with_file_name("chores"),
            home,
            set_up_hosts: set_up_hosts.iter().map(|host| host.0.clone()).collect(),
            paths: Paths::new(facts, &untrusted, findings),
            server_commands: servers
                .iter()
                .map(|server| server.command.clone())
                .collect(),
            policy,
            base_mounts,
            untrusted,
            outside_env,
        })
    }
}

fn home(facts: &Facts<'_>) -> Result<PathBuf, Problem> {
    let colony = facts.colony;
    let homes = sandbox::home::parent_of_homes(&colony.environ, colony.root())?;
    let shared = &facts.layered.params.sandbox.home;
    let Some(name) = shared.get() else {
        return Ok(homes.join(format!(
            "bee.{}.{}",
            facts.subject.bee.name,
            facts.layered.adapter.id()
        )));
    };
    id::check_name("home", name).map_err(|problem| problem.at_some(shared.place()))?;
    Ok(homes.join(format!("shared.{}", name.trim())))
}
