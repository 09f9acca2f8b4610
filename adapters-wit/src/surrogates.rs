//! Mending JSON text that has half of a UTF-16 surrogate pair, which serde refuses as a string.

/// The length of an escape such as `\u00e9`.
const UNICODE_ESCAPE_LEN: usize = 6;
/// The length of an escape such as `\n` or `\\`.
const SHORT_ESCAPE_LEN: usize = 2;
const REPLACEMENT_ESCAPE: &str = "\\ufffd";

/// The text with each lone surrogate escape replaced by U+FFFD, or `None` if it has none.
pub(crate) fn mend_surrogates(json: &str) -> Option<String> {
    let mut mended = String::new();
    let mut copied_up_to = 0;

    while let Some(lone) = find_lone_surrogate(json, copied_up_to) {
        mended.push_str(&json[copied_up_to..lone]);
        mended.push_str(REPLACEMENT_ESCAPE);
        copied_up_to = lone + UNICODE_ESCAPE_LEN;
    }
    if mended.is_empty() {
        return None;
    }

    mended.push_str(&json[copied_up_to..]);
    Some(mended)
}

/// The index of the first lone surrogate escape at or after `from`.
fn find_lone_surrogate(json: &str, mut from: usize) -> Option<usize> {
    loop {
        let escape = find_backslash(json, from)?;
        let unit = code_unit_at(json, escape);
        let next_unit = code_unit_at(json, escape + UNICODE_ESCAPE_LEN);

        match (unit, next_unit) {
            // A high surrogate and then a low one make a whole pair.
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => {
                from = escape + 2 * UNICODE_ESCAPE_LEN;
            }
            (Some(0xD800..=0xDFFF), _) => return Some(escape),
            // The escaped character is skipped too, since it may be a backslash itself.
            _ => from = escape + SHORT_ESCAPE_LEN,
        }
    }
}

/// Searches bytes, because in broken JSON `from` may be inside a character.
fn find_backslash(json: &str, from: usize) -> Option<usize> {
    let rest = json.as_bytes().get(from..)?;
    let offset = rest.iter().position(|&byte| byte == b'\\')?;
    Some(from + offset)
}

/// The value of the `\uXXXX` escape that starts at `index`, if one does.
fn code_unit_at(json: &str, index: usize) -> Option<u16> {
    let escape = json.get(index..index + UNICODE_ESCAPE_LEN)?;
    let digits = escape.strip_prefix("\\u")?;
    u16::from_str_radix(digits, 16).ok()
}
