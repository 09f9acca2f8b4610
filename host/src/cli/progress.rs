//! Showing a run to a person: its messages as they come, and then a short result.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::output::{self, BAD, BOLD, DIM, Fields, GOOD, PLAIN, WARN, paint};
use crate::base::{duration, text};
use crate::model::message::Message;
use crate::model::outcome::{Outcome, Status};
use crate::model::usage::Usage;
use crate::model::usage::dollars;

/// How much of the text that was shown is kept, to tell whether the summary would repeat it.
const SHOWN_LIMIT: usize = 64 << 10;

/// A follower of an endless run must not grow without bound.
const MOST_WARNINGS: usize = 1000;

#[derive(Default)]
pub struct Progress {
    spinner: Option<ProgressBar>,
    /// The transcript is the command's data, so it goes to stdout.
    is_data: bool,
    /// Text that has no newline yet.
    open_line: String,
    shown: String,
    warned: Vec<String>,
}

impl Progress {
    /// It prints only what it is given, on stderr.
    pub fn quiet() -> Self {
        Self::default()
    }

    /// It also draws a spinner with the elapsed time.
    pub fn live(label: &str) -> Self {
        let template = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}");
        let spinner = ProgressBar::new_spinner()
            .with_style(template.unwrap_or_else(|_| ProgressStyle::default_spinner()))
            .with_prefix(text::one_line(label, 60));
        spinner.enable_steady_tick(Duration::from_millis(120));
        Self {
            spinner: Some(spinner),
            ..Self::default()
        }
    }

    /// For commands whose job is to print a transcript.
    pub fn transcript() -> Self {
        Self {
            is_data: true,
            ..Self::default()
        }
    }

    pub fn is_live(&self) -> bool {
        self.spinner.is_some()
    }

    pub fn show(&mut self, message: &Message) {
        match message {
            Message::Text {
                content,
                new_paragraph,
            } => {
                if *new_paragraph {
                    self.end_line();
                }
                self.show_text(content);
            }
            Message::Thinking { .. } => self.doing("thinking"),
            Message::ToolUse { tool, input, .. } => {
                self.end_line();
                let name = paint(BOLD, format!("> {}", text::one_line(tool, 60)));
                let input = paint(DIM, text::one_line(input, 100));
                self.print(&format!("{name} {input}"));
                self.doing(tool);
            }
            Message::ToolResult {
                output,
                is_error: true,
                ..
            } => {
                let why = text::one_line(output, 160);
                self.print(&paint(DIM, format!("  failed: {why}")));
            }
            Message::ToolResult { .. } => self.doing(""),
            Message::Error { content } => {
                self.end_line();
                let words = paint(PLAIN, text::one_line(content, 300));
                self.print(&format!("{} {words}", paint(BAD, "!")));
            }
            Message::Log { level, content } if level == "warn" => self.warn(content),
            Message::Log { content, .. } => self.print(&paint(DIM, text::one_line(content, 200))),
            Message::Status { .. } => self.show_stage(message),
        }
    }

    /// Shows the message only if it is about one of the launcher's own stages.
    pub fn show_stage(&mut self, message: &Message) {
        if let Message::Status {
            detail: Some(detail),
            ..
        } = message
        {
            self.end_line();
            self.print(&paint(BOLD, format!("* {detail}")));
            self.doing(detail);
        }
    }

    /// Prints the lines that are whole, and keeps the rest.
    fn show_text(&mut self, content: &str) {
        text::push_tail(&mut self.shown, content, SHOWN_LIMIT);
        self.open_line += content;
        if let Some(last_newline) = self.open_line.rfind('\n') {
            let whole_lines = self.open_line[..last_newline].trim_end_matches('\r');
            self.print(&paint(PLAIN, whole_lines));
            self.open_line.drain(..=last_newline);
        } else if self.open_line.len() > SHOWN_LIMIT {
            self.end_line();
        }
        self.doing(text::tail(&self.open_line, 100));
    }

    pub fn warn(&mut self, warning: &str) {
        if !self.warned.iter().any(|known| known == warning) && self.warned.len() < MOST_WARNINGS {
            self.print(&output::warning_line(warning));
            self.warned.push(warning.into());
        }
    }

    /// Prints the summary as data, and the rest of the outcome for the person.
    pub fn finish(mut self, outcome: &Outcome) {
        self.end_line();
        if let Some(spinner) = self.spinner.take() {
            spinner.finish_and_clear();
        }
        if let Some(typed) = &outcome.output {
            output::json(typed);
        } else if !outcome.summary.is_empty() && !self.has_shown(&outcome.summary) {
            output::plain(&outcome.summary);
        }
        for warning in &outcome.warnings {
            self.warn(warning);
        }

        self.print(&status_line(outcome));
        for [label, value] in details(outcome).0 {
            let label = paint(DIM, format!("{label:7}"));
            let value = paint(PLAIN, value).replace('\n', "\n          ");
            self.print(&format!("  {label} {value}"));
        }
        // Scripts for the Go implementation take the ids from lines of this form.
        self.print(&paint(
            DIM,
            format!(
                "  trace:     {}\n  agent:     {}",
                outcome.trace_id, outcome.agent_id
            ),
        ));
    }

    /// Whether the reader of stdout has just seen the summary, as the end of the transcript.
    fn has_shown(&self, summary: &str) -> bool {
        let sees_the_transcript = self.is_data || std::io::stdout().is_terminal();
        sees_the_transcript && self.shown.trim_end().ends_with(text::tail(summary, 4096))
    }

    pub fn end_line(&mut self) {
        if !self.open_line.is_empty() {
            let line = std::mem::take(&mut self.open_line);
            self.print(&paint(PLAIN, line));
        }
    }

    fn doing(&self, what: &str) {
        if let Some(spinner) = &self.spinner {
            spinner.set_message(text::one_line(what, 120));
        }
    }

    fn print(&self, painted: &str) {
        match &self.spinner {
            Some(spinner) => spinner.suspend(|| output::note(painted)),
            None if self.is_data => output::line(painted),
            None => output::note(painted),
        }
    }
}

