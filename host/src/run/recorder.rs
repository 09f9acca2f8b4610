//! Writing down what a run says, with its secrets masked.

use std::borrow::Cow;
use std::sync::Arc;

use super::logs::{self, Logs};
use super::pipes::Stream;
use super::prepare::Prepared;
use super::warnings::{MOST_OF_A_KIND, Warnings};
use super::{Run, record};
use crate::adapter::check;
use crate::base::problem::{Doing, Problem};
use crate::base::{files, text};
use crate::model::message::Message;
use crate::model::outcome::Rebuff;
use crate::plan::SessionChoice;
use crate::plan::{Invocation, Spec};
use crate::secret::Fragments;
use crate::store::RunDir;
use crate::store::documents::{Meta, Speaker};

const STDERR_TAIL: usize = 2048;
const WARNING_LENGTH: usize = 2048;
const LAST_WORDS: usize = 2048;
const MEMO_LIMIT: usize = 64 << 10;

/// What a run writes down as it goes.
pub struct Recorder {
    pub run_dir: RunDir,
    pub meta: Meta,
    pub warnings: Warnings,
    /// The first write that failed. The run cannot go on without its record.
    pub failure: Option<Problem>,
    /// The agent has named its session in this attempt.
    pub session_named: bool,
    pub logs: Logs,
    spec: Arc<Spec>,
    stderr_tail: String,
    /// The end of what the agent has said. It is kept only for a fallback.
    last_words: Option<String>,
    fragments: Fragments,
    fragments_are_thinking: bool,
    paragraph: Paragraph,
}

/// Where the agent's text stands.
#[derive(Clone, Copy, PartialEq)]
enum Paragraph {
    /// It has said nothing since the start, or since its last tool call.
    None,
    Open,
    /// Its next text starts another message.
    Ended,
}

impl Recorder {
    /// Makes the run's directory. If that fails, nothing is left of it.
    pub(super) fn create(
        run: &Run,
        prepared: &Prepared,
        invocation: &Invocation,
    ) -> Result<Self, Problem> {
        let spec = &run.spec;
        let limit_mib = logs::limit_mib(&spec.environ)?;
        let run_dir = record::create_dir(&spec.site)?;
        let mut recorder = match Self::create_in(run_dir, run, prepared, invocation, limit_mib) {
            Ok(recorder) => recorder,
            Err(problem) => {
                record::remove_dir(&spec.site);
                return Err(problem);
            }
        };
        for warning in spec.warnings.iter().chain(&prepared.warnings) {
            recorder.warn(&warning.to_string());
        }
        recorder.warn_of(invocation);
        Ok(recorder)
    }

    fn create_in(
        run_dir: RunDir,
        run: &Run,
        prepared: &Prepared,
        invocation: &Invocation,
        limit_mib: u64,
    ) -> Result<Self, Problem> {
        let logs = Logs::create(&run_dir, limit_mib, run.shared.clone())?;
        let mut meta = record::first_meta(&run.spec, prepared);
        meta.fallback_of = run
            .predecessor
            .as_ref()
            .map(|earlier| earlier.agent_id.clone());
        record::write(&run_dir, &run.spec, invocation, &meta)?;
        Ok(Self {
            run_dir,
            meta,
            warnings: Warnings::default(),
            failure: None,
            session_named: false,
            logs,
            spec: run.spec.clone(),
            stderr_tail: String::new(),
            last_words: run.has_fallback.then(String::new),
            fragments: Fragments::default(),
            fragments_are_thinking: false,
            paragraph: Paragraph::None,
        })
    }

    /// Stores a new invocation as `plan.json`, and passes its warnings on.
    pub fn plan(&mut self, invocation: &Invocation) -> Result<(), Problem> {
        self.warn_of(invocation);
        let json = record::plan_json(&self.spec, invocation)?;
        self.run_dir.write(RunDir::PLAN, &json)
    }

    /// Forgets what the last attempt said about its session.
    pub fn begin_again(&mut self, invocation: &Invocation) {
        let resume = invocation.request.resume.as_ref();
        self.session_named = false;
        self.meta.provider_session_id = resume.map(|resume| resume.session_id.clone());
        if matches!(invocation.situation.session, SessionChoice::Fresh) {
            self.meta.memo.clear();
        }
        self.save_meta();
    }

    pub fn running(&mut self, pid: u32) {
        let written = self.run_dir.write_progress(&self.meta, Some(pid));
        self.note_failure(written);
    }

    /// Notes that no agent is at work, and why if the run waits for a provider.
    pub fn pause(&mut self, rebuff: Option<Rebuff>) {
        let written = self.run_dir.write_pause(&self.meta, rebuff);
        self.note_failure(written);
    }

    /// Says which stage of its own the launcher has come to.
    pub fn stage(&mut self, status: &str, detail: &str) {
        let detail = text::one_line(&self.spec.secrets.hide(detail), 400);
        self.append_own(&Message::Status {
            status: status.into(),
            detail: Some(detail),
            session_id: None,
        });
    }

