//! The history of a session that began under `agent exec`.
//!
//! That command cannot continue a session. So the tasks and answers are kept in the session's memo,
//! and a resume gets them before its own task.

use paseka_adapter::{Output, Request};

const MEMO: &str = "history";

/// A long history keeps this much of each end. The host drops a memo of more than 64 KiB.
const KEPT_END_BYTES: usize = 24 << 10;

const GAP: &str = "\n\n[Part of the history is left out here.]\n\n";

const INTRODUCTION: &str = "You are continuing a session. These are its earlier tasks and your \
    answers. Your tool calls are not shown, and what they changed is still in the workspace.";

/// The tasks and answers so far, including this run's.
pub struct History {
    text: String,
}

impl History {
    pub fn up_to_task(request: &Request) -> Self {
        let mut history = Self {
            text: earlier(request).unwrap_or_default().into(),
        };
        history.add("task", &request.prompt);
        history
    }

    pub fn add_answer(&mut self, answer: &str) {
        if !answer.trim().is_empty() {
            self.add("answer", answer);
        }
    }

    pub fn save(&self, out: &mut Output) {
        out.remember(MEMO, without_middle(&self.text));
    }

    fn add(&mut self, tag: &str, text: &str) {
        let text = text.trim();
        self.text.push_str(&format!("<{tag}>\n{text}\n</{tag}>\n"));
    }
}

/// What the earlier runs saved. `None` if there were none, or if OpenClaw keeps the session.
pub fn earlier(request: &Request) -> Option<&str> {
    request.memo(MEMO).filter(|text| !text.is_empty())
}

/// For a session that OpenClaw keeps from now on.
pub fn forget(out: &mut Output) {
    out.remember(MEMO, "");
}

/// The system prompt, any history that OpenClaw lacks, and the task.
pub fn whole_prompt(request: &Request) -> String {
    let Some(history) = earlier(request) else {
        return request.joined_with("\n\n");
    };

    let mut parts = Vec::new();
    if let Some(system) = &request.system_prompt {
        parts.push(system.text.as_str());
    }
    parts.extend([
        INTRODUCTION,
        history.trim_end(),
        "The new task:",
        &request.prompt,
    ]);
    parts.join("\n\n")
}

/// The cuts fall between words, as the host could not mask half of a secret.
fn without_middle(text: &str) -> String {
    if text.len() <= 2 * KEPT_END_BYTES {
        return text.into();
    }

    let bytes = text.as_bytes();
    let head = &bytes[..KEPT_END_BYTES];
    let head_end = head.iter().rposition(u8::is_ascii_whitespace).unwrap_or(0);

    let earliest_tail = bytes.len() - KEPT_END_BYTES;
    let tail = &bytes[earliest_tail..];
    let tail_start = match tail.iter().position(u8::is_ascii_whitespace) {
        Some(offset) => earliest_tail + offset,
        None => bytes.len(),
    };
    [&text[..head_end], GAP, &text[tail_start..]].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_history_keeps_both_ends_in_whole_words() {
        let text = format!("first {}last", "слово ".repeat(20_000));
        let kept = without_middle(&text);
        assert!(kept.len() <= 2 * KEPT_END_BYTES + GAP.len());

        let (head, tail) = kept.split_once(GAP).unwrap();
        assert!(head.starts_with("first ") && head.ends_with(" слово"));
        assert!(tail.starts_with(" слово ") && tail.ends_with(" last"));
    }
}
