//! The hosts that gemini calls, and what changes when it is confined.

use paseka_adapter::{Agent, Launch, Request};

const GEMINI_KEY: &str = "GEMINI_API_KEY";
const GEMINI_URL: &str = "GOOGLE_GEMINI_BASE_URL";
const VERTEX_KEY: &str = "GOOGLE_API_KEY";
const VERTEX_URL: &str = "GOOGLE_VERTEX_BASE_URL";
const VERTEX_SWITCH: &str = "GOOGLE_GENAI_USE_VERTEXAI";
const INNER_SANDBOX_VARIABLE: &str = "GEMINI_SANDBOX";

pub fn declare(agent: Agent) -> Agent {
    agent
        .hosts("cloudcode-pa.googleapis.com oauth2.googleapis.com")
        .credential(GEMINI_KEY)
        .key_hosts(GEMINI_KEY, "generativelanguage.googleapis.com")
        .base_url(GEMINI_URL, GEMINI_KEY)
        .credential(VERTEX_KEY)
        .key_hosts(VERTEX_KEY, "aiplatform.googleapis.com")
        .base_url(VERTEX_URL, VERTEX_KEY)
        .needless_hosts("play.googleapis.com")
        .may_see(GEMINI_URL)
        .may_see(VERTEX_SWITCH)
        .may_set(INNER_SANDBOX_VARIABLE)
}

pub fn apply(request: &Request, launch: &mut Launch) {
    let credential = if is_confined_on_vertex(request) {
        VERTEX_KEY
    } else {
        GEMINI_KEY
    };
    launch.credential = Some(credential.into());

    if request.confined {
        // Gemini's own sandbox is a container, which cannot start inside the host's.
        launch.set_env(INNER_SANDBOX_VARIABLE, "false");
    }
}

/// With a base URL and no saved choice of login, gemini picks a kind that it then calls invalid.
/// A private home has no saved choice.
pub fn needs_auth_setting(request: &Request) -> bool {
    request.confined
        && request.has_variable(GEMINI_URL)
        && request.has_variable(GEMINI_KEY)
        && !is_confined_on_vertex(request)
}

/// Outside the sandbox, a saved choice of login may outvote the variable.
fn is_confined_on_vertex(request: &Request) -> bool {
    request.confined && request.has_variable(VERTEX_SWITCH)
}
