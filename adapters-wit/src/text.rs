//! Plain output.

use crate::{Action, End, Message, Outcome, Output, Session};

/// The most of a plain answer that is kept. All of it is still in the run's `stdout.log`.
const ANSWER_LIMIT: usize = 1 << 20;

/// Reads an agent with no protocol: stdout is the answer, and the exit code decides.
#[derive(Debug, Default)]
pub struct TextSession {
    answer: String,
    cut: bool,
}

impl Session for TextSession {
    fn stdout(&mut self, line: &str, out: &mut Output) {
        // One message for each batch of lines, so that a chatty script stays cheap.
        match out.actions.last_mut() {
            Some(Action::Message(Message::Text(text))) => text.extend([line, "\n"]),
            _ => out.text([line, "\n"].concat()),
        }
        self.answer.extend([line, "\n"]);
        if self.answer.len() > ANSWER_LIMIT && !std::mem::replace(&mut self.cut, true) {
            out.warn("the output is over 1 MiB, so the summary has only its end; stdout.log has all of it");
        }
        keep_tail(&mut self.answer, ANSWER_LIMIT);
    }

    fn finish(&mut self, end: &End) -> Outcome {
        let text = tail(&self.answer, ANSWER_LIMIT).trim().to_owned();
        match end.code {
            Some(0) => Outcome::completed(text),
            _ => Outcome {
                text,
                ..Outcome::failed(end.explain("the command failed"))
            },
        }
    }
}

/// Removes the escape sequences that colour text on a terminal.
pub fn strip_ansi(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let mut plain = String::from(parts.next().unwrap_or_default());
    for part in parts {
        let end = part.find(|c| ('@'..='~').contains(&c));
        plain.push_str(end.map_or("", |end| &part[end + 1..]));
    }
    plain
}

/// The last `limit` bytes, less a character that the cut would split.
pub(crate) fn tail(text: &str, limit: usize) -> &str {
    let start = (text.len().saturating_sub(limit)..).find(|&start| text.is_char_boundary(start));
    &text[start.unwrap_or(0)..]
}

/// Bounds a growing text. It is cut only at twice the limit, so that appending stays linear.
pub(crate) fn keep_tail(text: &mut String, limit: usize) {
    if text.len() > 2 * limit {
        *text = tail(text, limit).to_owned();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_codes_go_and_text_stays() {
        assert_eq!(
            strip_ansi("\x1b[91m\x1b[1mError: \x1b[0mnot found\x1b["),
            "Error: not found"
        );
    }

    #[test]
    fn a_tail_never_splits_a_character() {
        assert_eq!(tail("aéé", 3), "é");
        assert_eq!(tail("ab", 3), "ab");
    }
}
