//! `paseka sandbox`.

use std::io::BufReader;
use std::os::unix::net::UnixStream;

use clap::Subcommand;

use super::global::Global;
use super::supervise::Supervisor;
use super::{attach, output};
use crate::base::problem::{Problem, Result};
use crate::base::threads;
use crate::plan::Request;
use crate::run::{self, shell};
use crate::{ops, proxy};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Enter a bee's sandbox, to log its agent in or to try something
    #[command(
        after_help = "Examples:\n  paseka sandbox shell builder\n  paseka sandbox shell builder -- npm test"
    )]
    Shell {
        /// A bee from `paseka bee list`
        role: String,
        /// Enter this trace's worktree, instead of the colony's root
        #[arg(long, value_name = "ID")]
        trace: Option<String>,
        /// What to run, instead of your shell
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Empty private homes, with their logins, sessions and caches
    #[command(after_help = "Example:\n  paseka sandbox reset builder")]
    Reset {
        /// Only this bee's home. The default is every home of the colony
        role: Option<String>,
    },
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::Shell {
            role,
            trace,
            command,
        } => enter(role, trace, command, global),
        Command::Reset { role } => reset(role.as_deref(), global),
    }
}

fn enter(
    role: String,
    trace: Option<String>,
    mut command: Vec<String>,
    global: &Global,
) -> Result<u8> {
    let colony = global.colony()?;
    let has_a_worktree = trace
        .as_ref()
        .is_some_and(|trace| colony.worktree(trace).exists());
    let mut request = Request::bee(role).sandbox(true).worktree(has_a_worktree);
    request.trace = trace;
    let plan = colony.plan(request)?;
    output::warnings(&plan.spec.warnings);
    if command.is_empty() {
        command.push(colony.environ.get("SHELL").unwrap_or("sh").into());
    }

    let mut options = run::Options::default();
    let supervisor = Supervisor::new()?;
    options.cancel = supervisor.cancel.clone();
    let left = match attach::size("") {
        Ok(size) => {
            options.terminal_size = size;
            on_this_terminal(plan, command, options)?
        }
        Err(_) => shell::enter(plan, &command, options)?,
    };

    for warning in left.warnings {
        output::warn(warning);
    }
    if !left.refused_hosts.is_empty() {
        let line = proxy::allowing_line(&left.refused_hosts);
        output::warn(format!(
            "the sandbox refused a host; to allow it, add `{line}` to the params"
        ));
    }
    let code = left
        .exit
        .code
        .or(left.exit.signal.map(|signal| 128 + signal));
    Ok(code
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(super::FAILED))
}

fn on_this_terminal(
    plan: crate::plan::Plan,
    command: Vec<String>,
    mut options: run::Options,
) -> Result<shell::Left, Problem> {
    let (ours, theirs) =
        UnixStream::pair().map_err(|error| Problem::system("open a socket", &error))?;
    options.terminal_owner = Some(theirs);
    let cancel = options.cancel.clone();
    let session = threads::spawn("paseka-shell", move || {
        shell::enter(plan, &command, options)
    })?;
    if attach::relay(BufReader::new(ours), false) != attach::Left::Ended {
        cancel.request_once();
    }
    session
        .join()
        .map_err(|_| Problem::new("the launcher failed while it held the shell"))?
}

fn reset(role: Option<&str>, global: &Global) -> Result<u8> {
    let colony = if role.is_some() {
        global.colony()?
    } else {
        global.records()?
    };
    let reset = ops::sandbox::reset(&colony, role)?;
    if global.json {
        output::json(&reset);
    } else if reset.homes.is_empty() {
        output::plain("there is no private home to empty");
    } else {
        for home in &reset.homes {
            output::plain(format!("emptied {}", home.display()));
        }
    }
    Ok(0)
}
