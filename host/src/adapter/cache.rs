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

use crate::base::bounds::Bounds;
use crate::base::environ::Environ;
use crate::base::files;
use crate::base::problem::Problem;

/// A file is the code, then a checksum of this many bytes.
const SUM_SIZE: usize = 4;

/// How long to wait for another process that compiles the same component. It may be suspended.
const TURN_LIMIT: Duration = Duration::from_secs(60);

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
        let is_private = metadata.uid() == self.uid && metadata.mode() & 0o022 == 0;
        if !is_private || !is_whole(&path, &file, size) {
            return None;
        }

        let checked_file = format!("/dev/fd/{}", file.as_raw_fd());
        // SAFETY: only this user can write the file, and its checksum shows it whole. The path names
        // the very file that was checked, and this program replaces such files but never changes one.
        if let Ok(mapped) = unsafe { Component::deserialize_file(engine, checked_file) } {
            return Some(mapped);
        }

        // A file system that is mounted `noexec` refuses the mapping.
        let mut code = Vec::new();
        file.rewind().ok()?;
        file.take(size).read_to_end(&mut code).ok()?;
        // SAFETY: as above.
        unsafe { Component::deserialize(engine, code) }.ok()
    }

    /// Waits until no other process compiles this component. The turn lasts until the file is dropped.
    pub fn take_turn(&self, digest: &str) -> Option<File> {
        let dir = self.dir.with_file_name("compiling");
        files::private_dir(&dir).ok()?;
        // Naming a lock by two digits keeps their number small, so none needs removing.
        let turn = files::private().open(dir.join(digest.get(..2)?)).ok()?;
        Bounds::within(TURN_LIMIT).lock(&turn).ok()?;
        Some(turn)
    }

    pub fn store(&self, engine: &Engine, digest: &str, code: &[u8]) -> Result<(), Problem> {
        let path = self.path(engine, digest);
        let sum = checksum(&path, code).unwrap_or_default();
        files::private_dir(&self.dir)?;
        files::replace(&path, &[code, &sum].concat(), 0o600)
    }

    /// The files that this engine cannot use, or that were not used for `age`.
    pub fn stale(&self, engine: &Engine, age: Duration) -> Vec<PathBuf> {
        let mut stale = Vec::new();
        for name in files::names(&self.dir) {
            let path = self.dir.join(name);
            let fits = path
                .extension()
                .is_some_and(|tag| tag == engine_tag(engine));
            if !fits || unused_for(&path).is_some_and(|unused| unused > age) {
                stale.push(path);
            }
        }
        stale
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

fn unused_for(path: &Path) -> Option<Duration> {
    let file = path.metadata().ok()?;
    let last_used = file.accessed().ok()?.max(file.modified().ok()?);
    last_used.elapsed().ok()
}

fn is_whole(path: &Path, mut file: &File, size: u64) -> bool {
    let code = BufReader::with_capacity(16 << 10, file.take(size));
    let Ok(found) = checksum(path, code) else {
        return false;
    };
    let mut stored = [0; SUM_SIZE];
    file.read_exact(&mut stored).is_ok() && stored == found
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
