//! Reading and hashing files.

use std::fs;
use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

/// Reads text with LF line endings, so that a checkout with CRLF has the same sources.
pub fn read_with_lf(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path)?;
    Ok(text.replace("\r\n", "\n"))
}

pub fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found == extension)
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
