//! Timing whole processes.

use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use crate::process::run;

/// These only warm the caches, and are not counted.
pub const WARM_UP_ROUNDS: usize = 1;

/// The median milliseconds of each command, over rounds that run them in turn.
pub fn medians<const N: usize>(rounds: usize, commands: [Command; N]) -> Result<[f64; N]> {
    medians_with_reset(rounds, commands, || {})
}

/// As [`medians`]. `reset` runs before each round, and is not timed.
pub fn medians_with_reset<const N: usize>(
    rounds: usize,
    mut commands: [Command; N],
    reset: impl Fn(),
) -> Result<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..WARM_UP_ROUNDS + rounds {
        reset();
        for (index, command) in commands.iter_mut().enumerate() {
            let milliseconds = time(command)?;
            if round >= WARM_UP_ROUNDS {
                samples[index].push(milliseconds);
            }
        }
    }
    Ok(samples.map(median))
}

/// In milliseconds.
fn time(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    run(command)?;
    Ok(start.elapsed().as_secs_f64() * 1000.0)
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}
