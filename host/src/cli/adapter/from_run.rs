//! Turning a recorded run into a case.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use crate::adapter::SIZE_LIMIT;
use crate::adapter::contract::{Ending, Resume};
use crate::adapter::kit::case::{Case, Counts, Expect, ExpectedOutcome, Given, Params, Recording};
use crate::adapter::kit::fold;
use crate::base::files;
use crate::base::problem::Problem;
use crate::cli::init::write_new;
use crate::store::documents::Meta;
use crate::store::{RunDir, Tail};
use crate::{Outcome, Reason, Status};

/// What a case needs from `plan.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Plan {
    adapter: PlanAdapter,
    form: String,
    argv: Vec<String>,
    params: PlanParams,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlanAdapter {
    source: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlanParams {
    model: Option<String>,
    yolo: bool,
    plan: bool,
    reasoning: Option<String>,
    options: BTreeMap<String, String>,
}

/// The file or the id of the adapter that the run used.
pub fn adapter(run: &RunDir, meta: Meta) -> String {
    let source = files::read_json::<Plan>(&run.file(RunDir::PLAN))
        .unwrap_or_default()
        .adapter
        .source;
    if source.starts_with('/') {
        source
    } else {
        meta.adapter
    }
}

/// Writes the case and its recordings into `dir`, and gives the case's path.
pub fn write(run: &RunDir, meta: &Meta, dir: &Path) -> Result<PathBuf, Problem> {
    let unfit = || {
        Problem::new(format!(
            "the session {} is a chat, or has not ended",
            meta.agent_id
        ))
        .hint("name an unattended run that has a result")
    };
    let outcome = run
        .outcome()
        .filter(|_| !meta.interactive)
        .ok_or_else(unfit)?;
    let (plan, request) = (
        files::read_json::<Plan>(&run.file(RunDir::PLAN)).unwrap_or_default(),
        run.request().unwrap_or_default(),
    );
    let (
        PlanParams {
            model,
            yolo,
            plan: read_only,
            reasoning,
            options,
        },
        stem,
    ) = (plan.params, format!("run-{}", meta.agent_id));
    let copy = |name: &str| {
        let (bytes, path) = (
            files::read(&run.file(name), SIZE_LIMIT)?.unwrap_or_default(),
            Path::new("recordings").join(format!("{stem}.{name}")),
        );
        (!bytes.is_empty())
            .then(|| write_new(&dir.join(&path), &bytes).map(|_| path))
            .transpose()
    };
    let earlier = meta
        .resumed_from
        .as_ref()
        .and_then(|id| RunDir(run.0.with_file_name(id)).meta());
    let given = Given {
        prompt: Some(run.text(RunDir::PROMPT)),
        system_prompt: Some(run.text(RunDir::SYSTEM)).filter(|system| !system.is_empty()),
        params: Params {
            model,
            yolo,
            plan: read_only,
            reasoning,
        },
        options,
        command: (plan.form != "params").then_some(plan.argv),
        raw: request.raw,
        steerable: request.steerable,
        agent_version: meta
            .agent_version
            .as_deref()
            .and_then(crate::adapter::Version::find),
        resume: earlier.and_then(|earlier| {
            Some(Resume {
                session_id: earlier.provider_session_id?,
                memo: earlier.memo,
            })
        }),
        ..Given::default()
    };
    let (exit, signal) = (outcome.exit_code, outcome.signal);
    let recording = Recording {
        stdout: copy(RunDir::STDOUT)?,
        stderr: copy(RunDir::STDERR)?,
        exit,
        signal,
        stopped: matches!(outcome.status, Status::Timeout | Status::Cancelled)
            || (exit != Some(0) && outcome.status == Status::Completed),
    };
    let case = Case {
        name: format!("the run {}", meta.agent_id),
        adapter: Some(meta.adapter.clone()),
        given,
        recording: Some(recording),
        exchange: None,
        expect: expectations(run, outcome),
    };
    let yaml = serde_yaml::to_value([case])
        .map(without_defaults)
        .and_then(|cases| serde_yaml::to_string(&cases));
    let path = dir.join(format!("{stem}.yaml"));
    write_new(
        &path,
        yaml.map_err(|error| Problem::new(format!("cannot write the case: {error}")))?
            .as_bytes(),
    )
    .map(|_| path)
}

/// What the adapter made of the run. After its own fault there is nothing right to expect yet.
fn expectations(run: &RunDir, outcome: Outcome) -> Expect {
    if outcome.reason == Some(Reason::AdapterFault) {
        return Expect::default();
    }
    let (mut tail, mut messages) = (Tail::new(run.file(RunDir::MESSAGES), 0), Vec::new());
    while let Some(line) = tail.next_line() {
        serde_json::from_slice(line)
            .into_iter()
            .for_each(|message| fold(&mut messages, message));
    }
    let status = match (outcome.status, outcome.reason) {
        (Status::Completed, _) | (_, Some(Reason::CompletionContract)) => Some(Ending::Completed),
        (Status::Failed, None) => Some(Ending::Failed),
        (Status::Aborted, _) => Some(Ending::Aborted),
        _ => None,
    };
    let counts = |usage: crate::Usage| Counts {
        input: Some(usage.input_tokens),
        output: Some(usage.output_tokens),
        cache_read: Some(usage.cache_read_tokens),
        cache_write: Some(usage.cache_write_tokens),
        cost_usd_ticks: Some(usage.cost_usd_ticks),
    };
    let usage = outcome
        .usage_by_model
        .into_iter()
        .map(|(model, usage)| (model, counts(usage)))
        .collect();
    Expect {
        messages: Some(
            messages
                .iter()
                .map(|message| serde_json::to_value(message).unwrap_or(Value::Null))
                .collect(),
        ),
        outcome: Some(ExpectedOutcome {
            status,
            text: Some(outcome.summary).filter(|_| status == Some(Ending::Completed)),
            session_id: outcome.provider_session_id,
            usage: Some(usage),
            ..ExpectedOutcome::default()
        }),
        ..Expect::default()
    }
}

/// Leaves out the keys that say nothing, so that the file is short enough to edit.
fn without_defaults(value: serde_yaml::Value) -> serde_yaml::Value {
    use serde_yaml::Value::{Bool, Mapping, Null, Sequence};
    let says_something = |value: &serde_yaml::Value| match value {
        Null | Bool(false) => false,
        Sequence(items) => !items.is_empty(),
        Mapping(entries) => !entries.is_empty(),
        _ => true,
    };
    match value {
        Sequence(items) => Sequence(items.into_iter().map(without_defaults).collect()),
        Mapping(entries) => {
            let entries = entries.into_iter().map(|(key, value)| {
                if key == "input" {
                    (key, value)
                } else {
                    (key, without_defaults(value))
                }
            });
            Mapping(entries.filter(|(_, value)| says_something(value)).collect())
        }
        other => other,
    }
}
