//! Finding runs, tasks and traces among all of a colony's, a page at a time.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::tasks::TaskRow;
use super::traces::{Shown, TraceRow, TraceState};
use crate::base::text;
use crate::model::outcome::{Reason, Status};
use crate::model::task::TaskStatus;
use crate::store::Summary;
use crate::store::documents::State;

/// What is looked for. `Wanted` is a status of that kind of thing.
pub struct Search<Wanted> {
    /// With none, any status will do.
    pub statuses: Vec<Wanted>,
    /// The names of one bee: tasks have its file's stem, and runs its role. With none, any bee will do.
    pub bee_names: Vec<String>,
    pub trace: Option<String>,
    pub since: Option<Timestamp>,
    /// Each of its words must be in one of the texts, in any letter case.
    pub words: String,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Serialize)]
pub struct Found<T> {
    pub items: Vec<T>,
    /// How many there are on all pages.
    pub total: usize,
}

/// A run's state, or the status of its outcome.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Queued,
    Running,
    Completed,
    Failed,
    Cancelled,
    Timeout,
    Aborted,
}

impl RunStatus {
    fn fits(self, run: &Summary) -> bool {
        let status = run.reason.map(Reason::status);
        match self {
            Self::Queued => run.state == State::Queued,
            Self::Running => run.state == State::Running,
            Self::Completed => run.state == State::Completed,
            Self::Failed => run.state == State::Failed,
            Self::Cancelled => run.state == State::Cancelled,
            Self::Timeout => status == Some(Status::Timeout),
            Self::Aborted => status == Some(Status::Aborted),
        }
    }
}

/// Newest first.
pub fn runs(traces: &[Arc<Shown>], search: &Search<RunStatus>) -> Found<Summary> {
    let mut runs: Vec<&Summary> = search
        .traces_in(traces)
        .flat_map(|trace| &trace.runs)
        .collect();
    runs.retain(|run| {
        search.admits_status(|status| status.fits(run))
            && search.admits_bee(&run.bee)
            && search.admits_time(run.started_at)
            && search.admits_text(|| text_of_run(run))
    });
    search.page_of(runs, |run| Reverse(&run.agent_id))
}

/// The last changed first.
pub fn tasks(traces: &[Arc<Shown>], search: &Search<TaskStatus>) -> Found<TaskRow> {
    let mut tasks: Vec<&TaskRow> = search
        .traces_in(traces)
        .flat_map(|trace| &trace.tasks)
        .collect();
    tasks.retain(|task| {
        search.admits_status(|status| *status == task.status)
            && search.admits_bee(&task.bee)
            && search.admits_time(task.updated_at)
            && search.admits_text(|| text_of_task(task))
    });
    search.page_of(tasks, |task| {
        (Reverse(task.updated_at), &task.trace_id, &task.task_id)
    })
}

/// The last changed first.
pub fn traces(traces: &[Arc<Shown>], search: &Search<TraceState>) -> Found<TraceRow> {
    let mut rows = Vec::new();
    for trace in search.traces_in(traces) {
        let row = &trace.row;
        let has_the_bee = search.bee_names.is_empty()
            || trace.runs.iter().any(|run| search.admits_bee(&run.bee))
            || trace.tasks.iter().any(|task| search.admits_bee(&task.bee));
        if has_the_bee
            && search.admits_status(|state| *state == row.state)
            && search.admits_time(row.updated_at.unwrap_or_default())
            && search.admits_text(|| format!("{} {}", row.trace_id, row.title))
        {
            rows.push(row);
        }
    }
    search.page_of(rows, |row| (Reverse(row.updated_at), &row.trace_id))
}

fn text_of_run(run: &Summary) -> String {
    let mut parts = vec![
        run.agent_id.as_str(),
        &run.trace_id,
        &run.bee,
        &run.adapter,
        &run.task,
    ];
    for part in [&run.task_id, &run.model, &run.error, &run.branch] {
        parts.extend(part.as_deref());
    }
    let reason = run.reason.as_ref().map(text::name_of);
    let cause = run.cause.as_ref().map(text::name_of);
    parts.extend(reason.as_deref());
    parts.extend(cause.as_deref());
    parts.join(" ")
}

fn text_of_task(task: &TaskRow) -> String {
    let mut parts = vec![
        task.task_id.as_str(),
        &task.trace_id,
        &task.bee,
        &task.title,
    ];
    parts.extend(task.body.as_deref());
    parts.extend(task.summary.as_deref());
    parts.join(" ")
}

impl<Wanted> Search<Wanted> {
    fn traces_in<'a>(&self, traces: &'a [Arc<Shown>]) -> impl Iterator<Item = &'a Arc<Shown>> {
        let is_wanted = |trace: &&Arc<Shown>| {
            self.trace
                .as_ref()
                .is_none_or(|id| *id == trace.row.trace_id)
        };
        traces.iter().filter(is_wanted)
    }

    fn admits_status(&self, fits: impl Fn(&Wanted) -> bool) -> bool {
        self.statuses.is_empty() || self.statuses.iter().any(fits)
    }

    fn admits_bee(&self, bee: &str) -> bool {
        self.bee_names.is_empty() || self.bee_names.iter().any(|name| name == bee)
    }

    fn admits_time(&self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| time >= since)
    }

    fn admits_text(&self, text: impl FnOnce() -> String) -> bool {
        if self.words.is_empty() {
            return true;
        }
        let text = text().to_lowercase();
        self.words
            .to_lowercase()
            .split_whitespace()
            .all(|word| text.contains(word))
    }

    /// Only the items up to the page's end are sorted.
    fn page_of<'a, T: Clone, Key: Ord>(
        &self,
        mut all: Vec<&'a T>,
        key_of: impl Fn(&'a T) -> Key,
    ) -> Found<T> {
        let total = all.len();
        let end = self.offset.saturating_add(self.limit);
        if end < total {
            all.select_nth_unstable_by_key(end, |item| key_of(item));
            all.truncate(end);
        }
        all.sort_by_key(|item| key_of(item));
        Found {
            total,
            items: all.into_iter().skip(self.offset).cloned().collect(),
        }
    }
}
