//! The time and the memory that a flood of output takes.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::agent_output::{self, RESULT_LINE, STREAM_MEGABYTES};
use super::colony::Colony;
use super::reported_mebibytes;
use super::timing::medians_with_reset;
use crate::process::{command, output};

const ROUNDS: usize = 7;
const STREAM_FILE: &str = "stream.jsonl";

/// The yardstick.
const PARSE_SCRIPT: &str = "\
import json, sys
for line in open(sys.argv[1]): json.loads(line)";

/// Prints the largest resident size, in KiB, of a command or any process that it waited for.
const PEAK_MEMORY_SCRIPT: &str = "\
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
assert status == 0
print(usage.ru_maxrss)";

pub fn time_and_memory(paseka: &Path) -> Result<()> {
    let colony = Colony::new(paseka)?;
    agent_output::write_stream(&colony.path(STREAM_FILE))?;
    let python = python_executable()?;
    colony.write("colony/.paseka/bees/flood.yaml", "adapter: claude\n")?;

    measure_time(&colony, &python)?;
    for repeats in [1, 10] {
        measure_peak_memory(&colony, repeats)?;
    }
    Ok(())
}

fn python_executable() -> Result<String> {
    let script = "import sys; print(sys.executable)";
    output(&mut command("python3", &["-c", script]))
}

/// Gives the bee `flood` an agent that prints the stream this many times.
fn install_flooding_agent(colony: &Colony, repeats: usize) -> Result<()> {
    let stream = colony.path(STREAM_FILE).display().to_string();
    let files = vec![stream; repeats].join(" ");
    colony.install_agent("claude", &format!("cat {files}; echo '{RESULT_LINE}'"))?;
    Ok(())
}

fn measure_time(colony: &Colony, python: &str) -> Result<()> {
    install_flooding_agent(colony, 1)?;
    let mut parse = colony.command(python, &["-c", PARSE_SCRIPT]);
    parse.arg(colony.path(STREAM_FILE));
    let commands = [colony.bee_run_command("flood"), parse];
    let [run_ms, python_ms] = medians_with_reset(ROUNDS, commands, || colony.remove_runs())?;

    let ratio = run_ms / python_ms;
    println!(
        "stream: {STREAM_MEGABYTES} MB take {run_ms:.0} ms; Python takes {python_ms:.0} ms; \
        {ratio:.2} x Python"
    );
    Ok(())
}

fn measure_peak_memory(colony: &Colony, repeats: usize) -> Result<()> {
    install_flooding_agent(colony, repeats)?;
    let mut bee_run = colony.bee_run_command("flood");
    bee_run.arg("--json");
    let mebibytes = peak_mebibytes(colony, &bee_run)?;
    let megabytes = STREAM_MEGABYTES * repeats;
    println!("stream: the peak on {megabytes} MB is {mebibytes:.1} MiB");
    colony.remove_runs();
    Ok(())
}

/// The largest resident size of a command, or of any process that it waited for.
pub fn peak_mebibytes(colony: &Colony, watched: &Command) -> Result<f64> {
    let mut watcher = colony.command(python_executable()?, &["-c", PEAK_MEMORY_SCRIPT]);
    watcher.arg(watched.get_program()).args(watched.get_args());
    watcher.envs(
        watched
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    reported_mebibytes(&mut watcher)
}
