//! The colony, its bees and their settings, and starting a run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::Response;
use axum::routing::{get, post};
use serde::{Deserialize, Serialize};

use super::input::ListQuery;
use super::{Choice, Routes, Shared, answer, answer_with_page};
use crate::base::problem::{Findings, Problem};
use crate::base::{duration, text};
use crate::config::profile;
use crate::console::Console;
use crate::console::refusal::Refusal;
use crate::git::Repository;
use crate::ops::{doctor, search};
use crate::plan::view::PlanView;
use crate::plan::{Colony, Request};
use crate::queue::route;
use crate::run;

pub fn routes() -> Routes {
    Routes::new()
        .route("/api/colony", get(colony))
        .route("/api/bees", get(bees))
        .route("/api/bees/{role}", get(bee))
        .route("/api/bees/{role}/probe", post(probe))
        .route("/api/bees/{role}/runs", get(runs_of_bee).post(start))
}

impl Console {
    fn colony_with_bee(&self, role: &String, choice: Choice) -> Result<Colony, Refusal> {
        let colony = self.colony(choice)?;
        if !colony.bees().contains(role) {
            return Err(Refusal::not_found("bee", role));
        }
        Ok(colony)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct About {
    root: PathBuf,
    slug: String,
    profile: Option<String>,
    profiles: BTreeSet<String>,
    bees: Vec<String>,
    default_bee: String,
    in_git: bool,
    has_reactor: bool,
    /// Why nothing can be launched until a file is mended.
    error: Option<String>,
}

async fn colony(console: Shared) -> Response {
    answer(console, |console| {
        let colony = console.records()?;
        let mut profiles = BTreeSet::new();
        profiles.extend(profile::committed_names(&colony.config));
        profiles.extend(profile::machine_names(&colony.config));
        let broken = Colony::open(&console.root, &console.settings).err();
        Ok(About {
            root: colony.root().into(),
            slug: colony.slug().into(),
            profile: text::non_empty(colony.profile_name()),
            profiles,
            bees: Vec::from_iter(colony.bees()),
            default_bee: route::default_bee(&colony).into(),
            in_git: Repository::containing(colony.root()).is_some(),
            has_reactor: crate::queue::has_reactor(&colony),
            error: broken.map(|error| error.to_string()),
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
    can_be_steered: bool,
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
            can_be_steered: colony.plan(Request::bee(role).steerable(true)).is_ok(),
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

async fn runs_of_bee(
    console: Shared,
    Path(role): Path<String>,
    Query(mut query): Query<ListQuery>,
) -> Response {
    answer_with_page(console, move |console| {
        let (colony, traces) = console.all_traces()?;
        query.bee.clone_from(&role);
        let found = search::runs(&traces, &query.search(&colony)?);
        if found.total == 0 && !colony.bees().contains(&role) {
            return Err(Refusal::not_found("bee", &role));
        }
        Ok(found)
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
    steerable: bool,
    diff: bool,
}

async fn start(console: Shared, Path(role): Path<String>, Json(start): Json<Start>) -> Response {
    answer(console, move |console| {
        let choice = Choice {
            profile: start.profile,
        };
        let colony = console.colony_with_bee(&role, choice)?;
        let mut request = Request::bee(role)
            .body(start.body)
            .intent(start.intent)
            .steerable(start.steerable)
            .diff(start.diff);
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
