//! Turning a recorded run into a case.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use crate::adapter::contract::{Ending, Resume};
use crate::adapter::kit::case::StepAnswer;
use crate::adapter::kit::case::{Case, Counts, Expect, ExpectedOutcome, Given, Params, Recording};
use crate::adapter::kit::fold;
use crate::adapter::{Adapter, Component, Source, kit};
use crate::adapter::{SIZE_LIMIT, Version};
use crate::base::problem::{Kind, Problem};
use crate::base::{files, text};
use crate::model::outcome::{Outcome, Reason, Status};
use crate::model::usage::Usage;
use crate::store::documents::Meta;
use crate::store::documents::{StepLine, StepTime};
use crate::store::{RunDir, Tail};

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
pub fn adapter(run: &RunDir, meta: &Meta) -> String {
    let plan: Plan = run.json(RunDir::PLAN).unwrap_or_default();
    let source = plan.adapter.source;
    if source.starts_with('/') {
        source
    } else {
        meta.adapter.clone()
    }
}

/// Writes the case and its recordings into `dir`, and gives the case's path.
pub fn write(
    run: &RunDir,
    meta: &Meta,
    component: &Arc<Component>,
    dir: &Path,
) -> Result<PathBuf, Problem> {
    let id = &meta.agent_id;
    let (Some(outcome), false) = (run.outcome(), meta.interactive) else {
        return Err(
            Problem::new(format!("the session {id} is a chat, or has not ended"))
                .hint("name an unattended run that has a result"),
        );
    };
    crate::base::id::check_name("session id", id)?;
    let stem = format!("run-{id}");

    let was_cut_short = matches!(outcome.status, Status::Timeout | Status::Cancelled);
    let was_ended_after_its_result =
        outcome.status == Status::Completed && outcome.exit_code != Some(0);
    let recording = Recording {
        stdout: copy_log(run, RunDir::STDOUT, dir, &stem)?,
        stderr: copy_log(run, RunDir::STDERR, dir, &stem)?,
        exit: outcome.exit_code,
        signal: outcome.signal,
        stopped: was_cut_short || was_ended_after_its_result,
        steps: steps_of(run, StepTime::Session),
    };
    let mut case = Case {
        name: format!("the run {id}"),
        adapter: Some(meta.adapter.clone()),
        given: given(run, meta),
        recording: Some(recording),
        exchange: None,
        expect: expectations(run, outcome),
    };

    let adapter = Adapter::new(
        component.clone(),
        &meta.adapter,
        Source::unpinned("under test"),
    )?;
    kit::expect_as_it_is(&adapter, &mut case, dir);
    let yaml =
        to_yaml(case).map_err(|error| Problem::new(format!("cannot write the case: {error}")))?;
    let path = dir.join(format!("{stem}.yaml"));
    files::create_unless_present(&path, yaml.as_bytes())?;
    Ok(path)
}

/// Gives the copy's path below `dir`. An empty log has no copy.
fn copy_log(run: &RunDir, name: &str, dir: &Path, stem: &str) -> Result<Option<PathBuf>, Problem> {
    let bytes = run.bytes(name, SIZE_LIMIT + 1);
    if bytes.is_empty() {
        return Ok(None);
    }
    if bytes.len() as u64 > SIZE_LIMIT {
        let message = format!(
            "{} is over {} MiB",
            run.file(name).display(),
            SIZE_LIMIT >> 20
        );
        return Err(Problem::of(Kind::TooLarge, message).hint("take a shorter run"));
    }
    let below_dir = Path::new("recordings").join(format!("{stem}.{name}"));
    files::create_unless_present(&dir.join(&below_dir), &bytes)?;
    Ok(Some(below_dir))
}

