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
use crate::queue::nats;
use crate::run::{self, Handle};

/// After a signal, a run that has ended gets this long to print its result.
const PRINT_LIMIT: Duration = Duration::from_secs(2);

/// Turns SIGINT, SIGTERM and SIGHUP into cancels of one run. After the run they end the command.
#[derive(Default)]
pub struct Supervisor {
    cancel: Cancel,
    handle: OnceLock<Handle>,
}

impl Supervisor {
    pub fn new() -> Result<Arc<Self>, Problem> {
        let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(no_signals)?;
        let supervisor = Arc::new(Self::default());
        let own = supervisor.clone();
        threads::spawn("paseka-signals", move || {
            for _ in signals.forever() {
                own.on_signal();
            }
        })?;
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
pub fn run(colony: &Colony, plan: Plan, json: bool) -> Result<u8> {
    let supervisor = Supervisor::new()?;
    let on_bus = plan.spec.on_bus;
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
    if json {
        output::json_line(&outcome);
    } else {
        progress.finish(&outcome);
    }
    outcome
}

/// For the commands that serve: resolves on SIGINT, SIGTERM or SIGHUP. It needs a runtime.
pub fn told_to_end() -> Result<impl Future<Output = ()>, Problem> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt()).map_err(no_signals)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(no_signals)?;
    let mut hangup = signal(SignalKind::hangup()).map_err(no_signals)?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

fn no_signals(error: std::io::Error) -> Problem {
    Problem::system("handle signals", &error)
}