    pub fn last_words(&self) -> &str {
        self.last_words.as_deref().unwrap_or_default()
    }

    /// Logs whole lines of the agent's output, and gives them as the adapter may see them.
    pub fn output(&mut self, stream: Stream, bytes: Vec<u8>) -> String {
        let spec = self.spec.clone();
        let (text, invalid_bytes) = match String::from_utf8(bytes) {
            Ok(text) => (text, None),
            Err(invalid) => {
                let bytes = invalid.into_bytes();
                (String::from_utf8_lossy(&bytes).into_owned(), Some(bytes))
            }
        };

        // Output with no secret is logged byte for byte.
        if spec.secrets.find(&text).is_none() {
            self.log(
                stream,
                &text,
                invalid_bytes.as_deref().unwrap_or(text.as_bytes()),
            );
            return text;
        }
        let hidden = spec.secrets.hide_lines(&text);
        self.log(stream, &hidden, hidden.as_bytes());
        spec.secrets.refer_lines(&text).into_owned()
    }

    fn log(&mut self, stream: Stream, text: &str, bytes: &[u8]) {
        if stream == Stream::Stderr {
            text::push_tail(&mut self.stderr_tail, text, STDERR_TAIL);
        }
        let written = self.logs.output(stream, bytes);
        self.note_failure(written);
    }

    pub fn stderr_tail(&self) -> &str {
        self.stderr_tail.trim()
    }

    pub fn message(&mut self, mut message: Message) {
        match message {
            Message::Text { content, .. } => return self.fragment(content, false),
            Message::Thinking { content } => return self.fragment(content, true),
            Message::ToolUse { .. } | Message::ToolResult { .. } => {
                self.release_fragment();
                self.paragraph = Paragraph::None;
            }
            Message::Status { .. } | Message::Error { .. } | Message::Log { .. } => {}
        }
        self.mask(&mut message);
        self.logs.message(message);
    }

    fn mask(&self, message: &mut Message) {
        let secrets = &self.spec.secrets;
        match message {
            Message::ToolUse {
                tool,
                call_id,
                input,
            } => {
                secrets.hide_in(tool);
                secrets.hide_in(call_id);
                if let Cow::Owned(hidden) = secrets.hide_lines(input) {
                    *input = hidden;
                }
            }
            Message::ToolResult {
                tool,
                call_id,
                output,
                ..
            } => {
                secrets.hide_in(tool);
                secrets.hide_in(call_id);
                secrets.hide_in(output);
            }
            Message::Log { level, content } => {
                secrets.hide_in(level);
                secrets.hide_in(content);
            }
            Message::Status { status, .. } => secrets.hide_in(status),
            Message::Text { content, .. }
            | Message::Thinking { content }
            | Message::Error { content } => secrets.hide_in(content),
        }
    }

    /// Adds a warning of the launcher's to the transcript and to the outcome, once.
    pub fn warn(&mut self, warning: &str) {
        let warning = self.spec.secrets.hide_and_clip(warning, WARNING_LENGTH);
        if !self.warnings.add(&warning) {
            return;
        }
        self.append_own(&Message::warning(warning));
    }

    fn append_own(&mut self, message: &Message) {
        let written = self.logs.own_message(message);
        self.note_failure(written);
    }

    /// As [`Recorder::warn`], for a list whose length is up to the agent.
    pub fn warn_of_each(&mut self, warnings: &[String], what: &str) {
        for warning in warnings.iter().take(MOST_OF_A_KIND) {
            self.warn(warning);
        }
        if warnings.len() > MOST_OF_A_KIND {
            let omitted = warnings.len() - MOST_OF_A_KIND;
            self.warn(&format!("{omitted} more {what} are left out"));
        }
    }

    pub fn warn_for_adapter(&mut self, warning: &str) {
        let warning = self.spec.secrets.hide_and_clip(warning, WARNING_LENGTH);
        if self.warnings.add_from_adapter(&warning) {
            self.logs.message(Message::warning(warning));
        }
    }

    fn warn_of(&mut self, invocation: &Invocation) {
        for warning in &invocation.launch.warnings {
            self.warn_for_adapter(warning);
        }
        for warning in &invocation.warnings {
            self.warn(&warning.to_string());
        }
    }

    /// Says what the limits have kept out of the record.
    pub fn warn_of_omissions(&mut self) {
        let mut warnings = Vec::new();
        warnings.extend(self.warnings.omission());
        for log in self.logs.all() {
            if log.is_cut() {
                warnings.push(format!(
                    "{} is cut at its size limit; {} raises that",
                    log.name,
                    logs::LIMIT_VARIABLE
                ));
            }
        }
        for warning in warnings {
            self.warn(&warning);
        }
    }

