//! The hosts that copilot calls, and what changes when it is confined.

use paseka_adapter::{Agent, Launch, Request};

const GITHUB_TOKEN: &str = "COPILOT_GITHUB_TOKEN";
const PROVIDER_KEY: &str = "COPILOT_PROVIDER_API_KEY";
const PROVIDER_TOKEN: &str = "COPILOT_PROVIDER_BEARER_TOKEN";
const PROVIDER_URL: &str = "COPILOT_PROVIDER_BASE_URL";
const AUTO_UPDATE_VARIABLE: &str = "COPILOT_AUTO_UPDATE";

/// The first one tells copilot which of the others serves the account's plan.
const API_HOSTS: &str = "api.github.com api.githubcopilot.com api.individual.githubcopilot.com \
    api.business.githubcopilot.com api.enterprise.githubcopilot.com";

/// The first version with `--disable-client-telemetry`.
const TELEMETRY_FLAG_VERSION: [u64; 3] = [1, 0, 100];

pub fn declare(agent: Agent) -> Agent {
    agent
        .hosts("github.com")
        .hosts(API_HOSTS)
        .credential(GITHUB_TOKEN)
        .key_hosts(GITHUB_TOKEN, API_HOSTS)
        .credential(PROVIDER_KEY)
        .base_url(PROVIDER_URL, PROVIDER_KEY)
        .credential(PROVIDER_TOKEN)
        .base_url(PROVIDER_URL, PROVIDER_TOKEN)
        .needless_hosts("telemetry.individual.githubcopilot.com")
        .may_see(PROVIDER_URL)
        .may_set(AUTO_UPDATE_VARIABLE)
}

/// With `api_key_env`, every credential seems to be set. The base URL then shows which is meant.
pub fn credential(request: &Request) -> &'static str {
    let has_provider_key = request.has_variable(PROVIDER_KEY);
    let has_only_provider_key = has_provider_key && !request.has_variable(GITHUB_TOKEN);
    let uses_provider = request.has_variable(PROVIDER_URL) || has_only_provider_key;

    if !uses_provider {
        GITHUB_TOKEN
    } else if request.has_variable(PROVIDER_TOKEN) && !has_provider_key {
        PROVIDER_TOKEN
    } else {
        PROVIDER_KEY
    }
}

pub fn set_variables(request: &Request, launch: &mut Launch) {
    if request.confined {
        launch.set_env(AUTO_UPDATE_VARIABLE, "false");
    }
}

pub fn add_flags(request: &Request, launch: &mut Launch) {
    if !request.confined {
        return;
    }
    launch.args(["--no-sandbox", "--no-remote-export"]);
    // GitHub's servers carry the search out, so it would never meet the sandbox's proxy.
    launch.arg("--excluded-tools=web_search");

    let has_telemetry_flag = request
        .agent_version
        .is_some_and(|version| version >= TELEMETRY_FLAG_VERSION);
    launch.flag("--disable-client-telemetry", has_telemetry_flag);
}
