//! Running the commands of set-up, checks and teardown. In a confined run they are confined too.

use std::io::Write;
use std::time::{Duration, Instant};

use super::venue::Venue;
use super::{Run, outer_project, settle};
use crate::adapter::check;
use crate::base::bounds::Interruption;
use crate::base::hosts::HostRule;
use crate::base::problem::{Doing, Problem};
use crate::base::{duration, text};
use crate::plan::merge::environment::Environment;
use crate::plan::{confinement, locate};
use crate::process::{Exit, Program};
use crate::secret::Secrets;
use crate::store::RunDir;

/// How much of the start of a command's output is kept.
const HEAD_LIMIT: usize = (1 << 20) - 2 * END_LIMIT;
/// How much of its end is kept besides.
const END_LIMIT: usize = 8 << 10;
/// The end is masked before it is cut, so this much more is held, which any secret fits in.
const MASKING_MARGIN: usize = 128 << 10;

pub struct Chores<'a> {
    run: &'a Run,
    environment: Environment,
    /// An error says why none of them can start.
    venue: Result<Venue, Problem>,
}

/// What came of one command.
pub struct Done {
    /// With secrets masked, as is the output.
    pub words: Vec<String>,
    pub end: End,
    pub took: Duration,
    /// Its start, and if it is cut, a marker and its end.
    output: String,
    pub is_cut: bool,
}

pub enum End {
    Exited(Exit),
    /// It reached its own time limit.
    TimedOut(Duration),
    /// The run as a whole is over.
    Interrupted(Interruption),
    NotStarted(Problem),
}

impl<'a> Chores<'a> {
    /// `commands` are all that are to run. `more_hosts` are allowed besides the colony's own.
    pub(super) fn open(run: &'a Run, commands: &[&[String]], more_hosts: &[HostRule]) -> Self {
        let environment = run.spec.chore_environment();
        let venue = open_venue(run, &environment, commands, more_hosts);
        Self {
            run,
            environment,
            venue,
        }
    }

    /// `result` is the value of `$RESULT`.
    pub fn run(&self, written: &[String], limit: Duration, result: &str) -> Done {
        let spec = &self.run.spec;
        let started = Instant::now();
        let words = spec.chore_words(written, &self.environment, result);
        let mut output = Output::default();
        let end = outer_project::refuse(&spec.site, written)
            .and_then(|()| self.start(&words, limit, &mut output))
            .unwrap_or_else(End::NotStarted);
        Done {
            words: words
                .iter()
                .map(|word| spec.secrets.hide_and_clip(word, 2048))
                .collect(),
            end,
            took: started.elapsed(),
            is_cut: output.size > HEAD_LIMIT,
            output: output.masked(&spec.secrets),
        }
    }

    fn start(
        &self,
        words: &[String],
        limit: Duration,
        output: &mut Output,
    ) -> Result<End, Problem> {
        let run = self.run;
        if let Some(interruption) = run.bounds.interruption() {
            return Ok(End::Interrupted(interruption));
        }
        let venue = self.venue.as_ref().map_err(Problem::clone)?;
        check::fits(words).map_err(|fault| Problem::new(format!("the command {fault}")))?;
        let name = words.first().map_or("", String::as_str);
        let Some(path) = locate(&run.spec, &self.environment, name) else {
            let problem = Problem::new(format!("`{name}` is not an executable file or on PATH"));
            return Err(problem.hint("install it, or correct the command; no shell is involved"));
        };
        let program = Program {
            path,
            args: words[1..].into(),
            env: self.environment.variables.clone(),
            dir: run.spec.site.workspace.clone(),
            ..Program::default()
        };
        let finished = venue
            .runner
            .run_logging(&program, &run.bounds.at_most(limit), |bytes| {
                output.push(bytes)
            })?;
        Ok(match finished.interruption {
            None => End::Exited(finished.exit),
            Some(Interruption::TimedOut(_)) if run.bounds.interruption().is_none() => {
                End::TimedOut(limit)
            }
            Some(interruption) => End::Interrupted(interruption),
        })
    }

    /// Ends the sandbox, if there is one, and takes in what was left there. It gives warnings.
    pub fn close(self) -> Vec<String> {
        if let Ok(venue) = self.venue {
            venue.close();
        }
        if self.run.spec.confinement.is_none() {
            return Vec::new();
        }
        let (mut warnings, settled) = settle::after_attempt(self.run);
        warnings.extend(settled.err().map(|problem| problem.to_string()));
        warnings
    }
}

