//! Where the task and the system prompt go.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use paseka_adapter::{Launch, Payload, Request};

use crate::launch::{has_emit_rule, takes_frames};
use crate::vendor::Vendor;

/// The memo that identifies the system prompt with which a session began.
pub const FIRST_SYSTEM: &str = "system-prompt";
/// Linux refuses one argument over 128 KiB.
const ARGUMENT_LIMIT: usize = 120 << 10;
const HEREDOC_EMIT: &str = "paseka event emit --stdin <<";
/// These agents match no allow rule against a command that has JSON in a heredoc.
const EMIT_ADVICE: &str = "In this session a heredoc into `paseka event emit` is refused. \
    Pipe the JSON instead, on one line: echo '<json>' | paseka event emit --stdin";

pub fn add_system(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let Some(text) = system_text(request) else {
        return;
    };
    if vendor != Vendor::Claude {
        if text.len() <= ARGUMENT_LIMIT {
            launch.arg(format!("--append-system-prompt={text}"));
        }
        return;
    }
    let path = match request.system_file() {
        Some(path) if !needs_emit_advice(request) => path.to_owned(),
        _ => {
            let path = format!("{}/system.txt", request.private_dir);
            launch.file(&path, Payload::plain(text));
            path
        }
    };
    launch.args(["--append-system-prompt-file", &path]);
    // A resumed session keeps its first system prompt. Older versions lack the flag, so it is
    // passed only when it changes something.
    if request.resume.is_some() && request.memo(FIRST_SYSTEM) != Some(&system_digest(request)) {
        launch.args(["--system-prompt-snapshot", "off"]);
    }
}

pub fn add_task(vendor: Vendor, request: &Request, launch: &mut Launch) {
    if takes_frames(request) {
        launch.stdin_open();
        return;
    }
    let task = task(vendor, request);
    match (request.chat, vendor) {
        (false, _) => launch.stdin_text(task),
        (true, Vendor::Qwen) if !task.is_empty() => {
            launch.arg(format!("--prompt-interactive={task}"))
        }
        (true, _) => launch.positional(&task),
    };
}

/// The first message, with the system prompt if that fits neither a file nor an argument.
pub fn task(vendor: Vendor, request: &Request) -> String {
    let system =
        system_text(request).filter(|text| vendor != Vendor::Claude && text.len() > ARGUMENT_LIMIT);
    let task = match system {
        Some(system) => format!("{system}\n{}", request.prompt),
        None => request.prompt.clone(),
    };
    // `/clear the cache` would run the agent's own command, and report success with no model call.
    if task.starts_with('/') {
        format!(" {task}")
    } else {
        task
    }
}

pub fn system_digest(request: &Request) -> String {
    let text = request
        .system_prompt
        .as_ref()
        .map_or("", |system| &system.text);
    format!(
        "{:016x}",
        BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
    )
}

fn system_text(request: &Request) -> Option<String> {
    let own = request
        .system_prompt
        .as_ref()
        .map(|system| system.text.as_str());
    let parts: Vec<_> = own
        .into_iter()
        .chain(needs_emit_advice(request).then_some(EMIT_ADVICE))
        .collect();
    (!parts.is_empty()).then(|| parts.join("\n\n"))
}

fn needs_emit_advice(request: &Request) -> bool {
    let in_system = request
        .system_prompt
        .as_ref()
        .is_some_and(|system| system.text.contains(HEREDOC_EMIT));
    has_emit_rule(request) && !request.chat && (in_system || request.prompt.contains(HEREDOC_EMIT))
}
