//! The command line.

use paseka_adapter::{Formats, Launch, Request};

use crate::files;

pub const FORMATS: Formats = Formats::new(&["--output-format"], "stream-json", "text");

const MIN_PRINT_TIMEOUT_SECONDS: u64 = 24 * 60 * 60;
const PRINT_TIMEOUT_MARGIN_SECONDS: u64 = 60;

pub fn plan(request: &Request) -> Launch {
    let mut launch = Launch::new();
    launch.structured = FORMATS.is_structured(request);
    if request.command.is_some() {
        return launch;
    }

    // Without yolo, a command needs an approval that nobody is there to give.
    launch.can_emit_events = request.yolo;

    launch.arg(format!("--print={}", escaped_prompt(request)));
    if request.raw {
        launch.warn("--raw costs the usage, the tool calls and the watchdogs");
    } else {
        launch.args(["--output-format", "stream-json"]);
    }
    launch
        .args(["--print-timeout", &print_timeout(request)])
        .args(["--log-file", &files::log_path(request)])
        .args(["--add-dir", &request.workspace])
        .opt("--model", request.model.as_deref())
        .opt("--effort", request.reasoning.as_deref())
        .flag("--dangerously-skip-permissions", request.yolo)
        .opt("--conversation", request.resume_id())
        .args(&request.extra_args);
    launch
}

/// A leading `/` would name one of agy's own commands, so a line goes before it.
fn escaped_prompt(request: &Request) -> String {
    let prompt = request.joined_with("\n\n---\n\n");
    if prompt.trim_start().starts_with('/') {
        format!("Task:\n{prompt}")
    } else {
        prompt
    }
}

/// agy gives up after 5 minutes unless told otherwise. The host's own limits should come first.
fn print_timeout(request: &Request) -> String {
    let run_seconds = request.timeout_ms.unwrap_or(0) / 1000;
    let seconds = MIN_PRINT_TIMEOUT_SECONDS.max(run_seconds + PRINT_TIMEOUT_MARGIN_SECONDS);
    format!("{seconds}s")
}
