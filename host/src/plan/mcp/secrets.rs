//! Taking the secrets out of an MCP server.

use crate::adapter::mcp::Server;
use crate::secret::{Secrets, rule};

/// Registers the server's secrets, and puts references in their place.
pub fn take_out(server: &mut Server, secrets: &mut Secrets) {
    for (name, value) in server.named_values() {
        register(name, value, secrets);
        // Adapters of version 1.0 were promised references here, which need no quoting.
        let needs_no_quoting = value
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c));
        let may_be_secret =
            rule::Name::of(name) != rule::Name::Ordinary || secrets.find(value).is_some();
        if may_be_secret || !needs_no_quoting {
            *value = secrets.reference_to(name, value);
        }
    }

    let mut flag = "";
    for word in &server.command {
        match word.split_once('=') {
            Some((name, value)) if !name.contains([':', '/', ' ']) => {
                register(name, value, secrets)
            }
            _ if word.starts_with('-') => {}
            _ => register_argument(flag, word, &server.name, secrets),
        }
        flag = if word.starts_with('-') && !word.contains('=') {
            word
        } else {
            ""
        };
    }
    register_unnamed(&server.name, &server.url, secrets);

    for text in server.command.iter_mut().chain([&mut server.url]) {
        *text = secrets.refer_withheld(text).into_owned();
    }
}

/// A word may follow its flag, or be a header of its own, as in `--header "X-Api-Key: abc"`.
fn register_argument(flag: &str, word: &str, server_name: &str, secrets: &mut Secrets) {
    if let Some((header, value)) = word.split_once(':')
        && rule::Name::of(header) != rule::Name::Ordinary
    {
        return register(header, value.trim(), secrets);
    }
    if flag.is_empty() {
        return register_unnamed(server_name, word, secrets);
    }
    register(flag, word, secrets);
}

fn register(name: &str, value: &str, secrets: &mut Secrets) {
    let name = name.trim_start_matches('-');
    if let Some(token) = rule::token_after_scheme(value) {
        secrets.add(name, token);
        secrets.add(name, value);
    } else if rule::is_named_credential(name, value) {
        secrets.add(name, value);
    }
    register_unnamed(name, value, secrets);
}

/// `label` only names what is found.
fn register_unnamed(label: &str, value: &str, secrets: &mut Secrets) {
    for part in rule::secrets_of_urls(value) {
        secrets.add(label, part);
    }
    secrets.add_random_tokens(label, value);
}
