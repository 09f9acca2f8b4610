//! What differs between systems in holding a process tree together.

use rustix::process::{Pid, Signal};

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(not(target_os = "linux"))]
pub use other::*;

/// Which side of a fork this is.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Forked {
    Parent(Pid),
    Child,
}

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::HashMap;
    use std::path::PathBuf;

    use super::*;
    use crate::base::files;

    /// Forks. The child shows as `paseka SUBCOMMAND`, so that a `pkill` which is aimed at its parent spares it.
    ///
    /// # Safety
    /// The process must have only one thread.
    pub unsafe fn fork_as(subcommand: &str) -> Option<Forked> {
        unsafe extern "C" {
            /// The C library's pointer to `argv[0]`.
            static program_invocation_name: *mut u8;
        }
        // SAFETY: with one thread, no lock is held in the child.
        match unsafe { libc::fork() } {
            ..0 => return None,
            0 => {}
            pid => return Pid::from_raw(pid).map(Forked::Parent),
        }
        let mut title = format!("paseka\0{subcommand}").into_bytes();
        title.resize(
            std::env::args_os()
                .map(|arg| arg.len() + 1)
                .sum::<usize>()
                .saturating_sub(1),
            0,
        );
        // SAFETY: the kernel lays the arguments out one after another, each with its NUL, in writable memory
        // that nothing else reads from here on. The name is a C string.
        unsafe {
            program_invocation_name.copy_from(title.as_ptr(), title.len());
            libc::prctl(libc::PR_SET_NAME, c"keeper".as_ptr());
        }
        Some(Forked::Child)
    }

    /// Makes every orphan below this process its child, so that having no children proves the tree gone.
    pub fn adopt_orphans() -> std::io::Result<()> {
        Ok(rustix::process::set_child_subreaper(Some(
            rustix::process::getpid(),
        ))?)
    }

    /// For the child, between fork and exec: die if the keeper is killed.
    pub fn die_with_parent() -> std::io::Result<()> {
        Ok(rustix::process::set_parent_process_death_signal(Some(
            Signal::KILL,
        ))?)
    }

    /// Signals every descendant of this process, whatever its session or group.
    pub fn signal_all(_agent: Pid, signal: Signal) {
        let mut children = HashMap::<i32, Vec<i32>>::new();
        for pid in files::names("/proc".as_ref())
            .iter()
            .filter_map(|name| name.parse().ok())
        {
            children
                .entry(parent_of(pid).unwrap_or(0))
                .or_default()
                .push(pid);
        }
        let mut parents = vec![rustix::process::getpid().as_raw_pid()];
        while let Some(parent) = parents.pop() {
            for child in children.remove(&parent).unwrap_or_default() {
                let _ =
                    Pid::from_raw(child).map(|child| rustix::process::kill_process(child, signal));
                parents.push(child);
            }
        }
    }

    fn parent_of(pid: i32) -> Option<i32> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name before the fields is in parentheses, and may hold any bytes.
        let fields = std::str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        fields.split_whitespace().nth(1)?.parse().ok()
    }

    /// Whether processes are left that waiting for children does not show.
    pub fn strays_remain(_agent: Pid) -> bool {
        false
    }

    /// A path that runs this very program, even after an upgrade has replaced its file.
    pub fn own_image() -> Option<PathBuf> {
        Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists())
    }
}

/// With no subreaper only the agent's process group can be reached.
#[cfg(not(target_os = "linux"))]
mod other {
    use super::*;

    /// macOS does not support a fork without an exec.
    pub unsafe fn fork_as(_subcommand: &str) -> Option<Forked> {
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

    pub fn strays_remain(agent: Pid) -> bool {
        rustix::process::test_kill_process_group(agent).is_ok()
    }

    pub fn own_image() -> Option<std::path::PathBuf> {
        None
    }
}
