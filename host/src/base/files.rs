//! Reading what users wrote, and writing what only they may read.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, OFlags, RenameFlags, renameat_with};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::problem::{Doing, Place, Problem};

/// The size limit of a configuration file or a template.
pub const TEXT_LIMIT: u64 = 1 << 20;

/// Opens a regular file. A pipe or a device in its place is refused without waiting on it.
pub fn open_regular(path: &Path) -> io::Result<(File, fs::Metadata)> {
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(OFlags::NONBLOCK.bits() as i32)
        .open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() {
        Ok((file, metadata))
    } else {
        Err(io::Error::other("it is not a regular file"))
    }
}

/// Reads a regular file of at most `limit` bytes. A missing one gives `None`.
pub fn read(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, Problem> {
    let (file, metadata) = match open_regular(path) {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            return Ok(None);
        }
        opened => opened.doing("read", path)?,
    };
    if metadata.len() > limit {
        let message = format!(
            "the file has {} bytes; the limit is {} MiB",
            metadata.len(),
            limit >> 20
        );
        return Err(Problem::new(message)
            .at(&Place::file(path))
            .hint("check that it is the right file, or split it"));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    file.take(limit)
        .read_to_end(&mut bytes)
        .doing("read", path)?;
    Ok(Some(bytes))
}

/// Reads a file that a person wrote, with any line endings made `\n`. A missing one gives `None`.
pub fn read_text(path: &Path) -> Result<Option<String>, Problem> {
    let Some(bytes) = read(path, TEXT_LIMIT)? else {
        return Ok(None);
    };
    let text = decode(&bytes, path)?;
    Ok(Some(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text
    }))
}

/// Decodes UTF-8, or what a byte order mark announces.
pub fn decode(bytes: &[u8], path: &Path) -> Result<String, Problem> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let Some(bad) = text
        .find('\0')
        .or_else(|| text.find('\u{fffd}').filter(|_| malformed))
    else {
        return Ok(text.into_owned());
    };
    let place = Place::new(path, text[..bad].matches('\n').count() + 1, 1);
    let fault = if malformed {
        "is neither UTF-8 nor UTF-16 with a byte order mark"
    } else {
        "has a NUL, so it is binary, or UTF-16 with no byte order mark"
    };
    Err(Problem::new(format!("the text {fault}"))
        .at(&place)
        .hint("save it as UTF-8"))
}

/// Reads JSON that this program wrote. A missing or damaged file gives `None`.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&read(path, u64::MAX).ok()??).ok()
}

/// The names in a folder, sorted. A missing folder has none.
pub fn names(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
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
    private()
        .create_new(true)
        .open(path)
        .and_then(|mut file| file.write_all(bytes))
        .doing("write", path)
}

/// Replaces a file, so that a reader sees all of the old content or all of the new.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<(), Problem> {
    write_beside(path, bytes, mode, |draft| fs::rename(draft, path))
}

fn write_beside(
    path: &Path,
    bytes: &[u8],
    mode: u32,
    put_in_place: impl FnOnce(&Path) -> io::Result<()>,
) -> Result<(), Problem> {
    let draft = draft_path(path);
    let written = private()
        .mode(mode)
        .create_new(true)
        .open(&draft)
        .and_then(|mut file| file.write_all(bytes));
    written
        .and_then(|()| put_in_place(&draft))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
        .doing("write", path)
}

/// A hidden name beside `path`, to write under before a rename.
pub fn draft_path(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.tmp", super::id::random_hex::<8>()))
}

/// Replaces a private JSON file that this program keeps, as atomically as [`replace`] does.
///
/// The two files are exchanged where the system can, because ext4 answers a rename over a file with disk writes.
pub fn replace_json(path: &Path, value: &impl Serialize) -> Result<(), Problem> {
    write_beside(
        path,
        &pretty_json(value).doing("write", path)?,
        0o600,
        |draft| match path.is_file()
            && renameat_with(CWD, draft, CWD, path, RenameFlags::EXCHANGE).is_ok()
        {
            true => fs::remove_file(draft),
            false => fs::rename(draft, path),
        },
    )
}

/// JSON as stored files have it: indented by two, with a final newline.
pub fn pretty_json(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec_pretty(value).map(|json| [json, vec![b'\n']].concat())
}

/// Waits for an exclusive lock on an existing folder, held until the result is dropped.
pub fn lock_dir(dir: &Path) -> Result<File, Problem> {
    File::open(dir)
        .and_then(|folder| folder.lock().map(|()| folder))
        .doing("lock", dir)
}

/// A path as text. Adapters and JSON files need that.
pub fn utf8(path: &Path) -> Result<&str, Problem> {
    path.to_str().ok_or_else(|| {
        Problem::new(format!("the path {} is not UTF-8", path.display())).hint("rename the folder")
    })
}
