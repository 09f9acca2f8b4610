//! The user's further arguments.

use paseka_adapter::{Launch, Request};

/// Adds the arguments, except for an `--agent` that would replace the read-only agent of `plan`.
pub fn add(request: &Request, launch: &mut Launch) {
    let mut words = request.extra_args.iter();
    while let Some(word) = words.next() {
        let chooses_agent = word == "--agent" || word.starts_with("--agent=");
        if request.plan && chooses_agent {
            launch.warn("dropped the extra argument `--agent`: `plan` chooses the agent");
            if word == "--agent" {
                let _dropped_value = words.next();
            }
        } else {
            launch.arg(word);
        }
    }
}

/// The shared service that the user chose for version 2 with `--server`.
pub fn server_url(request: &Request) -> Option<&str> {
    let mut words = request.extra_args.iter();
    while let Some(word) = words.next() {
        if word == "--server" {
            return words.next().map(String::as_str);
        }
        if let Some(url) = word.strip_prefix("--server=") {
            return Some(url);
        }
    }
    None
}
