//! Finding secrets in text, however an agent spells them.

use aho_corasick::{AhoCorasick, Match, MatchKind};

use super::{Care, SHORTEST, Secret};
use crate::base::text::json_escaped;

#[derive(Clone)]
pub(super) struct Matcher {
    pub automaton: AhoCorasick,
    /// In the order of the automaton's patterns.
    spellings: Vec<Spelling>,
}

#[derive(Clone)]
struct Spelling {
    text: String,
    secret_index: usize,
}

impl Matcher {
    pub fn new(secrets: &[Secret]) -> Self {
        let mut spellings = Vec::new();
        for (secret_index, secret) in secrets.iter().enumerate() {
            for text in spellings_of(secret) {
                spellings.push(Spelling { text, secret_index });
            }
        }
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(spellings.iter().map(|spelling| &spelling.text))
            .expect("variables and config files are far below the automaton's limits");
        Self {
            automaton,
            spellings,
        }
    }

    /// The index of the secret that was found.
    pub fn secret_index(&self, found: &Match) -> usize {
        self.spellings[found.pattern()].secret_index
    }

    /// Whether the bytes are the start of a secret, and not all of it.
    pub fn could_go_on(&self, bytes: &[u8]) -> bool {
        self.spellings.iter().any(|spelling| {
            spelling.text.len() > bytes.len() && spelling.text.as_bytes().starts_with(bytes)
        })
    }
}

/// The ways in which an agent may print a secret: as it is, trimmed, line by line, and escaped as
/// the JSON encoders of JavaScript, Python, Go and PHP do it.
fn spellings_of(secret: &Secret) -> Vec<String> {
    let mut spellings = vec![secret.reference.clone()];
    if secret.exposed || secret.care == Care::None {
        return spellings;
    }

    let mut plain_forms = vec![secret.value.as_str(), secret.value.trim()];
    plain_forms.extend(secret.value.lines().map(str::trim));
    plain_forms.retain(|plain| plain.len() >= SHORTEST);
    plain_forms.dedup();
    for plain in plain_forms {
        let json = json_escaped(plain);
        spellings.push(plain.to_owned());
        spellings.push(with_unicode_escapes(&json, |c| !c.is_ascii()));
        spellings.push(with_unicode_escapes(&json, |c| "<>&".contains(c)));
        spellings.push(json.replace('/', "\\/"));
        spellings.push(json_escaped(&json));
        spellings.push(json);
    }
    spellings.sort();
    spellings.dedup();
    spellings
}

fn with_unicode_escapes(json: &str, needs_escape: fn(char) -> bool) -> String {
    let mut spelt = String::with_capacity(json.len());
    for c in json.chars() {
        if !needs_escape(c) {
            spelt.push(c);
            continue;
        }
        for unit in c.encode_utf16(&mut [0; 2]) {
            spelt += &format!("\\u{unit:04x}");
        }
    }
    spelt
}
