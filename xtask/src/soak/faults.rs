//! Three reactors, and what goes wrong for them.

use std::fs::{self, File};
use std::io::Write;
use std::process::Child;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::colony::Colony;
use crate::process::{command, run};

const REACTORS: usize = 3;

/// Faults are dealt from this, so that even a short soak has each.
const DECK: [Fault; 4] = [Fault::Kill, Fault::Kill, Fault::Ending, Fault::FullDisk];

#[derive(Clone, Copy)]
enum Fault {
    Kill,
    Ending,
    FullDisk,
}

#[derive(Default)]
pub struct Tally {
    pub kills: usize,
    pub endings: usize,
    pub full_disks: usize,
}

/// Keeps the reactors running, and about once a second kills one, ends one, or fills the disk.
pub fn keep_up(colony: &Colony, mut rng: Rng, is_over: &AtomicBool) -> Result<Tally> {
    let start_reactor = || colony.paseka(&["run", "--concurrency", "2"]).spawn();
    let mut reactors = Vec::new();
    for _ in 0..REACTORS {
        reactors.push(start_reactor()?);
    }
    let mut tally = Tally::default();

    let mut deck = Vec::new();
    while !is_over.load(Ordering::SeqCst) {
        sleep(Duration::from_millis(rng.u64(200..2000)));
        let victim = &mut reactors[rng.usize(..REACTORS)];
        if deck.is_empty() {
            deck = DECK.to_vec();
            rng.shuffle(&mut deck);
        }
        match deck.remove(0) {
            Fault::FullDisk => {
                fill_the_disk(colony, &mut rng)?;
                tally.full_disks += 1;
            }
            Fault::Ending => {
                end(victim)?;
                tally.endings += 1;
            }
            Fault::Kill => {
                victim.kill()?;
                victim.wait()?;
                tally.kills += 1;
            }
        }
        for reactor in &mut reactors {
            if let Some(status) = reactor.try_wait()? {
                ensure!(status.code() != Some(101), "a reactor has panicked");
                *reactor = start_reactor()?;
            }
        }
    }
    reactors.iter_mut().try_for_each(end)?;
    Ok(tally)
}

fn end(reactor: &mut Child) -> Result<()> {
    if reactor.try_wait()?.is_none() {
        run(&mut command(
            "sh",
            &["-c", &format!("kill {}", reactor.id())],
        ))?;
        reactor.wait()?;
    }
    Ok(())
}

/// It leaves a few blocks free, so that writes fail in the middle of a step.
fn fill_the_disk(colony: &Colony, rng: &mut Rng) -> Result<()> {
    let path = colony.disk().join("filler");
    let mut filler = File::create(&path)?;
    while filler.write_all(&[0; 1 << 16]).is_ok() {}
    let size = filler.metadata()?.len();
    filler.set_len(size.saturating_sub(4096 * rng.u64(..16)))?;
    sleep(Duration::from_millis(rng.u64(100..700)));
    Ok(fs::remove_file(path)?)
}
