//! The Console's JSON API. Each request opens the colony afresh, so the page shows the files as
//! they are.

mod bees;
mod input;
mod reports;
mod runs;
mod tasks;
mod traces;
mod verdicts;

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};

use super::Console;
use super::refusal::Refusal;
use crate::base::lock;
use crate::base::problem::{Kind, Problem};
use crate::config::profile;
use crate::ops;
use crate::ops::search::Found;
use crate::ops::traces::Shown;
use crate::plan::Colony;
use crate::queue::nats;

/// How much of a patch is sent. The list of a trace's files is always whole.
const PATCH_LIMIT: u64 = 64 << 20;

type Shared = State<Arc<Console>>;
type Routes = Router<Arc<Console>>;

pub fn routes() -> Routes {
    bees::routes()
        .merge(reports::routes())
        .merge(runs::routes())
        .merge(tasks::routes())
        .merge(traces::routes())
        .merge(verdicts::routes())
}

/// Left out, it is the profile that the Console was started with. Empty is none.
#[derive(Default, Deserialize)]
struct Choice {
    profile: Option<String>,
}

impl Console {
    fn colony(&self, choice: Choice) -> Result<Colony, Refusal> {
        let settings = match choice.profile {
            None => self.settings.clone(),
            Some(name) if name.is_empty() => self.settings.with_profile(profile::Choice::None),
            Some(name) => self.settings.with_profile(profile::Choice::Named(name)),
        };
        Ok(ops::open_colony(&self.root, &settings)?)
    }

    /// For looking at records, which must work however broken the files are.
    fn records(&self) -> Result<Colony, Refusal> {
        Ok(ops::open_colony_as_it_is(&self.root, &self.settings)?)
    }

    fn records_with_trace(&self, trace_id: &str) -> Result<Colony, Refusal> {
        with_trace(self.records()?, trace_id)
    }

    pub(super) fn all_traces(&self) -> Result<(Colony, Vec<Arc<Shown>>), Refusal> {
        let colony = self.records()?;
        let traces = lock(&self.index).traces(&colony);
        Ok((colony, traces))
    }
}

fn with_trace(colony: Colony, trace_id: &str) -> Result<Colony, Refusal> {
    match ops::require_trace(&colony, trace_id) {
        Ok(()) => Ok(colony),
        Err(_) => Err(Refusal::not_found("trace", trace_id)),
    }
}

/// What cannot be sent now waits in the outbox.
fn forward_events(colony: &Colony) {
    if let Err(problem) = nats::forward(colony) {
        tracing::warn!("{problem}");
    }
}

/// Answers with JSON, from a thread that may block.
async fn answer<T: Serialize>(
    console: Shared,
    work: impl FnOnce(&Console) -> Result<T, Refusal> + Send + 'static,
) -> Response {
    respond(console, |console| Ok(Json(work(console)?).into_response())).await
}

/// Answers with one page as an array. A header has the length of the whole list.
async fn answer_with_page<T: Serialize>(
    console: Shared,
    work: impl FnOnce(&Console) -> Result<Found<T>, Refusal> + Send + 'static,
) -> Response {
    respond(console, |console| {
        let found = work(console)?;
        Ok(([("x-total-count", found.total)], Json(found.items)).into_response())
    })
    .await
}

async fn respond(
    State(console): Shared,
    work: impl FnOnce(&Console) -> Result<Response, Refusal> + Send + 'static,
) -> Response {
    match tokio::task::spawn_blocking(move || work(&console)).await {
        Ok(Ok(response)) => response,
        Ok(Err(refusal)) => refusal.into_response(),
        Err(_) => {
            let problem = Problem::of(Kind::Io, "the Console failed");
            Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, problem).into_response()
        }
    }
}
