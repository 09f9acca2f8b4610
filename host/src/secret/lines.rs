//! Masking whole lines without breaking their JSON.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::{Secret, Secrets};
use crate::base::text;

type Mask = fn(&Secret) -> &str;

pub(super) fn mask<'a>(secrets: &Secrets, lines: &'a str, with: Mask) -> Cow<'a, str> {
    if secrets.find(lines).is_none() {
        return lines.into();
    }

    // Text between JSON lines is masked in one piece, since a secret may span lines.
    let mut masked = String::with_capacity(lines.len());
    let mut masked_up_to = 0;
    let mut start = 0;
    for line in lines.split_inclusive('\n') {
        let end = start + line.len();
        let has_secret = secrets.find(line).is_some();
        if has_secret && is_json(line) && !spans_lines(secrets, lines, start, end) {
            masked.push_str(&secrets.replace(&lines[masked_up_to..start], with));
            masked.push_str(&mask_json(secrets, line, with));
            masked_up_to = end;
        }
        start = end;
    }
    masked.push_str(&secrets.replace(&lines[masked_up_to..], with));
    masked.into()
}

fn is_json(line: &str) -> bool {
    line.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(line).is_ok()
}

/// Whether a secret of several lines runs through the line at `start..end`.
fn spans_lines(secrets: &Secrets, lines: &str, start: usize, end: usize) -> bool {
    for secret in &secrets.all {
        let value = secret.value.trim();
        if !value.contains('\n') {
            continue;
        }
        let reach = value.len() - 1;
        let around = start.saturating_sub(reach)..lines.len().min(end + reach);
        if memchr::memmem::find(&lines.as_bytes()[around], value.as_bytes()).is_some() {
            return true;
        }
    }
    false
}

/// Masks each string and each number by itself.
fn mask_json(secrets: &Secrets, line: &str, with: Mask) -> String {
    let mut masked = String::with_capacity(line.len());
    let mut rest = line;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        match secrets.replace(token, with) {
            Cow::Borrowed(clean) => masked.push_str(clean),
            Cow::Owned(number) if !token.starts_with('"') => masked.push_str(&text::json(&number)),
            Cow::Owned(simple) if serde_json::from_str::<IgnoredAny>(&simple).is_ok() => {
                masked.push_str(&simple)
            }
            // The match began inside an escape, or took a quote with it.
            Cow::Owned(broken) => {
                let plain = serde_json::from_str(token).unwrap_or(broken);
                masked.push_str(&long_escapes(&secrets.replace(&plain, with)));
            }
        }
        rest = after;
    }
    // What is left spans tokens: the secret is itself JSON, and secrecy comes before syntax.
    secrets.replace(&masked, with).into_owned()
}

/// A JSON string with no escape like `\n`, whose letter could spell a secret with what follows it.
fn long_escapes(plain: &str) -> String {
    let mut json = String::from('"');
    for c in plain.chars() {
        if c == '"' || c == '\\' || c < ' ' {
            json += &format!("\\u{:04X}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    json.push('"');
    json
}

/// The length of the string, the number or the one character that `rest` starts with.
fn token_length(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let is_numeric = |byte: &&u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
    match bytes[0] {
        b'"' => string_length(bytes),
        b'-' | b'0'..=b'9' => bytes.iter().take_while(is_numeric).count(),
        _ => rest.ceil_char_boundary(1),
    }
}

/// The length of a JSON string, with both quotes.
fn string_length(bytes: &[u8]) -> usize {
    let mut at = 1;
    while at < bytes.len() {
        match bytes[at] {
            b'"' => return at + 1,
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
    bytes.len()
}
