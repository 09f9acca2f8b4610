//! The launcher's own part of the environment, and the launch's secrets.

use std::collections::BTreeSet;
use std::path::Path;

use super::merge::environment::Environment;
use super::merge::providers::Provider;
use super::{Colony, Request, Site};
use crate::adapter::Descriptor;
use crate::base::environ::search;
use crate::config::machine::BUS_VARIABLE;
use crate::git::{INDEX_VARIABLE, REPOSITORY_VARIABLES, Repository};
use crate::sandbox::SOCKET_VARIABLE;
use crate::secret::Secrets;
use crate::store::documents::RequestFile;
use crate::store::{AGENT_ID_VARIABLE, RunDir};

/// Tells a run's own `paseka event emit` to leave the bus alone.
pub const NO_BUS_VARIABLE: &str = "PASEKA_NO_BUS";

/// Holds `HOST=TOKEN` pairs for OCI registries. No agent needs it.
pub const TOKEN_VARIABLE: &str = "PASEKA_REGISTRY_TOKEN";

impl Colony {
    /// The address of the launch's bus, if it has one. A login in it becomes a secret.
    pub(super) fn bus_address_for(
        &self,
        request: &Request,
        secrets: &mut Secrets,
    ) -> Option<String> {
        if request.no_bus {
            return None;
        }
        let address = self.bus_address()?;
        if let Some((login, _)) = address.rsplit_once('@') {
            let password = login.rsplit([':', '/']).next().unwrap_or(login);
            secrets.add(BUS_VARIABLE, password);
        }
        Some(address)
    }

    /// Masks those of the launcher's variables that look like secrets, even under `strict`: an
    /// agent may find the same value in a file.
    pub(super) fn mask_inherited(&self, secrets: &mut Secrets) {
        for (name, value) in &self.environ.variables {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
                secrets.add_inherited(name, value);
            }
        }
    }

    /// A git hook's variables lead git to the hook's repository and index. They stay only for an
    /// agent that works where the hook does, such as a reviewer of what is being committed.
    pub(super) fn leave_the_hooks_repository(&self, environment: &mut Environment, site: &Site) {
        let is_set = |name: &&str| self.environ.get(name).is_some();
        let inherited: Vec<&str> = REPOSITORY_VARIABLES.into_iter().filter(is_set).collect();
        let cwd = &self.environ.cwd;
        if inherited.is_empty() || (site.worktree.is_none() && site.workspace == *cwd) {
            return;
        }

        let index = environment.get(INDEX_VARIABLE);
        for name in inherited {
            environment.unset_inherited(name);
        }
        let checkout = Repository::containing(&site.workspace);
        let is_the_same_checkout = checkout.is_some() && checkout == Repository::containing(cwd);
        if let Some(index) = index
            && site.worktree.is_none()
            && is_the_same_checkout
        {
            environment.set(INDEX_VARIABLE, &cwd.join(index).to_string_lossy());
        }
    }

    /// Sets `PASEKA_*` and `PWD`. One with no value is removed, since it would be an outer run's.
    pub(super) fn announce(
        &self,
        environment: &mut Environment,
        site: &Site,
        record: &RequestFile,
        bus_address: Option<&str>,
        on_bus: bool,
    ) {
        let text_of = |path: &Path| path.display().to_string();
        let avoids_the_bus =
            !on_bus && (!self.standalone || self.config.bus_address(&self.environ).is_some());
        let variables = [
            ("PASEKA_TRACE_ID", record.trace_id.clone()),
            (AGENT_ID_VARIABLE, record.agent_id.clone()),
            ("PASEKA_TASK_ID", record.task_id.clone()),
            ("PASEKA_BEE", record.bee.clone()),
            ("PASEKA_WORKSPACE", text_of(&site.workspace)),
            ("PASEKA_COLONY_ROOT", text_of(&record.colony_root)),
            ("PASEKA_RUN_DIR", text_of(&site.run.path)),
            ("PASEKA_EVENT_LOG", text_of(&record.event_log_path)),
            ("PASEKA_RESULT_FILE", text_of(&record.result_path)),
            (
                "PASEKA_PROMPT_FILE",
                text_of(&site.run.file(RunDir::PROMPT)),
            ),
            (
                "PASEKA_SYSTEM_FILE",
                text_of(&site.run.file(RunDir::SYSTEM)),
            ),
            (
                NO_BUS_VARIABLE,
                if avoids_the_bus { "1" } else { "" }.into(),
            ),
            (BUS_VARIABLE, bus_address.unwrap_or_default().into()),
            (TOKEN_VARIABLE, String::new()),
            (SOCKET_VARIABLE, String::new()),
            ("PWD", text_of(&site.workspace)),
        ];
        for (name, value) in variables {
            if value.is_empty() {
                environment.unset(name);
            } else {
                environment.set(name, &value);
            }
        }

        // Prompts and scripts call `paseka`. Only a link to it goes on PATH, so that its neighbours
        // shadow nothing.
        if record.confined || !self.is_on_path(environment) {
            environment.prepend_path(&text_of(&site.private));
        }
    }

    /// Whether `paseka` is this very binary in that environment.
    fn is_on_path(&self, environment: &Environment) -> bool {
        let Some(found) = search(&environment.variables, "paseka") else {
            return false;
        };
        found.canonicalize().ok() == self.runner.binary.canonicalize().ok()
    }

    /// The names of all credentials. Their values become secrets, whichever adapter they belong to.
    pub(super) fn credentials(
        &self,
        agent: &Descriptor,
        provider: &Provider,
        environment: &Environment,
        secrets: &mut Secrets,
    ) -> BTreeSet<String> {
        let mut names = Vec::new();
        names.extend(
            provider
                .api_key_env
                .0
                .iter()
                .map(|name| name.value.as_str()),
        );
        names.extend(agent.credentials());
        names.extend(self.catalog.credentials());

        for name in &names {
            if let Some(inherited) = self.environ.get(name) {
                secrets.add(name, inherited);
            }
            if let Some(given) = environment.get(name)
                && !given.is_empty()
            {
                secrets.add(name, &given);
            }
        }
        names.into_iter().map(String::from).collect()
    }
}
