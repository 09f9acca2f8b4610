//! From the contract's types to the host's. What this version does not know is skipped or refused here.

use std::path::PathBuf;
use std::time::Duration;

use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::extensions::{self, too_new};
use super::wit;
use crate::adapter::contract::*;
use crate::adapter::descriptor::{Descriptor, OptionKind, OptionSpec};
use crate::adapter::powers::Power;
use crate::adapter::reserved::{Arity, Reserved};

use crate::adapter::Network;
use crate::model::message::Message;
use crate::model::usage::{ModelUsage, Usage};

/// A watchdog's default may be this long, which is short enough to add to any instant.
const LONGEST_LIMIT: Duration = Duration::from_secs(30 * 86_400);

pub fn descriptor(agent: wit::Agent) -> Result<Descriptor, String> {
    let mut powers = Vec::new();
    for power in &agent.powers {
        powers.push(Power::new(&power.key, &power.value)?);
    }
    powers.sort();
    powers.dedup();
    let mut network = Network::default();
    for pair in &agent.extra {
        network.read(&pair.key, &pair.value)?;
    }
    let extra = |key: &str| {
        let pair = agent.extra.iter().find(|pair| pair.key == key)?;
        Some(pair.value.clone())
    };

    let descriptor = Descriptor {
        id: agent.id,
        aliases: agent.aliases,
        version: agent.version,
        header: agent.header,
        binary: agent.binary,
        min_version: agent.min_version.map(TryInto::try_into).transpose()?,
        tested_version: agent.tested_version.map(TryInto::try_into).transpose()?,
        tested_with: extra("tested-with"),
        preferred_binary: extra("preferred-binary"),
        acts_unasked: extra("acts-unasked"),
        starter_option: extra("starter-option"),
        params: agent.params.iter().filter_map(|name| known(name)).collect(),
        options: agent.options.into_iter().map(option).collect(),
        features: agent
            .features
            .iter()
            .filter_map(|name| known(name))
            .collect(),
        reserved: agent.reserved.into_iter().map(reserved).collect(),
        powers,
        network,
    };
    descriptor.validate()?;
    Ok(descriptor)
}

fn option(option: wit::OptionSpec) -> OptionSpec {
    OptionSpec {
        kind: known(&option.kind).unwrap_or(OptionKind::Text),
        name: option.name,
        about: option.about,
        values: option.values,
    }
}

fn reserved(flag: wit::ReservedFlag) -> Reserved {
    let arity = match flag.arity {
        wit::Arity::None => Arity::None,
        wit::Arity::Required => Arity::Required,
        wit::Arity::Optional => Arity::Optional,
    };
    Reserved {
        name: flag.name,
        arity,
    }
}

fn file(file: wit::File) -> File {
    File {
        path: file.path.into(),
        content: payload(file.content),
    }
}

fn handshake(wait: wit::Deadline) -> Handshake {
    Handshake {
        request: wait.name,
        limit: millis(wait.ms),
    }
}

fn command(command: wit::CommandStep) -> Result<Command, String> {
    Ok(Command {
        args: command.args,
        env: variables(command.env)?,
        ends_at_first_line: false,
    })
}

pub fn launch(launch: wit::Launch) -> Result<Launch, String> {
    let limit = |name: &str| {
        let found = launch
            .limits
            .iter()
            .rfind(|(key, ms)| key == name && *ms > 0);
        found.map(|(_, ms)| Duration::from_millis(*ms).min(LONGEST_LIMIT))
    };
    Ok(Launch {
        limits: Limits {
            idle: limit("idle"),
            tool: limit("tool"),
            first_progress: limit("first_progress"),
            interrupt: limit("interrupt"),
        },
        args: launch.args,
        env: variables(launch.env)?,
        credential: launch.credential,
        files: launch.files.into_iter().map(file).collect(),
        stdin: match launch.stdin {
            wit::Stdin::Empty => Stdin::Empty,
            wit::Stdin::Text(text) => Stdin::Text(payload(text)),
            wit::Stdin::Open => Stdin::Open,
            wit::Stdin::Extension(extension) => return Err(too_new(&extension)),
        },
        structured: launch.structured,
        can_emit_events: launch.can_emit_events,
        before: launch
            .before
            .into_iter()
            .map(step)
            .collect::<Result<_, _>>()?,
        beside: launch
            .beside
            .into_iter()
            .map(step)
            .collect::<Result<_, _>>()?,
        warnings: launch.warnings,
    })
}

pub fn actions(wire_actions: Vec<wit::Action>) -> wasmtime::Result<Vec<Action>> {
    let mut actions = Vec::with_capacity(wire_actions.len());
    for wire in wire_actions {
        if let Some(known) = action(wire).map_err(wasmtime::Error::msg)? {
            actions.push(known);
        }
    }
    Ok(actions)
}

