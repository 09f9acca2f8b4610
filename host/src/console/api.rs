//! The Console's JSON API. Each request opens the colony afresh, so the page shows the files as
//! they are.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Console;
use super::refusal::Refusal;
use crate::base::problem::{Findings, Kind, Problem};
use crate::base::{duration, text};
use crate::config::profile;
use crate::model::outcome::Outcome;
use crate::ops::sessions::{self, Session};
use crate::ops::{self, doctor};
use crate::plan::view::PlanView;
use crate::plan::{Colony, Request};
use crate::run;
use crate::store::{Filter, Summary};

const MOST_RUNS: usize = 100;

type Shared = State<Arc<Console>>;

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/api/colony", get(colony))
        .route("/api/bees", get(bees))
        .route("/api/bees/{role}", get(bee))
        .route("/api/bees/{role}/probe", post(probe))
        .route("/api/bees/{role}/runs", get(runs_of_bee).post(start))
        .route("/api/runs", get(runs))
        .route("/api/runs/{id}", get(run_page))
        .route("/api/runs/{id}/stop", post(stop))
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

    fn colony_with_bee(&self, role: &String, choice: Choice) -> Result<Colony, Refusal> {
        let colony = self.colony(choice)?;
        if !colony.bees().contains(role) {
            return Err(Refusal::not_found("bee", role));
        }
        Ok(colony)
    }

    /// For looking at records, which must work however broken the files are.
    fn records(&self) -> Result<Colony, Refusal> {
        Ok(ops::open_colony_as_it_is(&self.root, &self.settings)?)
    }

    fn session(&self, id: &str) -> Result<Session, Refusal> {
        Session::find(&self.records()?, id).ok_or_else(|| Refusal::not_found("run", id))
    }
}

/// Answers from a thread that may block.
async fn answer<T: Serialize + Send + 'static>(
    State(console): Shared,
    work: impl FnOnce(&Console) -> Result<T, Refusal> + Send + 'static,
) -> Response {
    match tokio::task::spawn_blocking(move || work(&console)).await {
        Ok(Ok(value)) => Json(value).into_response(),
        Ok(Err(refusal)) => refusal.into_response(),
        Err(_) => {
            let problem = Problem::of(Kind::Io, "the Console failed");
            Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, problem).into_response()
        }
    }
}

#[derive(Serialize)]
struct About {
    root: PathBuf,
    slug: String,
    profile: Option<String>,
    profiles: BTreeSet<String>,
}

async fn colony(console: Shared) -> Response {
    answer(console, |console| {
        let colony = console.records()?;
        let mut profiles = BTreeSet::new();
        profiles.extend(profile::committed_names(&colony.config));
        profiles.extend(profile::machine_names(&colony.config));
        Ok(About {
            root: colony.root().into(),
            slug: colony.slug().into(),
            profile: text::non_empty(colony.profile_name()),
            profiles,
        })
    })
    .await
}

async fn bees(console: Shared, Query(choice): Query<Choice>) -> Response {
    answer(console, |console| {
        Ok(doctor::roster(&console.colony(choice)?))
    })
    .await
}

/// What `doctor --explain` shows.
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

async fn bee(console: Shared, Path(role): Path<String>, Query(choice): Query<Choice>) -> Response {
    answer(console, move |console| {
        let colony = console.colony_with_bee(&role, choice)?;
        let explained = doctor::explain(&colony, &role, false)?;
        Ok(Panel {
            fields: explained
                .settings
                .into_iter()
                .map(|(name, _)| name)
                .collect(),
            command_line: text::shell_line(&explained.view.argv),
            intents: colony.prompts().intents(&explained.plan.spec.bee),
            view: explained.view,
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
        let colony = console.colony_with_bee(&role, choice)?;
        let plan = colony.plan(Request::bee(role))?;
        let nothing_to_ask = "there is no agent to ask: the bee has its own command, or its \
            executable is missing";
        let probed = doctor::probe(&plan, &mut Findings::default());
        probed.ok_or_else(|| Problem::new(nothing_to_ask).into())
    })
    .await
}

fn newest_runs(colony: &Colony, bee: Option<String>) -> Vec<Summary> {
    sessions::list(
        colony,
        Filter {
            bee,
            limit: Some(MOST_RUNS),
            ..Filter::default()
        },
    )
}

async fn runs(console: Shared) -> Response {
    answer(console, |console| {
        Ok(newest_runs(&console.records()?, None))
    })
    .await
}

async fn runs_of_bee(console: Shared, Path(role): Path<String>) -> Response {
    answer(console, move |console| {
        let colony = console.records()?;
        let runs = newest_runs(&colony, Some(role.clone()));
        if runs.is_empty() && !colony.bees().contains(&role) {
            return Err(Refusal::not_found("bee", &role));
        }
        Ok(runs)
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
        let colony = console.colony_with_bee(
            &role,
            Choice {
                profile: start.profile,
            },
        )?;
        let mut request = Request::bee(role).body(start.body).intent(start.intent);
        request.trace = start.trace;
        if let Some(timeout) = start.timeout {
            request = request.timeout(duration::parse(&timeout)?);
        }

        let handle = run::start(colony.plan(request)?, run::Options::default())?;
        let summary = handle.run.summary();
        console.started.keep(handle, colony)?;
        Ok(summary)
    })
    .await
}

#[derive(Deserialize)]
struct Position {
    #[serde(default)]
    offset: u64,
}

#[derive(Serialize)]
struct RunPage {
    #[serde(flatten)]
    summary: Option<Summary>,
    task: String,
    messages: Vec<Box<RawValue>>,
    /// Where the next page starts.
    offset: u64,
    /// Given with the last page.
    outcome: Option<Outcome>,
}

async fn run_page(
    console: Shared,
    Path(id): Path<String>,
    Query(from): Query<Position>,
) -> Response {
    answer(console, move |console| {
        let session = console.session(&id)?;
        let page = session.page(from.offset);
        let request = session.run.request().unwrap_or_default();
        Ok(RunPage {
            summary: session.run.summary(),
            task: text::clip(&request.task, 2000).into_owned(),
            messages: page.messages,
            offset: page.offset,
            outcome: page.outcome,
        })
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
