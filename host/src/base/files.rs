//! Reading what users wrote, and writing what only they may read.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::problem::{Doing, Kind, Place, Problem};
use super::{id, text};

/// The size limit of a configuration file or a template.
pub const TEXT_LIMIT: u64 = 1 << 20;

/// Opens a regular file. A pipe or a device in its place is refused without waiting on it.
pub fn open_regular(path: &Path) -> io::Result<(File, fs::Metadata)> {
    let mut options = OpenOptions::new();
    options
        .read(true)
        .custom_flags(OFlags::NONBLOCK.bits() as i32);
    require_regular(options.open(path)?)
}

/// The file with its metadata, unless it is a folder, a pipe or a device.
pub fn require_regular(file: File) -> io::Result<(File, fs::Metadata)> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((file, metadata))
}

/// Reads a regular file of at most `limit` bytes. A missing one gives `None`.
pub fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, Problem> {
    let (file, metadata) = match open_regular(path) {
        Ok(opened) => opened,
        Err(error) if is_missing(&error) => return Ok(None),
        Err(error) => return Err(Problem::io("read", path, &error)),
    };
    let size = metadata.len();
    if size > limit {
        let message = format!(
            "the file has {size} bytes; the limit is {} MiB",
            limit >> 20
        );
        return Err(Problem::of(Kind::TooLarge, message)
            .at(&Place::file(path))
            .hint("check that it is the right file, or split it"));
    }

    let mut bytes = Vec::with_capacity(size as usize + 1);
    file.take(limit)
        .read_to_end(&mut bytes)
        .doing("read", path)?;
    Ok(Some(bytes))
}

fn is_missing(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
    )
}

/// Reads a file that a person wrote, with any line endings made `\n`. A missing one gives `None`.
pub fn read_text(path: &Path) -> Result<Option<String>, Problem> {
    let Some(bytes) = read(path, TEXT_LIMIT)? else {
        return Ok(None);
    };
    let mut text = decode(&bytes, path)?;
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(Some(text))
}

/// Decodes UTF-8, or what a byte order mark announces.
pub fn decode(bytes: &[u8], path: &Path) -> Result<String, Problem> {
    let (decoded, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let (offset, fault) = if malformed {
        let offset = decoded.find(['\0', '\u{fffd}']).unwrap_or(0);
        (offset, "is neither UTF-8 nor UTF-16 with a byte order mark")
    } else if let Some(offset) = decoded.find('\0') {
        (
            offset,
            "has a NUL, so it is binary, or UTF-16 with no byte order mark",
        )
    } else {
        return Ok(decoded.into_owned());
    };
    let place = Place::new(path, text::line_of(&decoded, offset), 1);
    Err(Problem::new(format!("the text {fault}"))
        .at(&place)
        .hint("save it as UTF-8"))
}

/// Reads JSON that this program wrote. A missing or damaged file gives `None`.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let bytes = read(path, u64::MAX).ok()??;
    serde_json::from_slice(&bytes).ok()
}

/// The names in a folder, sorted. A missing folder has none.
pub fn names(dir: &Path) -> Vec<String> {
    let Ok(entries) = fs::read_dir(dir) else {
        return Vec::new();
    };
    let mut names: Vec<String> = entries
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

/// As [`names`], without those that start with a dot.
pub fn visible_names(dir: &Path) -> Vec<String> {
    let mut names = names(dir);
    names.retain(|name| !name.starts_with('.'));
    names
}

/// Creates a folder, and its parents, for this user only.
pub fn private_dir(path: &Path) -> Result<(), Problem> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .doing("create", path)
}

/// As [`private_dir`], in a place such as `/tmp` where another user could have been first.
pub fn exclusive_dir(path: &Path, uid: u32) -> Result<(), Problem> {
    private_dir(path)?;
    let found = path.symlink_metadata().doing("read", path)?;
    if found.is_dir() && found.uid() == uid && found.mode() & 0o077 == 0 {
        return Ok(());
    }
    Err(Problem::new(format!(
        "{} is not a folder for this user only",
        path.display()
    ))
    .hint("remove it, or set XDG_RUNTIME_DIR to a folder of your own"))
}

