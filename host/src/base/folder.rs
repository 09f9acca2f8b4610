//! Files in a folder that an agent can write to as well.
//!
//! Whatever stands under a name may be a link, a pipe or a folder, and the folder itself may have
//! been moved. So everything goes through its descriptor, and nothing is followed.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, RenameFlags};

use super::files;
use super::problem::{Doing, Problem};

#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    handle: File,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let handle = rustix::fs::open(path, flags, Mode::empty()).doing("open", path)?;
        Ok(Self {
            path: path.into(),
            handle: handle.into(),
        })
    }

    /// Opens a folder in this one, and makes it if it is missing.
    pub fn subfolder(&self, name: &str) -> Result<Self, Problem> {
        let path = self.path.join(name);
        self.remove_unless(name, FileType::Directory);
        let _ = rustix::fs::mkdirat(&self.handle, name, Mode::RWXU);
        let handle = self
            .open_at(name, OFlags::RDONLY | OFlags::DIRECTORY)
            .doing("open", &path)?;
        Ok(Self { path, handle })
    }

    /// Opens a folder that is in this one. A link in its place is an error.
    pub fn enter(&self, name: &OsStr) -> io::Result<Self> {
        Ok(Self {
            path: self.path.join(name),
            handle: self.open_at(name, OFlags::RDONLY | OFlags::DIRECTORY)?,
        })
    }

    /// The names in it, sorted.
    pub fn names(&self) -> Vec<String> {
        let Ok(entries) = rustix::fs::Dir::read_from(&self.handle) else {
            return Vec::new();
        };
        let mut names = Vec::new();
        for entry in entries.flatten() {
            if let Ok(name) = entry.file_name().to_str()
                && name != "."
                && name != ".."
            {
                names.push(name.to_owned());
            }
        }
        names.sort();
        names
    }

    /// Whether its path still leads to it.
    pub fn is_in_place(&self) -> bool {
        match (self.handle.metadata(), self.path.metadata()) {
            (Ok(held), Ok(found)) => held.dev() == found.dev() && held.ino() == found.ino(),
            _ => false,
        }
    }

    /// Waits for an exclusive lock on the folder, held until the result is dropped.
    pub fn lock(&self) -> Result<File, Problem> {
        let turn = self
            .open_at(".", OFlags::RDONLY)
            .doing("lock", &self.path)?;
        turn.lock().doing("lock", &self.path)?;
        Ok(turn)
    }

    /// The size of a regular file. Anything else gives `None`.
    pub fn size(&self, name: &str) -> Option<u64> {
        let (kind, size) = self.look(name)?;
        (kind == FileType::RegularFile).then_some(size)
    }

    /// Opens a regular file. Anything else gives `None`.
    pub fn reader(&self, name: &str) -> Option<File> {
        self.open_to_read(name.as_ref()).ok()
    }

    /// As [`Folder::reader`], with the reason for a failure.
    pub fn open_to_read(&self, name: &OsStr) -> io::Result<File> {
        let (file, _) = files::require_regular(self.open_at(name, OFlags::RDONLY)?)?;
        Ok(file)
    }

    /// At most `limit` bytes of the start of a regular file.
    pub fn read(&self, name: &str, limit: u64) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity(4096);
        self.reader(name)?
            .take(limit)
            .read_to_end(&mut bytes)
            .ok()?;
        Some(bytes)
    }

    /// Makes a new file, to read and to append to. It fails if the name is taken.
    pub fn create(&self, name: &str) -> Result<File, Problem> {
        self.create_new(name).doing("write", &self.path.join(name))
    }

    /// Opens a file to read and to append to. What stands there gives way unless it is a regular
    /// file, and a file with another name elsewhere is copied first.
    pub fn appender(&self, name: &str) -> Result<File, Problem> {
        let path = self.path.join(name);
        self.remove_unless(name, FileType::RegularFile);
        let flags = OFlags::RDWR | OFlags::APPEND | OFlags::CREATE;
        let file = self.open_at(name, flags).doing("write", &path)?;
        let (mut file, metadata) = files::require_regular(file).doing("write", &path)?;
        if metadata.nlink() <= 1 {
            return Ok(file);
        }
        let (copy, _) = self.replace_with(name, |copy| io::copy(&mut file, copy))?;
        Ok(copy)
    }

    /// Replaces whatever has the name, so that a reader sees all of the old content or all of the new.
    pub fn replace(&self, name: &str, bytes: &[u8]) -> Result<(), Problem> {
        self.replace_with(name, |file| file.write_all(bytes))?;
        Ok(())
    }

    /// As [`Folder::replace`], with the content that `fill` writes. It gives the new file, and
    /// what `fill` returned.
    pub fn replace_with<T>(
        &self,
        name: impl AsRef<OsStr>,
        fill: impl FnOnce(&mut File) -> io::Result<T>,
    ) -> Result<(File, T), Problem> {
        let name = name.as_ref();
        let draft = files::draft_name();
        let write = || {
            let mut file = self.create_new(&draft)?;
            let filled = fill(&mut file)?;
            self.put_in_place(&draft, name)?;
            io::Result::Ok((file, filled))
        };
        let written = write();
        if written.is_err() {
            self.remove(&draft);
        }
        written.doing("write", &self.path.join(name))
    }

    /// Removes whatever has the name, if anything does.
    pub fn remove(&self, name: &str) {
        let removed = rustix::fs::unlinkat(&self.handle, name, AtFlags::empty());
        if removed.is_err() && self.is_in_place() {
            let _ = fs::remove_dir_all(self.path.join(name));
        }
    }

    /// Removes what has the name, unless it is of the wanted type.
    pub fn remove_unless(&self, name: &str, wanted: FileType) {
        if self.look(name).is_some_and(|(kind, _)| kind != wanted) {
            self.remove(name);
        }
    }

    /// The two are exchanged where the system can. That displaces a folder too, and ext4 answers a
    /// rename over a file with disk writes.
    fn put_in_place(&self, draft: &str, name: &OsStr) -> io::Result<()> {
        let dir = &self.handle;
        if rustix::fs::renameat_with(dir, draft, dir, name, RenameFlags::EXCHANGE).is_ok() {
            self.remove(draft);
            return Ok(());
        }
        Ok(rustix::fs::renameat(dir, draft, dir, name)?)
    }

    fn create_new(&self, name: &str) -> io::Result<File> {
        self.open_at(
            name,
            OFlags::RDWR | OFlags::APPEND | OFlags::CREATE | OFlags::EXCL,
        )
    }

    fn open_at(&self, name: impl rustix::path::Arg, flags: OFlags) -> io::Result<File> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&self.handle, name, flags, Mode::RUSR | Mode::WUSR)?;
        Ok(file.into())
    }

    /// The type and the size of what has the name.
    fn look(&self, name: &str) -> Option<(FileType, u64)> {
        let found = rustix::fs::statat(&self.handle, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some((
            FileType::from_raw_mode(found.st_mode),
            found.st_size.unsigned_abs(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn nothing_that_is_planted_leads_a_write_elsewhere() {
        let scratch = tempfile::tempdir().unwrap();
        let outside = scratch.path().join("outside");
        let inside = scratch.path().join("inside");
        fs::write(&outside, "old ").unwrap();
        fs::create_dir(&inside).unwrap();
        let folder = Folder::open(&inside).unwrap();

        for use_of_it in ["append", "replace"] {
            symlink(&outside, inside.join("link")).unwrap();
            fs::hard_link(&outside, inside.join("twin")).unwrap();
            fs::create_dir_all(inside.join("folder/full")).unwrap();
            assert_eq!(folder.read("link", 100), None);

            for name in ["link", "twin", "folder"] {
                if use_of_it == "append" {
                    folder.appender(name).unwrap().write_all(b"new").unwrap();
                } else {
                    folder.replace(name, b"new").unwrap();
                }
                let keeps_old = use_of_it == "append" && name == "twin";
                let expected = if keeps_old { "old new" } else { "new" };
                assert_eq!(fs::read_to_string(inside.join(name)).unwrap(), expected);
                folder.remove(name);
            }
            assert_eq!(files::names(&inside), [""; 0]);
            assert_eq!(fs::read_to_string(&outside).unwrap(), "old ");
        }
    }
}
