//! The permission rules that go on top of the user's own.
//!
//! The last matching rule wins, and a key that is also in the user's config would be merged with
//! theirs, in its old place. So each permission is named by a pattern, which lands last.

use paseka_adapter::{Launch, Request};
use serde_json::{Map, Value, json};

use crate::vendor::Vendor;
use crate::{extra_args, sandbox};

/// The oldest version 2 that is known to read its config from a variable.
const VERSION_2_WITH_RULES: [u64; 3] = [2, 2, 5];

pub fn rules(request: &Request, launch: &mut Launch) -> Map<String, Value> {
    let mut rules = Map::new();
    if let Some(shell) = shell_permission(request) {
        rules.insert(shell.into(), command_rules(request, launch));
        warn_if_unenforced(request, launch);
    }
    if let Some(dir) = &request.skills_dir
        && matches!(Vendor::of(request), Vendor::V1 | Vendor::V2)
    {
        rules.insert(
            "external_directory*".into(),
            json!({format!("{dir}/*"): "allow"}),
        );
    }

    if sandbox::applies(request) {
        // The search may go through the model's provider, whose host the sandbox allows.
        rules.insert("websearch*".into(), json!("deny"));
    }
    rules
}

pub fn can_emit_events(request: &Request) -> bool {
    match shell_permission(request) {
        Some(_) => request.allows("paseka event emit"),
        None => !request.plan,
    }
}

/// `None` if the shell keeps the user's rules.
fn shell_permission(request: &Request) -> Option<&'static str> {
    if request.allow.is_empty() {
        return None;
    }
    match Vendor::of(request) {
        Vendor::V1 => Some("bash*"),
        Vendor::V2 => Some("shell*"),
        Vendor::Deveco | Vendor::Codearts => None,
    }
}

/// opencode allows every command by default, so the list means something only if the rest is shut.
fn command_rules(request: &Request, launch: &mut Launch) -> Value {
    // Unattended, version 1 would end the whole run at a rule that asks.
    let for_the_rest = if request.chat { "ask" } else { "deny" };

    // The keys are sorted, and `*` comes before every letter, digit, dot and slash.
    let mut rules = Map::new();
    rules.insert("*".into(), json!(for_the_rest));
    for command in &request.allow {
        if command.contains(['*', '?']) {
            launch.warn(format!(
                "`{command}` is left out of `allow`, as opencode would read `*` or `?` as a wildcard"
            ));
            continue;
        }
        // This pattern also matches the command with no further argument.
        rules.insert(format!("{} *", command.trim()), json!("allow"));
    }
    rules.into()
}

fn warn_if_unenforced(request: &Request, launch: &mut Launch) {
    if Vendor::of(request) != Vendor::V2 {
        return;
    }
    if extra_args::server_url(request).is_some() {
        launch.warn("`allow` is not applied: the service of `--server` has its own rules");
    } else if request
        .agent_version
        .is_some_and(|version| version < VERSION_2_WITH_RULES)
    {
        launch
            .warn("`allow` may not be applied: opencode 2 is known to take it only from 2.2.5 on");
    }
}
