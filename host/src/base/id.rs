//! Ids, and names that become part of a path.

use sha2::{Digest, Sha256};

use super::problem::Problem;

/// `N` random bytes, as hex.
pub fn random_hex<const N: usize>() -> String {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has a source of random bytes");
    hex::encode(bytes)
}

pub fn new_trace() -> String {
    format!("trace-{}", new())
}

/// Sixteen hex digits that sort by time: twelve of Unix milliseconds, four random.
pub fn new() -> String {
    let millis = jiff::Timestamp::now().as_millisecond();
    format!("{millis:012x}{}", random_hex::<2>())
}

/// The SHA-256 digest of the bytes, as hex.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Twenty-four hex digits that depend only on the bytes, and can be a file's name.
pub fn derived_from(bytes: &[u8]) -> String {
    sha256(bytes)[..24].into()
}

/// Whether [`check_name`] accepts the name.
pub fn is_name(name: &str) -> bool {
    check_name("name", name).is_ok()
}

/// Refuses a name that is not exactly one visible entry of a folder.
pub fn check_name(what: &str, name: &str) -> Result<(), Problem> {
    let fault = if name.trim().is_empty() {
        "is empty"
    } else if name.contains(['/', '\\']) || name.contains("..") {
        "would leave its folder"
    } else if name.starts_with('.') {
        "starts with a dot"
    } else if name.contains(char::is_control) {
        "has a control character"
    } else if name.len() > 200 {
        "is over 200 bytes"
    } else {
        return Ok(());
    };
    let shown = super::text::clip(name, 200);
    Err(Problem::new(format!("the {what} `{shown}` {fault}"))
        .hint("use a plain name, with no `/`, `\\` or `..` and no leading dot"))
}
