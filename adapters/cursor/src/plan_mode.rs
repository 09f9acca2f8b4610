//! Plan mode, in which the answer may be a tool's argument, and edits are not always prevented.

use std::path::{Component, Path, PathBuf};

use paseka_adapter::{Outcome, Request, json};
use serde::Deserialize;

use crate::tool_call::ToolCall;

const CREATE_PLAN: &str = "createPlan";
const EDITING_TOOLS: [&str; 7] = [
    "edit",
    "write",
    "delete",
    "strReplace",
    "multiEdit",
    "applyPatch",
    "editNotebook",
];
/// Folders of the workspace that hold plans and records, and none of the project.
const NOT_THE_PROJECT: [&str; 2] = [".cursor/plans", ".paseka/runs"];
const BREACH_HINT: &str = "cursor does not always keep to its plan mode; look at the changes, \
     and give the bee a worktree";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Args {
    plan: Option<String>,
    #[serde(alias = "file_path", alias = "filePath")]
    path: Option<String>,
}

impl Args {
    fn of(call: &ToolCall) -> Self {
        call.args
            .as_deref()
            .and_then(json::from_raw)
            .unwrap_or_default()
    }
}

#[derive(Default)]
pub struct PlanMode {
    is_on: bool,
    workspace: PathBuf,
    plan: Option<String>,
    /// The calls under way that name a file, with that file. A completed call may not repeat it.
    files_of_calls: Vec<(String, String)>,
    first_edit: Option<String>,
}

impl PlanMode {
    pub fn new(request: &Request) -> Self {
        let mut own_words = request.command.iter().flatten();
        let command_asks = own_words.any(|word| word == "--plan")
            || request.command_flag("--mode") == Some("plan");
        Self {
            is_on: request.plan || command_asks,
            workspace: request.workspace.clone().into(),
            ..Self::default()
        }
    }

    pub fn call_started(&mut self, call_id: &str, call: &ToolCall) {
        self.note_plan(call);
        if self.is_watched(call)
            && let Some(path) = Args::of(call).path
        {
            self.files_of_calls.push((call_id.into(), path));
        }
    }

    pub fn call_completed(&mut self, call_id: &str, call: &ToolCall) {
        if call.name == CREATE_PLAN {
            self.note_plan(call);
        }
        if !self.is_watched(call) {
            return;
        }
        let started = self.files_of_calls.iter().position(|(id, _)| id == call_id);
        let named_at_start = started.map(|index| self.files_of_calls.swap_remove(index).1);
        let path = Args::of(call).path.or(named_at_start);
        let has_succeeded = call
            .ending
            .as_ref()
            .is_some_and(|ending| !ending.is_error());
        if has_succeeded
            && path
                .as_deref()
                .is_none_or(|path| self.is_in_the_project(path))
        {
            self.first_edit = Some(path.unwrap_or_else(|| "a file".into()));
        }
    }

    /// The plan that is the run's answer, if there is one.
    pub fn take_plan(&mut self) -> Option<String> {
        self.plan.take()
    }

    /// The failure of a run that was to change nothing, and did.
    pub fn breach(&self) -> Option<Outcome> {
        let path = self.first_edit.as_ref()?;
        Some(Outcome::failed(format!("cursor changed {path} in plan mode")).hint(BREACH_HINT))
    }

    /// Outside plan mode, an agent that goes on working has more to say than its plan.
    fn note_plan(&mut self, call: &ToolCall) {
        if call.name != CREATE_PLAN {
            if !self.is_on {
                self.plan = None;
            }
        } else if let Some(plan) = Args::of(call).plan
            && !plan.trim().is_empty()
        {
            self.plan = Some(plan);
        }
    }

    fn is_watched(&self, call: &ToolCall) -> bool {
        self.is_on && self.first_edit.is_none() && EDITING_TOOLS.contains(&call.name.as_str())
    }

    fn is_in_the_project(&self, path: &str) -> bool {
        if path.starts_with("~/") {
            return false;
        }
        let path = without_dots(&self.workspace.join(path));
        let Ok(below) = path.strip_prefix(&self.workspace) else {
            return false;
        };
        !NOT_THE_PROJECT
            .iter()
            .any(|folder| below.starts_with(folder))
    }
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
