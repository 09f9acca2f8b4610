//! Entering a bee's sandbox by hand, to log in or to try something. No run is recorded.

use std::fs::{self, File};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use super::prepare::Prepared;

use super::terminal::Terminal;
use super::venue::Venue;
use super::{Options, Run, settle};
use crate::base::bounds::TICK;
use crate::base::files;
use crate::base::problem::{Doing, Kind, Problem};
use crate::plan::confinement;
use crate::plan::{Invocation, Plan, locate};
use crate::process::{self, Child, Event, Exit, Program, Role, is_readable};
use crate::proxy::Verdict;
use crate::store::CappedLog;

/// How the command ended, and what the user should know.
pub struct Left {
    pub exit: Exit,
    pub warnings: Vec<String>,
    /// Each as the entry of `network` that would allow it.
    pub refused_hosts: Vec<String>,
}

/// Runs a command as the plan's agent would run. It gets a terminal of its own if the options have
/// an owner for one, and otherwise this process's streams.
pub fn enter(plan: Plan, command: &[String], options: Options) -> Result<Left, Problem> {
    let Plan { spec, invocation } = plan;
    let (name, args) = command
        .split_first()
        .ok_or_else(|| Problem::new("there is no command"))?;
    let missing = || {
        Problem::of(
            Kind::ExecutableMissing,
            format!("`{name}` is not an executable file or on PATH"),
        )
        .hint("check the command after `--`")
    };
    let path = locate(&spec, &invocation.environment, name).ok_or_else(missing)?;

    let terminal = options
        .terminal_owner
        .map(|owner| Terminal::open(options.terminal_size, Some(owner)))
        .transpose()?;
    let run = Run::unrecorded(spec, options.cancel, terminal)?;
    let program = Program {
        path,
        args: args.into(),
        env: invocation.environment.variables.clone(),
        dir: run.spec.site.workspace.clone(),
        role: if run.terminal.is_some() {
            Role::OnTerminal
        } else {
            Role::Plain
        },
        litter: Vec::new(),
    };

    let site = &run.spec.site;
    let is_a_new_trace = !site.store.trace_dir(&site.trace_id).exists();
    let _prepared = Prepared::new(&run, &invocation, None)?;
    files::private_dir(&site.run.path)?;
    let exit = open_and_run(&run, &invocation, &program);
    let (mut warnings, settled) = settle::after_attempt(&run);
    warnings.extend(settled.err().map(|problem| problem.to_string()));
    if let Some(terminal) = &run.terminal {
        terminal.close();
    }
    let made_here = if is_a_new_trace && site.worktree.is_none() {
        site.store.trace_dir(&site.trace_id)
    } else {
        site.run.path.clone()
    };
    let _ = fs::remove_dir_all(made_here);

    let entries = run.ledger.entries().into_iter();
    let refused = entries.filter(|entry| entry.verdict == Verdict::Refused);
    Ok(Left {
        exit: exit?,
        warnings,
        refused_hosts: refused.map(|entry| entry.destination.as_rule()).collect(),
    })
}

fn open_and_run(run: &Run, invocation: &Invocation, program: &Program) -> Result<Exit, Problem> {
    let spec = &run.spec;
    let (Some(confined), Some(policy)) = (&spec.confinement, &invocation.policy) else {
        return Err(Problem::new("there is no sandbox to enter"));
    };
    let mut commands = vec![(program.path.as_path(), program.args.as_slice())];
    commands.extend(invocation.command());
    let mounts = confinement::mounts(spec, confined, &confined.home, &commands);
    let venue = Venue::confined(run, mounts, policy, &confined.home)?;

    let stdio = streams(run)?;
    let mut child = Child::start(&venue.runner, program, stdio.each_ref().map(AsFd::as_fd))?;
    drop(stdio);
    let mut exit = None;
    while !child.is_gone() {
        let has_news = is_readable(&child, Some(TICK));
        for event in child.events(has_news) {
            match event {
                Event::NotStarted(reason) => {
                    return Err(process::not_started(&program.path, &reason));
                }
                Event::Exited(own) => exit = Some(own),
                _ => {}
            }
        }
        if exit.is_some() || run.bounds.is_cancelled() {
            child.stop();
        }
    }
    Ok(exit.unwrap_or_default())
}

fn streams(run: &Run) -> Result<[OwnedFd; 3], Problem> {
    if let Some(terminal) = &run.terminal {
        // What is typed at a login must not be kept.
        let null = std::path::Path::new("/dev/null");
        let nowhere = File::options().write(true).open(null).doing("open", null)?;
        let log = CappedLog::new("", nowhere, u64::MAX / 2, String::new());
        return terminal.connect(Arc::new(log), Default::default());
    }
    let copy = |stream: std::os::fd::BorrowedFd<'_>| {
        stream
            .try_clone_to_owned()
            .map_err(|error| Problem::system("pass a stream on", &error))
    };
    Ok([
        copy(rustix::stdio::stdin())?,
        copy(rustix::stdio::stdout())?,
        copy(rustix::stdio::stderr())?,
    ])
}
