//! The command line.

use paseka_adapter::{Formats, Launch, Refusal, Request};

use crate::vendor::{NESTED_SESSION, SANDBOX, Vendor};
use crate::verdict::ROOT_FIX;
use crate::{config, prompt};

const STREAM_JSON: &str = "stream-json";
pub const FORMATS: Formats = Formats::new(&["--output-format", "-o"], STREAM_JSON, "text");
const EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];
const FIRST_WITH_HOOK_CONTEXT: [u64; 3] = [2, 1, 110];

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    let vendor = Vendor::of(request);
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    if vendor == Vendor::Claude {
        for name in NESTED_SESSION {
            launch.unset_env(name);
        }
    }
    config::use_config(vendor, request, &mut launch);
    check_steering(request)?;
    if request.command.is_some() {
        return Ok(launch);
    }

    if !request.chat {
        output(vendor, request, &mut launch);
    }
    match vendor {
        Vendor::Qwen => approval_mode(request, &mut launch),
        _ => permission_mode(vendor, request, &mut launch),
    }
    model(vendor, request, &mut launch);
    prompt::add_system(vendor, request, &mut launch);
    turn_limit(vendor, request, &mut launch);
    match request.resume_id() {
        Some(id) => launch.args(["--resume", id]),
        None => launch.opt("--session-id", chat_id(request).as_deref()),
    };
    config::add_settings(vendor, request, &mut launch);
    config::add_mcp_servers(vendor, request, &mut launch);
    tool_rules(vendor, request, &mut launch);
    launch.args(&request.extra_args);
    prompt::add_task(vendor, request, &mut launch);
    Ok(launch)
}

/// Whether stdin carries JSON frames and stays open, instead of holding the prompt as text.
pub fn takes_frames(request: &Request) -> bool {
    let ours = request.command.is_none() && !request.chat && !request.raw;
    ours && (request.steerable || Vendor::of(request) == Vendor::CodeBuddy)
}

/// Whether the agent has the one rule that lets it run `paseka event emit`.
pub fn has_emit_rule(request: &Request) -> bool {
    // Qwen's plan mode refuses a command that is not known to be read-only, whatever the rules say.
    let overruled = request.plan && Vendor::of(request) == Vendor::Qwen;
    !request.yolo && !overruled
}

/// A chat prints nothing that can be read, so its session id is chosen here.
pub fn chat_id(request: &Request) -> Option<String> {
    request
        .chosen_session_id(&["--session-id", "--resume", "-r"])
        .filter(|_| request.chat)
}

fn check_steering(request: &Request) -> Result<(), Refusal> {
    if request.steerable && !takes_frames(request) {
        let reason = "claude can be steered only through its stream-json input";
        return Err(Refusal::new(
            reason,
            "use --steerable without --raw, on a bee that has no `command`",
        ));
    }
    let too_old = request
        .agent_version
        .is_some_and(|version| version < FIRST_WITH_HOOK_CONTEXT);
    if request.steerable && too_old && !request.wrapped {
        return Err(Refusal::new(
            "steering needs claude 2.1.110 or later",
            "run `claude update`",
        ));
    }
    Ok(())
}

fn output(vendor: Vendor, request: &Request, launch: &mut Launch) {
    launch
        .flag("-p", vendor != Vendor::Qwen)
        .opt("--output-format", FORMATS.asked(request));
    launch.opt(
        "--input-format",
        takes_frames(request).then_some(STREAM_JSON),
    );
    launch.flag("--verbose", vendor != Vendor::Qwen && !request.raw);
    if request.raw {
        let id = vendor.id();
        launch.warn(format!(
            "with --raw, {id} reports no usage, session id, tool calls or denied permissions"
        ));
    }
}

fn permission_mode(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let mode = match (request.plan, request.yolo) {
        (true, _) => "plan",
        (_, true) => "bypassPermissions",
        _ => "acceptEdits",
    };
    launch.args(["--permission-mode", mode]);
    if vendor == Vendor::Claude && request.yolo && request.root && !request.has_variable(SANDBOX) {
        launch.warn(format!("claude refuses yolo as root: {ROOT_FIX}"));
    }
}

fn approval_mode(request: &Request, launch: &mut Launch) {
    let mode = match (request.plan, request.yolo) {
        (true, _) => "plan",
        (_, true) => "yolo",
        _ => "default",
    };
    launch.args(["--approval-mode", mode]);
    if mode == "default" && !request.chat {
        launch.warn("without yolo, qwen is not offered its editing tools in an unattended run");
    }
}

fn model(vendor: Vendor, request: &Request, launch: &mut Launch) {
    launch.opt("--model", request.model.as_deref());
    let bare = request
        .model
        .as_deref()
        .and_then(|model| model.strip_prefix("anthropic/"));
    if let (Vendor::Claude, Some(bare)) = (vendor, bare) {
        launch.warn(format!(
            "claude sends the model id `anthropic/{bare}` as it is, which only a gateway accepts; \
             Anthropic's API calls it `{bare}`"
        ));
    }
    if let Some(effort) = request
        .reasoning
        .as_deref()
        .filter(|_| vendor != Vendor::Qwen)
    {
        launch.args(["--effort", effort]);
        if vendor == Vendor::Claude && !EFFORTS.contains(&effort) {
            let known = EFFORTS.join(", ");
            launch.warn(format!(
                "claude ignores a reasoning level that it does not know: `{effort}` is not one of {known}"
            ));
        }
    }
}

fn turn_limit(vendor: Vendor, request: &Request, launch: &mut Launch) {
    match request.option("max_turns") {
        // The vendors disagree on what zero means.
        None | Some("0") => launch,
        Some(_) if request.chat => launch.warn("max_turns does not apply to a chat"),
        turns if vendor == Vendor::Qwen => launch.opt("--max-session-turns", turns),
        turns => launch.opt("--max-turns", turns),
    };
}

fn tool_rules(vendor: Vendor, request: &Request, launch: &mut Launch) {
    // These tools wait for a person, and are on offer once stdin takes frames.
    if takes_frames(request) {
        launch.args([
            "--disallowedTools",
            "AskUserQuestion",
            "EnterPlanMode",
            "ExitPlanMode",
        ]);
    }
    if has_emit_rule(request) {
        launch.args(match vendor {
            Vendor::Qwen => ["--allowed-tools", "run_shell_command(paseka event emit)"],
            _ => ["--allowedTools", "Bash(paseka event emit:*)"],
        });
    }
    launch.can_emit_events = request.yolo || has_emit_rule(request);
}
