//! Telling the model's answer from its narration, and from the agent's own messages.

use paseka_adapter::Outcome;

use crate::event::Message;

#[derive(Default)]
pub struct Answer {
    model_has_replied: bool,
    /// What the main agent last said in this turn, unless it has called a tool since.
    last_text: String,
    /// What the agent last said in its own name, unless the model has replied since.
    own_message: Option<String>,
    /// The answer of the last turn that had one.
    finished: String,
}

impl Answer {
    pub fn note_reply(&mut self, message: &Message) {
        self.model_has_replied = true;
        self.own_message = None;
        if let Some(text) = message.closing_text() {
            self.last_text = text;
        }
    }

    pub fn note_own_message(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.own_message = Some(text);
        }
    }

    /// One of the agent's own commands needs no model, and what it prints is the answer.
    pub fn note_local_command(&mut self) {
        self.own_message = None;
    }

    pub fn own_message(&self) -> Option<&str> {
        self.own_message.as_deref()
    }

    pub fn last_text(&self) -> &str {
        &self.last_text
    }

    pub fn finished(&self) -> &str {
        &self.finished
    }

    /// Takes the verdict of a `result`, and gives it back with the best answer so far.
    pub fn end_turn(&mut self, verdict: Outcome) -> Outcome {
        let last_text = std::mem::take(&mut self.last_text);
        if verdict.error.is_some() {
            return verdict;
        }

        // A result repeats the last message, even if that is not the model's.
        let is_own_message = self.own_message() == Some(&verdict.text);
        if is_own_message && !self.model_has_replied {
            return Outcome::failed(format!("no model answered: {}", verdict.text));
        }

        if !is_own_message && !verdict.text.trim().is_empty() {
            self.finished = verdict.text;
        } else if !last_text.trim().is_empty() {
            self.finished = last_text;
        } else if self.finished.is_empty() {
            return verdict;
        }
        Outcome::completed(&self.finished)
    }
}
