//! The Console's JSON API. Each request opens the colony afresh, so the page shows the files as they are.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Console;
use crate::base::problem::{Error, Problem};
use crate::base::{duration, lock};
use crate::config::profile;
use crate::ops::doctor::{self, BeeRow};
use crate::plan::view::PlanView;
use crate::run::control::{self, Call};
use crate::store::{Filter, RunDir, Summary, Tail};
use crate::{Colony, Outcome, Request};

const MOST_RUNS: usize = 100;
/// About how much of a transcript one answer has.
const PAGE_BYTES: u64 = 1 << 20;

type Shared = State<Arc<Console>>;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/api/colony", get(colony))
        .route("/api/bees", get(bees))
        .route("/api/bees/{role}", get(bee))
        .route("/api/bees/{role}/probe", post(probe))
        .route("/api/bees/{role}/runs", get(runs_of_bee).post(start))
        .route("/api/runs", get(runs))
        .route("/api/runs/{id}", get(run))
        .route("/api/runs/{id}/stop", post(stop))
}

#[derive(Serialize)]
pub struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    error: String,
    problems: Vec<Problem>,
}

impl Refusal {
    pub fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self {
            status,
            error: error.into(),
            problems: Vec::new(),
        }
    }
}

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        let error = error.into();
        Self {
            problems: error.problems().into(),
            ..Self::new(StatusCode::UNPROCESSABLE_ENTITY, error.to_string())
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

/// Left out, it is the profile that the Console was started with. Empty is none.
#[derive(Default, Deserialize)]
struct Choice {
    profile: Option<String>,
}

impl Console {
    fn settings(&self, choice: &Choice) -> crate::Settings {
        match choice.profile.as_deref() {
            None => self.settings.clone(),
            Some("") => self.settings.clone().no_profile(),
            Some(name) => self.settings.clone().profile(name),
        }
    }

    /// For looking at records, which must work however broken the files are.
    fn records(&self) -> Result<Colony, Refusal> {
        let (colony, _) = Colony::examine(&self.root, &self.settings)?;
        colony.store.sweep();
        Ok(colony)
    }

    fn colony_with(&self, role: &str, choice: &Choice) -> Result<Colony, Refusal> {
        let colony = Colony::open_with(&self.root, &self.settings(choice))?;
        if colony.bees().iter().any(|known| known == role) {
            Ok(colony)
        } else {
            Err(Refusal::new(
                StatusCode::NOT_FOUND,
                format!("there is no bee `{role}`"),
            ))
        }
    }
}

/// Answers from a thread that may block.
async fn answer<T: Serialize + Send + 'static>(
    State(console): Shared,
    work: impl FnOnce(Arc<Console>) -> Result<T, Refusal> + Send + 'static,
) -> Response {
    let lost = |_| {
        Err(Refusal::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "the Console failed",
        ))
    };
    tokio::task::spawn_blocking(move || work(console))
        .await
        .unwrap_or_else(lost)
        .map(Json)
        .into_response()
}

async fn colony(console: Shared) -> Response {
    #[derive(Serialize)]
    struct About {
        root: std::path::PathBuf,
        slug: String,
        profile: Option<String>,
        profiles: std::collections::BTreeSet<String>,
    }
    answer(console, |console| {
        let colony = console.records()?;
        let profiles = profile::available(&colony.config)
            .into_iter()
            .flatten()
            .collect();
        Ok(About {
            root: colony.root().into(),
            slug: colony.slug().into(),
            profile: colony.config.profile.map(|profile| profile.name),
            profiles,
        })
    })
    .await
}

async fn bees(console: Shared, Query(choice): Query<Choice>) -> Response {
    answer::<Vec<BeeRow>>(console, move |console| {
        Ok(doctor::roster(&Colony::open_with(
            &console.root,
            &console.settings(&choice),
        )?))
    })
    .await
}

/// The adapter panel: what `doctor --explain` shows.
async fn bee(console: Shared, Path(role): Path<String>, Query(choice): Query<Choice>) -> Response {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Panel {
        #[serde(flatten)]
        view: PlanView,
        /// The keys of `attribution`, in the order for people.
        fields: Vec<String>,
        command_line: String,
        intents: Vec<String>,
    }
    answer(console, move |console| {
        let colony = console.colony_with(&role, &choice)?;
        let plan = colony.plan(Request::bee(role))?;
        let warnings = plan
            .warnings
            .iter()
            .chain(&doctor::advice(&colony, &plan))
            .map(Problem::to_string)
            .collect();
        Ok(Panel {
            view: PlanView {
                warnings,
                ..plan.view()
            },
            fields: plan
                .attribution()
                .into_iter()
                .map(|(field, _)| field)
                .collect(),
            command_line: crate::base::text::shell_line(&plan.argv()),
            intents: colony.prompts().intent(&plan.bee, "").0,
        })
    })
    .await
}

