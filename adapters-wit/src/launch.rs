//! Building what `plan` returns.

use crate::wire::{File, Variable};
use crate::{Change, Launch, Payload, Refusal, Stdin};

impl Default for Launch {
    fn default() -> Self {
        Self::new()
    }
}

impl Launch {
    /// No arguments, an empty stdin and plain output.
    pub fn new() -> Self {
        Self {
            args: Vec::new(),
            env: Vec::new(),
            credential: None,
            files: Vec::new(),
            stdin: Stdin::Empty,
            structured: false,
            can_emit_events: true,
            limits: Vec::new(),
            before: Vec::new(),
            beside: Vec::new(),
            warnings: Vec::new(),
            extra: Vec::new(),
        }
    }

    /// Adds an argument.
    pub fn arg(&mut self, arg: impl AsRef<str>) -> &mut Self {
        self.args.push(arg.as_ref().into());
        self
    }

    /// Adds arguments.
    pub fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
        for arg in args {
            self.arg(arg);
        }
        self
    }

    /// Adds a switch, if `on`.
    pub fn flag(&mut self, flag: &str, on: bool) -> &mut Self {
        if on {
            self.arg(flag);
        }
        self
    }

    /// Adds a flag and its value, if there is a value.
    pub fn opt(&mut self, flag: &str, value: Option<&str>) -> &mut Self {
        if let Some(value) = value {
            self.args([flag, value]);
        }
        self
    }

    /// Adds `--` and the prompt, unless that is empty. Prefer [`Launch::stdin_text`]: it has no
    /// size limit.
    pub fn positional(&mut self, prompt: &str) -> &mut Self {
        if !prompt.is_empty() {
            self.args(["--", prompt]);
        }
        self
    }

    /// Gives the agent this text on stdin, then end of file.
    pub fn stdin_text(&mut self, text: impl Into<String>) -> &mut Self {
        self.stdin = Stdin::Text(Payload::plain(text));
        self
    }

    /// Leaves stdin open for the session to write to.
    pub fn stdin_open(&mut self) -> &mut Self {
        self.stdin = Stdin::Open;
        self
    }

    /// Sets a variable. The value may hold secret references.
    pub fn set_env(&mut self, name: &str, value: impl Into<String>) -> &mut Self {
        self.change_env(name, Change::Set(Payload::plain(value)))
    }

    /// Merges a JSON object over the one that a variable holds.
    pub fn merge_env_json(&mut self, name: &str, object: &impl serde::Serialize) -> &mut Self {
        self.change_env(name, Change::MergeJson(Payload::json(object)))
    }

    /// Removes a variable, or with a final `*` all with that prefix.
    pub fn unset_env(&mut self, name: &str) -> &mut Self {
        self.change_env(name, Change::Unset)
    }

    /// Has a file written before the start: in the private folder, or under a write power.
    pub fn file(&mut self, path: impl Into<String>, content: Payload) -> &mut Self {
        self.files.push(File {
            path: path.into(),
            content,
        });
        self
    }

    /// Sets the default of a watchdog: `idle`, `tool`, `first_progress` or `interrupt`.
    pub fn limit(&mut self, watchdog: &str, ms: u64) -> &mut Self {
        self.limits.push((watchdog.into(), ms));
        self
    }

    /// Tells the user about something that they asked for and will not get.
    pub fn warn(&mut self, warning: impl Into<String>) -> &mut Self {
        self.warnings.push(warning.into());
        self
    }

    fn change_env(&mut self, name: &str, change: Change) -> &mut Self {
        self.env.push(Variable {
            name: name.into(),
            change,
        });
        self
    }
}

impl Refusal {
    /// Why the launch cannot be made, and what the user can do about it.
    pub fn new(reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            hint: Some(hint.into()),
        }
    }
}
