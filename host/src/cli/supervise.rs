//! Watching a run from the command that started it.

use std::io::IsTerminal;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::output;
use super::progress::{self, Progress};
use crate::base::bounds::Cancel;
use crate::base::problem::{Problem, Result};
use crate::base::threads;
use crate::model::outcome::Outcome;
use crate::plan::{Colony, Plan};
use crate::process;
use crate::queue::nats;
use crate::run::{self, Handle};

/// After a signal, a run that has ended gets this long to print its result.
const PRINT_LIMIT: Duration = Duration::from_secs(2);

/// Turns SIGINT, SIGTERM and SIGHUP into cancels of one run. After the run they end the command.
#[derive(Default)]
pub struct Supervisor {
    pub cancel: Cancel,
    handle: OnceLock<Handle>,
}

impl Supervisor {
    pub fn new() -> Result<Arc<Self>, Problem> {
        let supervisor = Arc::new(Self::default());
        let own = supervisor.clone();
        on_ending_signals(move || own.on_signal())?;
        Ok(supervisor)
    }

    pub fn start(&self, plan: Plan, mut options: run::Options) -> Result<&Handle, Problem> {
        options.cancel = self.cancel.clone();
        let handle = run::start(plan, options)?;
        Ok(self.handle.get_or_init(|| handle))
    }

    fn on_signal(&self) {
        if self.handle.get().and_then(Handle::try_wait).is_none() {
            return self.cancel.request();
        }
        std::thread::sleep(PRINT_LIMIT);
        std::process::exit(super::CANCELLED.into());
    }
}

/// Runs an unattended plan, and gives the command's exit code.
pub fn run(colony: &Colony, mut plan: Plan, json: bool) -> Result<u8> {
    plan.spec.warnings.extend(unread_input());
    let supervisor = Supervisor::new()?;
    let on_bus = plan.spec.on_bus;
    let has_stages = plan.spec.has_stages();
    let warnings = plan.spec.standing_warnings(&plan.invocation);
    let mut progress = Progress::quiet();
    if !json && std::io::stderr().is_terminal() {
        let label = format!(
            "{} ({})",
            plan.spec.record.bee,
            plan.spec.agent.adapter.id()
        );
        progress = Progress::live(&label);
    }

    let handle = supervisor.start(plan, run::Options::default())?;
    for warning in warnings {
        progress.warn(&warning.to_string());
    }
    if json {
        handle.transcript().for_each_batch(output::raw);
    } else if progress.is_live() {
        for message in handle.transcript() {
            progress.show(&message);
        }
    } else if has_stages {
        for message in handle.transcript() {
            progress.show_stage(&message);
        }
    }
    let outcome = finish(handle, on_bus.then_some(colony), progress, json);
    Ok(progress::exit_code(&outcome))
}

/// Waits for the outcome and prints it, after sending the waiting events of a colony that is `on_bus`.
pub fn finish(handle: &Handle, on_bus: Option<&Colony>, progress: Progress, json: bool) -> Outcome {
    let mut outcome = handle.wait();
    if let Some(colony) = on_bus
        && let Err(problem) = nats::forward(colony)
    {
        outcome.warnings.push(problem.to_string());
    }
    // A program earlier in a pipeline may have been slow to write.
    if let Some(warning) = unread_input().map(|problem| problem.to_string())
        && !outcome.warnings.contains(&warning)
    {
        outcome.warnings.push(warning);
    }
    if json {
        output::json_line(&outcome);
    } else {
        progress.finish(&outcome);
    }
    outcome
}

/// A warning if something waits on stdin. An empty pipe, as CI gives to every command, is nothing.
fn unread_input() -> Option<Problem> {
    let stdin = std::io::stdin();
    if stdin.is_terminal() || rustix::io::ioctl_fionread(&stdin).ok()? == 0 {
        return None;
    }
    let message = "what is piped to stdin is not read, so the agent does not get it";
    Some(Problem::new(message).hint("add `--body-file -` to put it after the task"))
}

/// Calls `on_signal` at each signal that would have ended the command.
pub fn on_ending_signals(on_signal: impl Fn() + Send + 'static) -> Result<(), Problem> {
    let mut signals = Signals::new(ending_signals()).map_err(no_signals)?;
    threads::spawn("paseka-signals", move || {
        signals.forever().for_each(|_| on_signal())
    })?;
    Ok(())
}

/// Sends on the events that a command has queued, if the colony has a server.
pub fn forward_events(colony: &Colony) {
    output::warnings(&nats::forward(colony).err());
}

/// For the commands that serve: resolves on a signal that ends them.
pub fn told_to_end() -> Result<impl Future<Output = ()>, Problem> {
    let mut signals = Signals::new(ending_signals()).map_err(no_signals)?;
    let (sender, receiver) = tokio::sync::oneshot::channel();
    threads::spawn("paseka-signals", move || {
        signals.forever().next();
        let _ = sender.send(());
    })?;
    Ok(async move {
        let _ = receiver.await;
    })
}

/// SIGINT and SIGTERM, and SIGHUP unless the command was started under `nohup`.
fn ending_signals() -> Vec<i32> {
    let mut signals = vec![SIGINT, SIGTERM];
    if !process::ignores_hangups() {
        signals.push(SIGHUP);
    }
    signals
}

fn no_signals(error: std::io::Error) -> Problem {
    Problem::system("handle signals", &error)
}
