//! How costs grow with the number of bees, of old runs and of sessions.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};

use super::agent_output::TEXT_LINE;
use super::colony::{Colony, SCOUT_PROGRAM};
use super::reported_mebibytes;
use super::stream::peak_mebibytes;
use super::timing::medians;
use crate::process::{cargo, command, output, run};
use crate::workspace::target_dir;

const DOCTOR_ROUNDS: usize = 5;
const FEW_BEES: usize = 100;
const MANY_BEES: usize = 1000;

const HISTORY_ROUNDS: usize = 201;
const REPORT_ROUNDS: usize = 15;
const OLD_RUNS: usize = 10_000;

const SESSIONS: usize = 100;

pub fn doctor(paseka: &Path) -> Result<()> {
    let small = Colony::new(paseka)?;
    let large = Colony::new(paseka)?;
    small.fill_with_bees(FEW_BEES)?;
    large.fill_with_bees(MANY_BEES)?;
    let commands = [
        small.command(paseka, &["doctor"]),
        large.command(paseka, &["doctor"]),
    ];
    let [small_ms, large_ms] = medians(DOCTOR_ROUNDS, commands)?;

    let ratio = large_ms / small_ms;
    println!(
        "doctor: 100 bees take {small_ms:.0} ms, and 1,000 take {large_ms:.0} ms; {ratio:.1} x"
    );
    Ok(())
}

pub fn history(paseka: &Path) -> Result<()> {
    let fresh = Colony::new(paseka)?;
    fresh.install_idle_agent()?;
    let old = Colony::new(paseka)?;
    old.install_idle_agent()?;
    for _ in 0..OLD_RUNS {
        run(&mut old.bee_run_command("scout"))?;
    }
    run(&mut command("sync", &[]))?;

    let commands = [fresh.bee_run_command("scout"), old.bee_run_command("scout")];
    let [fresh_ms, old_ms] = medians(HISTORY_ROUNDS, commands)?;
    println!(
        "history: a run takes {old_ms:.2} ms among 10,000 old ones, \
        and {fresh_ms:.2} ms in a new colony"
    );
    Ok(())
}

pub fn report(paseka: &Path) -> Result<()> {
    let small = Colony::new(paseka)?;
    let large = Colony::new(paseka)?;
    for (colony, runs) in [(&small, OLD_RUNS / 10), (&large, OLD_RUNS)] {
        colony.install_idle_agent()?;
        run(&mut colony.bee_run_command("scout"))?;
        colony.copy_its_trace(runs - 1)?;
    }
    run(&mut command("sync", &[]))?;
    let listed = output(large.command(paseka, &["report"]).stdout(Stdio::piped()))?;
    ensure!(
        listed.starts_with(&format!("{OLD_RUNS} runs")),
        "the report does not have every run"
    );

    let commands = [
        small.command(paseka, &["report"]),
        large.command(paseka, &["report"]),
    ];
    let [small_ms, large_ms] = medians(REPORT_ROUNDS, commands)?;
    let ratio = large_ms / small_ms;
    let mebibytes = peak_mebibytes(&large, &large.command(paseka, &["report", "--json"]))?;
    println!(
        "report: 1,000 runs take {small_ms:.0} ms, and 10,000 take {large_ms:.0} ms; {ratio:.1} x; the peak is {mebibytes:.1} MiB"
    );
    Ok(())
}

pub fn sessions(paseka: &Path) -> Result<()> {
    let mut build = cargo(&["build", "--release", "--package", "paseka"]);
    build.args(["--example", "sessions"]);
    run(&mut build)?;
    let example = target_dir().join("release/examples/sessions");

    let colony = Colony::new(paseka)?;
    let waiting_script = format!("echo '{TEXT_LINE}'; exec sleep 600");
    colony.install_agent(SCOUT_PROGRAM, &waiting_script)?;

    let mut hold_sessions = colony.command(example, &[]);
    hold_sessions.arg(paseka);
    hold_sessions.args([".", "scout", &SESSIONS.to_string()]);
    let mebibytes = reported_mebibytes(&mut hold_sessions)?;
    println!("sessions: each of {SESSIONS} adds {mebibytes:.2} MiB, its keeper included");
    Ok(())
}
