//! Secrets, and the references that stand for them.
//!
//! An adapter and the stream logs get `[secret:NAME:nonce]`, which the host can expand again. The
//! nonce keeps a prompt from asking for a secret by name. People get `[secret:NAME]`.

mod lines;
mod stream;

use std::borrow::Cow;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};

pub use stream::{Fragments, copy_hidden};

use crate::base::{id, text};

/// Shorter values are too common to mask: `true` would mangle any output.
pub const SHORTEST: usize = 8;

#[derive(Clone)]
struct Secret {
    name: String,
    value: String,
    reference: String,
    label: String,
    /// It is part of a path that everyone sees.
    exposed: bool,
}

/// The secrets of one launch.
#[derive(Clone, Default)]
pub struct Secrets {
    all: Vec<Secret>,
    public: Vec<String>,
    matcher: OnceLock<Option<Matcher>>,
}

#[derive(Clone)]
struct Matcher {
    automaton: AhoCorasick,
    /// Each spelling, and the index of its secret.
    spellings: Vec<(String, usize)>,
}

impl Secrets {
    /// A value that is part of one of the `public` paths is not masked: every command line has those.
    pub fn beside(public: Vec<String>) -> Self {
        Self {
            public,
            ..Self::default()
        }
    }

    /// The names of the values that are not masked because a public path has them.
    pub fn exposed(&self) -> impl Iterator<Item = &str> {
        self.all
            .iter()
            .filter(|secret| secret.exposed)
            .map(|secret| secret.name.as_str())
    }

    /// Registers a value and gives its reference. One under [`SHORTEST`] bytes is not masked.
    pub fn add(&mut self, name: &str, value: &str) -> String {
        if let Some(known) = self.all.iter().find(|secret| secret.value == value) {
            return known.reference.clone();
        }
        let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let reference = format!("[secret:{name}:{}]", id::random_hex::<8>());
        let label = format!("[secret:{name}]");
        let exposed =
            value.len() >= SHORTEST && self.public.iter().any(|path| path.contains(value.trim()));
        self.all.push(Secret {
            name,
            value: value.into(),
            reference: reference.clone(),
            label,
            exposed,
        });
        self.matcher.take();
        reference
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The name of a secret that the text holds, as a value or as a reference.
    pub fn find(&self, text: &str) -> Option<&str> {
        let matcher = self.matcher()?;
        let found = matcher.automaton.find(text)?;
        Some(&self.all[matcher.spellings[found.pattern()].1].name)
    }

    /// The text as an adapter may see it.
    pub fn refer<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, |secret| &secret.reference)
    }

    /// The text as people and files may see it.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, |secret| &secret.label)
    }

    pub fn hide_in(&self, text: &mut String) {
        if let Cow::Owned(hidden) = self.hide(text) {
            *text = hidden;
        }
    }

    /// As [`Secrets::refer`], for whole lines. A line that was JSON stays JSON.
    pub fn refer_lines<'a>(&self, text: &'a str) -> Cow<'a, str> {
        lines::mask(self, text, |secret| &secret.reference)
    }

    /// As [`Secrets::hide`], for whole lines. A line that was JSON stays JSON.
    pub fn hide_lines<'a>(&self, text: &'a str) -> Cow<'a, str> {
        lines::mask(self, text, |secret| &secret.label)
    }

    /// Puts the secrets in the place of their references, in one pass.
    pub fn expand(&self, text: &str, as_json: bool) -> String {
        let mut parts = text.split("[secret:");
        let mut expanded = String::from(parts.next().unwrap_or_default());
        for part in parts {
            let tail = |secret: &Secret| part.strip_prefix(&secret.reference["[secret:".len()..]);
            match self
                .all
                .iter()
                .find_map(|secret| Some((secret, tail(secret)?)))
            {
                Some((secret, rest)) if as_json => expanded.extend([&escaped(&secret.value), rest]),
                Some((secret, rest)) => expanded.extend([&secret.value, rest]),
                None => expanded.extend(["[secret:", part]),
            }
        }
        expanded
    }

    /// How many bytes at the end of `bytes` could be the start of a secret that goes on.
    pub fn open_end(&self, bytes: &[u8]) -> usize {
        let Some(matcher) = self.matcher() else {
            return 0;
        };
        let window = bytes
            .len()
            .saturating_sub(2 * matcher.automaton.max_pattern_len());
        let starts_a_secret = |start: &usize| {
            let end = &bytes[*start..];
            matcher.spellings.iter().any(|(spelling, _)| {
                spelling.len() > end.len() && spelling.as_bytes().starts_with(end)
            })
        };
        let Some(start) = (window..bytes.len()).find(starts_a_secret) else {
            return 0;
        };
        bytes.len() - window - self.cut_outside(&bytes[window..], start - window)
    }

    /// Moves a cut that falls inside a whole secret back to where that starts.
    pub fn cut_outside(&self, bytes: &[u8], cut: usize) -> usize {
        let mut whole = self
            .matcher()
            .into_iter()
            .flat_map(|matcher| matcher.automaton.find_iter(bytes));
        whole
            .find(|found| found.start() < cut && cut < found.end())
            .map_or(cut, |found| found.start())
    }

    fn replace<'a>(&self, text: &'a str, with: fn(&Secret) -> &str) -> Cow<'a, str> {
        let Some(matcher) = self
            .matcher()
            .filter(|matcher| matcher.automaton.is_match(text))
        else {
            return text.into();
        };
        let mut masked = String::with_capacity(text.len());
        matcher
            .automaton
            .replace_all_with(text, &mut masked, |found, _, masked| {
                masked.push_str(with(&self.all[matcher.spellings[found.pattern()].1]));
                true
            });
        masked.into()
    }

    fn matcher(&self) -> Option<&Matcher> {
        let build = || {
            let all = self.all.iter().enumerate();
            let spellings: Vec<_> = all
                .flat_map(|(index, secret)| {
                    spellings(secret).into_iter().map(move |text| (text, index))
                })
                .collect();
            let patterns = spellings.iter().map(|(spelling, _)| spelling);
            let automaton = AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(patterns);
            Matcher {
                automaton: automaton
                    .expect("variables and config files are far below the automaton's limits"),
                spellings,
            }
        };
        self.matcher
            .get_or_init(|| (!self.all.is_empty()).then(build))
            .as_ref()
    }
}

/// The ways in which an agent may print a secret: as it is, trimmed, line by line, and escaped as
/// the JSON encoders of JavaScript, Python, Go and PHP do it.
fn spellings(secret: &Secret) -> Vec<String> {
    let value = secret.value.as_str();
    let mut all = vec![secret.reference.clone()];
    for plain in [value, value.trim()]
        .into_iter()
        .chain(value.lines().map(str::trim))
        .filter(|plain| plain.len() >= SHORTEST && !secret.exposed)
    {
        let json = escaped(plain);
        let with_units = |wanted: fn(char) -> bool| -> String {
            let spell = |c: char| {
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|unit| format!("\\u{unit:04x}"))
                    .collect()
            };
            json.chars()
                .map(|c| if wanted(c) { spell(c) } else { c.to_string() })
                .collect()
        };
        let others = [
            with_units(|c| !c.is_ascii()),
            with_units(|c| "<>&".contains(c)),
            json.replace('/', "\\/"),
            escaped(&json),
        ];
        all.extend([plain.to_owned(), json].into_iter().chain(others));
    }
    all.sort();
    all.dedup();
    all
}

fn escaped(value: &str) -> String {
    let quoted = text::json(&value);
    quoted[1..quoted.len() - 1].into()
}

#[cfg(test)]
mod tests;
