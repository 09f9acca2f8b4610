//! What a sandbox shows at which path. Its root is empty but for these.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use serde::Serialize;

use crate::base::folder::Folder;
use crate::base::problem::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Read,
    Write,
    /// An empty folder that cannot be written, or a file with nothing to read.
    Hidden,
    /// An empty folder in memory.
    Temporary,
    /// A symbolic link to `source`.
    Link,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mount {
    pub path: PathBuf,
    pub access: Access,
    /// What of the host's is shown there, unless that has the same path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<PathBuf>,
}

impl Mount {
    fn shows_the_hosts_own(&self) -> bool {
        self.source.is_none() && matches!(self.access, Access::Read | Access::Write)
    }

    fn host_path(&self) -> &Path {
        self.source.as_deref().unwrap_or(&self.path)
    }
}

/// A deeper path wins over the one around it. For one path, the last that was added wins.
#[derive(Clone, Debug, Default)]
pub struct Mounts(Vec<Mount>);

impl Mounts {
    pub fn add(&mut self, access: Access, path: impl Into<PathBuf>) {
        self.insert(access, path.into(), None);
    }

    pub fn add_from(
        &mut self,
        access: Access,
        source: impl Into<PathBuf>,
        path: impl Into<PathBuf>,
    ) {
        self.insert(access, path.into(), Some(source.into()));
    }

    /// Lets the path be read, if it exists and is not shown already.
    pub fn show(&mut self, path: &Path) {
        if !self.shows(path) && !self.is_behind_a_link(path) && path.exists() {
            self.add(Access::Read, path);
        }
    }

    /// As [`Mounts::show`], for a symbolic link, which stays one.
    pub fn show_link(&mut self, path: &Path, target: &Path) {
        if !self.shows(path) && !self.is_behind_a_link(path) {
            self.add_from(Access::Link, target, path);
        }
    }

    /// Takes a path away that would otherwise be shown. A file cannot even be opened.
    pub fn hide(&mut self, path: &Path) {
        self.hide_behind(Path::new("/dev/null"), path);
    }

    /// As [`Mounts::hide`], with this in the place of a file.
    pub fn hide_behind(&mut self, blank: &Path, path: &Path) {
        if !self.shows(path) || path.is_symlink() {
            return;
        }
        if path.is_dir() {
            self.add(Access::Hidden, path);
        } else if path.exists() {
            self.add_from(Access::Hidden, blank, path);
        }
    }

    /// As [`Mounts::show`], for a path at which an agent may have left a link.
    pub fn show_if_real(&mut self, path: &Path) {
        if path.canonicalize().is_ok_and(|real| real == path) {
            self.show(path);
        }
    }

    /// Makes a path read-only that could otherwise be changed.
    pub fn protect(&mut self, path: &Path) {
        if self.lets_change(path) && path.exists() {
            self.add(Access::Read, path);
        }
    }

    /// Whether the host's own file at this path can be seen.
    pub fn shows(&self, path: &Path) -> bool {
        self.holding(path).is_some_and(Mount::shows_the_hosts_own)
    }

    /// Whether the host's own file at this path can be changed.
    pub fn lets_change(&self, path: &Path) -> bool {
        self.holding(path)
            .is_some_and(|mount| mount.shows_the_hosts_own() && mount.access == Access::Write)
    }

    /// Whether the path is at or below one such as `/bin`, which the sandbox has as a link.
    fn is_behind_a_link(&self, path: &Path) -> bool {
        self.holding(path)
            .is_some_and(|mount| mount.access == Access::Link)
    }

    /// Where the host finds what the sandbox has at this path.
    pub fn host_path(&self, path: &Path) -> PathBuf {
        match self.holding(path) {
            Some(mount) if matches!(mount.access, Access::Read | Access::Write) => {
                let below = path.strip_prefix(&mount.path).unwrap_or(path);
                mount.host_path().join(below).components().collect()
            }
            _ => path.into(),
        }
    }

    /// In the order of mounting, without those that add nothing.
    pub fn ordered(&self) -> Vec<Mount> {
        let mut ordered = self.0.clone();
        ordered.retain(|mount| {
            let is_read_already = self
                .around(&mount.path)
                .is_some_and(|outer| outer.shows_the_hosts_own() && outer.access == Access::Read);
            let only_reads = mount.shows_the_hosts_own() && mount.access == Access::Read;
            let is_a_link_there = mount.access == Access::Link
                && self
                    .around(&mount.path)
                    .is_some_and(Mount::shows_the_hosts_own);
            !(is_read_already && only_reads || is_a_link_there)
        });
        ordered.sort_by(|a, b| a.path.cmp(&b.path));
        ordered
    }