    /// Stores the agent's id at once, so that even a run that is killed can be resumed.
    pub fn session_id(&mut self, id: String) {
        if !check::is_session_id(&id) || self.spec.secrets.find(&id).is_some() {
            return self
                .warn("the agent's session id is malformed, so the session cannot be resumed");
        }
        if self.session_named && self.meta.provider_session_id.as_ref() == Some(&id) {
            return;
        }
        self.session_named = true;
        self.meta.provider_session_id = Some(id.clone());
        self.save_meta();
        self.logs.message(Message::Status {
            status: "session".into(),
            detail: None,
            session_id: Some(id),
        });
    }

    pub fn remember(&mut self, key: String, mut value: String) {
        self.spec.secrets.hide_in(&mut value);
        let mut size = key.len() + value.len();
        for (other_key, other_value) in &self.meta.memo {
            if *other_key != key {
                size += other_key.len() + other_value.len();
            }
        }
        if size <= MEMO_LIMIT && self.meta.memo.get(&key) != Some(&value) {
            self.meta.memo.insert(key, value);
            self.save_meta();
        }
    }

    pub fn save_meta(&mut self) {
        let written = self.run_dir.write_json(RunDir::META, &self.meta);
        self.note_failure(written);
    }

    /// Adds what a chat's agent last showed to the chat's transcript.
    pub fn last_screen(&self, screen: &str) {
        if !screen.is_empty() {
            let screen = self.spec.secrets.hide(screen);
            let _ = self.run_dir.transcribe(Speaker::Agent, &screen);
        }
    }

    /// Writes back the files that a resume goes by, if the agent has changed them. It gives the
    /// names of all that are now as the launcher wrote them.
    pub fn restore_own_files(&mut self) -> Result<Vec<&'static str>, Problem> {
        let meta =
            files::pretty_json(&self.meta).doing("write", &self.run_dir.file(RunDir::META))?;
        let mut own_files = record::fixed_files(&self.spec)?;
        own_files.push((RunDir::META, meta));

        let folder = self.run_dir.folder()?;
        let mut names = Vec::new();
        for (name, content) in own_files {
            let found = folder.read(name, content.len() as u64 + 1);
            if found.as_ref() != Some(&content) {
                folder.replace(name, &content)?;
                self.warn(&format!(
                    "the run's own {name} was changed, and is restored"
                ));
            }
            names.push(name);
        }
        if !names.contains(&RunDir::SYSTEM) && self.run_dir.has(RunDir::SYSTEM) {
            folder.remove(RunDir::SYSTEM);
        }
        Ok(names)
    }

    /// Has the messages so far written, and their readers woken. In a flood it does not wait for that.
    pub fn pass_on(&mut self) {
        let written = self.logs.pass_on();
        self.note_failure(written);
    }

    /// Returns once all that was recorded is in its file.
    pub fn flush(&mut self) {
        let written = self.logs.flush();
        self.note_failure(written);
    }

    /// Writes what was held back in case it began a secret.
    pub fn release_fragment(&mut self) {
        let rest = self.fragments.flush(&self.spec.secrets);
        self.append_fragment(rest, false);
    }

    /// What is held back stays so, since a secret may go on in the next message.
    pub fn end_paragraph(&mut self) {
        if self.paragraph == Paragraph::Open {
            self.paragraph = Paragraph::Ended;
        }
    }

    fn fragment(&mut self, content: String, is_thinking: bool) {
        if is_thinking != self.fragments_are_thinking {
            self.release_fragment();
            self.fragments_are_thinking = is_thinking;
        }
        if !is_thinking && self.paragraph == Paragraph::Ended {
            return self.begin_paragraph(content);
        }
        if !is_thinking {
            self.paragraph = Paragraph::Open;
        }
        let shown = self.fragments.push(&self.spec.secrets, content);
        self.append_fragment(shown, false);
    }

    /// What was held back belongs to the paragraph before, unless it has become part of a secret.
    fn begin_paragraph(&mut self, content: String) {
        let held = self.fragments.held().to_owned();
        let mut shown = self.fragments.push(&self.spec.secrets, content);
        if shown.starts_with(&held) {
            shown.drain(..held.len());
            self.append_fragment(held, false);
        }
        if !shown.is_empty() {
            self.paragraph = Paragraph::Open;
            self.append_fragment(shown, true);
        }
    }

    fn append_fragment(&mut self, content: String, new_paragraph: bool) {
        if content.is_empty() {
            return;
        }
        if self.fragments_are_thinking {
            self.logs.message(Message::Thinking { content });
        } else {
            if let Some(last_words) = &mut self.last_words {
                text::push_tail(last_words, &content, LAST_WORDS);
            }
            self.logs.message(Message::Text {
                content,
                new_paragraph,
            });
        }
    }

    fn note_failure(&mut self, written: Result<(), Problem>) {
        if let Err(problem) = written {
            self.failure.get_or_insert(problem);
        }
    }
}
