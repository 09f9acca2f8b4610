//! Finding, making, starting, retrying and cancelling tasks.

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::Response;
use axum::routing::{get, post};
use serde::Deserialize;

use super::input::ListQuery;
use super::{Choice, Routes, Shared, answer, answer_with_page, forward_events};
use crate::base::problem::Problem;
use crate::console::refusal::Refusal;
use crate::model::task::{Review, Task};
use crate::ops::search;
use crate::ops::tasks::{self, Draft, TaskRow};
use crate::plan::Colony;

pub fn routes() -> Routes {
    Routes::new()
        .route("/api/tasks", get(list).post(create))
        .route("/api/traces/{id}/tasks/{task}/start", post(start))
        .route("/api/traces/{id}/tasks/{task}/retry", post(retry))
        .route("/api/traces/{id}/tasks/{task}/cancel", post(cancel))
}

async fn list(console: Shared, Query(query): Query<ListQuery>) -> Response {
    answer_with_page(console, |console| {
        let (colony, traces) = console.all_traces()?;
        Ok(search::tasks(&traces, &query.search(&colony)?))
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct NewTask {
    title: Option<String>,
    body: Option<String>,
    bee: Option<String>,
    intent: Option<String>,
    sector: Option<String>,
    review: Option<Review>,
    depends_on: Option<Vec<String>>,
    trace: String,
    /// It is queued, and not only planned.
    autorun: bool,
}

async fn create(console: Shared, Json(new): Json<NewTask>) -> Response {
    answer(console, move |console| {
        let colony = console.colony(Choice::default())?;
        let task = Task {
            task_id: String::new(),
            title: new.title,
            body: new.body,
            bee: new.bee,
            intent: new.intent,
            sector: new.sector,
            review: serde_json::json!(new.review),
            depends_on: new.depends_on,
        };
        let draft = Draft {
            trace_id: new.trace,
            task,
            at: None,
        };
        let made = tasks::create(&colony, draft, new.autorun, &mut Vec::new())?;
        forward_events(&colony);
        Ok(made)
    })
    .await
}

/// The ids of a trace and of one of its tasks.
type Ids = Path<(String, String)>;

async fn start(console: Shared, ids: Ids) -> Response {
    change(console, ids, |colony, trace_id, task_id| {
        tasks::start(colony, trace_id, Some(task_id))
    })
    .await
}

async fn retry(console: Shared, ids: Ids) -> Response {
    change(console, ids, tasks::retry).await
}

async fn cancel(console: Shared, ids: Ids) -> Response {
    change(console, ids, |colony, trace_id, task_id| {
        tasks::cancel(colony, trace_id, task_id, None)
    })
    .await
}

/// Answers with the task as it is afterwards.
async fn change(
    console: Shared,
    Path((trace_id, task_id)): Ids,
    operation: fn(&Colony, &str, &str) -> Result<TaskRow, Problem>,
) -> Response {
    answer(console, move |console| {
        let colony = console.records_with_trace(&trace_id)?;
        let find = || {
            tasks::find(&colony, &trace_id, &task_id)
                .map_err(|_| Refusal::not_found("task", &task_id))
        };
        find()?;
        operation(&colony, &trace_id, &task_id)?;
        forward_events(&colony);
        find()
    })
    .await
}
