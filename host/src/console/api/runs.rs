//! Finding runs, reading one, and steering or stopping it.

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::Response;
use axum::routing::{get, post};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::input::ListQuery;
use super::{PATCH_LIMIT, Routes, Shared, answer, answer_with_page};
use crate::base::lock;
use crate::base::problem::{Kind, Problem};
use crate::base::text;
use crate::console::Console;
use crate::console::refusal::Refusal;
use crate::model::outcome::Outcome;
use crate::ops::sessions::Session;
use crate::ops::{compare, search};
use crate::run::Standing;
use crate::store::{RunDir, Summary};

/// How much of a task, and of an answer, a run's details have.
const TEXT_LIMIT: usize = 256 << 10;

pub fn routes() -> Routes {
    Routes::new()
        .route("/api/runs", get(runs))
        .route("/api/runs/{id}", get(run_page))
        .route("/api/runs/{id}/details", get(details))
        .route("/api/runs/{id}/messages", get(messages))
        .route("/api/runs/{id}/diff", get(diff))
        .route("/api/runs/{id}/checks/{attempt}/{check}", get(check_output))
        .route("/api/runs/{id}/logs/{name}", get(log))
        .route("/api/runs/{id}/say", post(say))
        .route("/api/runs/{id}/stop", post(stop))
}

impl Console {
    fn session(&self, id: &str) -> Result<Session, Refusal> {
        let colony = self.records()?;
        let known_trace = lock(&self.index).trace_of_run(id);
        let session = match known_trace {
            Some(trace_id) => Session::in_trace(&colony, &trace_id, id),
            None => Session::find(&colony, id),
        };
        session.ok_or_else(|| Refusal::not_found("run", id))
    }
}

async fn runs(console: Shared, Query(query): Query<ListQuery>) -> Response {
    answer_with_page(console, |console| {
        let (colony, traces) = console.all_traces()?;
        Ok(search::runs(&traces, &query.search(&colony)?))
    })
    .await
}

#[derive(Deserialize)]
struct Position {
    offset: Option<u64>,
}

#[derive(Serialize)]
struct RunPage {
    #[serde(flatten)]
    summary: Option<Summary>,
    messages: Vec<Box<RawValue>>,
    /// Where the next page starts.
    offset: u64,
    /// Given with the last page.
    outcome: Option<Outcome>,
}

/// With more of the task than its first line.
fn summary_of(session: &Session, task_limit: usize) -> Option<Summary> {
    let request = session.run.request().unwrap_or_default();
    let mut summary = session.run.summary()?;
    summary.task = text::clip(&request.task, task_limit).into_owned();
    Some(summary)
}

async fn run_page(
    console: Shared,
    Path(id): Path<String>,
    Query(from): Query<Position>,
) -> Response {
    answer(console, move |console| {
        let session = console.session(&id)?;
        let page = session.page(from.offset.unwrap_or(0));
        Ok(RunPage {
            summary: summary_of(&session, 2000),
            messages: page.messages,
            offset: page.offset,
            outcome: page.outcome,
        })
    })
    .await
}

#[derive(Serialize)]
struct Details {
    #[serde(flatten)]
    summary: Option<Summary>,
    profile: String,
    comparison: Option<String>,
    /// Given while its launcher is at work.
    live: Option<Standing>,
    outcome: Option<Outcome>,
    /// The names of its logs that are not empty.
    logs: Vec<&'static str>,
}

/// The logs that a run's page may ask for, by name.
const LOGS: [(&str, &str); 2] = [("setup", RunDir::SETUP), ("stderr", RunDir::STDERR)];

async fn details(console: Shared, Path(id): Path<String>) -> Response {
    answer(console, move |console| {
        let session = console.session(&id)?;
        let summary = summary_of(&session, TEXT_LIMIT);
        let mut outcome = session.run.outcome();
        if let Some(outcome) = &mut outcome {
            outcome.summary = text::clip(&outcome.summary, TEXT_LIMIT).into_owned();
        }
        let written = LOGS.iter().filter(|(_, file)| session.run.size(file) > 0);
        Ok(Details {
            summary,
            live: session.standing().filter(|_| outcome.is_none()),
            outcome,
            logs: written.map(|(name, _)| *name).collect(),
            comparison: compare::comparison_of(&session.meta.trace_id).map(String::from),
            profile: session.meta.profile,
        })
    })
    .await
}

async fn messages(
    console: Shared,
    Path(id): Path<String>,
    Query(from): Query<Position>,
) -> Response {
    answer(console, move |console| {
        Ok(console.session(&id)?.run.window(from.offset))
    })
    .await
}

async fn diff(console: Shared, Path(id): Path<String>) -> Response {
    answer(console, move |console| {
        let patch = console.session(&id)?.patch(PATCH_LIMIT)?;
        patch.ok_or_else(|| Refusal::not_found("patch of the run", &id))
    })
    .await
}

#[derive(Serialize)]
struct Printed {
    output: String,
}

async fn check_output(
    console: Shared,
    Path((id, attempt, check)): Path<(String, usize, usize)>,
) -> Response {
    answer(console, move |console| {
        match console.session(&id)?.check_output(attempt, check) {
            Some(output) => Ok(Printed { output }),
            None => Err(Refusal::not_found("check", &format!("{attempt}/{check}"))),
        }
    })
    .await
}

async fn log(console: Shared, Path((id, name)): Path<(String, String)>) -> Response {
    answer(console, move |console| {
        let Some((_, file)) = LOGS.iter().find(|(known, _)| *known == name) else {
            return Err(Refusal::not_found("log", &name));
        };
        Ok(Printed {
            output: console.session(&id)?.end_of_log(file),
        })
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Supplement {
    text: String,
}

async fn say(
    console: Shared,
    Path(id): Path<String>,
    Json(supplement): Json<Supplement>,
) -> Response {
    answer(console, move |console| {
        let session = console.session(&id)?;
        if supplement.text.trim().is_empty() {
            return Err(Problem::of(Kind::Usage, "the text is empty").into());
        }
        session.say(supplement.text)?;
        Ok(session.run.summary())
    })
    .await
}

async fn stop(console: Shared, Path(id): Path<String>) -> Response {
    answer(console, move |console| {
        let session = console.session(&id)?;
        session.ask_to_stop()?;
        Ok(session.run.summary())
    })
    .await
}