fn status_line(outcome: &Outcome) -> String {
    let style = match outcome.status {
        Status::Completed => GOOD,
        Status::Failed | Status::Aborted => BAD,
        Status::Timeout | Status::Cancelled => WARN,
    };
    let status = text::name_of(&outcome.status);
    let mut line = paint(style, &status);
    if let Some(reason) = outcome.reason.as_ref().map(text::name_of)
        && reason != status
    {
        line += &format!(" ({reason})");
    }
    let took = duration::rounded(Duration::from_millis(outcome.duration_ms));
    format!("{line} after {took}")
}

fn details(outcome: &Outcome) -> Fields {
    let mut fields = Fields::default();
    fields.add_some("error", outcome.error.as_ref());
    fields.add_some("hint", outcome.hint.as_ref());
    if let Some(cause) = &outcome.cause {
        let until = outcome
            .retry_time()
            .map(|time| format!(", until {}", text::local_time(time)));
        fields.add("cause", text::name_of(cause) + &until.unwrap_or_default());
    }
    if let Some(last) = outcome
        .attempts
        .last()
        .filter(|_| outcome.gate.as_ref().is_some_and(|gate| gate.passed))
    {
        let lines: Vec<String> = last
            .checks
            .iter()
            .map(|gate| text::shell_line(&gate.command))
            .collect();
        fields.add("passed", lines.join(", "));
    }
    if outcome.attempts.len() > 1 {
        let kinds: Vec<String> = outcome
            .attempts
            .iter()
            .map(|attempt| text::name_of(&attempt.kind))
            .collect();
        fields.add(
            "tries",
            text::clip(&format!("{}: {}", kinds.len(), kinds.join(", ")), 200),
        );
    }
    fields.add_some(
        "after",
        outcome
            .fallback_of
            .as_ref()
            .map(|id| format!("{id}, as its fallback")),
    );
    if outcome.usage != Usage::default() {
        fields.add("usage", tokens(&outcome.usage) + &cost(outcome));
    } else if outcome.cost_unknown {
        fields.add("usage", "not reported, cost unknown");
    }
    if let Some(sandbox) = &outcome.sandbox
        && !sandbox.refused_hosts.is_empty()
    {
        fields.add(
            "refused",
            text::clip(&sandbox.refused_hosts.join(", "), 400),
        );
    }
    fields.add("session", &outcome.agent_id);
    fields.add("trace", &outcome.trace_id);
    fields.add("record", output::path(&outcome.run_dir));
    fields.add_some("branch", outcome.branch.as_ref());
    fields.add_some("patch", outcome.patch.as_deref().map(output::path));
    if !outcome.config_changed.is_empty() {
        let paths: Vec<_> = outcome
            .config_changed
            .iter()
            .map(|path| path.to_string_lossy())
            .collect();
        fields.add("changed", paths.join(", "));
    }
    fields
}

fn tokens(usage: &Usage) -> String {
    format!(
        "{} in, {} out, {} cache read, {} cache write",
        usage.input_tokens, usage.output_tokens, usage.cache_read_tokens, usage.cache_write_tokens
    )
}

/// What follows the tokens.
fn cost(outcome: &Outcome) -> String {
    match (outcome.usage.cost_usd_ticks, outcome.cost_unknown) {
        (0, false) => String::new(),
        (0, true) => ", cost unknown".into(),
        (ticks, false) => format!(", {}", dollars(ticks)),
        (ticks, true) => format!(", {} and an unknown cost besides", dollars(ticks)),
    }
}

pub fn exit_code(outcome: &Outcome) -> u8 {
    match outcome.status {
        Status::Completed => 0,
        Status::Failed | Status::Aborted => super::FAILED,
        Status::Timeout => super::TIMED_OUT,
        Status::Cancelled => super::CANCELLED,
    }
}

/// In a chat the agent's own exit status passes through.
pub fn chat_exit_code(outcome: &Outcome) -> u8 {
    let of_signal = outcome.signal.map(|signal| 128 + signal);
    if outcome.reason.is_none()
        && let Some(own) = outcome.exit_code.or(of_signal)
        && let Ok(own @ 1..) = u8::try_from(own)
    {
        return own;
    }
    exit_code(outcome)
}
