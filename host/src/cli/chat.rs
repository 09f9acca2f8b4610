//! `paseka bee chat`, and how every other command holds a chat.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};

use serde::Serialize;

use super::attach::{self, Left};
use super::global::Global;
use super::launch_args::{Setting, Task};
use super::output;
use super::progress::{self, Progress};
use super::supervise::{self, Supervisor};
use crate::base::problem::{Kind, Problem, Result};
use crate::plan::{Colony, Plan, Request};
use crate::run::{self, Handle};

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
        let problem = Problem::of(Kind::Usage, "both words and `--body` were given");
        return Err(problem.hint("give one of them").into());
    }
    if args.detach.must_hand_over() {
        return hand_over();
    }

    let colony = global.colony()?;
    let request = args.setting.apply(Request::bee(args.role));
    let mut request = args.task.apply(request)?;
    request.chat = true;
    let words = args.words.join(" ");
    if !words.trim().is_empty() {
        request.words = Some(words);
    }
    let plan = colony.plan(request)?;
    args.detach.hold(&colony, plan, global.json, |_| Ok(()))
}

/// Runs this same command again in the background, and waits only until its chat has started.
pub fn hand_over() -> Result<u8> {
    let code = run_in_background()
        .map_err(|error| Problem::system("start the chat in the background", &error))?;
    Ok(code)
}

fn run_in_background() -> io::Result<u8> {
    let mut args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let end_of_own_args = args
        .iter()
        .position(|arg| arg == "--")
        .unwrap_or(args.len());
    args.insert(end_of_own_args, BACKGROUND_FLAG.into());
    let mut child = Command::new(std::env::current_exe()?)
        .args(args)
        .stdout(Stdio::piped())
        .spawn()?;

    // It prints one line once the chat has started, or else fails as this command would have.
    let mut line = String::new();
    if let Some(stdout) = child.stdout.take() {
        BufReader::new(stdout).read_line(&mut line)?;
    }
    output::raw(line.as_bytes());
    let was_refused = line.is_empty() || line.contains(r#""type":"refused""#);
    if !was_refused {
        return Ok(0);
    }
    let code = child.wait()?.code();
    Ok(code
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(super::FAILED))
}

impl Detach {
    /// Whether this process is to leave the chat to another, with [`hand_over`].
    pub fn must_hand_over(&self) -> bool {
        self.detach && !self.in_background
    }

    /// Holds a chat to its end. `on_start` is given its id once it has one.
    pub fn hold(
        &self,
        colony: &Colony,
        plan: Plan,
        json: bool,
        on_start: impl FnOnce(&str) -> Result<()>,
    ) -> Result<u8> {
        let mut options = run::Options::default();
        let mut own_end = None;
        if self.in_background {
            let _ = rustix::process::setsid();
        } else {
            options.terminal_size = attach::size("use `--detach`, or `paseka bee run`")?;
            let (ours, theirs) =
                UnixStream::pair().map_err(|error| Problem::system("open a socket", &error))?;
            options.terminal_owner = Some(theirs);
            own_end = Some(ours);
        }
        let mut progress = Progress::quiet();
        for warning in plan.spec.standing_warnings(&plan.invocation) {
            progress.warn(&warning.to_string());
        }

        let on_bus = plan.spec.on_bus;
        let supervisor = Supervisor::new()?;
        let handle = supervisor.start(plan, options)?;
        if let Err(error) = on_start(&handle.agent_id) {
            handle.cancel().request_once();
            handle.wait();
            return Err(error);
        }

        if let Some(own_end) = own_end {
            // With its terminal gone, nobody could end the chat.
            if attach::relay(BufReader::new(own_end), false) != Left::Ended {
                handle.cancel().request_once();
            }
        } else {
            announce(handle, json);
        }
        let outcome = supervise::finish(handle, on_bus.then_some(colony), progress, json);
        Ok(progress::chat_exit_code(&outcome))
    }
}

/// Names the session, and lets go of the streams of the command that started this process.
fn announce(handle: &Handle, json: bool) {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "detached", rename_all = "camelCase")]
    struct Detached<'a> {
        agent_id: &'a str,
        run_dir: &'a Path,
    }

    let agent_id = &handle.agent_id;
    output::aside(format!(
        "The chat runs in the background. Join it with: paseka session attach {agent_id}"
    ));
    if json {
        output::json_line(&Detached {
            agent_id,
            run_dir: &handle.run.path,
        });
    } else {
        output::plain(agent_id);
    }
    let _ = crate::process::release_streams();
}
