//! The command line.

use paseka_adapter::{Formats, Launch, Request, Step};

use crate::steering;

pub const FORMATS: Formats = Formats::new(&["--output-format"], "stream-json", "text");
pub const CONFIG_FOLDER_VARIABLE: &str = "CURSOR_CONFIG_DIR";
/// The subcommand that prints the id of a new chat, and the name of the step that runs it.
const CREATE_CHAT: &str = "create-chat";
const UUID_LEN: usize = 36;
const UUID_HYPHENS: [usize; 4] = [8, 13, 18, 23];

pub fn plan(request: &Request) -> Launch {
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    if let Some(path) = &request.config_file {
        use_config(path, &mut launch);
    }

    // A bee's own command gets the environment above, but none of the arguments below.
    if request.command.is_some() {
        return launch;
    }

    if request.chat {
        plan_chat(request, &mut launch);
    } else {
        plan_unattended(request, &mut launch);
    }
    launch
}

/// The id of the chat that an interactive launch opens.
pub fn chat_id(request: &Request) -> Option<&str> {
    if !request.chat {
        return None;
    }
    if request.command.is_some() {
        // `--resume` may stand without a value, just before the next flag.
        let value = request.command_flag("--resume");
        return value.filter(|id| !id.starts_with('-'));
    }
    if let Some(id) = request.resume_id() {
        return Some(id);
    }

    let create_chat_output = request.step(CREATE_CHAT)?.ok()?;
    first_uuid(create_chat_output)
}

fn plan_unattended(request: &Request, launch: &mut Launch) {
    launch.args(["-p", "--workspace", &request.workspace]);
    launch.opt("--output-format", FORMATS.asked(request));
    launch.flag("--trust", request.yolo || request.option_on("trust"));
    add_shared_flags(request, request.resume_id(), launch);
    let mut prompt = request.joined_prompt();
    if let Some(announcement) = steering::plan(request, launch) {
        prompt = format!("{prompt}\n\n{announcement}");
    }
    launch.stdin_text(prompt);
    launch.can_emit_events = request.yolo;

    if request.raw {
        launch.warn(
            "with --raw, cursor reports no usage, session id or tool calls, \
             and its exit code decides",
        );
    }
}

fn plan_chat(request: &Request, launch: &mut Launch) {
    let id = chat_id(request);
    if id.is_none() {
        create_chat(request, launch);
    }

    launch.args(["--workspace", &request.workspace]);
    // Yolo does not imply `--trust` here. Older builds take that flag only with `-p`, and a person
    // is there to answer the question.
    launch.flag("--trust", request.option_on("trust"));
    add_shared_flags(request, id, launch);
    launch.positional(&request.joined_prompt());
    launch.can_emit_events = !request.plan;
}

/// Asks the host to run `create-chat` and plan again. If it has done so already, that gave no id.
fn create_chat(request: &Request, launch: &mut Launch) {
    let Some(output) = request.step(CREATE_CHAT) else {
        // Some builds print the id and then never exit.
        launch
            .before
            .push(Step::run_to_first_line(CREATE_CHAT, &[CREATE_CHAT]));
        return;
    };

    let reason = match output {
        Ok(_) => "it printed no chat id",
        Err(reason) => reason,
    };
    launch.warn(format!(
        "create-chat failed, so this chat cannot be resumed later: {reason}"
    ));
}

fn add_shared_flags(request: &Request, chat_id: Option<&str>, launch: &mut Launch) {
    launch.flag("--force", request.yolo);
    launch.flag("--plan", request.plan);
    // Without yolo, cursor's own sandbox may be what refuses a command, so it is left as it is.
    if request.confined && request.yolo {
        launch.args(["--sandbox", "disabled"]);
    }
    launch.opt("--model", request.model.as_deref());
    launch.opt("--resume", chat_id);
    launch.args(&request.extra_args);
}

/// An adapter cannot look at the disk, so a path that does not end in `.json` counts as a folder.
fn use_config(path: &str, launch: &mut Launch) {
    if !path.ends_with(".json") {
        launch.set_env(CONFIG_FOLDER_VARIABLE, path);
    } else if let Some(folder) = path.strip_suffix("/cli-config.json") {
        launch.set_env(CONFIG_FOLDER_VARIABLE, folder);
    } else {
        launch.warn(format!(
            "{path} is not used: cursor takes a folder, or its cli-config.json"
        ));
    }
}

fn first_uuid(text: &str) -> Option<&str> {
    let start = text.as_bytes().windows(UUID_LEN).position(is_uuid)?;
    text.get(start..start + UUID_LEN)
}

fn is_uuid(bytes: &[u8]) -> bool {
    bytes.iter().enumerate().all(|(index, &byte)| {
        if UUID_HYPHENS.contains(&index) {
            byte == b'-'
        } else {
            byte.is_ascii_hexdigit()
        }
    })
}
