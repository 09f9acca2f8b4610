//! The flags that describe one launch. The groups have no doc comments, which clap would show as a command's help.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use crate::Request;
use crate::base::problem::{Doing, Problem, Result};
use crate::base::{duration, files};
use crate::plan::BODY_LIMIT;

// What to say to the agent, and what to set above the files.
#[derive(Args, Default)]
pub struct Task {
    /// The task
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// Read the task from a file, or with `-` from stdin
    #[arg(long, value_name = "FILE", conflicts_with = "body")]
    body_file: Option<PathBuf>,
    /// An alias or a model id
    #[arg(long)]
    model: Option<String>,
    /// Run without asking a human; `--yolo=false` turns it off
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    yolo: Option<bool>,
    /// Change nothing; wins over yolo
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    plan: Option<bool>,
    /// Publish no events on the bus
    #[arg(long)]
    no_bus: bool,
    /// More arguments for the agent
    #[arg(last = true, value_name = "EXTRA ARGS")]
    extra_args: Vec<String>,
}

// What only a new launch can choose.
#[derive(Args)]
pub struct Setting {
    /// The text of a template, to render as the prompt
    #[arg(long, value_name = "TEMPLATE", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// One of the bee's intents
    #[arg(long)]
    intent: Option<String>,
    /// Join this trace, and share its worktree and events
    #[arg(long, value_name = "ID")]
    trace: Option<String>,
    /// Work in this sector of the colony
    #[arg(long, value_name = "NAME")]
    sector: Option<String>,
}

// What only an unattended run has.
#[derive(Args)]
pub struct Unattended {
    /// End the run after this long, such as 90s or 1h30m
    #[arg(long, value_name = "DURATION", value_parser = |text: &str| duration::parse(text).map_err(|problem| problem.to_string()))]
    timeout: Option<Duration>,
    /// Write changes.patch even outside a worktree
    #[arg(long)]
    diff: bool,
    /// Ask for the agent's plain output, at the cost of usage, session id and watchdogs
    #[arg(long)]
    raw: bool,
    /// Let `paseka session say` reach the live turn
    #[arg(long)]
    steerable: bool,
}

// All the flags of `bee run`.
#[derive(Args)]
pub struct RunFlags {
    #[command(flatten)]
    task: Task,
    #[command(flatten)]
    setting: Setting,
    #[command(flatten)]
    unattended: Unattended,
}

impl Task {
    pub fn apply(self, request: Request) -> Result<Request> {
        let body = self
            .body_file
            .as_deref()
            .map(read_body)
            .transpose()?
            .or(self.body);
        let mut request = Request { body, ..request }
            .no_bus(self.no_bus)
            .extra_args(self.extra_args);
        (
            request.overrides.model,
            request.overrides.yolo,
            request.overrides.plan,
        ) = (self.model, self.yolo, self.plan);
        Ok(request)
    }

    pub fn has_body(&self) -> bool {
        self.body.is_some() || self.body_file.is_some()
    }
}

impl Setting {
    pub fn apply(self, request: Request) -> Request {
        Request {
            prompt: self.prompt,
            trace: self.trace,
            sector: self.sector,
            ..request
        }
        .intent(self.intent.unwrap_or_default())
    }
}

impl Unattended {
    pub fn apply(self, request: Request) -> Request {
        let request = Request {
            raw: self.raw,
            ..request
        }
        .diff(self.diff)
        .steerable(self.steerable);
        self.timeout.into_iter().fold(request, Request::timeout)
    }
}

impl RunFlags {
    pub fn apply(self, request: Request) -> Result<Request> {
        self.task
            .apply(self.setting.apply(self.unattended.apply(request)))
    }
}

/// Reads a file, a pipe or stdin, up to a limit.
pub fn read_input(path: &Path, limit: usize) -> Result<String, Problem> {
    let (mut bytes, name) = (
        Vec::new(),
        if path == Path::new("-") {
            Path::new("stdin")
        } else {
            path
        },
    );
    let source: Box<dyn Read> = if name == path {
        Box::new(std::fs::File::open(path).doing("read", path)?)
    } else {
        Box::new(std::io::stdin())
    };
    source
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .doing("read", name)?;
    if bytes.len() > limit {
        return Err(
            Problem::new(format!("{} is over {} KiB", name.display(), limit >> 10))
                .hint("put the text in a file, and name the file instead"),
        );
    }
    files::decode(&bytes, name)
}

fn read_body(path: &Path) -> Result<String, Problem> {
    read_input(path, BODY_LIMIT).map(|text| {
        if text.contains('\r') {
            text.replace("\r\n", "\n")
        } else {
            text
        }
    })
}
