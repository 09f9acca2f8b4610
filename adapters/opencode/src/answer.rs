//! Telling the run's answer from what a compaction adds to the stream.
//!
//! When its context is full, version 1 has the model summarize the session, even after the answer.
//! It prints that summary as an ordinary step, with no mark. Then it usually tells the model to
//! continue, and the model replies once more.

/// Headings that opencode's template demands of every summary.
const SUMMARY_HEADINGS: [&str; 3] = ["## Objective", "## Work State", "## Next Move"];

/// The text of a step that ended the model's turn.
pub struct Reply {
    pub text: String,
    /// The reply stopped at the model's output limit.
    pub truncated: bool,
}

#[derive(Default)]
pub struct Answer {
    /// The replies that are known not to be summaries.
    text: String,
    /// `text` ends in a reply, and the agent has done no work since.
    finished: bool,
    /// The last reply in `text` stopped at the output limit.
    truncated: bool,
    /// The latest reply. What follows it may yet show that it was a summary.
    undecided: Option<Reply>,
    /// The next reply will be a summary.
    summary_due: bool,
}

impl Answer {
    /// Only a compaction makes opencode start a step after a reply, with no prompt in between.
    pub fn on_step_start(&mut self) {
        if self.undecided.is_some() {
            self.accept_undecided();
            self.summary_due = true;
        }
    }

    /// opencode compacts when the provider refuses a request as too long.
    pub fn on_context_overflow(&mut self) {
        self.accept_undecided();
        self.summary_due = true;
    }

    /// A summary calls no tools.
    pub fn on_tool_use(&mut self) {
        self.finished = false;
        self.summary_due = false;
    }

    pub fn on_reply(&mut self, reply: Reply) {
        let is_summary = self.summary_due || follows_summary_template(&reply.text);
        self.summary_due = false;
        if !is_summary {
            self.undecided = Some(reply);
        }
    }

    /// The prompt to continue comes just after a summary.
    pub fn on_compaction_prompt(&mut self) {
        self.undecided = None;
        self.summary_due = false;
    }

    /// For an agent that keeps its summaries out of the stream, so that its last reply counts.
    pub fn replace(&mut self, reply: Reply) {
        *self = Self::default();
        self.undecided = Some(reply);
        self.accept_undecided();
    }

    /// Whether the agent has answered, and has done no work since.
    pub fn is_finished(&self) -> bool {
        self.finished || self.undecided.is_some()
    }

    pub fn take_text(&mut self) -> String {
        self.accept_undecided();
        std::mem::take(&mut self.text)
    }

    fn accept_undecided(&mut self) {
        let Some(reply) = self.undecided.take() else {
            return;
        };

        // With no work since a whole answer, a reply only says that nothing is left to do.
        let has_whole_answer = self.finished && !self.truncated && !self.text.is_empty();
        if has_whole_answer {
            return;
        }

        let text = reply.text.trim();
        if !self.text.is_empty() && !text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.text.push_str(text);
        self.finished = true;
        self.truncated = reply.truncated;
    }
}

fn follows_summary_template(text: &str) -> bool {
    let has_line = |heading: &&str| text.lines().any(|line| line.trim() == *heading);
    SUMMARY_HEADINGS.iter().all(has_line)
}
