//! Cleaning and bounding the text that an agent prints.

/// What starts an escape sequence, such as `\x1b[1;31m`.
const SEQUENCE_START: &str = "\x1b[";

/// Removes the escape sequences that colour text on a terminal.
pub fn strip_ansi(text: &str) -> String {
    let mut parts = text.split(SEQUENCE_START);
    let mut plain = String::from(parts.next().unwrap_or_default());

    // Each further part is the rest of a sequence, followed by plain text.
    for part in parts {
        if let Some((_parameters, after_sequence)) = part.split_once(ends_sequence) {
            plain.push_str(after_sequence);
        }
    }
    plain
}

fn ends_sequence(character: char) -> bool {
    ('@'..='~').contains(&character)
}

/// The last `limit` bytes, less a character that the cut would split.
pub(crate) fn tail(text: &str, limit: usize) -> &str {
    let mut start = text.len().saturating_sub(limit);
    while !text.is_char_boundary(start) {
        start += 1;
    }
    &text[start..]
}

/// Bounds a growing text. It is cut only at twice the limit, so that appending stays linear.
pub(crate) fn keep_tail(text: &mut String, limit: usize) {
    if text.len() > 2 * limit {
        *text = tail(text, limit).to_owned();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_codes_go_and_text_stays() {
        assert_eq!(
            strip_ansi("\x1b[91m\x1b[1mError: \x1b[0mnot found\x1b["),
            "Error: not found"
        );
    }

    #[test]
    fn a_tail_never_splits_a_character() {
        assert_eq!(tail("aéé", 3), "é");
        assert_eq!(tail("ab", 3), "ab");
    }
}
