//! What every sandbox has, whoever works in it: bubblewrap, the system, toolchains and programs.

pub mod home;
mod installation;
mod remedy;
mod system;
pub mod toolchains;

use std::path::{Path, PathBuf};

pub use installation::Installer;

use crate::base::environ::{Environ, search};
use crate::base::files::{self, Stamp};
use crate::base::problem::Problem;
use crate::process::{Mounts, Runner, Sandbox};

/// Inside a sandbox, it has the path of the run's control socket.
pub const SOCKET_VARIABLE: &str = "PASEKA_SANDBOX";

/// A root with the system's folders, and the `paseka` binary that the sandbox itself runs on.
pub fn base_mounts(environ: &Environ, runner: &Runner) -> Mounts {
    let mut mounts = system::mounts(environ);
    mounts.show(&runner.binary);
    mounts
}

/// A sandbox that is being built. Other work can go on meanwhile.
pub struct Starting<'a> {
    sandbox: Sandbox,
    environ: &'a Environ,
    runner: &'a Runner,
}

impl<'a> Starting<'a> {
    pub fn new(environ: &'a Environ, runner: &'a Runner, mounts: &Mounts) -> Result<Self, Problem> {
        Ok(Self {
            sandbox: Sandbox::spawn(&bubblewrap(environ)?, &runner.binary, mounts)?,
            environ,
            runner,
        })
    }

    /// Gives the runner whose programs are in the sandbox.
    pub fn finish(self) -> Result<Runner, Problem> {
        if let Err(words) = self.sandbox.wait_until_ready() {
            if let Some(note) = success_note(self.environ) {
                let _ = std::fs::remove_file(note);
            }
            return Err(remedy::for_failure(&words));
        }
        Ok(self.runner.inside(self.sandbox))
    }
}

/// A sandbox with no network at all.
pub fn start(environ: &Environ, runner: &Runner, mounts: &Mounts) -> Result<Runner, Problem> {
    Starting::new(environ, runner, mounts)?.finish()
}

/// Starts a sandbox and ends it again, to see whether this system allows one.
pub fn try_out(environ: &Environ, runner: &Runner) -> Result<(), Problem> {
    start(environ, runner, &base_mounts(environ, runner))?;
    Ok(())
}

/// As [`try_out`], unless that has worked with this bubblewrap in this very system.
pub fn require(environ: &Environ, runner: &Runner) -> Result<(), Problem> {
    let boot_id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
    let namespaces =
        ["user", "mnt"].map(|name| Path::new("/proc/self/ns").join(name).read_link().ok());
    let programs = [&bubblewrap(environ)?, &runner.binary].map(|path| Stamp::of(path));
    let system = format!("{boot_id:?} {namespaces:?} {programs:?}");

    let note = success_note(environ);
    if note
        .as_deref()
        .and_then(files::read_json::<String>)
        .as_ref()
        == Some(&system)
    {
        return Ok(());
    }
    try_out(environ, runner)?;
    if let Some(note) = note {
        let _ = files::replace_json(&note, &system);
    }
    Ok(())
}

fn success_note(environ: &Environ) -> Option<PathBuf> {
    Some(environ.cache_dir()?.join("sandbox-works.json"))
}

pub fn bubblewrap(environ: &Environ) -> Result<PathBuf, Problem> {
    if !cfg!(target_os = "linux") {
        return Err(remedy::for_another_system());
    }
    search(&environ.variables, "bwrap").ok_or_else(remedy::for_no_bubblewrap)
}