async fn probe(
    console: Shared,
    Path(role): Path<String>,
    Query(choice): Query<Choice>,
) -> Response {
    answer(console, move |console| {
        let plan = console.colony_with(&role, &choice)?.plan(Request::bee(role))?;
        Ok(doctor::probe(&plan).ok_or_else(|| {
            Problem::new(
                "there is no agent to ask: the bee has its own command, or its executable is missing",
            )
        })?)
    })
    .await
}

async fn runs(console: Shared) -> Response {
    answer(console, |console| {
        Ok(console.records()?.store.list(&Filter {
            limit: Some(MOST_RUNS),
            ..Filter::default()
        }))
    })
    .await
}

async fn runs_of_bee(console: Shared, Path(role): Path<String>) -> Response {
    answer(console, move |console| {
        let colony = console.records()?;
        let bee = colony.config.recorded_name(&role);
        let runs = colony.store.list(&Filter {
            bee: Some(bee),
            limit: Some(MOST_RUNS),
            ..Filter::default()
        });
        if runs.is_empty() && !colony.bees().contains(&role) {
            Err(Refusal::new(
                StatusCode::NOT_FOUND,
                format!("there is no bee `{role}`"),
            ))
        } else {
            Ok(runs)
        }
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Start {
    body: String,
    intent: String,
    trace: Option<String>,
    timeout: Option<String>,
    profile: Option<String>,
}

async fn start(console: Shared, Path(role): Path<String>, Json(start): Json<Start>) -> Response {
    answer(console, move |console| {
        let colony = console.colony_with(
            &role,
            &Choice {
                profile: start.profile,
            },
        )?;
        let request = Request {
            trace: start.trace,
            ..Request::bee(role)
        }
        .body(start.body)
        .intent(start.intent);
        let request = start
            .timeout
            .as_deref()
            .map(duration::parse)
            .transpose()?
            .into_iter()
            .fold(request, Request::timeout);
        let session = Arc::new(colony.plan(request)?.start()?);
        let summary = RunDir(session.run_dir().into()).summary();
        lock(&console.sessions)
            .as_mut()
            .ok_or_else(|| Problem::new("the Console is closing"))?
            .push(session.clone());
        std::thread::spawn(move || {
            session.wait();
            lock(&console.sessions)
                .iter_mut()
                .for_each(|sessions| sessions.retain(|other| !Arc::ptr_eq(other, &session)));
            let _ = crate::queue::nats::bus::forward(&colony)
                .inspect_err(|problem| tracing::warn!("{problem}"));
        });
        Ok(summary)
    })
    .await
}

#[derive(Deserialize)]
struct Position {
    #[serde(default)]
    offset: u64,
}

async fn run(console: Shared, Path(id): Path<String>, Query(from): Query<Position>) -> Response {
    #[derive(Serialize)]
    struct Page {
        #[serde(flatten)]
        summary: Option<Summary>,
        task: String,
        messages: Vec<Box<RawValue>>,
        /// Where the next page starts.
        offset: u64,
        /// Given with the last page.
        outcome: Option<Outcome>,
    }
    answer(console, move |console| {
        let store = console.records()?.store;
        let (run, _) = store.find(&id).ok_or_else(|| no_run(&id))?;
        let ended = store.live(&id).is_none();
        let (mut tail, mut messages, page_end) = (
            Tail::new(run.file(RunDir::MESSAGES), from.offset),
            Vec::new(),
            from.offset.saturating_add(PAGE_BYTES),
        );
        while let Some(line) = (tail.offset < page_end).then(|| tail.next_line()).flatten() {
            messages.extend(serde_json::from_slice::<Box<RawValue>>(line).ok());
        }
        let task = run
            .request()
            .map(|request| crate::base::text::clip(&request.task, 2000).into_owned())
            .unwrap_or_default();
        Ok(Page {
            summary: run.summary(),
            task,
            messages,
            offset: tail.offset,
            outcome: run.outcome().filter(|_| ended && tail.offset < page_end),
        })
    })
    .await
}

async fn stop(console: Shared, Path(id): Path<String>) -> Response {
    answer(console, move |console| {
        let store = console.records()?.store;
        let (run, _) = store.find(&id).ok_or_else(|| no_run(&id))?;
        store
            .live(&id)
            .map(|entry| control::call(&entry, &Call::Stop))
            .transpose()?;
        Ok(run.summary())
    })
    .await
}

fn no_run(id: &str) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, format!("there is no run `{id}`"))
}
