//! A long night for the queue. The seed chooses the faults and their pauses, but not the system's timing.

mod audit;
mod colony;
mod faults;
mod person;

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;
use std::{env, thread};

use anyhow::{Result, anyhow};
use fastrand::Rng;

use self::colony::{Colony, TASKS_IN_A_TRACE};
use self::person::Person;
use crate::process::{self, command};
use crate::{tools, workspace};

/// The soak itself, once it is in its namespaces.
pub const INNER_TASK: &str = "__soak";
const DEFAULT_TASKS: usize = 2000;
const DEFAULT_SEED: u64 = 1;

/// Its own mounts give it a small disk, and its own process ids let nothing outlive it.
pub fn run_in_a_namespace(args: &[String]) -> Result<()> {
    let paseka = workspace::build_debug_binary()?;
    let mut unshare = command(
        "unshare",
        &["--mount", "--pid", "--kill-child", "--mount-proc"],
    );
    if !tools::is_root() {
        unshare.arg("--map-root-user");
    }
    // The shell is the namespace's first process, and so reaps the orphans of what is killed.
    unshare.args(["sh", "-c", r#""$@"; exit $?"#, "sh"]);
    unshare.arg(env::current_exe()?).arg(INNER_TASK);
    unshare.arg(paseka).args(args);
    process::run(&mut unshare)
}

pub fn run(paseka: &Path, args: &[String]) -> Result<()> {
    let tasks = args
        .first()
        .map_or(Ok(DEFAULT_TASKS), |count| count.parse())?;
    let seed = args.get(1).map_or(Ok(DEFAULT_SEED), |seed| seed.parse())?;
    let traces = tasks.div_ceil(TASKS_IN_A_TRACE);
    let colony = Colony::new(paseka)?;
    println!(
        "soak: {tasks} tasks, seed {seed}, logs in {}",
        colony.evidence("").display()
    );

    let started = Instant::now();
    let mut rng = Rng::with_seed(seed);
    let mut person = Person::new(&colony, traces, rng.fork());
    let is_over = AtomicBool::new(false);
    let (night, tally) = thread::scope(|scope| {
        let faults = scope.spawn(|| faults::keep_up(&colony, rng, &is_over));
        scope.spawn(|| prune_until(&colony, &is_over));
        let night = person.see_it_through();
        is_over.store(true, Ordering::SeqCst);
        (night, faults.join())
    });
    night?;
    let tally = tally.map_err(|_| anyhow!("the thread of faults has panicked"))??;

    audit::check(&colony, traces)?;
    println!(
        "soak: passed in {:.0} s, with {} reactors killed, {} ended and the disk full {} times; {}",
        started.elapsed().as_secs_f64(),
        tally.kills,
        tally.endings,
        tally.full_disks,
        person.tally
    );
    colony.remove()
}

fn prune_until(colony: &Colony, is_over: &AtomicBool) {
    while !is_over.load(Ordering::SeqCst) {
        let _ = colony.paseka(&["prune"]).status();
        thread::sleep(std::time::Duration::from_millis(500));
    }
}