fn given(run: &RunDir, meta: &Meta) -> Given {
    let plan: Plan = run.json(RunDir::PLAN).unwrap_or_default();
    let request = run.request().unwrap_or_default();
    Given {
        prompt: Some(run.text(RunDir::PROMPT)),
        system_prompt: text::non_empty(run.text(RunDir::SYSTEM)),
        params: Params {
            allow: Vec::new(),
            model: plan.params.model,
            yolo: plan.params.yolo,
            plan: plan.params.plan,
            reasoning: plan.params.reasoning,
        },
        options: plan.params.options,
        command: (plan.form != "params").then_some(plan.argv),
        raw: request.raw,
        steerable: request.steerable,
        agent_version: meta
            .agent_version
            .clone()
            .and_then(|text| Version::try_from(text).ok()),
        resume: resumed_session(run, meta),
        steps: steps_of(run, StepTime::Before),
        ..Given::default()
    }
}

fn steps_of(run: &RunDir, when: StepTime) -> Vec<StepAnswer> {
    let mut answers = Vec::new();
    for line in Tail::new(run, RunDir::STEPS, 0).parse_all::<StepLine>() {
        if line.when == when {
            answers.push(StepAnswer {
                name: line.name,
                output: line.output,
                error: line.error,
            });
        }
    }
    answers
}

fn resumed_session(run: &RunDir, meta: &Meta) -> Option<Resume> {
    let earlier_dir = run.path.with_file_name(meta.resumed_from.as_ref()?);
    let earlier = RunDir::new(earlier_dir).meta()?;
    Some(Resume {
        session_id: earlier.provider_session_id?,
        memo: earlier.memo,
    })
}

/// What the adapter made of the run. After its own fault there is nothing right to expect yet.
fn expectations(run: &RunDir, outcome: Outcome) -> Expect {
    if outcome.reason == Some(Reason::AdapterFault) {
        return Expect::default();
    }
    let mut messages = Vec::new();
    for message in Tail::new(run, RunDir::MESSAGES, 0).parse_all() {
        fold(&mut messages, message);
    }
    let as_json = |message| serde_json::to_value(message).unwrap_or(Value::Null);

    let status = match (outcome.status, outcome.reason) {
        (Status::Completed, _) | (_, Some(Reason::CompletionContract)) => Some(Ending::Completed),
        (Status::Failed, None) => Some(Ending::Failed),
        (Status::Aborted, _) => Some(Ending::Aborted),
        _ => None,
    };
    let usage = outcome
        .usage_by_model
        .into_iter()
        .map(|(model, usage)| (model, counts(usage)));
    let expected = ExpectedOutcome {
        status,
        text: (status == Some(Ending::Completed)).then_some(outcome.summary),
        session_id: outcome.provider_session_id,
        usage: Some(usage.collect()),
        ..ExpectedOutcome::default()
    };
    Expect {
        messages: Some(messages.iter().map(as_json).collect()),
        outcome: Some(expected),
        ..Expect::default()
    }
}

fn counts(usage: Usage) -> Counts {
    Counts {
        input: Some(usage.input_tokens),
        output: Some(usage.output_tokens),
        cache_read: Some(usage.cache_read_tokens),
        cache_write: Some(usage.cache_write_tokens),
        cost_usd_ticks: Some(usage.cost_usd_ticks),
    }
}

fn to_yaml(case: Case) -> serde_yaml::Result<String> {
    let mut cases = serde_yaml::to_value([case])?;
    remove_defaults(&mut cases);
    serde_yaml::to_string(&cases)
}

/// Leaves out the keys that say nothing, so that the file is short enough to edit.
fn remove_defaults(value: &mut serde_yaml::Value) {
    use serde_yaml::Value::{Bool, Mapping, Null, Sequence};
    match value {
        Sequence(items) => {
            for item in items {
                remove_defaults(item);
            }
        }
        Mapping(entries) => {
            for (key, inner) in entries.iter_mut() {
                // A tool's input is data, in which `false` does say something.
                if key != "input" {
                    remove_defaults(inner);
                }
            }
            entries.retain(|_, inner| match inner {
                Null | Bool(false) => false,
                Sequence(items) => !items.is_empty(),
                Mapping(entries) => !entries.is_empty(),
                _ => true,
            });
        }
        _ => {}
    }
}
