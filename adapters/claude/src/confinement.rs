//! Running in the host's sandbox: the hosts that each agent needs, and what is switched off there.

use paseka_adapter::{Agent, Launch, Payload, Request};
use serde_json::json;

use crate::vendor::{SANDBOX_VARIABLE, Vendor};

/// The host of Qwen's default endpoint, which is Alibaba's although the key is named for OpenAI.
const QWEN_HOST: &str = "dashscope.aliyuncs.com";
/// The international service, and the one for China.
const CODEBUDDY_HOSTS: &str = "www.codebuddy.ai copilot.tencent.com";
/// Names the settings that every other settings file of Qwen overrides.
const QWEN_DEFAULTS_VARIABLE: &str = "QWEN_CODE_SYSTEM_DEFAULTS_PATH";

/// Adds the agent's keys and hosts, and the powers that [`prepare`] needs.
pub fn declare(vendor: Vendor, mut agent: Agent) -> Agent {
    let key_hosts = match vendor {
        Vendor::Claude => "api.anthropic.com",
        Vendor::CodeBuddy => CODEBUDDY_HOSTS,
        Vendor::Qwen => QWEN_HOST,
    };
    for credential in credentials(vendor) {
        agent = agent
            .credential(credential)
            .key_hosts(credential, key_hosts)
            .base_url(base_url_variable(vendor), credential);
    }
    for (name, _) in switches(vendor) {
        agent = agent.may_set(name);
    }

    match vendor {
        Vendor::Claude => agent
            .hosts("api.anthropic.com platform.claude.com")
            .needless_hosts("downloads.claude.ai mcp-proxy.anthropic.com")
            .needless_hosts("http-intake.logs.us5.datadoghq.com browser-intake-us5-datadoghq.com")
            .may_set(SANDBOX_VARIABLE),
        Vendor::CodeBuddy => agent.hosts(CODEBUDDY_HOSTS),
        Vendor::Qwen => agent
            .needless_hosts("*.rum.aliyuncs.com")
            .may_see(base_url_variable(vendor))
            .may_set(QWEN_DEFAULTS_VARIABLE),
    }
}

/// The variable that the host hands on. Outside the sandbox it is always the API key, so that
/// `env_mode: strict` lets no token through that would displace the user's login.
pub fn credential(vendor: Vendor, request: &Request) -> &'static str {
    if !request.confined {
        return vendor.key_variable();
    }
    credentials(vendor)
        .into_iter()
        .find(|name| request.has_variable(name))
        .unwrap_or(vendor.key_variable())
}

/// Sets the environment of a confined agent.
pub fn prepare(vendor: Vendor, request: &Request, launch: &mut Launch) {
    for (name, value) in switches(vendor) {
        if !request.has_variable(name) {
            launch.set_env(name, *value);
        }
    }

    if vendor == Vendor::Claude && request.root && !request.has_variable(SANDBOX_VARIABLE) {
        launch.set_env(SANDBOX_VARIABLE, "1");
    }
    if vendor == Vendor::Qwen && !request.has_variable(QWEN_DEFAULTS_VARIABLE) {
        add_qwen_defaults(request, launch);
    }
}

/// With an empty home, Qwen takes a key only if the endpoint and the model are in variables too.
fn add_qwen_defaults(request: &Request, launch: &mut Launch) {
    let mut settings = json!({"general": {"enableAutoUpdate": false}});
    if request.has_variable(Vendor::Qwen.key_variable()) {
        settings["security"] = json!({"auth": {"selectedType": "openai"}});

        let has_endpoint = request.has_variable(base_url_variable(Vendor::Qwen));
        if !has_endpoint && request.config_file.is_none() {
            launch.warn(format!(
                "OPENAI_BASE_URL is not set, so qwen sends OPENAI_API_KEY to {QWEN_HOST}, \
                 unless its settings name another endpoint"
            ));
        }
    }

    let path = format!("{}/qwen-defaults.json", request.private_dir);
    launch.file(&path, Payload::json(&settings));
    launch.set_env(QWEN_DEFAULTS_VARIABLE, path);
}

/// The API key, and then the tokens that can stand in its place.
fn credentials(vendor: Vendor) -> Vec<&'static str> {
    let key = vendor.key_variable();
    match vendor {
        Vendor::Claude => vec![key, "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        Vendor::CodeBuddy => vec![key, "CODEBUDDY_AUTH_TOKEN"],
        Vendor::Qwen => vec![key],
    }
}

fn base_url_variable(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Claude => "ANTHROPIC_BASE_URL",
        Vendor::CodeBuddy => "CODEBUDDY_BASE_URL",
        Vendor::Qwen => "OPENAI_BASE_URL",
    }
}

/// The variables that turn off updates, telemetry, account connectors and inner sandboxes.
fn switches(vendor: Vendor) -> &'static [(&'static str, &'static str)] {
    match vendor {
        Vendor::Claude => &[
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("ENABLE_CLAUDEAI_MCP_SERVERS", "false"),
        ],
        Vendor::CodeBuddy => &[],
        Vendor::Qwen => &[
            ("QWEN_SANDBOX", "false"),
            ("QWEN_USAGE_STATISTICS_ENABLED", "false"),
        ],
    }
}
