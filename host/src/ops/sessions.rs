//! Reaching a run or a chat from outside its launcher.

use std::io::BufReader;
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;

use super::traces::PatchText;
use crate::base::bounds::TICK;
use crate::base::problem::{Kind, Problem};
use crate::model::outcome::Outcome;
use crate::plan::Colony;
use crate::process;
use crate::run::Standing;
use crate::run::control::{self, Call};
use crate::run::terminal::Size;
use crate::store::documents::Meta;
use crate::store::live::Entry;
use crate::store::{Filter, RunDir, Store, Summary, Tail};

/// Covers the protocol's cancel and both signals. A `post_exec` can take longer.
const STOP_LIMIT: Duration = Duration::from_secs(60);
/// About how much of a transcript one page has.
const PAGE_BYTES: u64 = 1 << 20;
const LOG_END_BYTES: u64 = 64 << 10;

/// Newest first. The filter's bee is the stem of a file, as commands take it.
pub fn list(colony: &Colony, mut filter: Filter) -> Vec<Summary> {
    filter.bee = filter.bee.map(|stem| colony.config.recorded_name(&stem));
    colony.store.list(&filter)
}

/// A session that has a record.
pub struct Session {
    pub id: String,
    pub run: RunDir,
    pub meta: Meta,
    /// It was started by `paseka exec`, with no colony.
    pub is_standalone: bool,
    store: Store,
}

/// Some of a session's messages.
pub struct Page {
    pub messages: Vec<Box<RawValue>>,
    /// Where the next page starts.
    pub offset: u64,
    /// Given with the last page of a session that has ended.
    pub outcome: Option<Outcome>,
}

impl Session {
    pub fn find(colony: &Colony, id: &str) -> Option<Self> {
        let (run, _) = colony.store.find(id)?;
        Self::at(colony, run, id)
    }

    /// As [`Session::find`], with no search.
    pub fn in_trace(colony: &Colony, trace_id: &str, id: &str) -> Option<Self> {
        Self::at(colony, colony.store.run(trace_id, id), id)
    }

    fn at(colony: &Colony, run: RunDir, id: &str) -> Option<Self> {
        let meta = run.meta()?;
        Some(Self {
            id: id.into(),
            run,
            meta,
            is_standalone: colony.standalone,
            store: colony.store.clone(),
        })
    }

    pub fn say(&self, text: String) -> Result<(), Problem> {
        control::call(&self.entry()?, &Call::Say(text))?;
        Ok(())
    }

    /// `None` unless its launcher is alive and tells, which one of version 1.0 does not.
    pub fn standing(&self) -> Option<Standing> {
        let reply = control::call(&self.entry().ok()?, &Call::Standing).ok()?;
        serde_json::from_str(&reply.text).ok()
    }

    /// The output of one check of one attempt, both counted from 0.
    pub fn check_output(&self, attempt: usize, check: usize) -> Option<String> {
        let attempts = self.run.result()?.attempts;
        let gate = attempts.get(attempt)?.checks.get(check)?;
        // Of another machine's run, only the end of the log is here.
        Some(
            match gate.log_range.filter(|_| !self.run.is_from_elsewhere()) {
                Some((start, end)) => self.run.text_between(RunDir::CHECKS, start, end),
                None => self.end_of_log(RunDir::CHECKS),
            },
        )
    }

    pub fn end_of_log(&self, name: &str) -> String {
        let size = self.run.size(name);
        self.run
            .text_between(name, size.saturating_sub(LOG_END_BYTES), size)
    }

    /// At most `limit` bytes of what it has changed. It is `None` if no patch was recorded.
    pub fn patch(&self, limit: u64) -> Result<Option<PatchText>, Problem> {
        let file = self.run.folder()?.reader(RunDir::PATCH);
        file.map(|file| PatchText::read(file, limit)).transpose()
    }

