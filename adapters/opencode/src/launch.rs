//! The command line.

use paseka_adapter::{Formats, Launch, Refusal, Request};

use crate::vendor::Vendor;
use crate::{chat, config, error_log, extra_args, lost_session, model, permission, sandbox};

pub const FORMATS: Formats = Formats::new(&["--format"], "json", "default");

/// How long it may take to interrupt a session in a shared service.
pub const INTERRUPT_MS: u32 = 5_000;

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let vendor = Vendor::of(request);
    if request.plan && vendor != Vendor::V1 {
        return Err(Refusal::new(
            "`plan` cannot be enforced: only opencode 1 lets a launcher take the plan agent's \
             shell away",
            "use opencode 1, or turn `plan` off",
        ));
    }

    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    launch.can_emit_events = permission::can_emit_events(request);
    launch.credential = model::key_variable(request);
    config::apply(request, &mut launch);
    sandbox::set_variables(request, &mut launch);
    if request.command.is_some() {
        return Ok(launch);
    }

    model::warn_of_unusual_variant(request, &mut launch);
    let model = model::validate(request, &mut launch)?;
    if let Some(args) = lost_session::confirmation_args(request) {
        launch.args(args);
    } else if !request.chat {
        plan_run(request, model, &mut launch);
    } else if vendor == Vendor::V2 {
        chat::plan_version_2(request, &mut launch);
    } else {
        chat::plan_version_1(request, model, &mut launch);
    }
    Ok(launch)
}

fn plan_run(request: &Request, model: Option<&str>, launch: &mut Launch) {
    launch.arg("run").opt("--format", FORMATS.asked(request));
    if request.raw {
        launch.warn(
            "--raw costs the usage, the session id, the watchdogs and the guard against endless \
             retries",
        );
    }

    let vendor = Vendor::of(request);
    match vendor {
        Vendor::V1 => add_version_1_flags(request, model, launch),
        Vendor::V2 => add_version_2_flags(request, model, launch),
        Vendor::Deveco => add_deveco_flags(request, model, launch),
        Vendor::Codearts => add_codearts_flags(request, model, launch),
    }
    launch.opt("--session", request.resume_id());
    extra_args::add(request, launch);
    lost_session::plan_check(request, launch);
    if vendor == Vendor::V1 && !request.raw {
        error_log::enable(request, launch);
    }

    match vendor {
        // Version 1 gets the system prompt through its configuration.
        Vendor::V1 => launch.stdin_text(&request.prompt),
        Vendor::V2 | Vendor::Codearts => launch.stdin_text(request.joined_prompt()),
        Vendor::Deveco => launch.positional(&request.joined_prompt()),
    };
}

fn add_version_1_flags(request: &Request, model: Option<&str>, launch: &mut Launch) {
    launch.args(["--dir", &request.workspace]);
    launch.flag("--auto", request.yolo);
    add_title(request, launch);
    if request.plan {
        launch.args(["--agent", "plan"]);
    }
    launch.opt("--model", model);
    launch.opt("--variant", request.reasoning.as_deref());
}

fn add_version_2_flags(request: &Request, model: Option<&str>, launch: &mut Launch) {
    let model = model::with_variant(model, request.reasoning.as_deref(), launch);
    add_standalone(request, launch);
    launch.flag("--auto", request.yolo);
    add_title(request, launch);
    launch.opt("--model", model.as_deref());
    if extra_args::server_url(request).is_some() {
        launch.limit("interrupt", INTERRUPT_MS.into());
    }
}

fn add_deveco_flags(request: &Request, model: Option<&str>, launch: &mut Launch) {
    launch
        .args(["--dir", &request.workspace])
        .flag("--dangerously-skip-permissions", request.yolo)
        .opt("--model", model)
        .opt("--variant", request.reasoning.as_deref());
}

fn add_codearts_flags(request: &Request, model: Option<&str>, launch: &mut Launch) {
    launch.flag("--auto", request.yolo).opt("--model", model);
}

/// Without a title, opencode asks the model for one and leaves that request out of its usage.
fn add_title(request: &Request, launch: &mut Launch) {
    let title = &request.thread_name;
    if title.starts_with('-') {
        launch.arg(format!("--title={title}"));
    } else {
        launch.args(["--title", title]);
    }
}

/// By default version 2 works in a shared service, which has another environment and outlives the
/// run.
pub fn add_standalone(request: &Request, launch: &mut Launch) {
    if extra_args::server_url(request).is_some() {
        launch
            .warn("with `--server` the work runs outside this run's environment and process tree");
    } else {
        launch.arg("--standalone");
    }
}
