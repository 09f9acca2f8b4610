//! Giving codex a key.
//!
//! Only `codex exec` reads a key's variable by itself. A provider that names the variable works in
//! every mode, but it replaces the user's own login and provider.

use paseka_adapter::Request;
use serde_json::{Value, json};

pub const KEY_VARIABLE: &str = "CODEX_API_KEY";
pub const OPENAI_KEY_VARIABLE: &str = "OPENAI_API_KEY";
pub const OPENAI_HOST: &str = "api.openai.com";

/// The variable that holds the key of this launch.
pub fn key_variable(request: &Request) -> &'static str {
    let has_only_openai_key =
        request.has_variable(OPENAI_KEY_VARIABLE) && !request.has_variable(KEY_VARIABLE);
    if request.confined && has_only_openai_key {
        OPENAI_KEY_VARIABLE
    } else {
        KEY_VARIABLE
    }
}

/// The provider to define in codex's config, if this launch needs one.
pub fn definition(request: &Request) -> Option<Value> {
    let url = base_url(request)?;
    Some(json!({
        "name": "paseka",
        "base_url": url,
        "env_key": key_variable(request),
        "wire_api": "responses",
    }))
}

fn base_url(request: &Request) -> Option<String> {
    if let Some(url) = request.option("base_url") {
        return Some(url.into());
    }

    // A private home starts with no login and no config, so there a key is the way in.
    let has_private_config = request.confined && request.config_file.is_none();
    if has_private_config && request.has_variable(key_variable(request)) {
        return Some(format!("https://{OPENAI_HOST}/v1"));
    }
    None
}