/// Options that create a file for this user only.
pub fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600);
    options
}

/// Writes a new file for this user only.
pub fn create(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    let mut file = private().create_new(true).open(path).doing("write", path)?;
    file.write_all(bytes).doing("write", path)
}

/// Writes a file that the user is to edit, unless it exists, and says whether it did.
pub fn create_unless_present(path: &Path, bytes: &[u8]) -> Result<bool, Problem> {
    create_parents(path)?;
    let mut file = match File::create_new(path) {
        Ok(file) => file,
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Ok(false),
        Err(error) => return Err(Problem::io("write", path, &error)),
    };
    file.write_all(bytes).doing("write", path)?;
    Ok(true)
}

/// A file in `dir` that has no name and holds `bytes`, ready to be read from its start.
pub fn scratch_file(dir: &Path, bytes: &[u8]) -> Result<File, Problem> {
    let create = || {
        let mut file = tempfile::tempfile_in(dir)?;
        file.write_all(bytes)?;
        file.rewind()?;
        io::Result::Ok(file)
    };
    create().doing("write a temporary file in", dir)
}

/// Creates the folders above a file, with the user's usual permissions.
pub fn create_parents(path: &Path) -> Result<(), Problem> {
    match path.parent() {
        Some(dir) => fs::create_dir_all(dir).doing("create", dir),
        None => Ok(()),
    }
}

/// Replaces a file, so that a reader sees all of the old content or all of the new.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Problem> {
    let draft = draft_path(path);
    let write = || {
        let mut file = private().mode(mode).create_new(true).open(&draft)?;
        file.write_all(bytes)?;
        fs::rename(&draft, path)
    };
    if let Err(error) = write() {
        let _ = fs::remove_file(&draft);
        return Err(Problem::io("write", path, &error));
    }
    Ok(())
}

/// A hidden name beside `path`, to write under before a rename.
pub fn draft_path(path: &Path) -> PathBuf {
    path.with_file_name(draft_name())
}

pub fn draft_name() -> String {
    format!(".{}.tmp", id::random_hex::<8>())
}

/// Replaces a private JSON file that this program keeps, and creates its folder.
pub fn replace_json(path: &Path, value: &impl Serialize) -> Result<(), Problem> {
    if let Some(dir) = path.parent() {
        private_dir(dir)?;
    }
    let json = pretty_json(value).doing("write", path)?;
    replace(path, &json, 0o600)
}

/// JSON as stored files have it: indented by two, with a final newline.
pub fn pretty_json(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut json = serde_json::to_vec_pretty(value)?;
    json.push(b'\n');
    Ok(json)
}

/// Waits for an exclusive lock on an existing folder, held until the result is dropped.
pub fn lock_dir(dir: &Path) -> Result<File, Problem> {
    let folder = File::open(dir).doing("lock", dir)?;
    folder.lock().doing("lock", dir)?;
    Ok(folder)
}

/// A path as text. Adapters and JSON files need that.
pub fn utf8(path: &Path) -> Result<&str, Problem> {
    path.to_str().ok_or_else(|| {
        Problem::new(format!("the path {} is not UTF-8", path.display())).hint("rename the folder")
    })
}

/// Tells one state of a file from another without reading it. A change time cannot be set back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    size: u64,
    changed_seconds: i64,
    changed_nanos: i64,
}

impl Stamp {
    pub fn new(file: &fs::Metadata) -> Self {
        Self {
            inode: file.ino(),
            size: file.len(),
            changed_seconds: file.ctime(),
            changed_nanos: file.ctime_nsec(),
        }
    }

    /// `None` if there is no such file.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self::new(&file))
    }
}
