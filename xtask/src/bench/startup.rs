//! What one run costs, when its agent takes almost no time.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::colony::Colony;
use super::timing::{WARM_UP_ROUNDS, medians, medians_with_reset};

const WARM_ROUNDS: usize = 301;
const COLD_ROUNDS: usize = 15;

/// What a warm run adds to its agent, and the times that this is compared to.
struct Overhead {
    added_ms: f64,
    agent_ms: f64,
    git_ms: f64,
}

impl Overhead {
    fn measure(colony: &Colony, bee_run: Command, agent: &Path) -> Result<Self> {
        let agent_alone = colony.command(agent, &[]);
        let commands = [bee_run, agent_alone, colony.git_yardstick()?];
        let [run_ms, agent_ms, git_ms] = medians(WARM_ROUNDS, commands)?;
        Ok(Self {
            added_ms: run_ms - agent_ms,
            agent_ms,
            git_ms,
        })
    }

    fn describe(&self) -> String {
        let Self {
            added_ms,
            agent_ms,
            git_ms,
        } = self;
        let ratio = added_ms / git_ms;
        format!(
            "a run adds {added_ms:.2} ms to an agent of {agent_ms:.2} ms; \
            git takes {git_ms:.2} ms; {ratio:.1} x git"
        )
    }
}

pub fn warm(paseka: &Path) -> Result<()> {
    let colony = Colony::new(paseka)?;
    let agent = colony.install_idle_agent()?;
    let overhead = Overhead::measure(&colony, colony.bee_run_command("scout"), &agent)?;
    println!("warm: {}", overhead.describe());
    Ok(())
}

pub fn warm_with_patch(paseka: &Path) -> Result<()> {
    patch_of_no_change(paseka)?;
    patch_of_one_file(paseka)
}

fn patch_of_no_change(paseka: &Path) -> Result<()> {
    let colony = Colony::new(paseka)?;
    let agent = colony.install_idle_agent()?;
    let overhead = Overhead::measure(&colony, bee_run_with_diff(&colony), &agent)?;

    for size in patch_size_of_each_run(&colony)? {
        ensure!(
            size == 0,
            "a run that changed nothing has a patch of {size} bytes"
        );
    }
    println!("patch: with no change, {}", overhead.describe());
    Ok(())
}

fn patch_of_one_file(paseka: &Path) -> Result<()> {
    let colony = Colony::new(paseka)?;
    let agent = colony.install_editing_agent()?;
    let overhead = Overhead::measure(&colony, bee_run_with_diff(&colony), &agent)?;

    for size in patch_size_of_each_run(&colony)? {
        ensure!(size > 0, "a run that changed a file has an empty patch");
    }
    println!("patch: with one changed file, {}", overhead.describe());
    Ok(())
}

fn bee_run_with_diff(colony: &Colony) -> Command {
    let mut bee_run = colony.bee_run_command("scout");
    bee_run.arg("--diff");
    bee_run
}

/// Fails unless every run wrote a patch. One that skipped the work would pass for a fast one.
fn patch_size_of_each_run(colony: &Colony) -> Result<Vec<u64>> {
    let sizes = colony.patch_sizes()?;
    let patches = sizes.len();
    let runs = WARM_UP_ROUNDS + WARM_ROUNDS;
    ensure!(patches == runs, "{runs} runs wrote {patches} patches");
    Ok(sizes)
}

pub fn cold(paseka: &Path) -> Result<()> {
    let colony = Colony::new(paseka)?;
    colony.install_idle_agent()?;
    let commands = [colony.bee_run_command("scout"), colony.git_yardstick()?];
    let [run_ms, git_ms] = medians_with_reset(COLD_ROUNDS, commands, || colony.remove_home())?;

    let ratio = run_ms / git_ms;
    println!(
        "cold: the first run takes {run_ms:.0} ms; git takes {git_ms:.2} ms; {ratio:.0} x git"
    );
    Ok(())
}
