//! The command line.

use paseka_adapter::{Formats, Launch, Request, Step};

pub const FORMATS: Formats = Formats::new(&["--output-format"], "stream-json", "text");
pub const CONFIG_DIR: &str = "CURSOR_CONFIG_DIR";
const CREATE_CHAT: &str = "create-chat";

pub fn plan(request: &Request) -> Launch {
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    if let Some(path) = &request.config_file {
        use_config(path, &mut launch);
    }
    match (&request.command, request.chat) {
        (Some(_), _) => {}
        (None, true) => chat(request, &mut launch),
        (None, false) => unattended(request, &mut launch),
    }
    launch
}

/// The id of the chat that an interactive launch opens.
pub fn chat_id(request: &Request) -> Option<&str> {
    match request.command {
        Some(_) => request
            .command_flag("--resume")
            .filter(|id| !id.starts_with('-')),
        None => request
            .resume_id()
            .or_else(|| first_uuid(request.step(CREATE_CHAT)?.ok()?)),
    }
}

fn unattended(request: &Request, launch: &mut Launch) {
    launch
        .args(["-p", "--workspace", &request.workspace])
        .opt("--output-format", FORMATS.asked(request));
    launch.flag("--trust", request.yolo || request.option_on("trust"));
    shared_flags(request, request.resume_id(), launch);
    launch.stdin_text(request.joined_prompt());
    launch.can_emit_events = request.yolo;
    if request.raw {
        launch
            .warn("with --raw, cursor reports no usage, session id or tool calls, and its exit code decides");
    }
}

fn chat(request: &Request, launch: &mut Launch) {
    let id = chat_id(request);
    if id.is_none() {
        match request.step(CREATE_CHAT) {
            None => launch.before.push(Step::run(CREATE_CHAT, &[CREATE_CHAT])),
            Some(output) => {
                let why = output.err().unwrap_or("it printed no chat id");
                launch.warn(format!(
                    "create-chat failed, so this chat cannot be resumed later: {why}"
                ));
            }
        }
    }
    // Older builds take `--trust` only with `-p`, and a person is there to answer the question.
    launch
        .args(["--workspace", &request.workspace])
        .flag("--trust", request.option_on("trust"));
    shared_flags(request, id, launch);
    launch.positional(&request.joined_prompt());
    launch.can_emit_events = !request.plan;
}

fn shared_flags(request: &Request, chat_id: Option<&str>, launch: &mut Launch) {
    launch
        .flag("--force", request.yolo)
        .flag("--plan", request.plan);
    launch
        .opt("--model", request.model.as_deref())
        .opt("--resume", chat_id)
        .args(&request.extra_args);
}

fn use_config(path: &str, launch: &mut Launch) {
    match path.strip_suffix("/cli-config.json") {
        Some(folder) => launch.set_env(CONFIG_DIR, folder),
        None if !path.ends_with(".json") => launch.set_env(CONFIG_DIR, path),
        None => launch.warn(format!(
            "{path} is not used: cursor takes a folder, or its cli-config.json"
        )),
    };
}

fn first_uuid(text: &str) -> Option<&str> {
    let fits = |(at, byte): (usize, &u8)| match at {
        8 | 13 | 18 | 23 => *byte == b'-',
        _ => byte.is_ascii_hexdigit(),
    };
    let start = text
        .as_bytes()
        .windows(36)
        .position(|window| window.iter().enumerate().all(fits))?;
    text.get(start..start + 36)
}
