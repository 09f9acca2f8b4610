//! The command line.

use paseka_adapter::{Formats, Launch, Refusal, Request};

use crate::vendor::Vendor;
use crate::{chat, config, model};

pub const FORMATS: Formats = Formats::new(&["--format"], "json", "default");
pub const INTERRUPT_MS: u32 = 5_000;

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let vendor = Vendor::of(request);
    if request.plan && vendor != Vendor::V1 {
        return Err(Refusal::new(
            "`plan` cannot be enforced: only opencode 1 lets a launcher take the plan agent's shell away",
            "use opencode 1, or turn `plan` off",
        ));
    }
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    launch.can_emit_events = !request.plan;
    launch.credential = model::credential(request);
    config::add(request, &mut launch);
    if request.command.is_none() {
        let model = model::checked(request, &mut launch)?;
        match vendor {
            Vendor::V2 if request.chat => chat::version_2(request, &mut launch),
            _ if request.chat => chat::version_1(request, model, &mut launch),
            _ => run(request, model, &mut launch),
        }
    }
    Ok(launch)
}

fn run(request: &Request, model: Option<&str>, launch: &mut Launch) {
    let (vendor, variant) = (Vendor::of(request), request.reasoning.as_deref());
    launch.arg("run").opt("--format", FORMATS.asked(request));
    if request.raw {
        launch.warn(
            "--raw costs the usage, the session id, the watchdogs and the guard against endless retries",
        );
    }
    match vendor {
        Vendor::V1 => {
            launch
                .args(["--dir", &request.workspace])
                .flag("--auto", request.yolo);
            add_title(request, launch);
            launch.opt("--agent", request.plan.then_some("plan"));
            launch.opt("--model", model).opt("--variant", variant);
        }
        Vendor::V2 => {
            let model = model::with_variant(model, variant, launch);
            add_standalone(request, launch);
            launch.flag("--auto", request.yolo);
            add_title(request, launch);
            launch.opt("--model", model.as_deref());
            if server(request).is_some() {
                launch.limit("interrupt", INTERRUPT_MS.into());
            }
        }
        Vendor::Deveco => {
            launch
                .args(["--dir", &request.workspace])
                .flag("--dangerously-skip-permissions", request.yolo);
            launch.opt("--model", model).opt("--variant", variant);
        }
        Vendor::Codearts => {
            launch.flag("--auto", request.yolo).opt("--model", model);
        }
    }
    launch.opt("--session", request.resume_id());
    add_extra_args(request, launch);
    match vendor {
        Vendor::V1 => launch.stdin_text(&request.prompt),
        Vendor::V2 | Vendor::Codearts => launch.stdin_text(request.joined_prompt()),
        Vendor::Deveco => launch.positional(&request.joined_prompt()),
    };
}

/// Without a title, opencode asks the model for one and leaves that request out of its usage.
fn add_title(request: &Request, launch: &mut Launch) {
    match request.thread_name.as_str() {
        name if name.starts_with('-') => launch.arg(format!("--title={name}")),
        name => launch.args(["--title", name]),
    };
}

/// By default version 2 works in a shared service, which has another environment and outlives the run.
pub fn add_standalone(request: &Request, launch: &mut Launch) {
    if server(request).is_some() {
        launch
            .warn("with `--server` the work runs outside this run's environment and process tree");
    } else {
        launch.arg("--standalone");
    }
}

/// The service that the user chose for version 2.
pub fn server(request: &Request) -> Option<&str> {
    let mut words = request.extra_args.iter();
    while let Some(word) = words.next() {
        if word == "--server" {
            return words.next().map(String::as_str);
        } else if let Some(url) = word.strip_prefix("--server=") {
            return Some(url);
        }
    }
    None
}

pub fn add_extra_args(request: &Request, launch: &mut Launch) {
    let mut words = request.extra_args.iter();
    while let Some(word) = words.next() {
        if request.plan && word.split('=').next() == Some("--agent") {
            launch.warn("dropped the extra argument `--agent`: `plan` chooses the agent");
            if word == "--agent" {
                words.next();
            }
        } else {
            launch.arg(word);
        }
    }
}
