//! Asking a bee's agent for its version.

use std::path::PathBuf;

use serde::Serialize;

use crate::LaunchPlan;
use crate::adapter::Version;
use crate::adapter::probe::Probe;
use crate::base::problem::{Findings, Problem};
use crate::plan::Form;
use crate::plan::{check_version, executable};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Probed {
    pub adapter: String,
    pub executable: PathBuf,
    pub version: Option<Version>,
    pub min_version: Option<Version>,
    pub tested_version: Option<Version>,
    /// Why there is no version.
    pub error: Option<String>,
}

/// `None` if there is no agent to ask: the bee has its own command, or the executable is missing.
pub fn probe(plan: &LaunchPlan) -> Option<Probed> {
    let executable = executable(plan, &plan.base_env)
        .ok()
        .filter(|_| plan.form == Form::Params)?;
    let answer = Probe {
        executable: &executable,
        prefix: &plan.prefix,
        environ: &plan.environ,
    }
    .ask(&plan.runner, &plan.credentials, &plan.secrets);
    let about = plan.adapter.about();
    let (min_version, tested_version) = (about.min_version, about.tested_version);
    Some(Probed {
        adapter: about.id.clone(),
        executable,
        version: answer.clone().ok(),
        min_version,
        tested_version,
        error: answer.err(),
    })
}

impl Probed {
    /// Too old is an error. Unreadable is only a warning, unless the colony sets a range.
    pub fn judge(&self, plan: &LaunchPlan, findings: &mut Findings) {
        let answer = self
            .version
            .ok_or_else(|| self.error.clone().unwrap_or_default());
        let warning: Option<Option<Problem>> =
            findings.take(check_version(plan, &self.executable, &answer));
        findings.warnings.extend(warning.flatten());
    }
}
