//! Getting the key to the app-server, which reads its variable only if a provider names it.

use paseka_adapter::{Output, Request, json};
use serde::Deserialize;
use serde_json::{Value, json};

pub const KEY_VARIABLE: &str = "CODEX_API_KEY";
/// Some versions of codex take their endpoint from this.
pub const URL_VARIABLE: &str = "OPENAI_BASE_URL";
pub const NAME: &str = "paseka";
const OPENAI_URL: &str = "https://api.openai.com/v1";

/// A provider that calls `url` with the key.
pub fn definition(url: &str) -> Value {
    json!({"name": NAME, "base_url": url, "env_key": KEY_VARIABLE, "wire_api": "responses"})
}

/// There is a key, and the bee does not say where it goes.
pub fn has_spare_key(request: &Request) -> bool {
    request.has_variable(KEY_VARIABLE) && request.option("base_url").is_none()
}

/// Whether the reply to `account/read` says that codex needs a login and has none.
pub fn lacks_login(reply: Option<&str>, out: &mut Output) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reply {
        account: Option<json::Raw>,
        requires_openai_auth: bool,
    }
    match reply.and_then(json::parse) {
        Some(Reply { requires_openai_auth: true, account: None }) => return true,
        // The user's own provider may well name the variable.
        Some(Reply { requires_openai_auth: false, .. }) => {}
        Some(_) => warn_unused("codex has a login of its own", out),
        None => warn_unused("codex did not say whether it has a login", out),
    }
    false
}

/// Where the key belongs, by the reply to `config/read`. `None` leaves codex's settings alone.
pub fn endpoint(request: &Request, reply: Option<&str>, out: &mut Output) -> Option<String> {
    #[derive(Deserialize)]
    struct Reply {
        config: Config,
    }
    #[derive(Deserialize)]
    struct Config {
        model_provider: Option<String>,
        openai_base_url: Option<String>,
        forced_login_method: Option<String>,
        profile: Option<String>,
    }
    let reason = match reply.and_then(json::parse).map(|Reply { config }| config) {
        None => "codex did not show its config",
        Some(Config { model_provider: Some(name), .. }) if name != "openai" => {
            "codex's config chooses another provider"
        }
        Some(Config { profile: Some(_), .. }) => "codex's profile may choose another provider",
        Some(Config { forced_login_method: Some(method), .. }) if method != "api" => {
            "codex's config allows no login by key"
        }
        Some(Config { openai_base_url: Some(url), .. }) if !url.is_empty() => return Some(url),
        Some(_) if request.has_variable(URL_VARIABLE) => "OPENAI_BASE_URL may name another endpoint",
        Some(_) => return Some(OPENAI_URL.into()),
    };
    warn_unused(reason, out);
    None
}

fn warn_unused(reason: &str, out: &mut Output) {
    out.warn(format!(
        "{KEY_VARIABLE} is not used: {reason}; to use it, set the option `base_url`, such as {OPENAI_URL}"
    ));
}
