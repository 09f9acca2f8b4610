//! Making other people's text safe to show.

use std::borrow::Cow;

/// Replaces what could drive a terminal or reorder what it shows. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(drives_a_terminal) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if drives_a_terminal(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe.into()
}

fn drives_a_terminal(c: char) -> bool {
    let is_control = c.is_control() && c != '\n' && c != '\t';
    let changes_direction = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    is_control || changes_direction
}

/// At most `limit` bytes of the start, with `…` if anything was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        return text.into();
    }
    let end = text.floor_char_boundary(limit);
    format!("{}…", &text[..end]).into()
}

/// At most `limit` bytes of the end.
pub fn tail(text: &str, limit: usize) -> &str {
    let start = text.len().saturating_sub(limit);
    &text[text.ceil_char_boundary(start)..]
}

/// Adds `more` to `kept`, of which only the last `limit` bytes stay.
pub fn push_tail(kept: &mut String, more: &str, limit: usize) {
    kept.push_str(tail(more, limit));
    let surplus = kept.len() - tail(kept, limit).len();
    kept.drain(..surplus);
}

/// The text, unless it is empty.
pub fn non_empty(text: impl Into<String>) -> Option<String> {
    let text = text.into();
    if text.is_empty() { None } else { Some(text) }
}

/// The trimmed text, unless it is blank.
pub fn non_blank(text: &str) -> Option<&str> {
    let text = text.trim();
    if text.is_empty() { None } else { Some(text) }
}

/// Splits before the first character that does not belong to the start.
pub fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    let end = text.find(|c| !belongs(c)).unwrap_or(text.len());
    text.split_at(end)
}

/// Names with commas between them, or `none`.
pub fn list_or_none(names: &[String]) -> String {
    if names.is_empty() {
        "none".into()
    } else {
        names.join(", ")
    }
}

/// The line, from 1, that has the byte at `offset`.
pub fn line_of(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

/// The start of the text as one printable line.
pub fn one_line(text: &str, limit: usize) -> String {
    let start = clip(text, limit);
    let safe = printable(&start);
    let words: Vec<&str> = safe.split_whitespace().collect();
    words.join(" ")
}

/// A command line as a shell would need it typed.
pub fn shell_line(words: &[impl AsRef<str>]) -> String {
    let quoted: Vec<String> = words.iter().map(|word| shell_word(word.as_ref())).collect();
    quoted.join(" ")
}

fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_./:=@%+,".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// A list on one line of YAML, with quotes only where they are needed.
pub fn yaml_list(items: &[String]) -> String {
    let is_plain = |item: &str| {
        item.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c))
    };
    let spelt = |item: &String| {
        if is_plain(item) {
            item.clone()
        } else {
            json(item)
        }
    };
    let items: Vec<String> = items.iter().map(spelt).collect();
    format!("[{}]", items.join(", "))
}

/// The name that serde gives a unit variant.
pub fn name_of(value: &impl serde::Serialize) -> String {
    json(value).trim_matches('"').to_owned()
}

/// Compact JSON. The types of this crate always serialize, given UTF-8 paths.
pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value)
        .unwrap_or_else(|error| serde_json::json!({"error": error.to_string()}).to_string())
}

/// A time as this machine's clock shows it, to the second.
pub fn local_time(time: jiff::Timestamp) -> String {
    let local = time.to_zoned_datetime(jiff::tz::TimeZone::system());
    local.strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

/// The first line that is not blank, as a title.
pub fn title(text: &str, limit: usize) -> String {
    let first = text.lines().find_map(non_blank).unwrap_or_default();
    one_line(first, limit)
}

/// The value as it stands between the quotes of a JSON string.
pub fn json_escaped(value: &str) -> String {
    let quoted = json(&value);
    quoted[1..quoted.len() - 1].into()
}

/// Text that Markdown shows as it is, on one line.
pub fn markdown_escaped(words: &str) -> String {
    let mut plain = String::new();
    for character in words.chars() {
        match character {
            '<' => plain += "&lt;",
            '>' => plain += "&gt;",
            '&' => plain += "&amp;",
            _ if "\\`*_[]|~@#!".contains(character) => plain.extend(['\\', character]),
            _ if character.is_whitespace() => plain.push(' '),
            _ => plain.push(character),
        }
    }
    plain
}

/// A number with its noun, such as `1 run` or `2 runs`.
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaping_keeps_a_last_quote_and_underscores() {
        assert_eq!(json_escaped(r#"key""#), r#"key\""#);
        assert_eq!(
            markdown_escaped("__init__.py\n@all"),
            r"\_\_init\_\_.py \@all"
        );
    }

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
