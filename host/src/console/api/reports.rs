//! The report, the overview and comparisons.

use axum::extract::{Path, Query};
use axum::response::Response;
use axum::routing::get;
use serde::Deserialize;

use super::{Routes, Shared, answer, input};
use crate::console::refusal::Refusal;
use crate::ops::report::{self, Grouping};
use crate::ops::{compare, overview};

pub fn routes() -> Routes {
    Routes::new()
        .route("/api/report", get(report))
        .route("/api/overview", get(overview))
        .route("/api/comparisons/{id}", get(comparison))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Period {
    since: String,
    by: Grouping,
}

async fn report(console: Shared, Query(period): Query<Period>) -> Response {
    answer(console, move |console| {
        let since = input::since(&period.since)?;
        let (colony, traces) = console.all_traces()?;
        Ok(report::of_records(
            &colony,
            traces.into_iter(),
            since,
            period.by,
        ))
    })
    .await
}

async fn overview(console: Shared, Query(period): Query<Period>) -> Response {
    answer(console, move |console| {
        let since = input::since(&period.since)?;
        let (colony, traces) = console.all_traces()?;
        Ok(overview::overview(&colony, &traces, since))
    })
    .await
}

async fn comparison(console: Shared, Path(id): Path<String>) -> Response {
    answer(console, move |console| {
        compare::recorded(&console.records()?, &id)
            .ok_or_else(|| Refusal::not_found("comparison", &id))
    })
    .await
}
