//! What one run costs, when its agent takes almost no time.

use std::path::Path;

use anyhow::Result;

use super::colony::Colony;
use super::timing::{medians, medians_with_reset};

const WARM_ROUNDS: usize = 301;
const COLD_ROUNDS: usize = 15;

pub fn warm(paseka: &Path) -> Result<()> {
    let colony = Colony::new(paseka)?;
    let agent = colony.install_idle_agent()?;
    let commands = [
        colony.bee_run_command("scout"),
        colony.command(agent, &[]),
        colony.git_yardstick()?,
    ];
    let [run_ms, agent_ms, git_ms] = medians(WARM_ROUNDS, commands)?;

    let added_ms = run_ms - agent_ms;
    let ratio = added_ms / git_ms;
    println!(
        "warm: a run adds {added_ms:.2} ms to an agent of {agent_ms:.2} ms; \
        git takes {git_ms:.2} ms; {ratio:.1} x git"
    );
    Ok(())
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
