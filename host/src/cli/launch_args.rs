//! The flags that describe one launch. The groups have no doc comments, which clap would show as a command's help.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use crate::base::problem::{Doing, Kind, Problem, Result};
use crate::base::{duration, files};
use crate::config::budget::{Dollars, Tokens};
use crate::plan::{BODY_LIMIT, Request};

// What to say to the agent, and what to set above the files.
#[derive(Args, Default)]
pub struct Task {
    /// The task
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    body: Option<String>,
    /// Read the task from a file, or with `-` from stdin. It goes after `--body`
    #[arg(long, value_name = "FILE")]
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
    /// Confine the agent, whatever the files say
    #[arg(long)]
    sandbox: bool,
    /// Do not confine it
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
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
    /// Join this trace and share its events, and with a worktree its files
    #[arg(long, value_name = "ID")]
    trace: Option<String>,
    /// Work in the trace's worktree; `--worktree=false` works in the root
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    worktree: Option<bool>,
    /// Make the trace's worktree from this branch or commit, and work there
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Work in this sector of the colony
    #[arg(long, value_name = "NAME")]
    sector: Option<String>,
}

// What only an unattended run has.
#[derive(Args)]
pub struct Unattended {
    /// End the run after this long, such as 90s or 1h30m
    #[arg(long, value_name = "DURATION", value_parser = time_limit)]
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
    /// A command that the work must pass, besides the bee's own (repeatable)
    #[arg(long, value_name = "COMMAND")]
    check: Vec<String>,
    /// Send the agent back this often when its work does not pass
    #[arg(long, value_name = "N")]
    repair: Option<u32>,
    /// A JSON Schema that the answer must fit
    #[arg(long, value_name = "FILE")]
    output_schema: Option<PathBuf>,
    /// A command that the agent may run without yolo (repeatable)
    #[arg(long, value_name = "COMMAND")]
    allow: Vec<String>,
    /// End the run once it has cost more than this many US dollars
    #[arg(long, value_name = "DOLLARS", value_parser = dollars)]
    max_usd: Option<f64>,
    /// End the run once it has used more than this many tokens
    #[arg(long, value_name = "N", value_parser = tokens)]
    max_tokens: Option<u64>,
    /// Wait up to this long for a provider's limit to end, or `off`
    #[arg(long, value_name = "DURATION", value_parser = patience)]
    wait_for_limit: Option<Duration>,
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
    pub fn apply(self, mut request: Request) -> Result<Request> {
        let from_file = self.body_file.as_deref().map(read_body).transpose()?;
        request.body = match (self.body, from_file) {
            (Some(text), Some(from_file)) => Some(format!("{text}\n\n{from_file}")),
            (text, from_file) => text.or(from_file),
        };
        request.no_bus = self.no_bus;
        request.overrides.model = self.model;
        request.overrides.yolo = self.yolo;
        request.overrides.plan = self.plan;
        if self.sandbox || self.no_sandbox {
            request = request.sandbox(self.sandbox);
        }
        request.overrides.extra_args = self.extra_args;
        Ok(request)
    }

    pub fn has_body(&self) -> bool {
        self.body.is_some() || self.body_file.is_some()
    }
}

impl Setting {
    pub fn apply(self, mut request: Request) -> Request {
        request.prompt = self.prompt;
        request.trace = self.trace;
        request.overrides.worktree = self.worktree;
        request.sector = self.sector;
        request.overrides.base = self.base;
        request.intent = self.intent.unwrap_or_default();
        request
    }
}

impl Unattended {
    pub fn apply(self, mut request: Request) -> Request {
        request.raw = self.raw;
        request.diff = self.diff;
        request.steerable = self.steerable;
        let overrides = &mut request.overrides;
        overrides.checks = self.check;
        overrides.repair = self.repair;
        overrides.output_schema = self.output_schema;
        overrides.allow = self.allow;
        overrides.max_usd = self.max_usd;
        overrides.max_tokens = self.max_tokens;
        if let Some(longest) = self.wait_for_limit {
            request = request.wait_for_limit(longest);
        }
        match self.timeout {
            Some(limit) => request.timeout(limit),
            None => request,
        }
    }
}

impl RunFlags {
    pub fn apply(self, request: Request) -> Result<Request> {
        let request = self.setting.apply(request);
        let request = self.unattended.apply(request);
        self.task.apply(request)
    }
}

/// For clap: a positive duration.
pub fn time_limit(text: &str) -> Result<Duration, String> {
    duration::parse(text).map_err(|problem| problem.to_string())
}

fn patience(text: &str) -> Result<Duration, String> {
    if crate::yaml::parse_bool(text) == Some(false) {
        return Ok(Duration::ZERO);
    }
    age(text)
}

fn dollars(text: &str) -> Result<f64, String> {
    Dollars::parse(text)
        .map(|amount| amount.0)
        .map_err(|problem| problem.to_string())
}

fn tokens(text: &str) -> Result<u64, String> {
    Tokens::parse(text)
        .map(|count| count.0)
        .map_err(|problem| problem.to_string())
}

/// For clap: a duration that may also be zero, or be given in days.
pub fn age(text: &str) -> Result<Duration, String> {
    duration::parse_age(text).map_err(|problem| problem.to_string())
}

/// Reads a file, a pipe or with `-` stdin. `if_too_long` is the hint for one over the limit.
pub fn read_input(path: &Path, limit: usize, if_too_long: &str) -> Result<String, Problem> {
    let (name, source): (&Path, Box<dyn Read>) =
        if path == Path::new("-") || path == Path::new("/dev/stdin") {
            (Path::new("stdin"), Box::new(std::io::stdin()))
        } else {
            (
                path,
                Box::new(std::fs::File::open(path).doing("read", path)?),
            )
        };
    let mut bytes = Vec::new();
    source
        .take(limit as u64 + 1)
        .read_to_end(&mut bytes)
        .doing("read", name)?;
    if bytes.len() > limit {
        let size = if limit >= 1 << 20 {
            format!("{} MiB", limit >> 20)
        } else {
            format!("{} KiB", limit >> 10)
        };
        let message = format!("{} is over {size}", name.display());
        return Err(Problem::of(Kind::TooLarge, message).hint(if_too_long));
    }
    files::decode(&bytes, name)
}

fn read_body(path: &Path) -> Result<String, Problem> {
    let hint = "keep the text in the workspace, and give a short task that tells the agent to read \
        it there";
    let text = read_input(path, BODY_LIMIT, hint)?;
    Ok(text.replace("\r\n", "\n"))
}
