//! The system's own folders.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use walkdir::WalkDir;

use crate::base::environ::Environ;
use crate::process::{Access, Mounts};

/// Each is shown if it exists. One that is a link on the host stays a link.
const FOLDERS: [&str; 11] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/etc",
    "/nix/store",
    "/gnu/store",
    "/run/current-system",
    "/var/lib/ca-certificates",
];
/// These have only links and public certificates, hundreds of each.
const WITHOUT_SECRETS: [&str; 2] = ["/etc/alternatives", "/etc/ssl/certs"];
const OTHERS_MAY_READ: u32 = 0o004;
const OTHERS_MAY_ENTER: u32 = 0o001;

pub fn mounts(environ: &Environ) -> Mounts {
    let mut mounts = Mounts::default();
    for folder in FOLDERS.map(Path::new) {
        match folder.read_link() {
            Ok(target) => mounts.add_from(Access::Link, target, folder),
            Err(_) => mounts.show(folder),
        }
    }
    for folder in ["/tmp", "/var/tmp", "/run"] {
        mounts.add(Access::Temporary, folder);
    }
    if environ.uid == 0 {
        hide_roots_own_settings(&mut mounts);
    }
    mounts
}

/// Root owns `/etc/shadow` and its like, and so could read them with no capability at all.
fn hide_roots_own_settings(mounts: &mut Mounts) {
    let mut entries = WalkDir::new("/etc").into_iter();
    while let Some(entry) = entries.next() {
        let Ok(entry) = entry else { continue };
        if entry.path_is_symlink() {
            continue;
        }
        let Ok(file) = entry.metadata() else { continue };
        let needed = if file.is_dir() {
            OTHERS_MAY_ENTER
        } else {
            OTHERS_MAY_READ
        };
        let is_private = file.mode() & needed == 0;
        if is_private && file.len() > 0 {
            mounts.hide(entry.path());
        }
        if file.is_dir()
            && (is_private
                || WITHOUT_SECRETS
                    .iter()
                    .any(|path| entry.path() == Path::new(path)))
        {
            entries.skip_current_dir();
        }
    }
}
