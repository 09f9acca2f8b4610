//! Announcing the files that a run has left in its trace's `artifacts` folder.

use std::path::Path;

use serde::Serialize;

use crate::base::problem::Problem;
use crate::base::{files, text};
use crate::model::event::{ARTIFACT_WRITTEN, Event, EventType, Payload};
use crate::plan::Spec;
use crate::store::RunDir;
use crate::store::artifacts::Hashes;

const BASELINE: &str = "artifacts-baseline.json";
/// More would not fit into an event.
const MOST_ANNOUNCED: usize = 500;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Artifact {
    r#ref: String,
    artifact_kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
}

#[derive(Serialize)]
struct Written {
    artifacts: Vec<Artifact>,
}

/// Makes the folder, and notes what is in it before the agent.
pub(super) fn prepare(spec: &Spec, run_dir: &RunDir) -> Result<(), Problem> {
    let site = &spec.site;
    if site.colony_root.is_none() && !is_mentioned(spec) {
        return Ok(());
    }
    files::private_dir(&site.artifacts_dir())?;
    let hashes = site.store.artifact_hashes(&site.trace_id);
    if hashes.is_empty() {
        return Ok(());
    }
    run_dir.write_json(BASELINE, &hashes)
}

/// Scripts list a trace's folders to find its runs, so one that nothing has used does not stay.
pub(super) fn remove_if_unused(spec: &Spec) {
    let site = &spec.site;
    let is_another_run = |entry: &crate::store::live::Entry| {
        entry.trace_id == site.trace_id && entry.agent_id != site.agent_id
    };
    if !is_mentioned(spec) && !site.store.all_live().iter().any(is_another_run) {
        let _ = std::fs::remove_dir(site.artifacts_dir());
    }
}

fn is_mentioned(spec: &Spec) -> bool {
    let dir = spec.site.artifacts_dir();
    let path = dir.to_string_lossy();
    let briefing = &spec.agent.briefing;
    briefing.prompt.contains(&*path) || briefing.system_prompt.contains(&*path)
}

/// The names of the files that are new or have changed since the run began.
pub(super) fn changed(spec: &Spec, run_dir: &RunDir) -> Vec<String> {
    let mut hashes = spec.site.store.artifact_hashes(&spec.site.trace_id);
    if !hashes.is_empty() {
        let before: Hashes = run_dir.json(BASELINE).unwrap_or_default();
        hashes.retain(|name, hash| before.get(name) != Some(hash));
    }
    hashes.into_keys().take(MOST_ANNOUNCED).collect()
}

/// `None` if nothing has changed, or if the run has announced its artifacts itself.
pub(super) fn announcement(spec: &Spec, run_dir: &RunDir, sent: &[Event]) -> Option<Event> {
    if sent
        .iter()
        .any(|event| event.is(EventType::Signal, ARTIFACT_WRITTEN))
    {
        return None;
    }
    let artifacts: Vec<Artifact> = changed(spec, run_dir)
        .iter()
        .map(|name| describe(spec, name))
        .collect();
    if artifacts.is_empty() {
        return None;
    }
    let site = &spec.site;
    let payload = Payload::new(ARTIFACT_WRITTEN, Written { artifacts });
    let mut event = Event::new(&site.trace_id, &site.agent_id, EventType::Signal, payload);
    event.confined = spec.confinement.is_some();
    Some(event)
}

fn describe(spec: &Spec, name: &str) -> Artifact {
    let (site, path) = (&spec.site, Path::new(name));
    let is_markdown = path.extension().is_some_and(|extension| {
        extension.eq_ignore_ascii_case("md") || extension.eq_ignore_ascii_case("markdown")
    });
    let mut title = None;
    if is_markdown && let Some(start) = site.store.read_artifact(&site.trace_id, name, 16 << 10) {
        let (start, _, _) = encoding_rs::UTF_8.decode(&start);
        let first_line = first_line_of_content(&start);
        title = text::non_empty(
            spec.secrets
                .hide_and_clip(first_line.trim_start_matches('#').trim(), 200),
        );
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    Artifact {
        r#ref: spec
            .secrets
            .hide(&site.store.artifact_ref(&site.root, &site.trace_id, name))
            .into(),
        artifact_kind: spec.secrets.hide(&stem).into(),
        title,
    }
}

/// Front matter does not count.
fn first_line_of_content(markdown: &str) -> &str {
    let mut lines = markdown
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty());
    match lines.next() {
        Some("---") => lines
            .skip_while(|line| *line != "---")
            .nth(1)
            .unwrap_or_default(),
        first => first.unwrap_or_default(),
    }
}
