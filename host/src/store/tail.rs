//! Reading a file of lines while it grows.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use super::RunDir;

/// No line that the host writes is longer. Of one that is, only the end is given.
const LINE_LIMIT: u64 = 256 << 20;

pub struct Tail {
    source: Source,
    line: Vec<u8>,
    /// Where the next line starts.
    pub offset: u64,
}

enum Source {
    /// A file that may not exist yet.
    Named(RunDir, &'static str),
    Open(BufReader<Positioned>),
}

/// A reader with a position of its own, so that others may use the same descriptor.
struct Positioned {
    file: Arc<File>,
    position: u64,
}

impl Read for Positioned {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.position)?;
        self.position += length as u64;
        Ok(length)
    }
}

impl Source {
    fn open(file: Arc<File>, position: u64) -> Self {
        let reader = Positioned { file, position };
        Self::Open(BufReader::with_capacity(64 << 10, reader))
    }
}

impl Tail {
    pub fn new(run: &RunDir, name: &'static str, offset: u64) -> Self {
        Self {
            source: Source::Named(run.clone(), name),
            line: Vec::new(),
            offset,
        }
    }

    /// Reads an open file from its start, whatever has become of its name.
    pub fn of(file: Arc<File>) -> Self {
        Self {
            source: Source::open(file, 0),
            line: Vec::new(),
            offset: 0,
        }
    }

    /// The next whole line with its newline, if one is there yet.
    pub fn next_line(&mut self) -> Option<&[u8]> {
        if let Source::Named(run, name) = &self.source {
            let file = run.folder().ok()?.reader(name)?;
            self.source = Source::open(Arc::new(file), self.offset);
        }
        if self.line.ends_with(b"\n") {
            self.line.clear();
            self.line.shrink_to(1 << 20);
        }

        let Source::Open(reader) = &mut self.source else {
            return None;
        };
        loop {
            let room = LINE_LIMIT - self.line.len() as u64;
            reader.take(room).read_until(b'\n', &mut self.line).ok()?;
            if self.line.ends_with(b"\n") {
                self.offset += self.line.len() as u64;
                return Some(&self.line);
            }
            if (self.line.len() as u64) < LINE_LIMIT {
                return None;
            }
            self.offset += LINE_LIMIT;
            self.line.clear();
        }
    }

    /// Every line that is left and reads as a `T`, the last one even without its newline.
    pub fn parse_all<T: serde::de::DeserializeOwned>(mut self) -> Vec<T> {
        let mut values = Vec::new();
        while let Some(line) = self.next_line() {
            values.extend(serde_json::from_slice(line).ok());
        }
        values.extend(serde_json::from_slice(&self.line).ok());
        values
    }
}
