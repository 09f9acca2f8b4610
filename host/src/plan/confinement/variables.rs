//! The variables that lead a confined program to the proxy, its certificates and its toolchains.

use crate::config::machine::BUS_VARIABLE;
use crate::plan::briefing::Facts;
use crate::plan::merge::environment::Environment;
use crate::proxy;
use crate::sandbox::{SOCKET_VARIABLE, toolchains};
use crate::store::live::SOCKET;

/// The name of the certificates' file, in the run's private folder.
pub const BUNDLE: &str = ".roots.pem";

const CERTIFICATE_VARIABLES: [&str; 9] = [
    "SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
    "PIP_CERT",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
];
const GIT_IDENTITY: [&str; 4] = [
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
];
/// These name what the sandbox does not have, and would pass with `env_mode: inherit`.
const OF_THE_HOST: [&str; 12] = [
    "TMPDIR",
    "ALL_PROXY",
    "all_proxy",
    "SSL_CERT_DIR",
    "SSH_AUTH_SOCK",
    "CARGO_HOME",
    "GIT_INDEX_FILE",
    "XDG_RUNTIME_DIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
];
const LOOPBACK: &str = "localhost,127.0.0.1,::1";

pub fn set_for_the_sandbox(environment: &mut Environment, facts: &Facts<'_>) {
    let environ = &facts.colony.environ;
    let base_urls = facts
        .layered
        .adapter
        .about()
        .network
        .base_urls
        .keys()
        .map(String::as_str);
    let passing = toolchains::VARIABLES
        .into_iter()
        .chain(toolchains::VERSION_VARIABLES)
        .chain(GIT_IDENTITY);
    for name in passing.chain(base_urls) {
        if let Some(value) = environ.get(name)
            && environment.get(name).is_none()
        {
            environment.set(name, value);
        }
    }
    for name in OF_THE_HOST {
        environment.unset_inherited(name);
    }
    environment.unset(BUS_VARIABLE);

    let private = &facts.site.private;
    environment.set(SOCKET_VARIABLE, &private.join(SOCKET).to_string_lossy());
    for name in CERTIFICATE_VARIABLES {
        environment.set(name, &private.join(BUNDLE).to_string_lossy());
    }
    point_at_the_proxy(
        environment,
        &facts.layered.adapter.about().network.proxy_variables,
    );
}

fn point_at_the_proxy(
    environment: &mut Environment,
    agents_own: &std::collections::BTreeSet<String>,
) {
    let port = proxy::PORT;
    let usual = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];
    for name in agents_own.iter().map(String::as_str).chain(usual) {
        environment.set(name, &format!("http://127.0.0.1:{port}"));
    }
    for name in ["NO_PROXY", "no_proxy"] {
        environment.set(name, LOOPBACK);
    }

    // Neither Node's `fetch` nor Java reads those by itself.
    environment.set("NODE_USE_ENV_PROXY", "1");
    let mut java_options = environment.get("JAVA_TOOL_OPTIONS").unwrap_or_default();
    for scheme in ["http", "https"] {
        java_options += &format!(" -D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}");
    }
    environment.set_hidden("JAVA_TOOL_OPTIONS", java_options.trim_start());
}
