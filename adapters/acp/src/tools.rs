//! Turning the updates of each tool call into one use and one result.

use std::collections::VecDeque;

use paseka_adapter::Output;
use paseka_adapter::json::{self, Raw};
use serde_json::json;

use crate::update::{Content, Update};

const MAX_OPEN: usize = 256;
const MAX_REMEMBERED: usize = 64;
/// Streamed arguments longer than this are not kept for display.
const MAX_PREVIEW: usize = 1 << 20;

#[derive(Default)]
pub struct Tools {
    open: VecDeque<Call>,
    /// Some agents repeat a call's last update.
    finished: VecDeque<String>,
}

#[derive(Default)]
struct Call {
    id: String,
    name: Option<String>,
    title: String,
    kind: String,
    path: Option<String>,
    /// The latest content before the result. Some agents put the input there.
    preview: String,
    shown: bool,
}

/// What an update meant for the turn.
pub enum Change {
    Began,
    /// A call that edits, moves or deletes has succeeded, on this path if it named one.
    Wrote(Option<String>),
    WriteFailed,
    None,
}

impl Tools {
    /// `starts` tells a `tool_call` from a `tool_call_update`. Either may be a call's only update.
    pub fn update(&mut self, starts: bool, mut update: Box<Update>, out: &mut Output) -> Change {
        let Some(id) = update.tool_call_id.take() else {
            return Change::None;
        };
        if starts {
            // Some providers number calls from zero in every step.
            self.finished.retain(|finished| *finished != id);
        } else if self.finished.contains(&id) {
            return Change::None;
        }
        let known = self
            .open
            .iter()
            .position(|call| call.id == id)
            .and_then(|at| self.open.remove(at));
        let change = if known.is_none() {
            Change::Began
        } else {
            Change::None
        };
        let mut call = known.unwrap_or_else(|| Call {
            id,
            ..Call::default()
        });
        let content = update.content.take().unwrap_or_default();
        call.learn(&mut update, content.path.clone());
        let input = update.take_input();

        let failed = update.status.as_deref() == Some("failed");
        if !failed && update.status.as_deref() != Some("completed") {
            call.run(input, content, out);
            if self.open.len() >= MAX_OPEN {
                self.open.pop_front();
            }
            self.open.push_back(call);
            return change;
        }
        call.show(input, out);
        let output = match (content, update.take_output()) {
            (Content { text, .. }, _) if !text.is_empty() => text,
            (_, Some(output)) => json::text(&output),
            (Content { path, .. }, None) => path
                .map(|path| format!("changed {path}"))
                .unwrap_or_default(),
        };
        out.tool_result(&call.id, output, failed);
        if self.finished.len() >= MAX_REMEMBERED {
            self.finished.pop_front();
        }
        self.finished.push_back(call.id);
        match call.kind.as_str() {
            "edit" | "delete" | "move" if failed => Change::WriteFailed,
            "edit" | "delete" | "move" => Change::Wrote(call.path),
            _ => change,
        }
    }
}

impl Call {
    fn learn(&mut self, update: &mut Update, diff_path: Option<String>) {
        self.name = self
            .name
            .take()
            .or(update.name.take())
            .or(update.meta.tool_name.take());
        self.path = self
            .path
            .take()
            .or(diff_path)
            .or(update.locations.pop().map(|location| location.path));
        if let Some(kind) = update.kind.take() {
            self.kind = kind;
        }
        // Later titles describe the result, not the tool.
        if self.title.is_empty() {
            self.title = update.title.take().unwrap_or_default();
        }
    }

    fn run(&mut self, input: Option<Raw>, content: Content, out: &mut Output) {
        if self.shown {
            return out.progress();
        }
        if !content.text.is_empty() && content.text.len() <= MAX_PREVIEW {
            self.preview = content.text;
        }
        // Hermes shows a command this way, and never sends its input.
        if input.is_some() || self.preview.starts_with("$ ") {
            self.show(input, out);
        } else {
            out.tool_running(&self.id);
        }
    }

    fn show(&mut self, input: Option<Raw>, out: &mut Output) {
        if std::mem::replace(&mut self.shown, true) {
            return;
        }
        let preview = std::mem::take(&mut self.preview);
        // Kimi streams the arguments as JSON text.
        let input = input.or_else(|| json::parse(&preview).filter(|_| preview.starts_with('{')));
        let input = match (input, preview.strip_prefix("$ "), &self.path) {
            (Some(input), ..) => json::input(Some(input)),
            (None, Some(command), _) => json!({"command": command}).to_string(),
            (None, None, Some(path)) => json!({"path": path}).to_string(),
            (None, None, None) => json!({"title": self.title}).to_string(),
        };
        out.tool_use(&self.id, self.tool(), input);
    }

    /// A title is either "name: details" or a sentence.
    fn tool(&self) -> &str {
        let head = self.title.split(':').next().unwrap_or_default().trim();
        match (&self.name, self.kind.as_str()) {
            (Some(name), _) => name,
            _ if !head.is_empty() && !head.contains(' ') => head,
            (None, "" | "other") if !head.is_empty() => head,
            (None, "") => "tool",
            (None, kind) => kind,
        }
    }
}
