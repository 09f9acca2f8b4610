//! The final text of a turn.

use paseka_adapter::Output;

/// As much as the host takes in one line.
const LIMIT: usize = 32 << 20;

/// Keeps the last stretch of text that is not blank. Earlier ones are narration.
#[derive(Debug, Default)]
pub struct Answer {
    current: String,
    previous: String,
}

impl Answer {
    /// Adds a fragment to the stretch, and shows it.
    pub fn say(&mut self, text: String, out: &mut Output) {
        if self.current.len().saturating_add(text.len()) > LIMIT {
            self.current.clear();
            out.warn("the answer is over 32 MiB, so the summary has only its end");
        }
        self.current.push_str(&text);
        out.text(text);
    }

    /// Ends the stretch, because a tool call or another message begins.
    pub fn split(&mut self) {
        if !self.current.trim().is_empty() {
            std::mem::swap(&mut self.previous, &mut self.current);
        }
        self.current.clear();
    }

    /// Drops the stretch, because the agent is starting it again.
    pub fn discard(&mut self) {
        self.current.clear();
    }

    /// Takes the whole text of a message that came in fragments, shows what they missed, and ends it.
    pub fn complete(&mut self, text: String, out: &mut Output) {
        out.text(text.strip_prefix(self.current.as_str()).unwrap_or_default());
        if !text.is_empty() {
            self.current = text;
        }
        self.split();
    }

    /// The answer so far.
    pub fn text(&self) -> &str {
        match self.current.trim() {
            "" => self.previous.trim(),
            current => current,
        }
    }
}
