//! Starting keepers, and keeping the idle ones of a run for its next program.

use std::fs::File;
use std::io;
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::{Sandbox, is_readable, keeper, tree, wire};
use crate::base::lock;
use crate::base::problem::{Kind, Problem};

/// Starts programs under keepers.
#[derive(Clone, Debug)]
pub struct Runner {
    /// The `paseka` binary.
    pub binary: PathBuf,
    /// The binary is the running program.
    is_self: bool,
    /// Without one, each keeper ends with its program.
    pool: Option<Arc<Pool>>,
    /// Where its keepers are, unless they are on the host.
    sandbox: Option<Arc<Sandbox>>,
}

#[derive(Debug, Default)]
struct Pool {
    idle: Mutex<Vec<Keeper>>,
    /// A locked file that each of the pool's keepers holds open.
    held: OnceLock<File>,
}

/// The launcher's end of one keeper. Dropping it ends the keeper, and waits for that.
#[derive(Debug)]
pub(super) struct Keeper {
    /// One in a sandbox is no child of the launcher's.
    pub process: Option<std::process::Child>,
    pub socket: UnixStream,
    pub speaks_version_2: bool,
    holds_the_file: bool,
}

impl Runner {
    pub fn new(binary: PathBuf) -> Self {
        Self {
            binary,
            is_self: false,
            pool: None,
            sandbox: None,
        }
    }

    /// For the `paseka` binary itself.
    pub fn of_self() -> Result<Self, Problem> {
        let binary = std::env::current_exe()
            .map_err(|error| Problem::system("find the paseka binary", &error))?;
        Ok(Self {
            binary,
            is_self: true,
            pool: None,
            sandbox: None,
        })
    }

    /// A runner that uses its keepers again, until its last clone is dropped. It takes over those
    /// that are idle here.
    pub fn pooled(&self) -> Self {
        let pool = Pool::default();
        if let Some(own) = &self.pool {
            lock(&pool.idle).append(&mut lock(&own.idle));
        }
        Self {
            pool: Some(Arc::new(pool)),
            ..self.clone()
        }
    }

    /// A runner whose programs are confined. The sandbox holds this runner's file, and lasts until
    /// it is closed or the last clone is dropped.
    pub fn inside(&self, sandbox: Sandbox) -> Self {
        if let Some(file) = self.pool.as_ref().and_then(|pool| pool.held.get()) {
            let _ = sandbox.hold(file);
        }
        Self {
            pool: Some(Arc::default()),
            sandbox: Some(Arc::new(sandbox)),
            ..self.clone()
        }
    }

    pub fn sandbox(&self) -> Option<&Sandbox> {
        self.sandbox.as_deref()
    }

    /// Makes sure that the pool has a keeper, which then loads while the launcher does other work.
    pub fn warm_up(&self) -> Result<(), Problem> {
        let keeper = self.take_keeper()?;
        self.give_back(keeper);
        Ok(())
    }

    /// Has the pool's keepers share a locked file. Its lock then lasts until the launcher and all
    /// of their programs are gone.
    pub fn hold(&self, file: File) {
        if let Some(pool) = &self.pool {
            let _ = pool.held.set(file);
        }
    }

    /// Tells the idle keepers to end, so that they are gone by the time the pool is dropped.
    pub fn dismiss(&self) {
        let Some(pool) = &self.pool else { return };
        for keeper in lock(&pool.idle).iter() {
            let _ = keeper.socket.shutdown(Shutdown::Both);
        }
    }

    /// The file to run for one of the binary's hidden subcommands.
    pub(super) fn image(&self) -> PathBuf {
        if self.is_self
            && let Some(image) = tree::own_image()
        {
            return image;
        }
        self.binary.clone()
    }

    pub(super) fn take_keeper(&self) -> Result<Keeper, Problem> {
        if let Some(pool) = &self.pool {
            let mut idle = lock(&pool.idle);
            while let Some(keeper) = idle.pop() {
                // An idle keeper says nothing, unless it has ended.
                if !is_readable(&keeper.socket, Some(Duration::ZERO)) {
                    return Ok(keeper);
                }
            }
        }
        self.spawn_keeper().map_err(|error| {
            let action = format!("start the keeper {}", self.binary.display());
            let problem = Problem::system(&action, &error);
            if problem.kind == Kind::ResourceLimit {
                return problem;
            }
            problem.hint("install `paseka` on PATH, or name it in `Settings::paseka_binary`")
        })
    }

    pub(super) fn give_back(&self, keeper: Keeper) {
        if let Some(pool) = &self.pool {
            lock(&pool.idle).push(keeper);
        }
    }

    /// Sends the held file, once the keeper is known to understand that.
    pub(super) fn share_held_file(&self, keeper: &mut Keeper) {
        let Some(file) = self.pool.as_ref().and_then(|pool| pool.held.get()) else {
            return;
        };
        if keeper.speaks_version_2 && !keeper.holds_the_file {
            keeper.holds_the_file = wire::send_hold(&keeper.socket, file.as_fd()).is_ok();
        }
    }

    fn spawn_keeper(&self) -> io::Result<Keeper> {
        if let Some(sandbox) = &self.sandbox {
            return Ok(Keeper {
                process: None,
                socket: sandbox.new_keeper()?,
                speaks_version_2: true,
                holds_the_file: false,
            });
        }
        let (socket, theirs) = UnixStream::pair()?;
        let mut command = Command::new(self.image());
        command.arg0("paseka").arg(keeper::COMMAND).current_dir("/");
        command.env_clear();
        command.env(wire::OFFER_VARIABLE, wire::NEWEST_VERSION);
        command.stdin(OwnedFd::from(theirs));
        command.stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Keeper {
            process: Some(command.spawn()?),
            socket,
            speaks_version_2: self.is_self,
            holds_the_file: false,
        })
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        if let Some(process) = &mut self.process {
            let _ = process.wait();
        }
    }
}
