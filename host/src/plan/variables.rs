//! The launcher's own part of the environment, and the launch's secrets.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use super::Colony;
use crate::adapter::Descriptor;
use crate::base::environ::search;
use crate::config::machine::BUS_VARIABLE;
use crate::plan::Site;
use crate::plan::merge::environment::Environment;
use crate::plan::merge::providers::Provider;
use crate::secret::Secrets;
use crate::store::RunDir;
use crate::store::documents::RequestFile;

/// Tells a run's own `paseka event emit` to leave the bus alone.
pub const NO_BUS_VARIABLE: &str = "PASEKA_NO_BUS";

/// Holds `HOST=TOKEN` pairs for OCI registries. No agent needs it.
pub const TOKEN_VARIABLE: &str = "PASEKA_REGISTRY_TOKEN";

impl Colony {
    /// Sets `PASEKA_*` and `PWD`. One with no value is removed, since it would be an outer run's.
    pub(super) fn announce(
        &self,
        environment: &mut Environment,
        site: &Site,
        record: &RequestFile,
        no_bus: bool,
        secrets: &mut Secrets,
    ) {
        let path = |path: &Path| path.display().to_string();
        let address = self.bus_address().filter(|_| !no_bus).unwrap_or_default();
        if let Some((login, _)) = address.rsplit_once('@') {
            secrets.add(
                BUS_VARIABLE,
                login.rsplit([':', '/']).next().unwrap_or(login),
            );
        }
        let variables = [
            ("PASEKA_TRACE_ID", record.trace_id.clone()),
            ("PASEKA_AGENT_ID", record.agent_id.clone()),
            ("PASEKA_TASK_ID", record.task_id.clone()),
            ("PASEKA_BEE", record.bee.clone()),
            ("PASEKA_WORKSPACE", path(&site.workspace)),
            ("PASEKA_COLONY_ROOT", path(&record.colony_root)),
            ("PASEKA_RUN_DIR", path(&site.run.0)),
            ("PASEKA_EVENT_LOG", path(&record.event_log_path)),
            ("PASEKA_RESULT_FILE", path(&record.result_path)),
            ("PASEKA_PROMPT_FILE", path(&site.run.file(RunDir::PROMPT))),
            ("PASEKA_SYSTEM_FILE", path(&site.run.file(RunDir::SYSTEM))),
            (
                NO_BUS_VARIABLE,
                if address.is_empty() && self.config.bus_address(&self.environ).is_some() {
                    "1".into()
                } else {
                    String::new()
                },
            ),
            (BUS_VARIABLE, address),
            (TOKEN_VARIABLE, String::new()),
            ("PWD", path(&site.workspace)),
        ];
        for (name, value) in variables {
            if value.is_empty() {
                environment.unset(name)
            } else {
                environment.set(name, &value)
            }
        }
        // Prompts and scripts call `paseka`. Only a link to it goes on PATH, so that its neighbours shadow nothing.
        let found = search(environment.variables.get(OsStr::new("PATH")), "paseka");
        if found
            .is_none_or(|found| found.canonicalize().ok() != self.runner.binary.canonicalize().ok())
        {
            environment.prepend_path(&path(&site.private));
        }
    }

    /// The names of all credentials. Their values become secrets, whichever adapter they belong to.
    pub(super) fn credentials(
        &self,
        agent: &Descriptor,
        provider: &Provider,
        environment: &Environment,
        secrets: &mut Secrets,
    ) -> BTreeSet<String> {
        let named = provider
            .api_key_env
            .0
            .iter()
            .map(|name| name.value.as_str());
        let names: Vec<&str> = named
            .chain(agent.credentials())
            .chain(self.catalog.credentials())
            .collect();
        for name in &names {
            let values = [
                self.environ.get(name).map(String::from),
                environment.get(name),
            ];
            values
                .iter()
                .flatten()
                .filter(|value| !value.is_empty())
                .for_each(|value| drop(secrets.add(name, value)));
        }
        names.into_iter().map(String::from).collect()
    }
}
