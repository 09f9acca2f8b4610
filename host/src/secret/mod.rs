//! Secrets, and the references that stand for them.
//!
//! An adapter and the stream logs get `[secret:NAME:nonce]`, which the host can expand again. The
//! nonce keeps a prompt from asking for a secret by name. People get `[secret:NAME]`.

mod lines;
mod matcher;
pub mod rule;
mod stream;

use std::borrow::Cow;
use std::sync::OnceLock;

pub use stream::{Fragments, copy_hidden};

use self::lines::Reader;
use self::matcher::Matcher;
use crate::base::id;

/// What every reference and every label starts with.
pub const MARKER: &str = "[secret:";

/// Shorter values are too common to mask: `true` would mangle any output.
pub const SHORTEST: usize = 8;

#[derive(Clone)]
struct Secret {
    name: String,
    value: String,
    reference: String,
    label: String,
    care: Care,
    /// It is part of a path that everyone sees.
    exposed: bool,
}

/// How a value is kept, from the least care to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Care {
    /// It is no secret, and only travels by reference.
    None,
    /// It looks like a secret. It is masked, but a user may still put it on a command line.
    Masked,
    /// It is known to be one, and no adapter may put it on a command line.
    Withheld,
}

/// The secrets of one launch.
#[derive(Clone, Default)]
pub struct Secrets {
    all: Vec<Secret>,
    public: Vec<String>,
    matcher: OnceLock<Matcher>,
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
            .filter(|secret| secret.exposed && secret.care == Care::Withheld)
            .map(|secret| secret.name.as_str())
    }

    /// Registers a credential and gives its reference. One under [`SHORTEST`] bytes is not masked.
    pub fn add(&mut self, name: &str, value: &str) -> String {
        self.add_with(Care::Withheld, name, value)
    }

    /// For a variable that a colony passes on by reference.
    pub fn add_referenced(&mut self, name: &str, value: &str) {
        if !rule::is_plain_setting(value) {
            self.add(name, value);
            self.add_inherited(name, value);
        }
    }

    /// For a value that a colony's file spells out.
    pub fn add_written(&mut self, name: &str, value: &str) {
        self.add_inherited(name, value);
        self.add_random_tokens(name, value);
    }

    pub fn add_random_tokens(&mut self, name: &str, text: &str) {
        for token in rule::random_tokens(text) {
            self.add_with(Care::Masked, name, token);
        }
    }

    /// For a variable of the launcher's. Its looks alone count for nothing, since the id of a
    /// commit or a machine is random too.
    pub fn add_inherited(&mut self, name: &str, value: &str) {
        let mut found = rule::secrets_of_urls(value);
        if rule::both_look_secret(name, value) {
            found.push(value);
            found.extend(rule::token_after_scheme(value));
        }
        for secret in found {
            self.add_with(Care::Masked, name, secret);
        }
    }

    /// Gives a reference for any value, without making it a secret.
    pub fn reference_to(&mut self, name: &str, value: &str) -> String {
        self.add_with(Care::None, name, value)
    }

    fn add_with(&mut self, care: Care, name: &str, value: &str) -> String {
        self.matcher.take();
        if let Some(known) = self.all.iter_mut().find(|secret| secret.value == value) {
            known.care = known.care.max(care);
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
            care,
            exposed,
        });
        reference
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    /// The name of a secret that the text holds, as a value or as a reference.
    pub fn find(&self, text: &str) -> Option<&str> {
        let matcher = self.matcher()?;
        let found = matcher.automaton.find(text)?;
        let secret = &self.all[matcher.secret_index(&found)];
        Some(&secret.name)
    }

    /// The name and the value of each secret that the text holds.
    pub fn all_in(&self, text: &str) -> Vec<(String, String)> {
        let Some(matcher) = self.matcher() else {
            return Vec::new();
        };
        let found = matcher.automaton.find_iter(text);
        let secrets = found.map(|found| &self.all[matcher.secret_index(&found)]);
        secrets
            .filter(|secret| secret.care != Care::None)
            .map(|secret| (secret.name.clone(), secret.value.clone()))
            .collect()
    }

    /// As [`Secrets::find`], for what may not go on a command line or into the workspace.
    pub fn find_withheld(&self, text: &str) -> Option<&str> {
        let matcher = self.matcher()?;
        for found in matcher.automaton.find_iter(text) {
            let secret = &self.all[matcher.secret_index(&found)];
            if secret.care == Care::Withheld || text[found.range()] == secret.reference {
                return Some(&secret.name);
            }
        }
        None
    }

    /// What a user wrote, as an adapter may see it. A value that only looks like a secret stays
    /// as it is, so that it can still be an argument.
    pub fn refer_withheld<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, |secret, found| match secret.care {
            Care::Withheld => &secret.reference,
            Care::Masked | Care::None => found,
        })
    }

    /// The text as an adapter may see it.
    pub fn refer<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, as_reference)
    }

    /// The text as people and files may see it.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.replace(text, as_label)
    }

    /// As [`Secrets::hide`], with at most `limit` bytes of the start. Masking comes first, so that
    /// the cut cannot leave part of a secret.
    pub fn hide_and_clip(&self, text: &str, limit: usize) -> String {
        crate::base::text::clip(&self.hide(text), limit).into_owned()
    }

    pub fn hide_in(&self, text: &mut String) {
        if let Cow::Owned(hidden) = self.hide(text) {
            *text = hidden;
        }
    }

    /// As [`Secrets::refer`], for whole lines. A line that was JSON stays JSON, and keeps the
    /// numbers and the bare words by which an adapter understands it.
    pub fn refer_lines<'a>(&self, text: &'a str) -> Cow<'a, str> {
        lines::mask(self, text, Reader::Adapter)
    }

    /// As [`Secrets::hide`], for whole lines. A line that was JSON stays JSON.
    pub fn hide_lines<'a>(&self, text: &'a str) -> Cow<'a, str> {
        lines::mask(self, text, Reader::People)
    }

    /// Puts the secrets in the place of their references, in one pass.
    pub fn expand(&self, text: &str, as_json: bool) -> String {
        let mut expanded = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(start) = rest.find(MARKER) {
            expanded.push_str(&rest[..start]);
            rest = &rest[start..];
            let Some(secret) = self
                .all
                .iter()
                .find(|secret| rest.starts_with(&secret.reference))
            else {
                expanded.push_str(MARKER);
                rest = &rest[MARKER.len()..];
                continue;
            };
            if as_json {
                expanded.push_str(&crate::base::text::json_escaped(&secret.value));
            } else {
                expanded.push_str(&secret.value);
            }
            rest = &rest[secret.reference.len()..];
        }
        expanded + rest
    }

    /// How many bytes at the end of `bytes` could be the start of a secret that goes on.
    pub fn open_end(&self, bytes: &[u8]) -> usize {
        let Some(matcher) = self.matcher() else {
            return 0;
        };
        let reach = 2 * matcher.automaton.max_pattern_len();
        let end = &bytes[bytes.len().saturating_sub(reach)..];
        match (0..end.len()).find(|start| matcher.could_go_on(&end[*start..])) {
            Some(start) => end.len() - self.cut_outside(end, start),
            None => 0,
        }
    }

    /// Moves a cut that falls inside a whole secret back to where that starts.
    pub fn cut_outside(&self, bytes: &[u8], cut: usize) -> usize {
        let Some(matcher) = self.matcher() else {
            return cut;
        };
        for found in matcher.automaton.find_iter(bytes) {
            if found.start() < cut && cut < found.end() {
                return found.start();
            }
        }
        cut
    }

    fn replace<'a>(&self, text: &'a str, mask: Mask) -> Cow<'a, str> {
        let Some(matcher) = self.matcher() else {
            return text.into();
        };
        if !matcher.automaton.is_match(text) {
            return text.into();
        }
        let mut masked = String::with_capacity(text.len());
        matcher
            .automaton
            .replace_all_with(text, &mut masked, |found, spelling, masked| {
                masked.push_str(mask(&self.all[matcher.secret_index(found)], spelling));
                true
            });
        masked.into()
    }

    fn matcher(&self) -> Option<&Matcher> {
        if self.all.is_empty() {
            return None;
        }
        Some(self.matcher.get_or_init(|| Matcher::new(&self.all)))
    }
}

/// What to put in the place of a secret, which was found with this spelling.
type Mask = for<'a> fn(&'a Secret, &'a str) -> &'a str;

fn as_reference<'a>(secret: &'a Secret, _found: &'a str) -> &'a str {
    &secret.reference
}

fn as_label<'a>(secret: &'a Secret, _found: &'a str) -> &'a str {
    &secret.label
}

#[cfg(test)]
mod tests;
