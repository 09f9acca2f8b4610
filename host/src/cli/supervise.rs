//! Watching an unattended run from the command that started it.

use std::io::IsTerminal;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::output;
use super::progress::{self, Progress};
use crate::base::problem::{Problem, Result};
use crate::{Colony, LaunchPlan, Outcome, Session};

/// The session that signals cancel, once it has started.
pub type Cancelled = Arc<OnceLock<Session>>;

/// Makes SIGINT, SIGTERM and SIGHUP cancel the session. Before there is one, and after it, they just end the command.
pub fn cancel_on_signals() -> Result<Cancelled> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP])
        .map_err(|error| Problem::new(format!("cannot handle signals: {error}")))?;
    let session = Cancelled::default();
    let watched = session.clone();
    std::thread::spawn(move || {
        for _ in signals.forever() {
            // A start that is under way gets a moment, so that its run is recorded as cancelled and not as lost.
            let started = (0..100).find_map(|_| {
                watched.get().or_else(|| {
                    std::thread::sleep(Duration::from_millis(10));
                    None
                })
            });
            match started.filter(|session| session.try_wait().is_none()) {
                Some(session) => session.cancel(),
                None => {
                    // Time to print the result, unless nobody is reading it.
                    std::thread::sleep(Duration::from_secs(started.map_or(0, |_| 2)));
                    std::process::exit(super::CANCELLED.into());
                }
            }
        }
    });
    Ok(session)
}

pub fn run(colony: &Colony, plan: LaunchPlan, json: bool) -> Result<u8> {
    let (slot, bus, early) = (cancel_on_signals()?, plan.bus, plan.standing_warnings());
    let label = format!("{} ({})", plan.record.bee, plan.adapter.id());
    let started = plan.start()?;
    let session = slot.get_or_init(|| started);
    let mut progress = Progress::new(&label, !json && std::io::stderr().is_terminal());
    early
        .iter()
        .for_each(|warning| progress.warn(&warning.to_string()));
    if json {
        let mut batch = Vec::new();
        session.messages().find_line(|line| {
            batch.extend(line.unwrap_or_default());
            if line.is_none() || batch.len() > 256 << 10 {
                output::raw(&batch);
                batch.clear();
            }
            None::<()>
        });
    } else if progress.is_live() {
        session
            .messages()
            .for_each(|message| progress.show(&message));
    }
    Ok(progress::exit_code(&finish(
        session,
        bus.then_some(colony),
        progress,
        json,
    )))
}

/// Waits for the outcome and prints it, after sending the waiting events of a colony that is `on_bus`.
pub fn finish(
    session: &Session,
    on_bus: Option<&Colony>,
    progress: Progress,
    json: bool,
) -> Outcome {
    let mut outcome = session.wait();
    let unsent = on_bus.and_then(|colony| crate::queue::nats::bus::forward(colony).err());
    outcome
        .warnings
        .extend(unsent.map(|problem| problem.to_string()));
    if json {
        output::json_line(&outcome)
    } else {
        progress.finish(&outcome)
    }
    outcome
}

/// For the commands that serve: resolves on SIGINT, SIGTERM or SIGHUP. It needs a runtime.
pub fn told_to_end() -> Result<impl Future<Output = ()>, Problem> {
    use tokio::signal::unix::{SignalKind, signal};
    let on = |kind| {
        signal(kind).map_err(|error| Problem::new(format!("cannot handle signals: {error}")))
    };
    let (mut interrupt, mut terminate, mut hangup) = (
        on(SignalKind::interrupt())?,
        on(SignalKind::terminate())?,
        on(SignalKind::hangup())?,
    );
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
