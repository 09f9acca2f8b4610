//! Finding traces, and reading one: its tasks, runs, events, artifacts and diff.

use std::collections::BTreeMap;

use axum::extract::{Path, Query};
use axum::response::Response;
use axum::routing::get;
use serde::{Deserialize, Serialize};

use super::input::ListQuery;
use super::{PATCH_LIMIT, Routes, Shared, answer, answer_with_page};
use crate::console::refusal::Refusal;
use crate::git::PatchForm;
use crate::ops::compare;
use crate::ops::overview::{self, Allowance};
use crate::ops::search::{self, Found};
use crate::ops::traces::{self, Shown};

/// How much of an artifact is sent.
const ARTIFACT_LIMIT: u64 = 1 << 20;
const EVENTS_IN_A_PAGE: usize = 100;

pub fn routes() -> Routes {
    Routes::new()
        .route("/api/traces", get(list))
        .route("/api/traces/{id}", get(trace))
        .route("/api/traces/{id}/events", get(events))
        .route("/api/traces/{id}/artifacts/{*name}", get(artifact))
        .route("/api/traces/{id}/diff", get(diff))
}

async fn list(console: Shared, Query(query): Query<ListQuery>) -> Response {
    answer_with_page(console, |console| {
        let (colony, traces) = console.all_traces()?;
        Ok(search::traces(&traces, &query.search(&colony)?))
    })
    .await
}

#[derive(Serialize)]
struct Details {
    #[serde(flatten)]
    shown: Shown,
    /// Each one's size, by its name.
    artifacts: BTreeMap<String, u64>,
    budget: Allowance,
    comparison: Option<String>,
    /// What the Console is doing with it, such as a check of a merge.
    busy: Option<String>,
}

async fn trace(console: Shared, Path(id): Path<String>) -> Response {
    answer(console, move |console| {
        let colony = console.records_with_trace(&id)?;
        Ok(Details {
            shown: traces::show(&colony, &id)?,
            artifacts: colony.store.artifact_sizes(&id),
            budget: overview::allowance_of_trace(&colony, &id),
            comparison: compare::comparison_of(&id).map(String::from),
            busy: console.started.stage_of_errand(&id),
        })
    })
    .await
}

#[derive(Deserialize)]
struct Position {
    #[serde(default)]
    offset: usize,
}

async fn events(console: Shared, Path(id): Path<String>, Query(from): Query<Position>) -> Response {
    answer_with_page(console, move |console| {
        let events = console.records_with_trace(&id)?.store.trace(&id).events;
        Ok(Found {
            total: events.len(),
            items: events
                .into_iter()
                .skip(from.offset)
                .take(EVENTS_IN_A_PAGE)
                .collect(),
        })
    })
    .await
}

#[derive(Serialize)]
struct Artifact {
    /// `None` if it is binary.
    text: Option<String>,
    /// Only its start is here.
    cut: bool,
}

async fn artifact(console: Shared, Path((id, name)): Path<(String, String)>) -> Response {
    answer(console, move |console| {
        let store = console.records_with_trace(&id)?.store;
        let missing = || Refusal::not_found("artifact", &name);
        // Only a name from the list is read, so no other can lead out of the folder.
        let size = *store.artifact_sizes(&id).get(&name).ok_or_else(missing)?;
        let bytes = store
            .read_artifact(&id, &name, ARTIFACT_LIMIT)
            .ok_or_else(missing)?;
        let is_text = !bytes.contains(&0);
        Ok(Artifact {
            text: is_text.then(|| String::from_utf8_lossy(&bytes).into_owned()),
            cut: size > ARTIFACT_LIMIT,
        })
    })
    .await
}

async fn diff(console: Shared, Path(id): Path<String>) -> Response {
    answer(console, move |console| {
        let colony = console.records_with_trace(&id)?;
        let diff = traces::diff(&colony, &id, PatchForm::ForReading)?;
        Ok(diff.into_text(PATCH_LIMIT)?)
    })
    .await
}