fn action(action: wit::Action) -> Result<Option<Action>, String> {
    Ok(Some(match action {
        wit::Action::Message(wire) => return Ok(message(wire).map(Action::Message)),
        wit::Action::Write(text) => Action::Write(payload(text)),
        wit::Action::CloseStdin => Action::CloseStdin,
        wit::Action::SetTimer(timer) => Action::SetTimer(timer.name, millis(timer.ms)),
        wit::Action::ClearTimer(name) => Action::ClearTimer(name),
        wit::Action::SessionId(id) => Action::SessionId(id),
        wit::Action::Remember(pair) => Action::Remember(pair.key, pair.value),
        wit::Action::Usage(rows) => Action::Usage(rows.into_iter().map(usage).collect()),
        wit::Action::Warning(warning) => Action::Warning(warning),
        wit::Action::Progress(call) => Action::Progress(call),
        wit::Action::Handshake(wait) => Action::Handshake(wait.map(handshake)),
        wit::Action::SupplementReady(ready) => Action::SupplementReady(ready),
        wit::Action::SupplementDone(done) => {
            let result = match done.error {
                Some(reason) => Err(reason),
                None => Ok(()),
            };
            Action::SupplementDone(done.id, result)
        }
        wit::Action::Step(wire) => Action::Step(step(wire)?),
        wit::Action::Settle(ms) => Action::Settle(millis(ms)),
        wit::Action::Unsettle => Action::Unsettle,
        wit::Action::Extension(extension) => return extensions::action(extension),
    }))
}

pub fn verdict(outcome: wit::Outcome) -> Verdict {
    let extra = |key: &str| {
        let pair = outcome.extra.iter().find(|pair| pair.key == key)?;
        Some(pair.value.as_str())
    };
    let at = extra("retry-at")
        .and_then(|seconds| jiff::Timestamp::from_second(seconds.parse().ok()?).ok());
    let after = extra("retry-after-ms")
        .and_then(|ms| ms.parse().ok())
        .map(Duration::from_millis);
    Verdict {
        cause: extra("cause").and_then(known),
        limit_end: at
            .map(LimitEnd::At)
            .or(after.map(|delay| LimitEnd::After(delay.min(LONGEST_LIMIT)))),
        over_budget: extra("over-budget") == Some("true"),
        ending: match outcome.status {
            wit::Status::Completed => Ending::Completed,
            wit::Status::Failed => Ending::Failed,
            wit::Status::Aborted => Ending::Aborted,
        },
        text: outcome.text,
        error: outcome.error,
        hint: outcome.hint,
        resume: match outcome.resume {
            wit::ResumeVerdict::NotRejected => ResumeVerdict::NotRejected,
            wit::ResumeVerdict::Rejected => ResumeVerdict::Rejected,
            wit::ResumeVerdict::Transient => ResumeVerdict::Transient,
            wit::ResumeVerdict::Unknown => ResumeVerdict::Unknown,
        },
        relaunch: outcome.relaunch,
        forget_session: outcome.forget_session,
    }
}

fn message(message: wit::Message) -> Option<Message> {
    Some(match message {
        wit::Message::Text(content) => Message::Text {
            content,
            new_paragraph: false,
        },
        wit::Message::Thinking(content) => Message::Thinking { content },
        wit::Message::ToolUse(wit::ToolUse {
            call_id,
            tool,
            input,
        }) => Message::ToolUse {
            tool,
            call_id,
            input,
        },
        wit::Message::ToolResult(wit::ToolResult {
            call_id,
            tool,
            output,
            is_error,
        }) => Message::ToolResult {
            tool,
            call_id,
            output,
            is_error,
        },
        wit::Message::Status(status) => Message::Status {
            detail: None,
            status,
            session_id: None,
        },
        wit::Message::Error(content) => Message::Error { content },
        wit::Message::Log(line) => Message::Log {
            level: line.level,
            content: line.text,
        },
        wit::Message::Extension(_) => return None,
    })
}

fn usage(row: wit::Usage) -> ModelUsage {
    let usage = Usage {
        input_tokens: row.input,
        output_tokens: row.output,
        cache_read_tokens: row.cache_read,
        cache_write_tokens: row.cache_write,
        cost_usd_ticks: row.cost_usd_ticks,
    };
    ModelUsage {
        model: row.model,
        usage,
    }
}

fn step(step: wit::Step) -> Result<Step, String> {
    let task = match step.task {
        wit::Task::Run(run) => Task::Run(command(run)?),
        wit::Task::Serve(serve) => Task::Serve(command(serve)?),
        wit::Task::Http(http) => Task::Http(Http {
            method: http.method,
            path: http.path,
            body: http.body.map(payload),
            user: http.user,
            retry: http.retry,
        }),
        wit::Task::ReadFile(path) => Task::ReadFile(PathBuf::from(path)),
        wit::Task::ListDir(path) => Task::ListDir(PathBuf::from(path)),
        wit::Task::Extension(extension) => extensions::task(&extension)?,
    };
    Ok(Step {
        name: step.name,
        task,
        timeout: millis(step.timeout_ms),
    })
}

fn variables(variables: Vec<wit::Variable>) -> Result<Vec<Variable>, String> {
    variables.into_iter().map(variable).collect()
}

fn variable(variable: wit::Variable) -> Result<Variable, String> {
    let change = match variable.change {
        wit::Change::Set(value) => Change::Set(payload(value)),
        wit::Change::MergeJson(value) => Change::MergeJson(payload(value)),
        wit::Change::Unset => Change::Unset,
        wit::Change::Extension(extension) => return Err(too_new(&extension)),
    };
    Ok(Variable {
        name: variable.name,
        change,
    })
}

fn payload(payload: wit::Payload) -> Payload {
    Payload {
        text: payload.text,
        json: payload.escape == wit::Escape::Json,
    }
}

fn millis(ms: u32) -> Duration {
    Duration::from_millis(ms.into())
}

/// The variant with this name, unless it is from a later version.
fn known<T: DeserializeOwned>(name: &str) -> Option<T> {
    T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(name)).ok()
}
