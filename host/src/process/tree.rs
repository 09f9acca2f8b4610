//! What differs between systems in holding a process tree together.

use std::time::Duration;

use rustix::process::{Pid, Signal};

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;

/// A process that is alive.
pub struct Process {
    pub pid: i32,
    pub parent: i32,
    pub name: String,
    pub age: Duration,
    /// It ignores both SIGINT and SIGQUIT.
    pub ignores_interrupts: bool,
}

pub fn signal_each(pids: &[i32], signal: Signal) {
    for pid in pids.iter().copied().filter_map(Pid::from_raw) {
        let _ = rustix::process::kill_process(pid, signal);
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::fs;
    use std::path::PathBuf;

    use super::*;
    use crate::base::files;

    /// Gives this process another name, so that `pkill -9 paseka` leaves it to end its tree.
    pub fn take_name(name: &str) {
        let _ = fs::write("/proc/self/comm", name);
    }

    /// Makes every orphan below this process its child, so that having no children proves the tree
    /// gone.
    pub fn adopt_orphans() -> std::io::Result<()> {
        let own = rustix::process::getpid();
        Ok(rustix::process::set_child_subreaper(Some(own))?)
    }

    /// Keeps other processes of this user from tracing this one or opening its files, and leaves the
    /// user's kernel keyring behind, which no namespace does.
    pub fn seal() -> std::io::Result<()> {
        const JOIN_SESSION_KEYRING: libc::c_long = 1;
        // SAFETY: a null name asks for a new keyring, and no memory is touched.
        unsafe {
            libc::syscall(
                libc::SYS_keyctl,
                JOIN_SESSION_KEYRING,
                std::ptr::null::<u8>(),
            )
        };
        Ok(rustix::process::set_dumpable_behavior(
            rustix::process::DumpableBehavior::NotDumpable,
        )?)
    }

    /// The id that a process has inside its own sandbox.
    pub fn innermost_id(pid: i32) -> Option<i32> {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let ids = status
            .lines()
            .find_map(|line| line.strip_prefix("NSpid:"))?;
        ids.split_whitespace().last()?.parse().ok()
    }

    /// For the child, between fork and exec: die if the keeper is killed.
    pub fn die_with_parent() -> std::io::Result<()> {
        Ok(rustix::process::set_parent_process_death_signal(Some(
            Signal::KILL,
        ))?)
    }

    /// Signals every descendant of this process, whatever its session or group.
    pub fn signal_all(_agent: Pid, signal: Signal) {
        let mut children_of = HashMap::<i32, Vec<i32>>::new();
        for pid in all_processes() {
            if let Some(stat) = Stat::of(pid) {
                children_of.entry(stat.parent).or_default().push(pid);
            }
        }

        let mut parents = vec![rustix::process::getpid().as_raw_pid()];
        while let Some(parent) = parents.pop() {
            let children = children_of.remove(&parent).unwrap_or_default();
            signal_each(&children, signal);
            parents.extend(children);
        }
    }

    /// The other processes that started with this `NAME=value` in their environment.
    pub fn marked_with(mark: &str) -> Vec<i32> {
        let own = rustix::process::getpid().as_raw_pid();
        let is_marked = |pid: &i32| {
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            environment
                .split(|byte| *byte == 0)
                .any(|variable| variable == mark.as_bytes())
        };
        let mut pids = all_processes();
        pids.retain(|pid| *pid != own && is_marked(pid));
        pids
    }

    fn all_processes() -> Vec<i32> {
        let names = files::names("/proc".as_ref());
        names.iter().filter_map(|name| name.parse().ok()).collect()
    }

    /// Every process that is alive.
    pub fn snapshot() -> Vec<Process> {
        let since_boot = rustix::time::clock_gettime(rustix::time::ClockId::Boottime);
        let since_boot = Duration::try_from(since_boot).unwrap_or_default();
        let mut processes = Vec::new();
        for pid in all_processes() {
            if let Some(stat) = Stat::of(pid)
                && !stat.has_ended
            {
                processes.push(Process {
                    pid,
                    parent: stat.parent,
                    name: stat.name,
                    age: since_boot.saturating_sub(stat.started_after_boot),
                    ignores_interrupts: stat.ignored_signals & INTERRUPTS == INTERRUPTS,
                });
            }
        }
        processes
    }

    pub fn is_alive(pid: i32) -> bool {
        Stat::of(pid).is_some_and(|stat| !stat.has_ended)
    }

    /// SIGINT and SIGQUIT, in a mask whose lowest bit is signal 1.
    const INTERRUPTS: u64 = 0b110;
    /// `/proc` counts time in hundredths of a second.
    const MILLIS_PER_TICK: u64 = 10;

    /// Some fields of `/proc/PID/stat`.
    struct Stat {
        name: String,
        has_ended: bool,
        parent: i32,
        started_after_boot: Duration,
        ignored_signals: u64,
    }

    impl Stat {
        fn of(pid: i32) -> Option<Self> {
            let bytes = fs::read(format!("/proc/{pid}/stat")).ok()?;
            let line = String::from_utf8_lossy(&bytes);
            // The name is in parentheses, and may hold any character.
            let (_, from_name) = line.split_once('(')?;
            let (name, after_name) = from_name.rsplit_once(')')?;
            // proc(5) numbers the fields from 1, and the name is the second.
            let field = |number: usize| after_name.split_whitespace().nth(number - 3);
            let start_ticks: u64 = field(22)?.parse().ok()?;
            Some(Self {
                name: name.into(),
                has_ended: field(3)? == "Z",
                parent: field(4)?.parse().ok()?,
                started_after_boot: Duration::from_millis(start_ticks * MILLIS_PER_TICK),
                ignored_signals: field(33)?.parse().ok()?,
            })
        }
    }

    /// Whether processes are left that waiting for children does not show.
    pub fn strays_remain(_agent: Pid) -> bool {
        false
    }

    /// A path that runs this very program, even after an upgrade has replaced its file.
    pub fn own_image() -> Option<PathBuf> {
        let path = PathBuf::from("/proc/self/exe");
        path.exists().then_some(path)
    }
}

/// With no subreaper only the agent's process group can be reached.
#[cfg(not(target_os = "linux"))]
mod other {
    use super::*;

    pub fn take_name(_name: &str) {}

    pub fn seal() -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    pub fn innermost_id(_pid: i32) -> Option<i32> {
        None
    }

    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(())
    }

    pub fn die_with_parent() -> std::io::Result<()> {
        Ok(())
    }

    pub fn signal_all(agent: Pid, signal: Signal) {
        let _ = rustix::process::kill_process_group(agent, signal);
    }

    pub fn snapshot() -> Vec<Process> {
        Vec::new()
    }

    pub fn is_alive(_pid: i32) -> bool {
        false
    }

    pub fn marked_with(_mark: &str) -> Vec<i32> {
        Vec::new()
    }

    pub fn strays_remain(agent: Pid) -> bool {
        rustix::process::test_kill_process_group(agent).is_ok()
    }

    pub fn own_image() -> Option<std::path::PathBuf> {
        None
    }
}
