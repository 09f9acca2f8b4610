//! omp's settings that have no flag. They go in a file that is read after the user's own.

use paseka_adapter::{Launch, Payload, Request};
use serde_json::{Map, Value, json};

/// The tools besides `bash` that start a program of the model's choice.
const OTHER_COMMAND_TOOLS: [&str; 3] = ["eval", "hub", "debug"];

type Settings = Map<String, Value>;

pub fn add(request: &Request, launch: &mut Launch) {
    let mut settings = Settings::new();
    if request.confined {
        turn_off_online_services(&mut settings);
    }
    if !request.allow.is_empty() {
        allow_only_listed_commands(request, &mut settings, launch);
    }
    if settings.is_empty() {
        return;
    }

    let path = format!("{}/omp-settings.json", request.private_dir);
    launch.file(&path, Payload::json(&settings));
    launch.args(["--config", &path]);
}

fn turn_off_online_services(settings: &mut Settings) {
    // The search can go through the model's provider, whose host the sandbox allows.
    settings.insert("web_search".into(), json!({"enabled": false}));
    settings.insert("startup".into(), json!({"checkUpdate": false}));
    settings.insert("marketplace".into(), json!({"autoUpdate": "off"}));
    settings.insert("dev".into(), json!({"autoqa": false}));
}

/// omp allows every command by default, so the list means something only if the rest is shut. The
/// first matching pattern wins, and one that allows never matches a compound command.
fn allow_only_listed_commands(request: &Request, settings: &mut Settings, launch: &mut Launch) {
    let mut patterns = Vec::new();
    for command in &request.allow {
        if command.contains('*') {
            launch.warn(format!(
                "`{command}` is left out of `allow`, as omp would read `*` as a wildcard"
            ));
            continue;
        }
        patterns.push(json!({"match": command, "approval": "allow"}));
        patterns.push(json!({"match": format!("{command} *"), "approval": "allow"}));
    }
    let for_the_rest = if request.chat { "prompt" } else { "deny" };
    patterns.push(json!({"match": "*", "approval": for_the_rest}));
    settings.insert(
        "bash".into(),
        json!({"patterns": patterns, "allowCompoundCommands": false}),
    );

    let approvals: Value = OTHER_COMMAND_TOOLS
        .into_iter()
        .map(|tool| (tool, "deny"))
        .collect();
    settings.insert("tools".into(), json!({"approval": approvals}));
    launch.can_emit_events = request.allows("paseka event emit");
}
