//! Where the task and the system prompt go.

use paseka_adapter::{Launch, Payload, Request};

use crate::digest;
use crate::launch::{has_emit_rule, takes_frames};
use crate::vendor::Vendor;

/// The memo that identifies the system prompt with which a session began.
pub const SYSTEM_DIGEST_MEMO: &str = "system-prompt";
/// Linux refuses one argument over 128 KiB.
const ARGUMENT_LIMIT: usize = 120 << 10;
/// How a prompt tells the agent to emit an event from a heredoc.
const HEREDOC_EMIT: &str = "paseka event emit --stdin <<";
/// These agents match no allow rule against a command that has JSON in a heredoc.
const EMIT_ADVICE: &str = "In this session a heredoc into `paseka event emit` is refused. \
    Pipe the JSON instead, on one line: echo '<json>' | paseka event emit --stdin";

pub fn add_system_prompt(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let Some(text) = system_text(request) else {
        return;
    };

    if vendor == Vendor::Claude {
        add_system_file(text, request, launch);
    } else if fits_in_argument(&text) {
        launch.arg(format!("--append-system-prompt={text}"));
    }
}

pub fn add_task(vendor: Vendor, request: &Request, launch: &mut Launch) {
    // The session sends the task then, as a frame.
    if takes_frames(request) {
        launch.stdin_open();
        return;
    }

    let message = first_message(vendor, request);
    if !request.chat {
        launch.stdin_text(message);
    } else if vendor != Vendor::Qwen {
        launch.positional(&message);
    } else if !message.is_empty() {
        launch.arg(format!("--prompt-interactive={message}"));
    }
}

/// The task, after the system prompt if that can go neither in a file nor in an argument.
pub fn first_message(vendor: Vendor, request: &Request) -> String {
    let mut message = request.prompt.clone();
    if vendor != Vendor::Claude
        && let Some(system) = system_text(request)
        && !fits_in_argument(&system)
    {
        message = format!("{system}\n{message}");
    }

    // A task such as `/clear the cache` would run the agent's own command, and report success with
    // no model call.
    if message.starts_with('/') {
        message.insert(0, ' ');
    }
    message
}

/// A short stand-in for the bee's system prompt, by which a resumed run sees that it has changed.
pub fn system_digest(request: &Request) -> String {
    let text = bee_system_text(request).unwrap_or_default();
    digest::of(text)
}

fn add_system_file(text: String, request: &Request, launch: &mut Launch) {
    // The host's file has only the bee's own text, so the advice needs a file of ours.
    let path = match request.system_file() {
        Some(path) if !needs_emit_advice(request) => path.to_owned(),
        _ => {
            let path = format!("{}/system.txt", request.private_dir);
            launch.file(&path, Payload::plain(text));
            path
        }
    };
    launch.args(["--append-system-prompt-file", &path]);

    // A resumed session keeps its first system prompt unless this flag is given. Older versions
    // lack the flag, so it is passed only when it changes something.
    if request.resume.is_some() && system_prompt_changed(request) {
        launch.args(["--system-prompt-snapshot", "off"]);
    }
}

fn system_prompt_changed(request: &Request) -> bool {
    let digest = system_digest(request);
    request.memo(SYSTEM_DIGEST_MEMO) != Some(&digest)
}

pub fn fits_in_argument(text: &str) -> bool {
    text.len() <= ARGUMENT_LIMIT
}

/// The bee's system prompt, followed by the advice on emitting events where that is needed.
fn system_text(request: &Request) -> Option<String> {
    let bee_text = bee_system_text(request);
    if !needs_emit_advice(request) {
        return bee_text.map(String::from);
    }

    match bee_text {
        Some(text) => Some(format!("{text}\n\n{EMIT_ADVICE}")),
        None => Some(EMIT_ADVICE.into()),
    }
}

fn bee_system_text(request: &Request) -> Option<&str> {
    let system = request.system_prompt.as_ref()?;
    Some(&system.text)
}

fn needs_emit_advice(request: &Request) -> bool {
    if request.chat || !has_emit_rule(request) {
        return false;
    }
    let system = bee_system_text(request).unwrap_or_default();
    system.contains(HEREDOC_EMIT) || request.prompt.contains(HEREDOC_EMIT)
}
