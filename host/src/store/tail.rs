//! Reading a file of lines while it grows.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use super::RunDir;

/// No line that the host writes is longer. Of one that is, only the end is given.
const LINE_LIMIT: u64 = 256 << 20;

pub struct Tail {
    run: RunDir,
    name: &'static str,
    /// `None` until the file exists.
    reader: Option<BufReader<File>>,
    line: Vec<u8>,
    /// Where the next line starts.
    pub offset: u64,
}

impl Tail {
    pub fn new(run: &RunDir, name: &'static str, offset: u64) -> Self {
        Self {
            run: run.clone(),
            name,
            reader: None,
            line: Vec::new(),
            offset,
        }
    }

    /// The next whole line with its newline, if one is there yet.
    pub fn next_line(&mut self) -> Option<&[u8]> {
        if self.reader.is_none() {
            let mut file = self.run.folder().ok()?.reader(self.name)?;
            file.seek(SeekFrom::Start(self.offset)).ok()?;
            self.reader = Some(BufReader::with_capacity(64 << 10, file));
        }
        if self.line.ends_with(b"\n") {
            self.line.clear();
            self.line.shrink_to(1 << 20);
        }

        let reader = self.reader.as_mut()?;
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