    /// Gives the connection that carries a chat's terminal.
    pub fn attach(&self, size: Size) -> Result<BufReader<UnixStream>, Problem> {
        let reply = control::call(&self.entry()?, &Call::Attach(size))?;
        Ok(reply.connection)
    }

    /// Returns at once. Asking one that has ended is no error.
    pub fn ask_to_stop(&self) -> Result<(), Problem> {
        self.require_it_here()?;
        let Ok(entry) = self.entry() else {
            return Ok(());
        };
        match control::call(&entry, &Call::Stop) {
            Err(problem) if self.is_live() => Err(problem),
            _ => Ok(()),
        }
    }

    /// Returns once the session's processes are gone.
    pub fn stop(&self) -> Result<Outcome, Problem> {
        // If its launcher has died, its keeper is ending it already.
        if let Err(problem) = self.ask_to_stop()
            && !self.ends_within(process::STOP_LIMIT)
        {
            return Err(problem);
        }
        self.await_outcome()
    }

    /// For a session that is about to end.
    pub fn await_outcome(&self) -> Result<Outcome, Problem> {
        if !self.ends_within(STOP_LIMIT) {
            let message = format!("the session {} is still closing", self.id);
            return Err(Problem::of(Kind::StillActive, message)
                .hint("`paseka session stop` once more ends its `post_exec` too"));
        }
        self.outcome()
    }

    /// Hands over each line of the session's messages from the first, until it has ended.
    pub fn follow(&self, mut take: impl FnMut(&[u8])) -> Result<Outcome, Problem> {
        let mut tail = Tail::new(&self.run, RunDir::MESSAGES, 0);
        loop {
            let had_ended = !self.is_live();
            while let Some(line) = tail.next_line() {
                take(line);
            }
            if had_ended {
                return self.outcome();
            }
            std::thread::sleep(TICK);
        }
    }

    /// The messages from `offset` on, as far as they are there and fit.
    pub fn page(&self, offset: u64) -> Page {
        let had_ended = !self.is_live();
        let page_end = offset.saturating_add(PAGE_BYTES);
        let mut tail = Tail::new(&self.run, RunDir::MESSAGES, offset);
        let mut messages = Vec::new();
        while tail.offset < page_end
            && let Some(line) = tail.next_line()
        {
            messages.extend(serde_json::from_slice(line).ok());
        }

        let is_last = had_ended && tail.offset < page_end;
        Page {
            messages,
            offset: tail.offset,
            outcome: if is_last { self.run.outcome() } else { None },
        }
    }

    /// An error says that it has ended.
    pub fn entry(&self) -> Result<Entry, Problem> {
        let id = &self.id;
        self.require_it_here()?;
        self.store.live(id).ok_or_else(|| {
            Problem::new(format!("the session {id} has ended"))
                .hint(format!("`paseka session resume {id}` continues it"))
        })
    }

    /// Refuses a run that is live on another machine.
    fn require_it_here(&self) -> Result<(), Problem> {
        if !self.run.is_from_elsewhere() || self.run.has(RunDir::RESULT) {
            return Ok(());
        }
        let problem = Problem::of(
            Kind::Unreachable,
            format!("the session {} runs on another machine", self.id),
        );
        Err(problem
            .hint("its messages are only there; `paseka task cancel` ends it from any clone"))
    }

    fn is_live(&self) -> bool {
        self.store.live(&self.id).is_some()
    }

    fn ends_within(&self, limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        while self.is_live() {
            if Instant::now() > deadline {
                return false;
            }
            std::thread::sleep(TICK);
        }
        true
    }

    fn outcome(&self) -> Result<Outcome, Problem> {
        self.require_it_here()?;
        self.store.sweep();
        self.run.outcome().ok_or_else(|| {
            let message = format!(
                "the session {} has no result, and no launcher on this machine",
                self.id
            );
            Problem::of(Kind::Unreachable, message)
        })
    }
}
