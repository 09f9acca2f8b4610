//! From the host's types to the contract's.

use std::path::Path;

use super::{extensions, wit};
use crate::adapter::contract::{Input, Mode, Request, StepResult};
use crate::adapter::mcp::Server;

pub fn request(request: &Request) -> wit::Request {
    let on = |on: bool| on.then(|| "true".to_owned());
    let params = [
        ("model", request.model.clone()),
        ("reasoning", request.reasoning.clone()),
        ("yolo", on(request.yolo && !request.plan)),
        ("plan", on(request.plan)),
    ];
    let mut params = present(params);
    if !request.yolo && !request.plan {
        params.extend(pairs(
            request
                .allow
                .iter()
                .map(|command| ("allow".into(), command.clone())),
        ));
    }
    let facts = [
        ("run-id", Some(request.run_id.clone())),
        ("thread-name", Some(request.thread_name.clone())),
        ("os", Some(std::env::consts::OS.into())),
        ("now-ms", Some(request.now_ms.to_string())),
        ("seed", Some(request.seed.clone())),
        ("home", request.home.as_deref().map(path)),
        (
            "timeout-ms",
            request
                .timeout
                .map(|timeout| timeout.as_millis().to_string()),
        ),
        ("config-file", request.config_file.as_deref().map(path)),
        ("hook-command", request.hook_command.clone()),
        ("agent-version", request.agent_version.map(String::from)),
        ("continuity-notice", request.continuity_notice.clone()),
        ("raw", on(request.raw)),
        ("steerable", on(request.steerable)),
        ("root", on(request.root)),
        ("confined", on(request.confined)),
        ("skills-dir", request.skills_dir.as_deref().map(path)),
        ("output-schema", request.output_schema.clone()),
        (
            "budget-usd",
            request.budget_usd.map(|dollars| dollars.to_string()),
        ),
        ("stop-at-limit", on(request.stop_at_limit)),
        ("wrapped", on(request.wrapped)),
    ];
    let system_prompt = || wit::SystemPrompt {
        text: request.system_prompt.clone(),
        path: path(&request.system_file),
    };
    wit::Request {
        adapter: request.adapter.clone(),
        mode: match request.mode {
            Mode::Afk => wit::Mode::Afk,
            Mode::Interactive => wit::Mode::Chat,
        },
        command: request.command.clone(),
        prompt: request.prompt.clone(),
        system_prompt: (!request.system_prompt.is_empty()).then(system_prompt),
        params,
        options: pairs(request.options.clone()),
        extra_args: request.extra_args.clone(),
        mcp_servers: request
            .mcp_servers
            .clone()
            .map(|servers| servers.into_iter().map(server).collect()),
        resume: request.resume.clone().map(|resume| wit::Resume {
            session_id: resume.session_id,
            memo: pairs(resume.memo),
        }),
        workspace: path(&request.workspace),
        run_dir: path(&request.run_dir),
        private_dir: path(&request.private_dir),
        loopback: request.loopback.clone().map(|loopback| wit::Loopback {
            port: loopback.port,
            password: loopback.password,
        }),
        steps: request.steps.iter().cloned().map(step_result).collect(),
        variables: request.variables.clone(),
        facts: present(facts),
    }
}

pub fn input(input: Input) -> wit::Input {
    match input {
        Input::Stdout(lines) => wit::Input::Stdout(lines),
        Input::Stderr(lines) => wit::Input::Stderr(lines),
        Input::StdinFailed => wit::Input::StdinFailed,
        Input::Overflow => wit::Input::Overflow,
        Input::Timer(name) => wit::Input::Timer(name),
        Input::Cancel(reason) => wit::Input::Cancel(reason),
        Input::Supplement { id, text } => wit::Input::Supplement(wit::Supplement { id, text }),
        Input::Hook { id, text } => wit::Input::Extension(extensions::hook_call(id, &text)),
        Input::Step(result) => wit::Input::Step(step_result(result)),
        Input::Exit { exit, stopped } => wit::Input::Exit(wit::Exit {
            code: exit.code,
            signal: exit.signal,
            stopped,
        }),
    }
}

fn server(server: Server) -> wit::McpServer {
    let Server {
        name,
        transport,
        command,
        env,
        url,
        headers,
    } = server;
    wit::McpServer {
        name,
        transport,
        command,
        env: pairs(env),
        url,
        headers: pairs(headers),
    }
}

fn step_result(result: StepResult) -> wit::StepResult {
    wit::StepResult {
        name: result.name,
        output: result.output,
    }
}

fn pairs(all: impl IntoIterator<Item = (String, String)>) -> Vec<wit::Pair> {
    all.into_iter()
        .map(|(key, value)| wit::Pair { key, value })
        .collect()
}

/// The pairs that have a value.
fn present(all: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Vec<wit::Pair> {
    let mut pairs = Vec::new();
    for (key, value) in all {
        if let Some(value) = value {
            pairs.push(wit::Pair {
                key: key.into(),
                value,
            });
        }
    }
    pairs
}

fn path(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
