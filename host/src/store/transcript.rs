//! A window on a run's messages, which costs the same wherever in a long transcript it is.

use std::fs::File;
use std::os::unix::fs::FileExt;

use serde::Serialize;

use super::{RunDir, Tail};
use crate::base::text;
use crate::model::message::Message;

/// About how much of the transcript a window has.
const WINDOW_BYTES: u64 = 128 << 10;
/// The last window starts at a multiple of this, so that it seldom moves while a run writes.
const STEP_BYTES: u64 = WINDOW_BYTES / 2;
/// How much of one message's text a window has.
const TEXT_LIMIT: usize = 256 << 10;

#[derive(Default, Serialize)]
pub struct Window {
    pub messages: Vec<Placed>,
    /// The offset of the window before this one, unless this is the first.
    pub earlier: Option<u64>,
    /// The offset of the window after this one, unless this is the last.
    pub later: Option<u64>,
    /// The size of the whole transcript, in bytes.
    pub size: u64,
}

#[derive(Serialize)]
pub struct Placed {
    /// Where its line starts.
    pub at: u64,
    /// Only the start of its text is here.
    pub cut: bool,
    pub message: Message,
}

impl RunDir {
    /// The messages from the one that has the byte at `offset`, or else the last ones.
    pub fn window(&self, offset: Option<u64>) -> Window {
        let Some(file) = self
            .folder()
            .ok()
            .and_then(|folder| folder.reader(Self::MESSAGES))
        else {
            return Window::default();
        };
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        let last_offset = size.saturating_sub(STEP_BYTES) / STEP_BYTES * STEP_BYTES;
        let offset = offset.unwrap_or(last_offset).min(size);
        let start = start_of_line(&file, offset);
        let end = offset + WINDOW_BYTES;

        let mut messages = Vec::new();
        let mut tail = Tail::new(self, Self::MESSAGES, start);
        while tail.offset < end {
            let at = tail.offset;
            let Some(line) = tail.next_line() else {
                break;
            };
            if let Ok(mut message) = serde_json::from_slice(line) {
                let cut = shorten(&mut message);
                messages.push(Placed { at, cut, message });
            }
        }
        let has_more = tail.offset >= end && tail.offset < size;
        Window {
            messages,
            earlier: (start > 0).then(|| start.saturating_sub(WINDOW_BYTES)),
            later: has_more.then_some(tail.offset),
            size,
        }
    }
}

fn start_of_line(file: &File, offset: u64) -> u64 {
    let mut buffer = vec![0; STEP_BYTES as usize];
    let mut end = offset;
    while end > 0 {
        let start = end.saturating_sub(STEP_BYTES);
        let chunk = &mut buffer[..(end - start) as usize];
        if file.read_exact_at(chunk, start).is_err() {
            return end;
        }
        if let Some(newline) = memchr::memrchr(b'\n', chunk) {
            return start + newline as u64 + 1;
        }
        end = start;
    }
    0
}

/// Says whether that was needed.
fn shorten(message: &mut Message) -> bool {
    let words = match message {
        Message::Text { content, .. }
        | Message::Thinking { content }
        | Message::Error { content }
        | Message::Log { content, .. } => content,
        Message::ToolUse { input, .. } => input,
        Message::ToolResult { output, .. } => output,
        Message::Status { status, .. } => status,
    };
    let is_too_long = words.len() > TEXT_LIMIT;
    if is_too_long {
        *words = text::clip(words, TEXT_LIMIT).into_owned();
    }
    is_too_long
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn transcript(lengths: &[usize]) -> (tempfile::TempDir, RunDir, Vec<u64>) {
        let dir = tempfile::tempdir().unwrap();
        let run = RunDir::new(dir.path().into());
        let mut lines = String::new();
        let mut starts = Vec::new();
        for length in lengths {
            starts.push(lines.len() as u64);
            lines += &format!(
                "{{\"type\":\"text\",\"content\":\"{}\"}}\n",
                "x".repeat(*length)
            );
        }
        run.write(RunDir::MESSAGES, lines.as_bytes()).unwrap();
        (dir, run, starts)
    }

    fn starts_in(window: &Window) -> Vec<u64> {
        window.messages.iter().map(|placed| placed.at).collect()
    }

    proptest! {
        #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn paging_either_way_reaches_each_message_once(
            lengths in prop::collection::vec(prop_oneof![4 => 0..30_000usize, 1 => 100_000..300_000usize], 0..14),
        ) {
            let (_dir, run, starts) = transcript(&lengths);

            let mut forwards = Vec::new();
            let mut next = Some(0);
            while next.is_some() {
                let window = run.window(next);
                forwards.extend(starts_in(&window));
                next = window.later;
            }
            prop_assert_eq!(&forwards, &starts);

            let mut window = run.window(None);
            prop_assert_eq!(window.later, None);
            let mut backwards = starts_in(&window);
            while window.earlier.is_some() {
                window = run.window(window.earlier);
                backwards.extend(starts_in(&window));
            }
            backwards.sort();
            backwards.dedup();
            prop_assert_eq!(&backwards, &starts);
        }
    }
}