fn open_venue(
    run: &Run,
    environment: &Environment,
    commands: &[&[String]],
    more_hosts: &[HostRule],
) -> Result<Venue, Problem> {
    let spec = &run.spec;
    let Some(confined) = &spec.confinement else {
        return Ok(Venue::on_the_host(run));
    };
    let mut located = Vec::new();
    for written in commands {
        let words = spec.chore_words(written, environment, "");
        located.extend(
            words
                .split_first()
                .and_then(|(name, args)| Some((locate(spec, environment, name)?, args.to_vec()))),
        );
    }
    let programs: Vec<_> = located
        .iter()
        .map(|(path, args)| (path.as_path(), args.as_slice()))
        .collect();
    let mounts = confinement::mounts(spec, confined, &confined.chore_home, &programs);
    Venue::confined(
        run,
        mounts,
        &spec.chore_policy(more_hosts),
        &confined.chore_home,
    )
}

impl Done {
    pub fn has_passed(&self) -> bool {
        matches!(self.end, End::Exited(exit) if exit.code == Some(0))
    }

    pub fn command_line(&self) -> String {
        text::one_line(&text::shell_line(&self.words), 300)
    }

    /// How it ended, in a word or two.
    pub fn how(&self) -> String {
        match &self.end {
            End::Exited(Exit {
                code: Some(code), ..
            }) => format!("exit {code}"),
            End::Exited(_) => format!("signal {}", self.signal_name().unwrap_or_default()),
            End::TimedOut(_) => "timeout".into(),
            End::Interrupted(_) => "stopped".into(),
            End::NotStarted(_) => "could not start".into(),
        }
    }

    pub fn signal_name(&self) -> Option<String> {
        let End::Exited(exit) = self.end else {
            return None;
        };
        let signal = exit.signal?;
        Some(signal_hook::low_level::signal_name(signal).map_or(signal.to_string(), String::from))
    }

    /// At most `limit` bytes of the end of what it printed, without colours. If it could not start, this says why.
    pub fn last_output(&self, limit: usize) -> String {
        if let End::NotStarted(problem) = &self.end {
            return problem.message.clone();
        }
        let plain =
            anstream::adapter::strip_str(text::tail(self.output.trim_end(), END_LIMIT)).to_string();
        text::tail(&plain, limit).into()
    }

    /// Adds it to a log of the run's directory.
    pub fn log(&self, run_dir: &RunDir, name: &str) -> Result<(), Problem> {
        let mut entry = format!("$ {}\n{}", self.command_line(), self.output);
        if !entry.ends_with('\n') {
            entry.push('\n');
        }
        entry += &format!("[{} after {}]\n", self.how(), duration::rounded(self.took));
        let mut log = run_dir.folder()?.appender(name)?;
        log.write_all(entry.as_bytes())
            .doing("write", &run_dir.file(name))
    }
}

/// The start and the end of any amount of output.
#[derive(Default)]
struct Output {
    head: Vec<u8>,
    tail: Vec<u8>,
    size: usize,
}

impl Output {
    fn push(&mut self, bytes: &[u8]) {
        const HELD: usize = END_LIMIT + MASKING_MARGIN;
        self.size = self.size.saturating_add(bytes.len());
        let room = HEAD_LIMIT - self.head.len();
        self.head.extend(&bytes[..bytes.len().min(room)]);
        self.tail.extend(bytes);
        if self.tail.len() > 2 * HELD {
            self.tail.drain(..self.tail.len() - HELD);
        }
    }

    fn masked(mut self, secrets: &Secrets) -> String {
        let hide = |bytes: &[u8]| secrets.hide(&String::from_utf8_lossy(bytes)).into_owned();
        if self.size <= HEAD_LIMIT {
            return hide(&self.head);
        }
        self.head
            .truncate(self.head.len() - secrets.open_end(&self.head));
        let (start, end) = (hide(&self.head), hide(&self.tail));
        let marker = format!(
            "[paseka cut this output here, at its limit of 1 MiB; it had {} bytes, and its end follows]",
            self.size
        );
        format!(
            "{}\n{marker}\n{}",
            text::clip(&start, HEAD_LIMIT),
            text::tail(&end, END_LIMIT)
        )
    }
}
