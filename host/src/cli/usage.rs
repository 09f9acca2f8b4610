//! A command line that does not parse.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::output;
use crate::base::problem::{Kind, Problem};

/// Prints clap's help or error. With `--json`, an error is also a `refused` line.
pub fn exit(mut error: clap::Error, args: &[OsString]) -> ! {
    if let Some(tip) = tip(&error) {
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![tip.into()]),
        );
    }
    let mut own_args = args.iter().take_while(|arg| *arg != "--");
    if error.use_stderr() && own_args.any(|arg| arg == "--json") {
        let rendered = error.render().to_string();
        let first_paragraph = rendered.split("\n\n").next().unwrap_or_default();
        let message = first_paragraph.trim_start_matches("error: ");
        output::refusal_line(&Problem::of(Kind::Usage, message).into());
    }
    error.exit()
}

/// What a stray word was probably meant to do.
fn tip(error: &clap::Error) -> Option<&'static str> {
    let word = error.get(ContextKind::InvalidArg)?.to_string();
    if error.kind() != ErrorKind::UnknownArgument || word.starts_with('-') {
        return None;
    }
    let usage = error.get(ContextKind::Usage)?.to_string();
    let launching_commands = [" bee run ", " bee plan ", " exec ", " session resume "];
    if word == "true" || word == "false" {
        Some("a switch takes its value after `=`, as in `--yolo=false`")
    } else if launching_commands
        .iter()
        .any(|command| usage.contains(command))
    {
        Some("give the task with `-b TEXT`")
    } else if usage.contains(" run ") {
        Some("this starts the reactor; to run one bee, use `paseka bee run ROLE`")
    } else {
        None
    }
}
