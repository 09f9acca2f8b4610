//! The command line.

use paseka_adapter::{Formats, Launch, Refusal, Request};

use crate::failure::ROOT_HINT;
use crate::vendor::{NESTED_SESSION_VARIABLES, SANDBOX_VARIABLE, Vendor};
use crate::{config, confinement, mcp, prompt, rules, schema};

const STREAM_JSON: &str = "stream-json";
pub const FORMATS: Formats = Formats::new(&["--output-format", "-o"], STREAM_JSON, "text");
const CLAUDE_EFFORTS: [&str; 5] = ["low", "medium", "high", "xhigh", "max"];
/// The first version of Claude that adds the answer of a hook to the live turn.
const FIRST_STEERABLE_VERSION: [u64; 3] = [2, 1, 110];

pub fn plan(request: &Request) -> Result<Launch, Refusal> {
    validate_steering(request)?;

    let vendor = Vendor::of(request);
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    if vendor == Vendor::Claude {
        for name in NESTED_SESSION_VARIABLES {
            launch.unset_env(name);
        }
    }
    config::use_config(vendor, request, &mut launch);
    launch.credential = Some(confinement::credential(vendor, request).into());
    if request.confined {
        confinement::prepare(vendor, request, &mut launch);
    }

    // A bee's own command gets the environment above, but none of the arguments below.
    if request.command.is_some() {
        return Ok(launch);
    }

    if !request.chat {
        add_formats(vendor, request, &mut launch);
    }
    match vendor {
        Vendor::Claude | Vendor::CodeBuddy => add_permission_mode(vendor, request, &mut launch),
        Vendor::Qwen => add_qwen_approval_mode(request, &mut launch),
    }
    add_model(vendor, request, &mut launch);
    add_effort(vendor, request, &mut launch);
    prompt::add_system_prompt(vendor, request, &mut launch);
    add_turn_limit(vendor, request, &mut launch);
    add_budget(vendor, request, &mut launch);
    schema::add_schema(vendor, request, &mut launch);
    add_session_id(request, &mut launch);
    config::add_settings(vendor, request, &mut launch);
    mcp::add_servers(vendor, request, &mut launch);
    rules::allow_skills(vendor, request, &mut launch);

    rules::withhold_tools(vendor, request, &mut launch);
    rules::allow_commands(vendor, request, &mut launch);
    launch.args(&request.extra_args);
    prompt::add_task(vendor, request, &mut launch);

    launch.can_emit_events = request.yolo || has_emit_rule(request);
    Ok(launch)
}

/// Whether stdin carries JSON frames and stays open, instead of holding the prompt as text.
pub fn takes_frames(request: &Request) -> bool {
    if request.command.is_some() || request.chat || request.raw {
        return false;
    }
    request.steerable || Vendor::of(request) == Vendor::CodeBuddy
}

/// Whether the agent has the one rule that lets it run `paseka event emit`.
pub fn has_emit_rule(request: &Request) -> bool {
    // Qwen's plan mode refuses any command not known to be read-only, whatever the rules say.
    let rules_are_ignored = request.plan && Vendor::of(request) == Vendor::Qwen;
    !request.yolo && !rules_are_ignored
}

/// A chat prints nothing that can be read, so its session id is chosen here.
pub fn chat_id(request: &Request) -> Option<String> {
    if !request.chat {
        return None;
    }
    request.chosen_session_id(&["--session-id", "--resume", "-r"])
}

fn validate_steering(request: &Request) -> Result<(), Refusal> {
    if !request.steerable {
        return Ok(());
    }

    if !takes_frames(request) {
        return Err(Refusal::new(
            "claude can be steered only through its stream-json input",
            "use --steerable without --raw, on a bee that has no `command`",
        ));
    }

    let too_old = request
        .agent_version
        .is_some_and(|version| version < FIRST_STEERABLE_VERSION);
    if too_old && !request.wrapped {
        return Err(Refusal::new(
            "steering needs claude 2.1.110 or later",
            "run `claude update`",
        ));
    }
    Ok(())
}

/// Makes the run unattended, and picks the formats of its output and input.
fn add_formats(vendor: Vendor, request: &Request, launch: &mut Launch) {
    launch.flag("-p", vendor != Vendor::Qwen);
    launch.opt("--output-format", FORMATS.asked(request));
    if takes_frames(request) {
        launch.args(["--input-format", STREAM_JSON]);
    }
    launch.flag("--verbose", vendor != Vendor::Qwen && !request.raw);

    if request.raw {
        let id = vendor.id();
        launch.warn(format!(
            "with --raw, {id} reports no usage, session id, tool calls or denied permissions"
        ));
    }
}

fn add_permission_mode(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let mode = if request.plan {
        "plan"
    } else if request.yolo {
        "bypassPermissions"
    } else {
        "acceptEdits"
    };
    launch.args(["--permission-mode", mode]);

    let is_sandboxed = request.confined || request.has_variable(SANDBOX_VARIABLE);
    if vendor == Vendor::Claude && request.yolo && request.root && !is_sandboxed {
        launch.warn(format!("claude refuses yolo as root: {ROOT_HINT}"));
    }
}

fn add_qwen_approval_mode(request: &Request, launch: &mut Launch) {
    let mode = if request.plan {
        "plan"
    } else if request.yolo {
        "yolo"
    } else {
        "default"
    };
    launch.args(["--approval-mode", mode]);

    if mode == "default" && !request.chat {
        launch.warn("without yolo, qwen is not offered its editing tools in an unattended run");
    }
}

fn add_model(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let Some(model) = request.model.as_deref() else {
        return;
    };
    launch.args(["--model", model]);

    if vendor == Vendor::Claude
        && let Some(bare_model) = model.strip_prefix("anthropic/")
    {
        launch.warn(format!(
            "claude sends the model id `{model}` as it is, which only a gateway accepts; \
             Anthropic's API calls it `{bare_model}`"
        ));
    }
}

fn add_effort(vendor: Vendor, request: &Request, launch: &mut Launch) {
    if vendor == Vendor::Qwen {
        return;
    }
    let Some(effort) = request.reasoning.as_deref() else {
        return;
    };
    launch.args(["--effort", effort]);

    if vendor == Vendor::Claude && !CLAUDE_EFFORTS.contains(&effort) {
        let known = CLAUDE_EFFORTS.join(", ");
        launch.warn(format!(
            "claude ignores a reasoning level that it does not know: \
             `{effort}` is not one of {known}"
        ));
    }
}

fn add_turn_limit(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let Some(turns) = request.option("max_turns") else {
        return;
    };
    // The vendors disagree on what zero means, so it is not passed on.
    if turns == "0" {
        return;
    }
    if request.chat {
        launch.warn("max_turns does not apply to a chat");
        return;
    }

    let flag = match vendor {
        Vendor::Claude | Vendor::CodeBuddy => "--max-turns",
        Vendor::Qwen => "--max-session-turns",
    };
    launch.args([flag, turns]);
}

fn add_budget(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let Some(dollars) = request.budget_usd else {
        return;
    };
    if vendor != Vendor::Claude || request.chat {
        return;
    }

    launch.args(["--max-budget-usd", &dollars.to_string()]);
    // Only these lines have a call's true output count before the result.
    launch.flag("--include-partial-messages", !request.raw);
}

fn add_session_id(request: &Request, launch: &mut Launch) {
    if let Some(id) = request.resume_id() {
        launch.args(["--resume", id]);
    } else if let Some(id) = chat_id(request) {
        launch.args(["--session-id", &id]);
    }
}
