//! The user's further arguments.

use paseka_adapter::{Launch, Request};

/// The flags that take no value. The agent gives any other flag the word after it.
const SWITCHES: &str = "-a --approve -na --no-approve -nt -nbt -ne -ns -np -nc --verbose --offline \
    --no-tools --no-builtin-tools --no-extensions --no-mcp --no-skills --no-prompt-templates \
    --no-themes --no-context-files --no-lsp --no-pty --no-rules --no-title --allow-home \
    --hide-thinking";

const SHORT_FLAGS_WITH_VALUE: [&str; 4] = ["-t", "-xt", "-e", "-n"];

/// The flags that would give back what `plan` takes away.
const FLAGS_THAT_UNDO_PLAN: [&str; 3] = ["--tools", "-t", "--approval-mode"];

/// Adds the arguments, except for those that would join the prompt or undo `plan`.
pub fn add(request: &Request, launch: &mut Launch) {
    let mut words = request.extra_args.iter().peekable();
    while let Some(word) = words.next() {
        if !word.starts_with('-') || word == "--" {
            launch.warn(format!(
                "dropped the extra argument `{word}`: it would become part of the prompt"
            ));
            continue;
        }

        let value = if takes_next_word(word) {
            words.next_if(|next| !is_flag(next))
        } else {
            None
        };

        let name = flag_name(word);
        if request.plan && FLAGS_THAT_UNDO_PLAN.contains(&name) {
            launch.warn(format!(
                "dropped the extra argument `{name}`: `plan` chooses the tools"
            ));
            continue;
        }

        launch.arg(word);
        if let Some(value) = value {
            launch.arg(value);
        }
    }
}

fn flag_name(word: &str) -> &str {
    match word.split_once('=') {
        Some((name, _value)) => name,
        None => word,
    }
}

fn takes_next_word(flag: &str) -> bool {
    !flag.contains('=') && !is_switch(flag)
}

/// One dash does not make a flag, because a value may start with a dash, as in `--tools -write`.
fn is_flag(word: &str) -> bool {
    word.starts_with("--") || SHORT_FLAGS_WITH_VALUE.contains(&word) || is_switch(word)
}

fn is_switch(word: &str) -> bool {
    SWITCHES.split_whitespace().any(|switch| switch == word)
}
