//! The tools that the agent is not offered, and the commands that it may run unasked.

use paseka_adapter::{Launch, Request};

use crate::launch::{has_emit_rule, takes_frames};
use crate::vendor::Vendor;

const EMIT_COMMAND: &str = "paseka event emit";
/// In a rule these would be a wildcard or an escape, or would end it and begin another.
const RULE_SYNTAX: [char; 5] = ['*', '\\', '(', ')', ','];

pub fn withhold_tools(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let mut tools = Vec::new();
    // These tools wait for a person, and are on offer once stdin takes frames.
    if takes_frames(request) {
        tools.extend(["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"]);
    }
    // A search runs on the provider's side, where the sandbox's list of hosts does not apply.
    if request.confined {
        match vendor {
            Vendor::Claude | Vendor::CodeBuddy => tools.push("WebSearch"),
            Vendor::Qwen => tools.push("web_search"),
        }
    }

    let flag = match vendor {
        Vendor::Claude | Vendor::CodeBuddy => "--disallowedTools",
        Vendor::Qwen => "--exclude-tools",
    };
    launch.flag(flag, !tools.is_empty());
    launch.args(tools);
}

/// Without yolo, a read outside the workspace would be refused.
pub fn allow_skills(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let flag = match vendor {
        Vendor::Claude | Vendor::CodeBuddy => "--add-dir",
        Vendor::Qwen => "--include-directories",
    };
    if let Some(dir) = &request.skills_dir {
        launch.arg(format!("{flag}={dir}"));
    }
}
pub fn allow_commands(vendor: Vendor, request: &Request, launch: &mut Launch) {
    if !has_emit_rule(request) {
        return;
    }

    launch.arg(match vendor {
        Vendor::Claude | Vendor::CodeBuddy => "--allowedTools",
        Vendor::Qwen => "--allowed-tools",
    });
    launch.arg(rule(vendor, EMIT_COMMAND));

    for command in &request.allow {
        if command.contains(RULE_SYNTAX) {
            let id = vendor.id();
            launch.warn(format!(
                "`{command}` is left out of `allow`: \
                 a rule of {id} cannot hold a star, a backslash, a parenthesis or a comma"
            ));
        } else {
            launch.arg(rule(vendor, command));
        }
    }
}

/// The rule for a command, with or without further arguments.
fn rule(vendor: Vendor, command: &str) -> String {
    match vendor {
        Vendor::Claude | Vendor::CodeBuddy => format!("Bash({command}:*)"),
        Vendor::Qwen => format!("run_shell_command({command})"),
    }
}
