//! What a person decides about a trace: to send it back, approve, merge, update, offer or discard it.

use axum::Json;
use axum::extract::Path;
use axum::response::Response;
use axum::routing::post;
use serde::{Deserialize, Serialize};

use super::input::Optional;
use super::{Choice, Routes, Shared, answer, forward_events, with_trace};
use crate::console::refusal::Refusal;
use crate::console::started::Errand;
use crate::git::Merging;
use crate::ops::review::{self, LineComment};
use crate::ops::traces::{self, Halt, Succeeded, Wish};
use crate::ops::{energy, proposals};
use crate::plan::Colony;

pub fn routes() -> Routes {
    Routes::new()
        .route("/api/traces/{id}/send-back", post(send_back))
        .route("/api/traces/{id}/tasks/{task}/approve", post(approve))
        .route("/api/traces/{id}/merge", post(merge))
        .route("/api/traces/{id}/update", post(update))
        .route("/api/traces/{id}/pr", post(pull_request))
        .route("/api/traces/{id}/discard", post(discard))
        .route("/api/traces/{id}/energy", post(add_energy))
}

/// Works on a trace, as its one errand. `stage` says what is being done.
async fn on_trace<T: Serialize>(
    console: Shared,
    trace_id: String,
    stage: &'static str,
    work: impl FnOnce(&Colony, &str, &Errand) -> Result<T, Halt> + Send + 'static,
) -> Response {
    answer(console, move |console| {
        let colony = with_trace(console.colony(Choice::default())?, &trace_id)?;
        let errand = console.started.begin_errand(&trace_id, stage)?;
        let result = work(&colony, &trace_id, &errand);
        forward_events(&colony);
        result.map(Succeeded::with).map_err(Refusal::of_halt)
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Criticism {
    feedback: String,
    comments: Vec<LineComment>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SentBack {
    /// The new task, unless one that waited for review runs again.
    task_id: Option<String>,
}

async fn send_back(
    console: Shared,
    Path(id): Path<String>,
    Json(criticism): Json<Criticism>,
) -> Response {
    on_trace(console, id, "sending it back", move |colony, id, _| {
        let task_id = review::send_back(colony, id, &criticism.feedback, &criticism.comments)?;
        Ok(SentBack { task_id })
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Terms {
    /// The commit that the person has seen.
    commit: Option<String>,
    squash: bool,
    message: Option<String>,
    into: Option<String>,
    allow_protected: bool,
}

impl Terms {
    fn wish<'a>(&'a self, errand: &'a Errand, tell: &'a dyn Fn(&str)) -> Wish<'a> {
        Wish {
            merging: if self.squash {
                Merging::Squash
            } else {
                Merging::Merge
            },
            message: self.message.as_deref(),
            summary: None,
            commit: self.commit.as_deref(),
            into: self.into.as_deref(),
            allows_protected: self.allow_protected,
            is_at_the_gate: false,
            cancel: &errand.cancel,
            tell,
        }
    }
}

async fn merge(
    console: Shared,
    Path(id): Path<String>,
    Optional(terms): Optional<Terms>,
) -> Response {
    on_trace(console, id, "merging", move |colony, id, errand| {
        traces::merge(colony, id, terms.wish(errand, &|stage| errand.tell(stage)))
    })
    .await
}

async fn approve(
    console: Shared,
    Path((id, task_id)): Path<(String, String)>,
    Optional(terms): Optional<Terms>,
) -> Response {
    on_trace(console, id, "approving", move |colony, id, errand| {
        proposals::approve(
            colony,
            id,
            &task_id,
            terms.wish(errand, &|stage| errand.tell(stage)),
        )
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Resolver {
    /// The bee that is to resolve any conflict.
    bee: Option<String>,
}

async fn update(
    console: Shared,
    Path(id): Path<String>,
    Optional(resolver): Optional<Resolver>,
) -> Response {
    on_trace(console, id, "updating", move |colony, id, errand| {
        traces::update(
            colony,
            id,
            resolver.bee.as_deref(),
            &errand.cancel,
            &|stage| errand.tell(stage),
        )
    })
    .await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Seen {
    commit: Option<String>,
}

async fn pull_request(
    console: Shared,
    Path(id): Path<String>,
    Optional(seen): Optional<Seen>,
) -> Response {
    on_trace(
        console,
        id,
        "opening a pull request",
        move |colony, id, _| traces::pull_request(colony, id, seen.commit.as_deref()),
    )
    .await
}

async fn discard(console: Shared, Path(id): Path<String>) -> Response {
    on_trace(console, id, "discarding", |colony, id, _| {
        Ok(traces::discard(colony, id)?)
    })
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TopUp {
    amount: std::num::NonZeroU32,
}

async fn add_energy(
    console: Shared,
    Path(id): Path<String>,
    Json(top_up): Json<TopUp>,
) -> Response {
    on_trace(console, id, "adding energy", move |colony, id, _| {
        Ok(energy::add(colony, id, top_up.amount.get().into())?)
    })
    .await
}
