//! Finding the processes that a test has left behind.

use std::path::Path;
use std::process::Command;

use rustix::process::{Pid, Signal};

use super::{Colony, eventually};

const KEEPER: &str = "paseka __keeper";

impl Colony {
    /// The processes that descend from this test's commands and are still alive, as `PID ARGS`.
    pub fn survivors(&self) -> Vec<String> {
        let base = self.home.parent().unwrap();
        let mark = format!("PASEKA_TEST_MARK={}", base.display());
        let mut survivors = Vec::new();
        for line in all_processes().lines() {
            let (pid, command) = line.trim_start().split_once(' ').unwrap();
            // A keeper gets none of its launcher's environment, but it holds its run's lock.
            let is_own_keeper = command.starts_with(KEEPER) && has_file_below(pid, base);
            if is_own_keeper || command.contains(&mark) {
                survivors.push(format!("{pid} {command:.120}"));
            }
        }
        survivors
    }

    pub fn wait_for_no_survivor(&self) {
        eventually("the tree to end", || {
            self.survivors().is_empty().then_some(())
        });
    }

    /// The keeper of this colony's one live run.
    pub fn keeper(&self) -> Pid {
        let line = eventually("a keeper", || {
            self.survivors()
                .into_iter()
                .find(|line| line.contains(KEEPER))
        });
        let (pid, _) = line.split_once(' ').unwrap();
        Pid::from_raw(pid.parse().unwrap()).unwrap()
    }
}

pub fn signal(pid: Pid, signal: Signal) {
    rustix::process::kill_process(pid, signal).unwrap();
}

/// A line for each process, with its id, its arguments and its environment.
fn all_processes() -> String {
    let with_environment = if cfg!(target_os = "linux") {
        "axeww"
    } else {
        "-axEww"
    };
    let mut ps = Command::new("ps");
    let output = ps
        .args([with_environment, "-o", "pid=,args="])
        .output()
        .unwrap();
    let listing = String::from_utf8_lossy(&output.stdout).into_owned();

    let own_pid = format!("{} ", std::process::id());
    let shows_this_process = listing
        .lines()
        .any(|line| line.trim_start().starts_with(&own_pid));
    assert!(output.status.success() && shows_this_process, "{output:?}");
    listing
}

/// Only Linux can tell.
fn has_file_below(pid: &str, dir: &Path) -> bool {
    let Ok(descriptors) = std::fs::read_dir(format!("/proc/{pid}/fd")) else {
        return false;
    };
    let mut files = descriptors
        .flatten()
        .flat_map(|descriptor| descriptor.path().read_link());
    files.any(|file| file.starts_with(dir))
}

#[test]
#[cfg(target_os = "linux")]
fn a_known_stray_and_its_keeper_are_found() {
    let colony = Colony::new().script("s", "(setsid sleep 601 &); sleep 600", "");
    let other = Colony::new();
    let run = colony.spawn("bee run s", &[]);
    eventually("the stray and the keeper", || {
        let survivors = colony.survivors().join("\n");
        (survivors.contains(" sleep 601") && survivors.contains(KEEPER)).then_some(())
    });
    assert_eq!(other.survivors(), [""; 0]);

    run.signal(Signal::INT);
    run.wait().exits(130);
    colony.assert_nothing_left();
}
