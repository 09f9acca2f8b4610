//! The user's cache of compiled code. Any doubt about a file is a miss, which costs only time.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::base::environ::Environ;
use crate::base::files;

/// A file is the code, then a checksum of this many bytes.
const SUM_SIZE: usize = 4;

#[derive(Clone)]
pub struct Cache {
    dir: PathBuf,
    uid: u32,
}

impl Cache {
    pub fn new(environ: &Environ) -> Option<Self> {
        Some(Self {
            dir: environ.cache_dir()?.join("compiled"),
            uid: environ.uid,
        })
    }

    pub fn load(&self, engine: &Engine, digest: &str) -> Option<Component> {
        let path = self.path(engine, digest);
        let (mut file, metadata) = files::open_regular(&path).ok()?;
        let size = metadata.len().checked_sub(SUM_SIZE as u64)?;
        if metadata.uid() != self.uid
            || metadata.mode() & 0o022 != 0
            || !is_whole(&path, &file, size)
        {
            return None;
        }
        // SAFETY: only this user can write the file, and its checksum shows it whole. The descriptor's path
        // names the very file that was checked, and this program replaces such files but never changes one.
        let mapped =
            unsafe { Component::deserialize_file(engine, format!("/dev/fd/{}", file.as_raw_fd())) };
        // A file system that is mounted `noexec` refuses the mapping.
        mapped.ok().or_else(|| {
            let mut code = Vec::new();
            file.rewind()
                .and_then(|()| file.take(size).read_to_end(&mut code))
                .ok()?;
            // SAFETY: as above.
            unsafe { Component::deserialize(engine, code) }.ok()
        })
    }

    pub fn store(&self, engine: &Engine, digest: &str, code: &[u8]) {
        let path = self.path(engine, digest);
        let sum = checksum(&path, code).unwrap_or_default();
        if let Err(problem) = files::private_dir(&self.dir)
            .and_then(|()| files::replace(&path, &[code, &sum].concat(), 0o600))
        {
            tracing::debug!("compiled code is not cached: {problem}");
        }
    }

    /// The files that this engine cannot use, or that were not used for `age`.
    pub fn stale(&self, engine: &Engine, age: Duration) -> Vec<PathBuf> {
        let last_used = |path: &Path| {
            path.metadata()
                .and_then(|file| Ok(file.accessed()?.max(file.modified()?)))
                .ok()
        };
        let old = |path: &Path| {
            last_used(path)
                .and_then(|time| time.elapsed().ok())
                .is_some_and(|unused| unused > age)
        };
        let paths = files::names(&self.dir)
            .into_iter()
            .map(|name| self.dir.join(name));
        paths
            .filter(|path| {
                path.extension().is_none_or(|tag| tag != engine_tag(engine)) || old(path)
            })
            .collect()
    }

    fn path(&self, engine: &Engine, digest: &str) -> PathBuf {
        self.dir.join(format!("{digest}.{}", engine_tag(engine)))
    }
}

fn engine_tag(engine: &Engine) -> &'static str {
    static TAG: OnceLock<String> = OnceLock::new();
    TAG.get_or_init(|| {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    })
}

fn is_whole(path: &Path, mut file: &File, size: u64) -> bool {
    let (found, mut stored) = (
        checksum(path, BufReader::with_capacity(16 << 10, file.take(size))),
        [0; SUM_SIZE],
    );
    file.read_exact(&mut stored)
        .and(found)
        .is_ok_and(|found| found == stored)
}

/// It covers the file's name, so that code cannot end up standing for another component.
fn checksum(path: &Path, mut code: impl BufRead) -> io::Result<[u8; SUM_SIZE]> {
    let mut sum = crc32fast::Hasher::new();
    sum.update(path.file_name().unwrap_or_default().as_encoded_bytes());
    while let chunk @ [_, ..] = code.fill_buf()? {
        let length = chunk.len();
        sum.update(chunk);
        code.consume(length);
    }
    Ok(sum.finalize().to_le_bytes())
}
