//! How a sender wakes the reactors, and how anyone sees which of them are alive.
//!
//! Each reactor reads a named pipe. Such a pipe cannot be opened for writing once its reader has died.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::Store;
use crate::base::problem::{Doing, Problem};
use crate::base::{files, id};
use crate::process::is_readable;

/// The bells of a colony's reactors.
#[derive(Clone)]
pub struct Bells(PathBuf);

/// One reactor's. Dropping it takes it down.
pub struct Bell {
    /// The reactor's process id, a dash and a random part.
    pub name: String,
    path: PathBuf,
    pipe: File,
}

impl Store {
    pub fn bells(&self) -> Bells {
        Bells(self.dir.join(".reactors"))
    }
}

impl Bells {
    pub fn put_up(&self) -> Result<Bell, Problem> {
        files::private_dir(&self.0)?;
        let name = format!("{}-{}", std::process::id(), id::random_hex::<4>());
        let path = self.0.join(&name);
        // It has its reader before it has its name, so that no one can take it for a dead reactor's.
        let draft = files::draft_path(&path);
        make_pipe(&draft).doing("create", &draft)?;
        let pipe = open(&draft, OFlags::RDWR)
            .map_err(std::io::Error::from)
            .doing("open", &draft)?;
        fs::rename(&draft, &path).doing("create", &path)?;
        Ok(Bell { name, path, pipe })
    }

    /// A pipe that is full is ringing already.
    pub fn ring(&self) {
        for name in files::visible_names(&self.0) {
            if let Ok(mut pipe) = self.reach(&name) {
                let _ = pipe.write(&[0]);
            }
        }
    }

    /// The names of the reactors that are alive.
    pub fn alive(&self) -> Vec<String> {
        let mut names = files::visible_names(&self.0);
        names.retain(|name| self.is_alive(name));
        names
    }

    /// In doubt it is.
    pub fn is_alive(&self, name: &str) -> bool {
        !matches!(self.reach(name), Err(Errno::NXIO | Errno::NOENT))
    }

    fn reach(&self, name: &str) -> Result<File, Errno> {
        let path = self.0.join(name);
        open(&path, OFlags::WRONLY).inspect_err(|errno| {
            if *errno == Errno::NXIO {
                let _ = fs::remove_file(&path);
            }
        })
    }
}

impl Bell {
    /// Waits until it rings, or for this long.
    pub fn wait(&self, longest: Duration) {
        if is_readable(self, Some(longest)) {
            let _ = (&self.pipe).read(&mut [0; 4096]);
        }
    }

    pub fn ring(&self) {
        let _ = (&self.pipe).write(&[0]);
    }
}

impl AsFd for Bell {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pipe.as_fd()
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

fn open(path: &Path, access: OFlags) -> Result<File, Errno> {
    let flags = access | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    let pipe = rustix::fs::open(path, flags, Mode::empty())?;
    Ok(pipe.into())
}

/// rustix has this call on Linux only.
fn make_pipe(path: &Path) -> std::io::Result<()> {
    let name = std::ffi::CString::new(path.as_os_str().as_encoded_bytes())?;
    // SAFETY: the name is a C string that outlives the call.
    match unsafe { libc::mkfifo(name.as_ptr(), 0o600) } {
        0 => Ok(()),
        _ => Err(std::io::Error::last_os_error()),
    }
}
