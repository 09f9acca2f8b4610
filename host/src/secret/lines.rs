//! Masking whole lines without breaking their JSON.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::{Mask, Secret, Secrets, as_label, as_reference};
use crate::base::text;

/// A secret that is a word or a number of up to this length could be part of a protocol.
const LONGEST_PROTOCOL_WORD: usize = 20;

/// Whom lines are masked for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reader {
    Adapter,
    People,
}

impl Reader {
    fn mask(self) -> Mask {
        match self {
            Self::Adapter => as_reference,
            Self::People => as_label,
        }
    }

    /// The mask for one token of JSON. An adapter goes by keys, names and numbers, so there it sees
    /// a secret that could be one of those. All that it gives back is masked again.
    fn mask_for(self, token: &str) -> Mask {
        let is_a_name = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
        if self == Self::Adapter && token.trim_matches('"').chars().all(is_a_name) {
            return unless_a_protocol_word;
        }
        self.mask()
    }
}

fn unless_a_protocol_word<'a>(secret: &'a Secret, found: &'a str) -> &'a str {
    let is_a_word = found.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    let is_a_number = found.chars().all(|c| c.is_ascii_digit());
    if found.len() <= LONGEST_PROTOCOL_WORD && (is_a_word || is_a_number) {
        return found;
    }
    &secret.reference
}

pub(super) fn mask<'a>(secrets: &Secrets, lines: &'a str, reader: Reader) -> Cow<'a, str> {
    let with = reader.mask();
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
            masked.push_str(&mask_json(secrets, line, reader));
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
fn mask_json(secrets: &Secrets, line: &str, reader: Reader) -> String {
    let mut masked = String::with_capacity(line.len());
    let mut rest = line;
    while !rest.is_empty() {
        let (token, after) = rest.split_at(token_length(rest));
        masked.push_str(&mask_token(secrets, token, reader.mask_for(token)));
        rest = after;
    }

    // What is left spans tokens: the secret is itself JSON, and secrecy comes before syntax.
    let with = match reader {
        Reader::Adapter => unless_a_protocol_word,
        Reader::People => reader.mask(),
    };
    secrets.replace(&masked, with).into_owned()
}

fn mask_token<'a>(secrets: &Secrets, token: &'a str, with: Mask) -> Cow<'a, str> {
    let masked = secrets.replace(token, with);
    if masked == token {
        return token.into();
    }
    if !token.starts_with('"') {
        return text::json(&masked).into();
    }
    if serde_json::from_str::<IgnoredAny>(&masked).is_ok() {
        return masked;
    }
    // The match began inside an escape, or took a quote with it.
    let plain = serde_json::from_str(token).unwrap_or(masked.into_owned());
    long_escapes(&secrets.replace(&plain, with)).into()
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
