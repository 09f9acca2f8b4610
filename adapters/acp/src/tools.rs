//! Turning the updates of each tool call into one use and one result.

use std::collections::{BTreeSet, VecDeque};

use paseka_adapter::Output;
use paseka_adapter::json::{self, Raw};
use serde_json::json;

use crate::content::Content;
use crate::habits::Habits;
use crate::update::{Kind, Update};

const MAX_OPEN: usize = 256;
const MAX_FINISHED: usize = 64;
/// Streamed arguments longer than this are not kept for display.
const MAX_PREVIEW_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Tools {
    open: VecDeque<ToolCall>,
    /// The ids of the latest finished calls. Some agents repeat a call's last update.
    finished: VecDeque<String>,
    habits: Habits,
}

#[derive(Default)]
struct ToolCall {
    id: String,
    name: Option<String>,
    title: String,
    kind: String,
    /// Every path that any of its updates has named.
    paths: BTreeSet<String>,
    /// The latest content before the result. Some agents put the input there.
    preview: String,
    shown: bool,
}

/// What an update means for the turn.
pub enum ToolEvent {
    Began,
    /// A call that edits, moves or deletes has succeeded, on the paths that it named.
    Wrote(BTreeSet<String>),
    WriteFailed,
}

impl Tools {
    pub fn new(habits: Habits) -> Self {
        Self {
            habits,
            ..Self::default()
        }
    }

    /// Reads a `tool_call` or a `tool_call_update`. Either may be a call's only update.
    pub fn read(
        &mut self,
        kind: Kind,
        mut update: Box<Update>,
        out: &mut Output,
    ) -> Option<ToolEvent> {
        let id = update.tool_call_id.take()?;
        if kind == Kind::ToolCall {
            // Some providers number calls from zero in every step, so a finished id can come back.
            self.finished.retain(|finished| *finished != id);
        } else if self.finished.contains(&id) {
            return None;
        }

        let mut event = None;
        let mut call = match self.take_open(&id) {
            Some(call) => call,
            None => {
                event = Some(ToolEvent::Began);
                ToolCall::new(id)
            }
        };
        call.take_details(&mut update);

        let failed = update.has_status("failed");
        let is_finished = failed || update.has_status("completed");
        if !is_finished {
            call.show_running(&mut update, out);
            if self.habits.describes_calls_once {
                call.show_use(None, out);
            }
            self.keep_open(call);
            return event;
        }

        call.show_use(update.take_input(), out);
        out.tool_result(&call.id, take_result_text(&mut update), failed);

        let is_write = call.is_write();
        self.remember_finished(call.id);
        if !is_write {
            event
        } else if failed {
            Some(ToolEvent::WriteFailed)
        } else {
            Some(ToolEvent::Wrote(call.paths))
        }
    }

    fn take_open(&mut self, id: &str) -> Option<ToolCall> {
        let index = self.open.iter().position(|call| call.id == id)?;
        self.open.remove(index)
    }

    fn keep_open(&mut self, call: ToolCall) {
        if self.open.len() >= MAX_OPEN {
            self.open.pop_front();
        }
        self.open.push_back(call);
    }

    fn remember_finished(&mut self, id: String) {
        if self.finished.len() >= MAX_FINISHED {
            self.finished.pop_front();
        }
        self.finished.push_back(id);
    }
}

impl ToolCall {
    fn new(id: String) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    fn is_write(&self) -> bool {
        matches!(self.kind.as_str(), "edit" | "delete" | "move")
    }

    /// Takes from the update what it adds to the description of the call.
    fn take_details(&mut self, update: &mut Update) {
        if self.name.is_none() {
            let name = update.name.take();
            let name_in_meta = update.meta.tool_name.take();
            self.name = name.or(name_in_meta);
        }
        if let Some(content) = &update.content {
            self.paths.extend(content.paths.iter().cloned());
        }
        let locations = update.locations.drain(..);
        self.paths
            .extend(locations.filter_map(|location| location.path));
        if let Some(kind) = update.kind.take() {
            self.kind = kind;
        }
        // Later titles describe the result, not the tool.
        if self.title.is_empty() {
            self.title = update.title.take().unwrap_or_default();
        }
    }

    /// Shows the call if its input is known by now, and otherwise only that it runs.
    fn show_running(&mut self, update: &mut Update, out: &mut Output) {
        if self.shown {
            out.progress();
            return;
        }

        let Content { text, .. } = update.content.take().unwrap_or_default();
        if !text.is_empty() && text.len() <= MAX_PREVIEW_BYTES {
            self.preview = text;
        }

        let input = update.take_input();
        if input.is_some() || self.previewed_command().is_some() {
            self.show_use(input, out);
        } else {
            out.tool_running(&self.id);
        }
    }

    /// Shows the call, unless it has been shown.
    fn show_use(&mut self, input: Option<Raw>, out: &mut Output) {
        if self.shown {
            return;
        }
        out.tool_use(&self.id, self.tool_name(), self.input_json(input));
        self.shown = true;
        self.preview = String::new();
    }

    /// The call's input as JSON text, or the best stand-in if the agent sent none.
    fn input_json(&self, input: Option<Raw>) -> String {
        if let Some(input) = input.or_else(|| self.previewed_arguments()) {
            json::input(Some(input))
        } else if let Some(command) = self.previewed_command() {
            json!({"command": command}).to_string()
        } else if let Some(path) = self.paths.first() {
            json!({"path": path}).to_string()
        } else {
            json!({"title": self.title}).to_string()
        }
    }

    /// Kimi streams the arguments as JSON text.
    fn previewed_arguments(&self) -> Option<Raw> {
        if !self.preview.starts_with('{') {
            return None;
        }
        json::parse(&self.preview)
    }

    /// Hermes shows a command after a shell prompt, and never sends its input.
    fn previewed_command(&self) -> Option<&str> {
        self.preview.strip_prefix("$ ")
    }

    fn tool_name(&self) -> &str {
        if let Some(name) = &self.name {
            return name;
        }

        // A title is either "name: details" or a sentence. The kind is a better name than a
        // sentence, unless it says nothing.
        let title_start = self.title.split(':').next().unwrap_or_default().trim();
        let is_one_word = !title_start.contains(' ');
        let kind_is_vague = self.kind.is_empty() || self.kind == "other";

        if !title_start.is_empty() && (is_one_word || kind_is_vague) {
            title_start
        } else if self.kind.is_empty() {
            "tool"
        } else {
            &self.kind
        }
    }
}

/// What to show as the result of a call, from its last update.
fn take_result_text(update: &mut Update) -> String {
    let content = update.content.take().unwrap_or_default();
    if !content.text.is_empty() {
        return content.text;
    }
    if let Some(output) = update.take_output() {
        return json::text(&output);
    }
    if content.paths.is_empty() {
        return String::new();
    }
    format!("changed {}", content.paths.join(", "))
}
