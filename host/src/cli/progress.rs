//! Showing a run to a person: its messages as they come, and then a short result.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::output::{self, BAD, BOLD, DIM, GOOD, PLAIN, WARN, paint};
use crate::base::{duration, text};
use crate::{Message, Outcome, Status, Usage};

/// How much of the text that was shown is kept, to tell whether the summary would repeat it.
const SHOWN_LIMIT: usize = 64 << 10;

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
    /// `live` draws a spinner with the elapsed time.
    pub fn new(label: &str, live: bool) -> Self {
        let spinner = live.then(|| {
            let style = ProgressStyle::with_template("{spinner} {prefix} {elapsed} {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_spinner());
            let spinner = ProgressBar::new_spinner()
                .with_style(style)
                .with_prefix(text::one_line(label, 60));
            spinner.enable_steady_tick(Duration::from_millis(120));
            spinner
        });
        Self {
            spinner,
            is_data: false,
            open_line: String::new(),
            shown: String::new(),
            warned: Vec::new(),
        }
    }

    /// For commands whose job is to print a transcript.
    pub fn transcript() -> Self {
        Self {
            is_data: true,
            ..Self::new("", false)
        }
    }

    pub fn is_live(&self) -> bool {
        self.spinner.is_some()
    }

    pub fn show(&mut self, message: &Message) {
        match message {
            Message::Text { content } => {
                self.open_line += content;
                self.shown = text::tail(
                    &[&self.shown, text::tail(content, SHOWN_LIMIT)].concat(),
                    SHOWN_LIMIT,
                )
                .into();
                match self.open_line.rfind('\n') {
                    Some(end) => {
                        let rest = self.open_line.split_off(end + 1);
                        self.print(&paint(PLAIN, self.open_line[..end].trim_end_matches('\r')));
                        self.open_line = rest;
                    }
                    None if self.open_line.len() > SHOWN_LIMIT => self.end_line(),
                    None => {}
                }
                self.doing(text::tail(&self.open_line, 100));
            }
            Message::Thinking { .. } => self.doing("thinking"),
            Message::ToolUse { tool, input, .. } => {
                self.end_line();
                self.print(&format!(
                    "{} {}",
                    paint(BOLD, format!("> {}", text::one_line(tool, 60))),
                    paint(DIM, text::one_line(input, 100))
                ));
                self.doing(tool);
            }
            Message::ToolResult {
                output,
                is_error: true,
                ..
            } => self.print(&paint(
                DIM,
                format!("  failed: {}", text::one_line(output, 160)),
            )),
            Message::ToolResult { .. } => self.doing(""),
            Message::Error { content } => {
                self.end_line();
                self.print(&format!(
                    "{} {}",
                    paint(BAD, "!"),
                    paint(PLAIN, text::one_line(content, 300))
                ));
            }
            Message::Log { level, content } if level == "warn" => self.warn(content),
            Message::Log { content, .. } => self.print(&paint(DIM, text::one_line(content, 200))),
            Message::Status { .. } => {}
        }
    }

    pub fn warn(&mut self, warning: &str) {
        if !self.warned.iter().any(|known| known == warning) && self.warned.len() < 1000 {
            self.print(&output::warning_line(warning));
            self.warned.push(warning.into());
        }
    }

    /// Prints the summary as data, and the rest of the outcome for the person.
    pub fn finish(mut self, outcome: &Outcome) {
        self.end_line();
        self.spinner.take().inspect(ProgressBar::finish_and_clear);
        let seen = (self.is_data || std::io::stdout().is_terminal())
            && self
                .shown
                .trim_end()
                .ends_with(text::tail(&outcome.summary, 4096));
        if !outcome.summary.is_empty() && !seen {
            output::plain(&outcome.summary);
        }
        outcome
            .warnings
            .iter()
            .for_each(|warning| self.warn(warning));
        let style = match outcome.status {
            Status::Completed => GOOD,
            Status::Failed | Status::Aborted => BAD,
            _ => WARN,
        };
        let reason = outcome
            .reason
            .map(|reason| text::name_of(&reason))
            .filter(|reason| *reason != text::name_of(&outcome.status));
        let took = duration::rounded(Duration::from_millis(outcome.duration_ms));
        self.print(&format!(
            "{}{} after {took}",
            paint(style, text::name_of(&outcome.status)),
            reason
                .map(|reason| format!(" ({reason})"))
                .unwrap_or_default()
        ));
        let changed: Vec<String> = outcome
            .config_changed
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        let rows = [
            ("error", outcome.error.clone()),
            ("hint", outcome.hint.clone()),
            ("usage", usage(&outcome.usage)),
            ("session", Some(outcome.agent_id.clone())),
            ("trace", Some(outcome.trace_id.clone())),
            ("record", Some(output::path(&outcome.run_dir))),
            ("branch", outcome.branch.clone()),
            ("patch", outcome.patch.as_deref().map(output::path)),
            ("changed", (!changed.is_empty()).then(|| changed.join(", "))),
        ];
        for (label, value) in rows
            .into_iter()
            .filter_map(|(label, value)| Some((label, value?)))
        {
            self.print(&format!(
                "  {} {}",
                paint(DIM, format!("{label:7}")),
                paint(PLAIN, value).replace('\n', "\n          ")
            ));
        }
    }

    pub fn end_line(&mut self) {
        if !self.open_line.is_empty() {
            let line = std::mem::take(&mut self.open_line);
            self.print(&paint(PLAIN, line));
        }
    }

    fn doing(&self, what: &str) {
        self.spinner
            .iter()
            .for_each(|spinner| spinner.set_message(text::one_line(what, 120)));
    }

    fn print(&self, painted: &str) {
        match &self.spinner {
            Some(spinner) => spinner.suspend(|| output::note(painted)),
            None if self.is_data => output::line(painted),
            None => output::note(painted),
        }
    }
}

pub fn usage(usage: &Usage) -> Option<String> {
    let Usage {
        input_tokens,
        output_tokens,
        cache_read_tokens,
        cache_write_tokens,
        cost_usd_ticks,
    } = *usage;
    let cost = if cost_usd_ticks == 0 {
        String::new()
    } else {
        format!(", ${:.4}", cost_usd_ticks as f64 / 1e10)
    };
    (*usage != Usage::default()).then(|| format!("{input_tokens} in, {output_tokens} out, {cache_read_tokens} cache read, {cache_write_tokens} cache write{cost}"))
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
    let own = outcome
        .exit_code
        .or(outcome.signal.map(|signal| 128 + signal))
        .filter(|code| *code != 0 && outcome.reason.is_none());
    own.and_then(|code| u8::try_from(code).ok())
        .unwrap_or_else(|| exit_code(outcome))
}
