//! The user's further arguments.

use paseka_adapter::{Launch, Request};

/// The flags that take no value. The agent gives any other the word after it.
const SWITCHES: &str = "-a --approve -na --no-approve -nt -nbt -ne -ns -np -nc --verbose --offline \
    --no-tools --no-builtin-tools --no-extensions --no-mcp --no-skills --no-prompt-templates --no-themes \
    --no-context-files --no-lsp --no-pty --no-rules --no-title --allow-home --hide-thinking";

/// The flags that would give back what `plan` takes away.
const WIDEN_PLAN: [&str; 3] = ["--tools", "-t", "--approval-mode"];

/// Adds them, less any word that the agent would glue to the prompt.
pub fn add(request: &Request, launch: &mut Launch) {
    let mut words = request.extra_args.iter().peekable();
    while let Some(word) = words.next() {
        if !word.starts_with('-') || word == "--" {
            launch.warn(format!(
                "dropped the extra argument `{word}`: it would become part of the prompt"
            ));
            continue;
        }
        let takes_value =
            !word.contains('=') && !SWITCHES.split_whitespace().any(|switch| switch == word);
        let value = words.next_if(|next| takes_value && !is_flag(next));
        let name = word.split('=').next().unwrap_or_default();
        if request.plan && WIDEN_PLAN.contains(&name) {
            launch.warn(format!(
                "dropped the extra argument `{name}`: `plan` chooses the tools"
            ));
        } else {
            launch.arg(word).args(value);
        }
    }
}

/// A value may start with a dash too, as in `--tools -write`.
fn is_flag(word: &str) -> bool {
    word.starts_with("--")
        || ["-t", "-xt", "-e", "-n"].contains(&word)
        || SWITCHES.split_whitespace().any(|switch| switch == word)
}
