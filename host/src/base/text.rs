//! Making other people's text safe to show.

use std::borrow::Cow;

/// Replaces what could drive a terminal or reorder what it shows. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    let unsafe_char = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(unsafe_char) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if unsafe_char(c) {
            safe.extend(c.escape_default())
        } else {
            safe.push(c)
        }
    }
    safe.into()
}

/// At most `limit` bytes of the start, with `…` if anything was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
    }
}

/// At most `limit` bytes of the end.
pub fn tail(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

/// The start of the text as one printable line.
pub fn one_line(text: &str, limit: usize) -> String {
    printable(&clip(text, limit))
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

/// A command line as a shell would need it typed.
pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    let plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
    let quote = |word: &str| match word {
        word if !word.is_empty() && word.chars().all(plain) => word.to_owned(),
        word => format!("'{}'", word.replace('\'', r"'\''")),
    };
    words
        .iter()
        .map(|word| quote(word.as_ref()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// The name that serde gives a unit variant.
pub fn name_of(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value)
        .unwrap_or_default()
        .trim_matches('"')
        .to_owned()
}

/// Compact JSON. The types of this crate always serialize, given UTF-8 paths.
pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value)
        .unwrap_or_else(|error| serde_json::json!({"error": error.to_string()}).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_shown_and_not_obeyed() {
        assert_eq!(
            printable("a\x1b]0;x\x07\r\n\tb\u{9b}\u{202e}"),
            "a\\u{1b}]0;x\\u{7}\n\tb\\u{9b}\\u{202e}"
        );
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!((clip("ééé", 3).as_ref(), tail("ééé", 3)), ("é…", "é"));
    }

    #[test]
    fn words_are_quoted_only_where_a_shell_needs_it() {
        assert_eq!(
            shell_line(&["a", "--x=1", "", "it's $b"]),
            r"a --x=1 '' 'it'\''s $b'"
        );
    }
}
