//! `paseka bee chat`, and how every other command holds a chat.

use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use serde::Serialize;

use super::attach::{self, Left};
use super::global::Global;
use super::launch_args::{Setting, Task};
use super::output::{self, DIM, paint};
use super::progress::{self, Progress};
use super::supervise;
use crate::base::problem::{Problem, Result};
use crate::run::terminal::Size;
use crate::{Colony, LaunchPlan, Request, Session};

const BACKGROUND_FLAG: &str = "--in-background";

#[derive(clap::Args)]
pub struct Args {
    /// A bee from `paseka bee list`
    role: String,
    /// The first thing to say, as it is typed
    #[arg(conflicts_with = "prompt")]
    words: Vec<String>,
    #[command(flatten)]
    task: Task,
    #[command(flatten)]
    setting: Setting,
    #[command(flatten)]
    detach: Detach,
}

#[derive(clap::Args)]
pub struct Detach {
    /// Start the chat in the background, for `paseka session attach`
    #[arg(long)]
    pub detach: bool,
    /// This is the process that `--detach` started
    #[arg(long, hide = true)]
    in_background: bool,
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    if !args.words.is_empty() && args.task.has_body() {
        return Err(Problem::new("both words and `--body` were given")
            .hint("give one of them")
            .into());
    }
    args.detach.or_else(|| {
        let (colony, words) = (
            global.colony()?,
            Some(args.words.join(" ")).filter(|words| !words.trim().is_empty()),
        );
        let request = args.task.apply(args.setting.apply(Request {
            chat: true,
            words,
            ..Request::bee(&args.role)
        }))?;
        args.detach
            .hold(&colony, colony.plan(request)?, global.json, |_| Ok(()))
    })
}

impl Detach {
    /// With `--detach` the same command runs again in the background. Otherwise, and there, `chat` runs.
    pub fn or_else(&self, chat: impl FnOnce() -> Result<u8>) -> Result<u8> {
        if !self.detach || self.in_background {
            return chat();
        }
        let mut args: Vec<_> = std::env::args_os().skip(1).collect();
        args.insert(
            args.iter()
                .position(|arg| arg == "--")
                .unwrap_or(args.len()),
            BACKGROUND_FLAG.into(),
        );
        let spawn = || {
            let mut child = Command::new(std::env::current_exe()?)
                .args(args)
                .stdout(Stdio::piped())
                .spawn()?;
            // It prints one line once the chat has started, or else fails as this command would have.
            let mut line = String::new();
            child
                .stdout
                .take()
                .map(|stdout| BufReader::new(stdout).read_line(&mut line))
                .transpose()?;
            output::raw(line.as_bytes());
            let refused = line.is_empty() || line.contains(r#""type":"refused""#);
            std::io::Result::Ok(if refused {
                child
                    .wait()?
                    .code()
                    .and_then(|code| u8::try_from(code).ok())
                    .unwrap_or(super::FAILED)
            } else {
                0
            })
        };
        Ok(spawn().map_err(|error| {
            Problem::new(format!("cannot start the chat in the background: {error}"))
        })?)
    }

    /// Holds a chat to its end. `started` is called once it has a session.
    pub fn hold(
        &self,
        colony: &Colony,
        plan: LaunchPlan,
        json: bool,
        started: impl FnOnce(&Session) -> Result<()>,
    ) -> Result<u8> {
        let (bus, mut progress) = (plan.bus, Progress::new("", false));
        let terminal = if self.in_background {
            None
        } else {
            Some(attach::size("use `--detach`, or `paseka bee run`")?)
        };
        plan.standing_warnings()
            .iter()
            .for_each(|warning| progress.warn(&warning.to_string()));
        if self.in_background {
            let _ = rustix::process::setsid();
        }
        let ends = terminal
            .map(|_| UnixStream::pair())
            .transpose()
            .map_err(|error| Problem::new(format!("cannot open a socket: {error}")))?;
        let ((ours, theirs), slot) = (ends.unzip(), supervise::cancel_on_signals()?);
        let session = plan.start_on(terminal.unwrap_or(Size::default()), theirs)?;
        let session = slot.get_or_init(|| session);
        if let Err(error) = started(session) {
            session.cancel();
            session.wait();
            return Err(error);
        }
        match ours.map(|ours| attach::relay(BufReader::new(ours), false)) {
            Some(Left::Ended) => {}
            // With its terminal gone, nobody could end the chat.
            Some(_) => session.cancel(),
            None => announce(session, json),
        }
        let outcome = supervise::finish(session, bus.then_some(colony), progress, json);
        Ok(progress::chat_exit_code(&outcome))
    }
}

/// Names the session, and lets go of the streams of the command that started this process.
fn announce(session: &Session, json: bool) {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "detached", rename_all = "camelCase")]
    struct Detached<'a> {
        agent_id: &'a str,
        run_dir: &'a std::path::Path,
    }
    let agent_id = session.agent_id();
    output::note(paint(
        DIM,
        format!("The chat runs in the background. Join it with: paseka session attach {agent_id}"),
    ));
    if json {
        output::json_line(&Detached {
            agent_id,
            run_dir: session.run_dir(),
        })
    } else {
        output::plain(agent_id)
    }
    let _ = crate::process::release_streams();
}
