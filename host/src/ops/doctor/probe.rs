//! Asking a bee's agent for its version.

use std::path::PathBuf;

use serde::Serialize;

use crate::adapter::Version;
use crate::base::bounds::Bounds;
use crate::base::problem::Findings;
use crate::plan::{Form, Plan};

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
///
/// Too old is an error. Unreadable is only a warning, unless the colony sets a range.
pub fn probe(plan: &Plan, findings: &mut Findings) -> Option<Probed> {
    let spec = &plan.spec;
    if spec.agent.form != Form::Params {
        return None;
    }
    let executable = plan.invocation.executable.clone().ok()?;
    let answer = spec.ask_version(&executable, &spec.runner, &Bounds::default());
    match spec.check_version(&executable, &answer) {
        Ok(warning) => findings.warnings.extend(warning),
        Err(problem) => findings.error(problem),
    }

    let about = spec.agent.adapter.about();
    Some(Probed {
        adapter: about.id.clone(),
        executable,
        version: answer.clone().ok(),
        min_version: about.min_version,
        tested_version: about.tested_version,
        error: answer.err(),
    })
}
