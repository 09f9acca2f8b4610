//! Writing down what a run says, with its secrets masked.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use super::pipes::Stream;
use super::shared::Shared;
use crate::adapter::check;
use crate::base::problem::{Doing, Problem};
use crate::base::{files, text};
use crate::model::message::Message;
use crate::secret::{Fragments, Secrets};
use crate::store::RunDir;
use crate::store::documents::Meta;

const STDERR_TAIL: usize = 2048;
const MOST_WARNINGS: usize = 64;
const MOST_OPEN_TOOLS: usize = 4096;
const MEMO_LIMIT: usize = 64 << 10;

pub struct Recorder {
    pub run: RunDir,
    pub meta: Meta,
    pub secrets: Secrets,
    pub warnings: Vec<String>,
    /// The first write that failed. The run cannot go on without its record.
    pub failure: Option<Problem>,
    pub tool_used: bool,
    /// The agent has named its session in this attempt.
    pub session_seen: bool,
    shared: Arc<Shared>,
    messages: File,
    stdout: File,
    unwritten: Vec<u8>,
    stderr_tail: String,
    fragments: Fragments,
    /// Whether the held fragment is reasoning.
    thinking: bool,
    tools: HashMap<String, String>,
}

impl Recorder {
    pub fn create(
        run: RunDir,
        meta: Meta,
        secrets: Secrets,
        shared: Arc<Shared>,
    ) -> Result<Self, Problem> {
        let open = |name| {
            files::private()
                .append(true)
                .open(run.file(name))
                .doing("write", &run.file(name))
        };
        let (messages, stdout, _) = (
            open(RunDir::MESSAGES)?,
            open(RunDir::STDOUT)?,
            open(RunDir::STDERR)?,
        );
        let (warnings, failure, unwritten, stderr_tail, fragments, tools) = Default::default();
        Ok(Self {
            run,
            meta,
            secrets,
            warnings,
            failure,
            tool_used: false,
            session_seen: false,
            shared,
            messages,
            stdout,
            unwritten,
            stderr_tail,
            fragments,
            thinking: false,
            tools,
        })
    }

    /// Logs whole lines of the agent's output, and gives them as the adapter may see them.
    pub fn output(&mut self, stream: Stream, bytes: Vec<u8>) -> String {
        let (text, raw) = match String::from_utf8(bytes) {
            Ok(text) => (text, None),
            Err(invalid) => (
                String::from_utf8_lossy(invalid.as_bytes()).into_owned(),
                Some(invalid.into_bytes()),
            ),
        };
        let masked = self.secrets.find(&text).is_some().then(|| {
            (
                self.secrets.hide_lines(&text).into_owned(),
                self.secrets.refer_lines(&text).into_owned(),
            )
        });
        let shown = masked.as_ref().map_or(&text, |(hidden, _)| hidden);
        let logged = raw
            .as_deref()
            .filter(|_| masked.is_none())
            .unwrap_or(shown.as_bytes());
        let (name, written) = match stream {
            Stream::Stdout => (RunDir::STDOUT, self.stdout.write_all(logged)),
            // Opened for each write, since a hundred sessions would otherwise hold a hundred idle descriptors.
            Stream::Stderr => (
                RunDir::STDERR,
                files::private()
                    .append(true)
                    .open(self.run.file(RunDir::STDERR))
                    .and_then(|mut log| log.write_all(logged)),
            ),
        };
        if stream == Stream::Stderr {
            self.stderr_tail = text::tail(
                &[&self.stderr_tail, text::tail(shown, STDERR_TAIL)].concat(),
                STDERR_TAIL,
            )
            .into();
        }
        if let Err(error) = written {
            self.fail(Err(Problem::io("write", &self.run.file(name), &error)));
        }
        masked.map_or(text, |(_, referred)| referred)
    }

    pub fn stderr_tail(&self) -> &str {
        self.stderr_tail.trim()
    }

