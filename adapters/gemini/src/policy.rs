//! The rules of permission that a launch adds to gemini's own.

use paseka_adapter::{Launch, Payload, Request, json};

/// With nobody to ask, gemini lets the model leave plan mode, and then approves everything.
/// Each command of a pipeline is checked by itself, so `echo` needs allowing too.
const UNATTENDED_RULES: &str = r#"[[rule]]
toolName = ["enter_plan_mode", "exit_plan_mode"]
decision = "deny"
priority = 999

[[rule]]
toolName = "run_shell_command"
commandPrefix = ["paseka event emit", "echo"]
decision = "allow"
priority = 900
"#;

/// Google's servers carry these tools out, so their requests would never meet the sandbox's proxy.
const CONFINED_RULES: &str = r#"[[rule]]
toolName = ["google_web_search", "web_fetch"]
decision = "deny"
priority = 999
"#;

pub fn apply(request: &Request, launch: &mut Launch) {
    let mut rules = Vec::new();
    if !request.chat && !request.yolo {
        rules.push(String::from(UNATTENDED_RULES));
    }
    if !request.allow.is_empty() {
        rules.push(allow_rule(&request.allow));
    }
    if request.confined {
        rules.push(String::from(CONFINED_RULES));
    }
    if rules.is_empty() {
        return;
    }

    let path = format!("{}/policy.toml", request.private_dir);
    launch.file(&path, Payload::plain(rules.join("\n")));
    // `--policy` would replace the user's own policies.
    launch.args(["--admin-policy", &path]);
}

fn allow_rule(commands: &[String]) -> String {
    // A JSON list of strings is TOML too.
    let prefixes = json::to_string(&commands);
    format!(
        r#"[[rule]]
toolName = "run_shell_command"
commandPrefix = {prefixes}
decision = "allow"
priority = 900
"#
    )
}
