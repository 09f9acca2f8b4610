//! The figures of `docs/performance.md`. Each yardstick is measured in turn with what it measures.

mod agent_output;
mod colony;

mod console;
mod queue;
mod sandbox;
mod scale;
mod startup;
mod stream;
mod timing;

mod workers;

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::process::output;
use crate::workspace;

const KIBIBYTES_IN_MEBIBYTE: f64 = 1024.0;

struct Benchmark {
    name: &'static str,
    /// Measures the given `paseka` binary, and prints the figures.
    measure: fn(&Path) -> Result<()>,
}

const BENCHMARKS: &[Benchmark] = &[
    Benchmark {
        name: "warm",
        measure: startup::warm,
    },
    Benchmark {
        name: "patch",
        measure: startup::warm_with_patch,
    },
    Benchmark {
        name: "cold",
        measure: startup::cold,
    },
    Benchmark {
        name: "stream",
        measure: stream::time_and_memory,
    },
    Benchmark {
        name: "sandbox",
        measure: sandbox::start,
    },
    Benchmark {
        name: "proxy",
        measure: sandbox::download,
    },
    Benchmark {
        name: "doctor",
        measure: scale::doctor,
    },
    Benchmark {
        name: "history",
        measure: scale::history,
    },
    Benchmark {
        name: "report",
        measure: scale::report,
    },
    Benchmark {
        name: "console",
        measure: console::lists,
    },
    Benchmark {
        name: "queue",
        measure: queue::against_runs_by_hand,
    },
    Benchmark {
        name: "dispatch",
        measure: queue::dispatch,
    },
    Benchmark {
        name: "chain",
        measure: queue::chain,
    },
    Benchmark {
        name: "workers",
        measure: workers::one_against_three,
    },
    Benchmark {
        name: "sessions",
        measure: scale::sessions,
    },
];

/// Runs each benchmark whose name starts with `filter`.
pub fn run_matching(filter: &str) -> Result<()> {
    let paseka = workspace::build_release_binary()?;
    for benchmark in BENCHMARKS {
        if benchmark.name.starts_with(filter) {
            (benchmark.measure)(&paseka)?;
        }
    }
    Ok(())
}

/// Runs a command that prints a size in KiB, and gives that size in MiB.
fn reported_mebibytes(command: &mut Command) -> Result<f64> {
    command.stdout(Stdio::piped());
    let kibibytes: f64 = output(command)?.parse()?;
    Ok(kibibytes / KIBIBYTES_IN_MEBIBYTE)
}