    pub fn message(&mut self, mut message: Message) {
        match &mut message {
            Message::Text { content } => return self.fragment(false, std::mem::take(content)),
            Message::Thinking { content } => return self.fragment(true, std::mem::take(content)),
            Message::ToolUse {
                tool,
                call_id,
                input,
            } => {
                self.release_fragment();
                if let std::borrow::Cow::Owned(hidden) = self.secrets.hide_lines(input) {
                    *input = hidden;
                }
                [&mut *tool, &mut *call_id]
                    .into_iter()
                    .for_each(|text| self.secrets.hide_in(text));
                if self.tools.len() < MOST_OPEN_TOOLS {
                    self.tools.insert(call_id.clone(), tool.clone());
                }
                self.tool_used = true;
            }
            Message::ToolResult {
                tool,
                call_id,
                output,
                ..
            } => {
                self.release_fragment();
                [&mut *tool, &mut *call_id, output]
                    .into_iter()
                    .for_each(|text| self.secrets.hide_in(text));
                if let Some(name) = self.tools.remove(call_id).filter(|_| tool.is_empty()) {
                    *tool = name;
                }
            }
            Message::Status { status: text, .. } | Message::Error { content: text } => {
                self.secrets.hide_in(text)
            }
            Message::Log { level, content } => [level, content]
                .into_iter()
                .for_each(|text| self.secrets.hide_in(text)),
        }
        self.append(&message);
    }

    /// Adds a warning to the transcript and to the outcome, once.
    pub fn warn(&mut self, warning: &str) {
        let warning = text::clip(&self.secrets.hide(warning), 2048).into_owned();
        if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
            self.append(&Message::Log {
                level: "warn".into(),
                content: warning.clone(),
            });
            self.warnings.push(warning);
        }
    }

    /// Stores the agent's id at once, so that even a run that is killed can be resumed.
    pub fn session_id(&mut self, id: String) {
        if !check::is_session_id(&id) || self.secrets.find(&id).is_some() {
            return self
                .warn("the agent's session id is malformed, so the session cannot be resumed");
        }
        if !std::mem::replace(&mut self.session_seen, true)
            || self.meta.provider_session_id.as_ref() != Some(&id)
        {
            self.meta.provider_session_id = Some(id.clone());
            self.save_meta();
            self.append(&Message::Status {
                status: "session".into(),
                session_id: Some(id),
            });
        }
    }

    pub fn remember(&mut self, key: String, mut value: String) {
        self.secrets.hide_in(&mut value);
        let others: usize = self
            .meta
            .memo
            .iter()
            .filter(|(known, _)| **known != key)
            .map(|(key, value)| key.len() + value.len())
            .sum();
        if others + key.len() + value.len() <= MEMO_LIMIT
            && self.meta.memo.get(&key) != Some(&value)
        {
            self.meta.memo.insert(key, value);
            self.save_meta();
        }
    }

    pub fn save_meta(&mut self) {
        self.fail(self.run.write_meta(&self.meta));
    }

    pub fn fail(&mut self, result: Result<(), Problem>) {
        self.failure = self.failure.take().or(result.err());
    }

    /// Writes the messages so far, and wakes their readers.
    pub fn flush(&mut self) {
        if self.unwritten.is_empty() {
            return;
        }
        if let Err(error) = self.messages.write_all(&self.unwritten) {
            self.fail(Err(Problem::io(
                "write",
                &self.run.file(RunDir::MESSAGES),
                &error,
            )));
        }
        self.unwritten.clear();
        self.unwritten.shrink_to(1 << 20);
        self.shared.update(|progress| progress.version += 1);
    }

    /// Writes what was held back in case it began a secret.
    pub fn release_fragment(&mut self) {
        let rest = self.fragments.flush(&self.secrets);
        self.append_fragment(rest);
    }

    fn fragment(&mut self, thinking: bool, content: String) {
        if thinking != self.thinking {
            self.release_fragment();
            self.thinking = thinking;
        }
        let shown = self.fragments.push(&self.secrets, content);
        self.append_fragment(shown);
    }

    fn append_fragment(&mut self, content: String) {
        if !content.is_empty() {
            self.append(&if self.thinking {
                Message::Thinking { content }
            } else {
                Message::Text { content }
            });
        }
    }

    fn append(&mut self, message: &Message) {
        if serde_json::to_writer(&mut self.unwritten, message).is_ok() {
            self.unwritten.push(b'\n');
        }
    }
}
