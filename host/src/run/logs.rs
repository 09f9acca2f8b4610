//! A run's three logs. In a flood of output a second thread writes them, while the first parses.

use std::path::PathBuf;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use super::pipes::Stream;
use super::shared::Shared;
use crate::base::environ::Environ;
use crate::base::problem::{Doing, Problem};
use crate::base::{lock, text, threads};
use crate::model::message::Message;
use crate::store::{CappedLog, RunDir};

pub const LIMIT_VARIABLE: &str = "PASEKA_LOG_LIMIT_MIB";
const DEFAULT_LIMIT_MIB: u64 = 256;

/// The sizes of the batches that make a flood. A smaller one shows that the launcher keeps up, and
/// a larger one should not wait in memory.
const FLOOD: std::ops::Range<usize> = 32 << 10..1 << 20;
const MOST_WAITING_JOBS: usize = 4;

/// What goes in must be masked already.
pub struct Logs {
    files: Arc<Files>,
    unwritten: Vec<Message>,
    helper: Option<Helper>,
}

struct Files {
    dir: PathBuf,
    stdout: Arc<CappedLog>,
    stderr: CappedLog,
    messages: CappedLog,
    /// One buffer serves every write, since the page faults of a new one for each would slow a flood down.
    message_lines: Mutex<Vec<u8>>,
    shared: Arc<Shared>,
}

enum Job {
    Stdout(Vec<u8>),
    Messages(Vec<Message>),
}

/// A thread that does jobs in order, up to the first that fails.
struct Helper {
    jobs: SyncSender<Job>,
    thread: JoinHandle<Result<(), Problem>>,
}

impl Logs {
    pub fn create(run_dir: &RunDir, limit_mib: u64, shared: Arc<Shared>) -> Result<Self, Problem> {
        let folder = run_dir.folder()?;
        let log = |name, notice| {
            let file = folder.create(name)?;
            Ok::<_, Problem>(CappedLog::new(name, file, limit_mib << 20, notice))
        };
        let cut = format!("paseka cut this log here, to stay within its limit of {limit_mib} MiB");
        let cut_line = format!("\n[{cut}]\n");
        let cut_message = text::json(&Message::warning(cut)) + "\n";
        let files = Files {
            dir: run_dir.path.clone(),
            stdout: Arc::new(log(RunDir::STDOUT, cut_line.clone())?),
            stderr: log(RunDir::STDERR, cut_line)?,
            messages: log(RunDir::MESSAGES, cut_message)?,
            message_lines: Mutex::default(),
            shared,
        };
        files.shared.add_record(files.messages.file.clone());
        Ok(Self {
            files: Arc::new(files),
            unwritten: Vec::new(),
            helper: None,
        })
    }

    pub fn all(&self) -> [&CappedLog; 3] {
        [&self.files.stdout, &self.files.stderr, &self.files.messages]
    }

    /// For a chat's terminal, which writes to it directly.
    pub fn stdout(&self) -> Arc<CappedLog> {
        self.files.stdout.clone()
    }

    pub fn output(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), Problem> {
        if stream == Stream::Stderr {
            return self.files.append(&self.files.stderr, bytes);
        }
        if !FLOOD.contains(&bytes.len()) {
            self.wait_for_helper()?;
            return self.files.append(&self.files.stdout, bytes);
        }
        if self.helper.is_none() {
            // With no thread to spare, this one does all the work.
            self.helper = Helper::start(self.files.clone()).ok();
        }
        self.submit(Job::Stdout(bytes.to_vec()))
    }

    /// It waits for the next [`Logs::pass_on`].
    pub fn message(&mut self, message: Message) {
        self.unwritten.push(message);
    }

    /// For the launcher's own few messages, which are written at once, and even to a log that is cut.
    pub fn own_message(&mut self, message: &Message) -> Result<(), Problem> {
        let flushed = self.flush();
        let line = text::json(message) + "\n";
        let written = self.files.messages.append_anyway(line.as_bytes());
        self.files.shared.announce_messages();
        flushed.and(written.doing("write", &self.files.dir.join(RunDir::MESSAGES)))
    }

    /// Has the messages so far written. In a flood it does not wait for that, and an earlier write's failure shows now.
    pub fn pass_on(&mut self) -> Result<(), Problem> {
        let has_failed = |helper: &Helper| helper.thread.is_finished();
        if self.helper.as_ref().is_some_and(has_failed) {
            self.wait_for_helper()?;
        }
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let messages = std::mem::take(&mut self.unwritten);
        self.submit(Job::Messages(messages))
    }

    /// Whether a write may still fail that has been taken without an error.
    pub fn may_lag(&self) -> bool {
        self.helper.is_some()
    }

    /// Returns once everything is in its file.
    pub fn flush(&mut self) -> Result<(), Problem> {
        self.wait_for_helper()?;
        self.pass_on()
    }

    fn submit(&mut self, job: Job) -> Result<(), Problem> {
        let Some(helper) = &self.helper else {
            return self.files.write(job);
        };
        match helper.jobs.send(job) {
            Ok(()) => Ok(()),
            Err(_) => self.wait_for_helper(),
        }
    }

    fn wait_for_helper(&mut self) -> Result<(), Problem> {
        let Some(Helper { jobs, thread }) = self.helper.take() else {
            return Ok(());
        };
        drop(jobs);
        let ended = thread.join();
        ended.map_err(|_| Problem::new("the launcher failed while it wrote the run's logs"))?
    }
}

impl Helper {
    fn start(files: Arc<Files>) -> Result<Self, Problem> {
        let (jobs, waiting) = mpsc::sync_channel(MOST_WAITING_JOBS);
        let thread = threads::spawn("paseka-logs", move || {
            for job in waiting {
                files.write(job)?;
            }
            Ok(())
        })?;
        Ok(Self { jobs, thread })
    }
}

impl Files {
    fn write(&self, job: Job) -> Result<(), Problem> {
        match job {
            Job::Stdout(bytes) => self.append(&self.stdout, &bytes),
            Job::Messages(messages) => self.write_messages(&messages),
        }
    }

    fn write_messages(&self, messages: &[Message]) -> Result<(), Problem> {
        let mut lines = lock(&self.message_lines);
        for message in messages {
            if serde_json::to_writer(&mut *lines, message).is_ok() {
                lines.push(b'\n');
            }
        }
        let written = self.append(&self.messages, &lines);
        lines.clear();
        lines.shrink_to(FLOOD.end);
        self.shared.announce_messages();
        written
    }

    fn append(&self, log: &CappedLog, bytes: &[u8]) -> Result<(), Problem> {
        log.append(bytes)
            .map_err(|error| Problem::io("write", &self.dir.join(log.name), &error))
    }
}

/// The size at which each log is cut.
pub fn limit_mib(environ: &Environ) -> Result<u64, Problem> {
    let Some(text) = environ.get(LIMIT_VARIABLE) else {
        return Ok(DEFAULT_LIMIT_MIB);
    };
    match text.trim().parse::<u32>() {
        Ok(mebibytes @ 1..) => Ok(mebibytes.into()),
        _ => Err(Problem::new(format!("{LIMIT_VARIABLE} is `{text}`"))
            .hint("give a whole number of MiB from 1 up, such as 512")),
    }
}
