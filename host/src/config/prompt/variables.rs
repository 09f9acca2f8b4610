//! What a template can print.

use std::collections::HashMap;

use gtmpl_ng::Value;

use crate::base::text;
use crate::model::ledger::{Entry, Ledger};

#[derive(Default)]
pub struct Variables {
    pub bee: String,
    pub adapter: String,
    pub trace_id: String,
    pub agent_id: String,
    pub task_id: String,
    pub colony_root: String,
    pub workspace: String,
    pub result_file: String,
    pub artifacts_dir: String,
    pub sector: String,
    pub sector_path: String,
    pub task: String,
    pub intent: String,
    pub intent_raw: String,
    pub trace_title: String,
    pub worktree_branch: String,
    pub insights: Vec<String>,
    pub interactive: bool,
    pub is_last_work_task: bool,

    pub suppress_pr_body: bool,
    /// The trace's tasks, for a closing round.
    pub inventory: Option<Ledger>,
}

impl Variables {
    pub(super) fn fields(&self) -> HashMap<String, Value> {
        let texts = [
            ("Bee", &self.bee),
            ("Adapter", &self.adapter),
            ("TraceID", &self.trace_id),
            ("AgentID", &self.agent_id),
            ("TaskID", &self.task_id),
            ("ColonyRoot", &self.colony_root),
            ("Workspace", &self.workspace),
            ("ResultFile", &self.result_file),
            ("ArtifactsDir", &self.artifacts_dir),
            ("Sector", &self.sector),
            ("SectorPath", &self.sector_path),
            ("Task", &self.task),
            ("Intent", &self.intent),
            ("IntentRaw", &self.intent_raw),
            ("TraceTitle", &self.trace_title),
            ("WorktreeBranch", &self.worktree_branch),
        ];
        let blank = || Value::String(String::new());
        let empty = || Value::Array(Vec::new());
        let inventory = match &self.inventory {
            Some(ledger) => of_a_gate(&self.trace_id, &self.trace_title, ledger),
            None => of_a_gate("", "", &Ledger::default()),
        };
        let insights = self.insights.iter().cloned().map(Value::String).collect();
        let others = [
            ("Insights", Value::Array(insights)),
            ("Interactive", Value::Bool(self.interactive)),
            ("IsLastWorkTask", Value::Bool(self.is_last_work_task)),
            ("SuppressPRBody", Value::Bool(self.suppress_pr_body)),
            // Only the Go implementation fills the next two, but shared templates mention them.
            ("AnalysisOf", blank()),
            ("RetainedEvidence", empty()),
            ("TrailInventory", Value::Object(inventory)),
        ];
        let mut fields = HashMap::new();
        for (name, text) in texts {
            fields.insert(name.into(), Value::String(text.clone()));
        }
        for (name, value) in others {
            fields.insert(name.into(), value);
        }
        fields
    }
}

pub(super) fn of_a_gate(
    trace_id: &str,
    trace_title: &str,
    ledger: &Ledger,
) -> HashMap<String, Value> {
    HashMap::from([
        ("TraceID".into(), Value::String(trace_id.into())),
        ("TraceTitle".into(), Value::String(trace_title.into())),
        (
            "Tasks".into(),
            Value::Array(ledger.work().map(of_a_task).collect()),
        ),
    ])
}

fn of_a_task(entry: &Entry) -> Value {
    let texts = [
        ("TaskID", Some(entry.id().to_owned())),
        ("Title", Some(entry.task.heading())),
        ("Bee", entry.task.bee.clone()),
        ("Sector", entry.task.sector.clone()),
        ("Intent", entry.task.intent.clone()),
        ("Status", Some(text::name_of(&entry.status))),
        ("Summary", entry.summary.clone()),
    ];
    Value::Object(
        texts
            .into_iter()
            .map(|(name, text)| (name.into(), Value::String(text.unwrap_or_default())))
            .collect(),
    )
}
