//! Ids, and names that become part of a path.

use super::problem::Problem;

/// `N` random bytes, as hex.
pub fn random_hex<const N: usize>() -> String {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system has a source of random bytes");
    hex::encode(bytes)
}

/// Sixteen hex digits that sort by time: twelve of Unix milliseconds, four random.
pub fn new() -> String {
    format!(
        "{:012x}{}",
        jiff::Timestamp::now().as_millisecond(),
        random_hex::<2>()
    )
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
    Err(Problem::new(format!(
        "the {what} `{}` {fault}",
        super::text::clip(name, 200)
    ))
    .hint("use a plain name, with no `/`, `\\` or `..` and no leading dot"))
}
