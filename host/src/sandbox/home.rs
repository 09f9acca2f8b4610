//! The private homes that confined programs have in place of the user's.

use std::fs::{self, File, Permissions, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::base::environ::Environ;
use crate::base::folder::Folder;
use crate::base::problem::{Doing, Kind, Problem};
use crate::base::{files, id};

/// Has all the homes of one colony, or of one folder that `exec` has run in.
pub fn parent_of_homes(environ: &Environ, root: &Path) -> Result<PathBuf, Problem> {
    let Some(state_dir) = environ.state_dir() else {
        let problem = Problem::of(
            Kind::Sandbox,
            "the sandbox has nowhere to keep its private home",
        );
        return Err(problem.hint("set HOME"));
    };
    let digest = id::derived_from(root.as_os_str().as_encoded_bytes());
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name = crate::base::text::clip(&name, 60);
    Ok(state_dir
        .join("homes")
        .join(format!("{name}-{}", &digest[..12])))
}

/// A home that is in use, until this is dropped.
pub struct Home {
    pub path: PathBuf,
    _in_use: File,
}

impl Home {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        files::private_dir(path)?;
        fs::set_permissions(path, Permissions::from_mode(0o700)).doing("open", path)?;
        // The lock is beside the home, where no agent can take it.
        let lock_path = beside(path, "lock");
        let in_use = files::private()
            .open(&lock_path)
            .doing("open", &lock_path)?;
        in_use.lock_shared().doing("lock", &lock_path)?;
        Ok(Self {
            path: path.into(),
            _in_use: in_use,
        })
    }

    /// Writes `.gitconfig` if that is missing or the identity is new. Otherwise what was set in
    /// the sandbox stays.
    pub fn set_git_identity(&self, config: &str) -> Result<(), Problem> {
        let note = beside(&self.path, "identity");
        let folder = Folder::open(&self.path)?;
        let is_known = fs::read_to_string(&note).is_ok_and(|known| known == config);
        if is_known && folder.size(".gitconfig").is_some() {
            return Ok(());
        }
        folder.replace(".gitconfig", config.as_bytes())?;
        files::replace(&note, config.as_bytes(), 0o600)
    }
}

/// Removes a home with all that is in it, unless a run is using it.
pub fn remove(path: &Path) -> Result<(), Problem> {
    let lock_path = beside(path, "lock");
    let alone = files::private()
        .open(&lock_path)
        .doing("open", &lock_path)?;
    match alone.try_lock() {
        Ok(()) => {}
        Err(TryLockError::Error(error)) => return Err(Problem::io("lock", &lock_path, &error)),
        Err(TryLockError::WouldBlock) => {
            let message = format!("a run is using the home {}", path.display());
            return Err(Problem::of(Kind::StillActive, message)
                .hint("wait for it, or stop it with `paseka session stop`"));
        }
    }
    // Some package managers make the folders of their caches read-only.
    for entry in WalkDir::new(path).into_iter().flatten() {
        if entry.file_type().is_dir() {
            let _ = fs::set_permissions(entry.path(), Permissions::from_mode(0o700));
        }
    }
    fs::remove_dir_all(path).doing("remove", path)
}

fn beside(home: &Path, what: &str) -> PathBuf {
    let name = home.file_name().unwrap_or_default().to_string_lossy();
    home.with_file_name(format!(".{name}.{what}"))
}
