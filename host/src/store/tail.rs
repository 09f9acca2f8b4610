//! Reading a file of lines while it grows.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;

pub struct Tail {
    path: PathBuf,
    reader: Option<BufReader<File>>,
    line: Vec<u8>,
    /// Where the next line starts.
    pub offset: u64,
}

impl Tail {
    pub fn new(path: PathBuf, offset: u64) -> Self {
        Self {
            path,
            reader: None,
            line: Vec::new(),
            offset,
        }
    }

    /// The next whole line with its newline, if one is there yet.
    pub fn next_line(&mut self) -> Option<&[u8]> {
        if self.reader.is_none() {
            let mut file = File::open(&self.path).ok()?;
            file.seek(SeekFrom::Start(self.offset)).ok()?;
            self.reader = Some(BufReader::with_capacity(64 << 10, file));
        }
        if self.line.ends_with(b"\n") {
            self.line.clear();
            self.line.shrink_to(1 << 20);
        }
        self.reader
            .as_mut()?
            .read_until(b'\n', &mut self.line)
            .ok()?;
        let whole = self.line.ends_with(b"\n");
        self.offset += if whole { self.line.len() as u64 } else { 0 };
        whole.then_some(&self.line)
    }
}
