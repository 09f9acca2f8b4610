//! The final text of a turn.

use paseka_adapter::Output;

/// This is as much as the host takes in one line.
const MAX_MESSAGE_BYTES: usize = 32 << 20;

/// Keeps the agent's last message that is not blank. Earlier ones only narrate its work.
#[derive(Debug, Default)]
pub struct Answer {
    /// The message that is being streamed.
    current: String,
    /// The last finished message that is not blank.
    previous: String,
}

impl Answer {
    /// Adds a fragment to the current message, and shows it.
    pub fn append(&mut self, fragment: String, out: &mut Output) {
        self.mark_a_new_message(out);
        if self.current.len().saturating_add(fragment.len()) > MAX_MESSAGE_BYTES {
            self.current.clear();
            out.warn("the answer is over 32 MiB, so the summary has only its end");
        }
        self.current.push_str(&fragment);
        out.text(fragment);
    }

    /// Ends the current message, because a tool call or another message begins.
    pub fn end_message(&mut self) {
        if !self.current.trim().is_empty() {
            std::mem::swap(&mut self.previous, &mut self.current);
        }
        self.current.clear();
    }

    /// Drops the current message, because the agent is starting it again.
    pub fn discard_message(&mut self) {
        self.current.clear();
    }

    /// Ends the current message with its whole text, and shows the part that its fragments missed.
    pub fn complete_message(&mut self, whole_text: String, out: &mut Output) {
        self.mark_a_new_message(out);
        if let Some(missed) = whole_text.strip_prefix(self.current.as_str()) {
            out.text(missed);
        }
        if !whole_text.is_empty() {
            self.current = whole_text;
        }
        self.end_message();
    }

    fn mark_a_new_message(&self, out: &mut Output) {
        if self.current.is_empty() && !self.previous.is_empty() {
            out.new_paragraph();
        }
    }

    /// The answer so far.
    pub fn text(&self) -> &str {
        let current = self.current.trim();
        if current.is_empty() {
            self.previous.trim()
        } else {
            current
        }
    }
}
