//! A log that stops at a size.

use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

/// Room below the limit for what the launcher itself still has to say.
const RESERVE: u64 = 256 << 10;

/// Each write is kept whole or dropped whole, so lines stay lines. Threads can share it.
pub struct CappedLog {
    pub name: &'static str,
    pub file: Arc<File>,
    limit: u64,
    /// What the file says at the place where it was cut.
    notice: String,
    size: AtomicU64,
    is_cut: AtomicBool,
}

impl CappedLog {
    pub fn new(name: &'static str, file: File, limit: u64, notice: String) -> Self {
        Self {
            name,
            file: Arc::new(file),
            limit,
            notice,
            size: AtomicU64::new(0),
            is_cut: AtomicBool::new(false),
        }
    }

    /// Appends the bytes, unless they or earlier ones did not fit.
    pub fn append(&self, bytes: &[u8]) -> io::Result<()> {
        if self.is_cut() {
            return Ok(());
        }
        if self.size() + bytes.len() as u64 + RESERVE > self.limit {
            self.is_cut.store(true, Ordering::SeqCst);
            return self.append_anyway(self.notice.as_bytes());
        }
        self.append_anyway(bytes)
    }

    /// For the launcher's own few lines.
    pub fn append_anyway(&self, bytes: &[u8]) -> io::Result<()> {
        self.size.fetch_add(bytes.len() as u64, Ordering::SeqCst);
        self.file.as_ref().write_all(bytes)
    }

    /// How much has been written through this handle.
    pub fn size(&self) -> u64 {
        self.size.load(Ordering::SeqCst)
    }

    pub fn is_cut(&self) -> bool {
        self.is_cut.load(Ordering::SeqCst)
    }
}

impl Write for &CappedLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
