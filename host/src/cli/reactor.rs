//! `paseka run`.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use super::global::Global;
use super::launch_args::time_limit;
use super::supervise::on_ending_signals;
use super::{output, report};
use crate::base::problem::{Problem, Result};
use crate::base::{duration, files, text, threads};
use crate::model::task::TaskStatus;
use crate::ops::report::Grouping;
use crate::ops::{self, tasks};
use crate::plan::Colony;
use crate::queue::board::{Board, Teller, View};
use crate::queue::reactor::{Options, Reactor};

const REDRAW: Duration = Duration::from_millis(250);
const MOST_SHOWN: usize = 8;

#[derive(clap::Args)]
#[command(
    after_help = "With no NATS address, the queue is a file in the colony.\n\nExample:\n  paseka task import tonight.md --autorun\n  paseka run --until-idle"
)]
pub struct Args {
    /// End when nothing more can start, and print the report
    #[arg(long)]
    until_idle: bool,
    /// How many runs this reactor has at once
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    concurrency: u8,
    /// With NATS, how long a reactor may be silent before its events and traces go to another
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = ack_wait)]
    ack_wait: Duration,
    /// With NATS, take the colony over from another checkout on this machine
    #[arg(long)]
    take_over: bool,
}

fn ack_wait(text: &str) -> Result<Duration, String> {
    let wait = time_limit(text)?;
    if wait < Duration::from_secs(1) {
        return Err("give at least 1s".into());
    }
    Ok(wait)
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let started = Timestamp::now();
    let colony = global.colony()?;
    output::warnings(&colony.warnings);
    let colony = colony.freeze()?;

    crate::queue::closing::check(&colony)?;
    let scheduler = ops::cues::Scheduler::new(&colony);
    output::warnings(&scheduler.warnings);
    let live_view = (std::io::stderr().is_terminal() && !global.json).then(new_live_view);
    let board = Arc::new(Board::new(teller(live_view.clone())));
    let options = Options {
        concurrency: args.concurrency.into(),
        ack_wait: args.ack_wait,
        until_idle: args.until_idle,

        takes_over: args.take_over,
    };
    let reactor = Arc::new(Reactor::new(colony.clone(), &options, board.clone())?);
    let signalled = Arc::downgrade(&reactor);
    on_ending_signals(move || match signalled.upgrade() {
        Some(reactor) => reactor.shift.end(),
        None => std::process::exit(super::CANCELLED.into()),
    })?;
    if let Some(bar) = &live_view {
        keep_drawing(bar.clone(), Arc::downgrade(&reactor))?;
    }

    reactor.run(|shift| scheduler.fire_what_is_due(shift));
    let was_ended = reactor.shift.is_ending();
    drop(reactor);
    if let Some(bar) = live_view {
        bar.finish_and_clear();
    }
    if !args.until_idle {
        return Ok(0);
    }
    let is_well = sum_up(&colony, &board, started, global.json);
    Ok(if was_ended {
        super::CANCELLED
    } else {
        super::exit_code_of(is_well)
    })
}

/// Prints the report, and says whether none of the traces that this reactor has met has a task that failed or is blocked.
fn sum_up(colony: &Colony, board: &Board, started: Timestamp, json: bool) -> bool {
    let mut met = board.traces();
    met.extend(files::visible_names(&colony.store.starved_dir()));
    let mut shown = met.clone();
    shown.extend(colony.store.open_traces());
    let summary =
        ops::report::of_traces(colony, &Vec::from_iter(shown), Some(started), Grouping::Bee);
    if json {
        output::json(&summary);
    } else {
        report::print(&summary, false);
    }
    let mut tasks = met
        .iter()
        .flat_map(|trace_id| tasks::of_trace(colony, trace_id));
    !tasks.any(|task| matches!(task.status, TaskStatus::Failed | TaskStatus::Blocked))
}

fn new_live_view() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}\n{spinner} {elapsed} {prefix}");
    ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
}

fn teller(live_view: Option<ProgressBar>) -> Teller {
    match live_view {
        Some(bar) => Box::new(move |line| bar.suspend(|| output::aside(line))),
        None => Box::new(|line| tracing::info!("{line}")),
    }
}

fn keep_drawing(bar: ProgressBar, reactor: std::sync::Weak<Reactor>) -> Result<(), Problem> {
    const DRAWS_FOR_A_COUNT: usize = 8;
    threads::spawn("paseka-view", move || {
        for draws in 0.. {
            let Some(reactor) = reactor.upgrade().filter(|_| !bar.is_finished()) else {
                return;
            };
            if draws % DRAWS_FOR_A_COUNT == 0 {
                reactor.count_the_queue();
            }
            draw(&bar, &reactor.shift.board.view());
            drop(reactor);
            std::thread::sleep(REDRAW);
        }
    })?;
    Ok(())
}

fn draw(bar: &ProgressBar, view: &View) {
    let running = view.running.values().map(|(what, since)| {
        format!(
            "running  {:6} {what}",
            duration::format(Duration::from_secs(since.elapsed().as_secs()))
        )
    });
    let held = view
        .held
        .iter()
        .map(|(trace_id, why)| format!("waiting  {trace_id}: {why}"));
    let lines: Vec<String> = running
        .chain(held)
        .take(MOST_SHOWN)
        .map(|line| text::one_line(&line, 110))
        .collect();
    let waiting = view
        .queued
        .saturating_sub(view.running.len())
        .max(view.held.len());
    bar.set_prefix(format!(
        "{} running, {waiting} waiting, {} completed, {} failed",
        view.running.len(),
        view.completed,
        view.failed
    ));
    bar.set_message(lines.join("\n"));
    bar.tick();
}
