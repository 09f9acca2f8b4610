//! The reader of plain output.

use crate::text::{keep_tail, tail};
use crate::{Action, End, Message, Outcome, Output, Session};

/// The most of a plain answer that is kept. All of it is still in the run's `stdout.log`.
const ANSWER_LIMIT: usize = 1 << 20;
const ANSWER_CUT_WARNING: &str =
    "the output is over 1 MiB, so the summary has only its end; stdout.log has more";

/// Reads an agent with no protocol: stdout is the answer, and the exit code decides.
#[derive(Debug, Default)]
pub struct TextSession {
    answer: String,
    /// The answer has passed its limit, and the user has been warned.
    cut: bool,
}

impl TextSession {
    fn add_to_answer(&mut self, line: &str, out: &mut Output) {
        self.answer.push_str(line);
        self.answer.push('\n');

        if self.answer.len() > ANSWER_LIMIT && !self.cut {
            self.cut = true;
            out.warn(ANSWER_CUT_WARNING);
        }
        keep_tail(&mut self.answer, ANSWER_LIMIT);
    }
}

impl Session for TextSession {
    fn stdout(&mut self, line: &str, out: &mut Output) {
        show_line(line, out);
        self.add_to_answer(line, out);
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let answer = tail(&self.answer, ANSWER_LIMIT).trim();
        if end.code == Some(0) {
            return Outcome::completed(answer);
        }

        Outcome::failed(end.explain("the command failed")).with_answer(answer)
    }
}

/// The lines of one batch share one message, so that a chatty script stays cheap.
fn show_line(line: &str, out: &mut Output) {
    if let Some(Action::Message(Message::Text(text))) = out.actions.last_mut() {
        text.push_str(line);
        text.push('\n');
    } else {
        out.text([line, "\n"].concat());
    }
}
