//! Noticing that an agent has broken plan.

use paseka_adapter::{Outcome, Output};

use crate::session_state::Setting;
use crate::tools::ToolEvent;
use crate::update::Update;

pub struct PlanGuard {
    workspace: String,
    /// The mode that plan relies on.
    mode: String,
}

impl PlanGuard {
    pub fn new(workspace: &str, mode: String) -> Self {
        Self {
            workspace: workspace.into(),
            mode,
        }
    }

    /// Gives a failure if the agent has changed a file in the workspace.
    pub fn check_write(&self, event: ToolEvent, out: &mut Output) -> Option<Outcome> {
        let paths = match event {
            ToolEvent::Wrote(paths) => paths,
            ToolEvent::WriteFailed => {
                out.warn("the agent tried to change a file, and plan stopped it");
                return None;
            }
            ToolEvent::Began => return None,
        };
        if paths.is_empty() {
            out.warn("the agent changed a file under plan, and did not say which");
        }

        // A read-only mode may keep notes of its own outside the workspace.
        let path = paths.iter().find(|path| self.is_in_workspace(path))?;
        let error = format!("plan was broken: the agent changed {path}");
        let mode = &self.mode;
        let hint = format!("the mode `{mode}` is not read-only; look at the workspace for changes");
        Some(Outcome::failed(error).hint(hint))
    }

    fn is_in_workspace(&self, path: &str) -> bool {
        let absolute_path = if path.starts_with('/') {
            path.to_owned()
        } else {
            format!("{}/{path}", self.workspace)
        };
        resolved_parts(&absolute_path).starts_with(&resolved_parts(&self.workspace))
    }

    /// Gives a failure if the agent has left its read-only mode.
    pub fn check_mode(&self, update: &Update) -> Option<Outcome> {
        let mode = match &update.current_mode_id {
            Some(mode) => mode.clone(),
            None => {
                let option = Setting::Mode.find_in(&update.config_options)?;
                option.current_value()
            }
        };
        if mode == self.mode {
            return None;
        }

        let error = format!("plan was broken: the agent moved to the mode `{mode}`");
        Some(Outcome::failed(error))
    }
}

/// The names in an absolute path, once `.` and `..` are applied. An adapter cannot follow links.
fn resolved_parts(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop();
            }
            name => parts.push(name),
        }
    }
    parts
}