    fn insert(&mut self, access: Access, path: PathBuf, source: Option<PathBuf>) {
        self.0.retain(|mount| mount.path != path);
        self.0.push(Mount {
            path,
            access,
            source,
        });
    }

    fn holding(&self, path: &Path) -> Option<&Mount> {
        let holders = self.0.iter().filter(|mount| path.starts_with(&mount.path));
        holders.max_by_key(|mount| mount.path.as_os_str().len())
    }

    fn around(&self, path: &Path) -> Option<&Mount> {
        self.holding(path.parent()?)
    }

    /// Makes every mount point safe to use, and gives bubblewrap's arguments.
    pub(super) fn prepare(&self) -> Result<Vec<OsString>, Problem> {
        let mut pinned = self.clone();
        for mount in &self.ordered() {
            match self.around(&mount.path) {
                Some(outer) if outer.access != Access::Write => {}
                Some(outer) if outer.source.is_some() => clear_the_way(outer, mount)?,
                Some(outer) => pinned.pin_the_way(outer, &mount.path)?,
                None => {}
            }
        }
        Ok(arguments(&pinned.ordered()))
    }

    /// A mount moves with a folder above it that is renamed, and a later run would then miss what
    /// it covered. A mount point cannot be renamed, so each folder on the way becomes one.
    fn pin_the_way(&mut self, outer: &Mount, path: &Path) -> Result<(), Problem> {
        for part in path.ancestors().take_while(|part| *part != outer.path) {
            if part.is_symlink() {
                let message = format!(
                    "{} is a symbolic link that a confined agent could replace",
                    part.display()
                );
                return Err(Problem::new(message).hint("put the real file or folder in its place"));
            }
            if part != path {
                self.add(Access::Write, part);
            }
        }
        Ok(())
    }
}

/// In a folder that is the agent's own, such as its home, it may have left a link where a mount
/// point is to be made.
fn clear_the_way(outer: &Mount, mount: &Mount) -> Result<(), Problem> {
    let below = mount.path.strip_prefix(&outer.path).unwrap_or(&mount.path);
    let names: Vec<_> = below.iter().map(|name| name.to_string_lossy()).collect();
    let Some((last, folders)) = names.split_last() else {
        return Ok(());
    };
    let mut folder = Folder::open(outer.host_path())?;
    for name in folders {
        folder = folder.subfolder(name)?;
    }

    if mount.access == Access::Link {
        let present = outer.host_path().join(below).read_link().ok();
        if present != mount.source {
            folder.remove(last);
        }
    } else if mount.source.as_ref().is_none_or(|source| source.is_dir())
        && !mount.host_path().is_file()
    {
        folder.remove_unless(last, FileType::Directory);
    } else {
        folder.remove_unless(last, FileType::RegularFile);
    }
    Ok(())
}

fn arguments(mounts: &[Mount]) -> Vec<OsString> {
    let mut args: Vec<OsString> = Vec::new();
    // These are closed last, once the mount points in them have been made.
    let mut to_close = Vec::new();
    for mount in mounts {
        let flag = match (mount.access, &mount.source) {
            (Access::Read, _) | (Access::Hidden, Some(_)) => "--ro-bind",
            (Access::Write, _) => "--bind",
            (Access::Link, _) => "--symlink",
            (Access::Temporary | Access::Hidden, _) => {
                args.extend(["--tmpfs".into(), mount.path.clone().into()]);
                if mount.access == Access::Hidden {
                    to_close.push(mount.path.as_path());
                }
                continue;
            }
        };
        args.extend([
            flag.into(),
            mount.host_path().into(),
            mount.path.clone().into(),
        ]);
    }
    args.extend(["--proc", "/proc", "--dev", "/dev"].map(OsString::from));
    to_close.push(Path::new("/"));
    for path in to_close {
        args.extend(["--remount-ro".into(), path.into()]);
    }
    args
}

#[test]
fn the_deepest_mount_decides_and_the_last_for_one_path() {
    let mut mounts = Mounts::default();
    mounts.add(Access::Read, "/work/a/.git");
    mounts.add(Access::Read, "/work/a");
    mounts.add(Access::Write, "/work/a");
    mounts.add(Access::Read, "/work/a/.git/objects");
    mounts.add_from(Access::Write, "/state/home", "/work");

    assert!(mounts.lets_change(Path::new("/work/a/src")));
    assert!(!mounts.lets_change(Path::new("/work/a/.git/config")));
    assert!(!mounts.shows(Path::new("/work/ab")));
    assert_eq!(
        mounts.host_path(Path::new("/work/ab")),
        Path::new("/state/home/ab")
    );
    let paths: Vec<PathBuf> = mounts
        .ordered()
        .into_iter()
        .map(|mount| mount.path)
        .collect();
    assert_eq!(
        paths,
        ["/work", "/work/a", "/work/a/.git"].map(PathBuf::from)
    );
}
