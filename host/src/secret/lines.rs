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
    let (mut masked, mut done, mut at) = (String::with_capacity(lines.len()), 0, 0);
    for line in lines.split_inclusive('\n') {
        if is_json(line)
            && secrets.find(line).is_some()
            && !spans_lines(secrets, lines, at, at + line.len())
        {
            masked.push_str(&secrets.replace(&lines[done..at], with));
            masked.push_str(&mask_json(secrets, line, with));
            done = at + line.len();
        }
        at += line.len();
    }
    masked.push_str(&secrets.replace(&lines[done..], with));
    masked.into()
}

fn is_json(line: &str) -> bool {
    line.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(line).is_ok()
}

/// Whether a secret of several lines runs through the line at `start..end`.
fn spans_lines(secrets: &Secrets, lines: &str, start: usize, end: usize) -> bool {
    secrets
        .all
        .iter()
        .map(|secret| secret.value.trim())
        .filter(|value| value.contains('\n'))
        .any(|value| {
            let around =
                start.saturating_sub(value.len() - 1)..lines.len().min(end + value.len() - 1);
            memchr::memmem::find(&lines.as_bytes()[around], value.as_bytes()).is_some()
        })
}

/// Masks each string and each number by itself.
fn mask_json(secrets: &Secrets, line: &str, with: Mask) -> String {
    let (mut masked, mut rest) = (String::with_capacity(line.len()), line);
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
    let spelt = plain.chars().map(|c| match c {
        '"' | '\\' | ..' ' => format!("\\u{:04X}", u32::from(c)),
        _ => c.into(),
    });
    format!("\"{}\"", spelt.collect::<String>())
}

fn token_length(rest: &str) -> usize {
    let bytes = rest.as_bytes();
    let numeric = |byte: &u8| byte.is_ascii_digit() || b"+-.eE".contains(byte);
    match bytes[0] {
        b'"' => {
            let mut at = 1;
            while let Some(offset) = bytes
                .get(at..)
                .and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
            {
                if bytes[at + offset] == b'"' {
                    return at + offset + 1;
                }
                at += offset + 2;
            }
            bytes.len()
        }
        b'-' | b'0'..=b'9' => bytes.iter().take_while(|byte| numeric(byte)).count(),
        _ => rest.ceil_char_boundary(1),
    }
}
