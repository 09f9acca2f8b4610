//! What the host itself has seen of a turn. It keeps a verdict true, whichever adapter gave it.

use crate::adapter::contract::{Ending, Verdict};
use crate::base::problem::Problem;
use crate::base::text;
use crate::model::message::Message;

const COMPLAINT_LIMIT: usize = 600;
const STDERR_LIMIT: usize = 8 << 10;
/// How much of stderr is quoted.
const QUOTED_LINES: usize = 4;
const QUOTED_LINE_LENGTH: usize = 160;

const EMPTY_TURN: &str = "the agent's turn was empty: it gave no text, called no tool and used no \
     tokens";
const EMPTY_TURN_HINT: &str = "the provider may have sent an empty reply; check the model and the \
     prompt's size, and try again";

#[derive(Default)]
pub struct Evidence {
    /// The adapter has read a status from the output, so that is a protocol.
    pub has_seen_a_protocol: bool,
    has_said_something: bool,
    /// The last error or retry notice, unless the model has answered since.
    complaint: Option<String>,
    /// The end of stderr since the model last answered.
    stderr: String,
}

impl Evidence {
    pub fn note_message(&mut self, message: &Message) {
        match message {
            Message::Text { content, .. } if !content.trim().is_empty() => {
                self.has_said_something = true;
                self.forget_troubles();
            }
            Message::Thinking { .. } | Message::ToolUse { .. } => self.forget_troubles(),
            Message::Status { .. } => self.has_seen_a_protocol = true,
            Message::Error { content } => self.note_complaint(content),
            Message::Log { level, content } if level == "warn" || level == "error" => {
                self.note_complaint(content);
            }
            _ => {}
        }
    }

    pub fn note_stderr(&mut self, lines: &str) {
        text::push_tail(&mut self.stderr, lines, STDERR_LIMIT);
    }

    /// Fails a verdict of success for which the agent has given no text at all. The caller knows
    /// that it called no tool and used no tokens.
    pub fn refuse_silence(&self, verdict: &mut Verdict) {
        let has_text = self.has_said_something || !verdict.text.trim().is_empty();
        if verdict.ending == Ending::Completed && !has_text {
            verdict.ending = Ending::Failed;
            verdict.error = Some(EMPTY_TURN.into());
            verdict.hint = Some(EMPTY_TURN_HINT.into());
        }
    }

    /// Adds the cause that the agent named to a verdict that is no success.
    pub fn explain_verdict(&self, verdict: &mut Verdict) {
        if verdict.ending == Ending::Completed {
            return;
        }
        let error = verdict.error.take();
        let mut problem = Problem::new(error.unwrap_or_else(|| "the agent gave no reason".into()));
        problem.hint = verdict.hint.take();
        self.explain(&mut problem);
        verdict.error = Some(problem.message);
        verdict.hint = problem.hint;
    }

    /// An agent that has been complaining needs more than time.
    pub fn explain_timeout(&self, problem: &mut Problem) {
        if self.complaint.is_some() {
            let own_hint = problem.hint.take().unwrap_or_default();
            problem.hint = Some(format!("see first to what the agent reported; {own_hint}"));
        }
        self.explain(problem);
    }

    /// Adds the cause that the agent named, unless the problem has those words already.
    fn explain(&self, problem: &mut Problem) {
        if let Some(complaint) = &self.complaint
            && !has_words(&problem.message, complaint)
        {
            problem.message += &format!("; the agent last reported: {complaint}");
        }

        let mut lines = self.last_lines_of_stderr();
        lines.retain(|line| !has_words(&problem.message, line));
        if lines.is_empty() {
            return;
        }
        let quote = format!("the agent's stderr ends with: {}", lines.join(" | "));
        problem.hint = match problem.hint.take() {
            Some(hint) => Some(format!("{hint}; {quote}")),
            None => Some(quote),
        };
    }

    fn note_complaint(&mut self, words: &str) {
        if let Some(words) = text::non_blank(words) {
            self.complaint = Some(text::one_line(words, COMPLAINT_LIMIT));
        }
    }

    fn forget_troubles(&mut self) {
        self.complaint = None;
        self.stderr.clear();
    }

    /// A cause may be followed by a stack trace, which would push it out of the quote.
    fn last_lines_of_stderr(&self) -> Vec<String> {
        let mut quoted = Vec::new();
        for coloured in self.stderr.lines().rev() {
            let line = anstream::adapter::strip_str(coloured).to_string();
            let is_a_frame = line.trim_start().starts_with("at ");
            let is_routine = ["[INFO]", "[DEBUG]"]
                .iter()
                .any(|level| line.contains(level));
            if is_a_frame || is_routine || !line.contains(char::is_alphabetic) {
                continue;
            }
            let line = text::one_line(&line, QUOTED_LINE_LENGTH);
            if !quoted.contains(&line) {
                quoted.push(line);
            }
            if quoted.len() == QUOTED_LINES {
                break;
            }
        }
        quoted.reverse();
        quoted
    }
}

/// Whether `message` has the words, however they are spaced, and though they were cut short.
fn has_words(message: &str, words: &str) -> bool {
    let message = text::one_line(message, usize::MAX);
    message.contains(words.trim_end_matches('…'))
}
