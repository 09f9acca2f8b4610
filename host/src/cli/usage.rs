//! A command line that does not parse.

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use super::output;
use crate::Problem;

/// Prints clap's help or error. With `--json`, an error is also a `refused` line.
pub fn exit(mut error: clap::Error, args: &[OsString]) -> ! {
    if let Some(tip) = tip(&error) {
        error.insert(
            ContextKind::Suggested,
            ContextValue::StyledStrs(vec![tip.into()]),
        );
    }
    if error.use_stderr()
        && args
            .iter()
            .take_while(|arg| *arg != "--")
            .any(|arg| arg == "--json")
    {
        let message = error.render().to_string();
        let first = message.split("\n\n").next().unwrap_or_default();
        output::refusal_line(&Problem::new(first.trim_start_matches("error: ")).into());
    }
    error.exit()
}

/// What a stray word was probably meant to do.
fn tip(error: &clap::Error) -> Option<&'static str> {
    let (word, usage) = (
        error.get(ContextKind::InvalidArg)?.to_string(),
        error.get(ContextKind::Usage)?.to_string(),
    );
    let within = |commands: &[&str]| commands.iter().any(|command| usage.contains(command));
    match word.as_str() {
        _ if error.kind() != ErrorKind::UnknownArgument || word.starts_with('-') => None,
        "true" | "false" => Some("a switch takes its value after `=`, as in `--yolo=false`"),
        _ if within(&[" bee run ", " bee plan ", " exec ", " session resume "]) => {
            Some("give the task with `-b TEXT`")
        }
        _ if within(&[" run "]) => {
            Some("this starts the reactor; to run one bee, use `paseka bee run ROLE`")
        }
        _ => None,
    }
}
