//! Keys that an agent may use and never see, and the stand-ins that it gets for them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use memchr::memmem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::base::hosts::{self, Destination, HostRule};

/// A key's start, such as `sk-live-`, says what kind it is, and programs check that.
const LONGEST_PREFIX: usize = 14;
const HEX_DIGITS: &[u8] = b"0123456789abcdef";
const LETTERS_AND_DIGITS: &[u8] = b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const ESCAPED_IN_A_QUERY: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(Clone)]
pub struct Key {
    pub name: String,
    pub value: String,
    pub stand_in: String,
    /// Only these get the value.
    pub hosts: Vec<HostRule>,
}

impl Key {
    /// The stand-in has the value's length and kind, and nothing else of it. It is the same for the
    /// same `name` and `owner`, since agents store their key, or that a person approved it.
    pub fn new(name: &str, value: &str, hosts: Vec<HostRule>, owner: &str) -> Self {
        let is_hex = value.bytes().all(|byte| HEX_DIGITS.contains(&byte));
        let alphabet = if is_hex {
            HEX_DIGITS
        } else {
            LETTERS_AND_DIGITS
        };
        let mut stand_in = String::from(prefix(value));
        while stand_in.len() < value.len() {
            let noise = Sha256::digest(format!("{owner}\n{name}\n{}", stand_in.len()));
            for byte in noise {
                stand_in.push(alphabet[usize::from(byte) % alphabet.len()].into());
            }
        }
        stand_in.truncate(value.len());
        Self {
            name: name.into(),
            value: value.into(),
            stand_in,
            hosts,
        }
    }

    pub fn is_for(&self, destination: &Destination) -> bool {
        hosts::reach(&self.hosts, destination).is_some()
    }
}

/// The text as an agent may have it.
pub fn conceal(keys: &[Key], text: &str) -> String {
    let mut concealed = text.to_owned();
    for key in keys {
        concealed = concealed.replace(&key.value, &key.stand_in);
    }
    concealed
}

/// Small words that end in `-` or `_`, in the first half of the key.
fn prefix(value: &str) -> &str {
    let reach = LONGEST_PREFIX.min(value.len() / 2);
    let mut end = 0;
    for word in value.split_inclusive(['-', '_']) {
        let letters = word
            .trim_end_matches(['-', '_'])
            .trim_end_matches(|c: char| c.is_ascii_digit());
        let is_a_word =
            !letters.is_empty() && letters.bytes().all(|byte| byte.is_ascii_lowercase());
        if !is_a_word || end + word.len() > reach {
            break;
        }
        end += word.len();
    }
    &value[..end]
}

/// Puts the keys into one request, and remembers how its reply could echo them.
pub struct Swap<'a> {
    keys: &'a [Key],
    /// Each spelling of a key, with what the agent gets for it.
    echoes: Vec<(Vec<u8>, Vec<u8>)>,
    pub has_sent_a_key: bool,
}

impl<'a> Swap<'a> {
    /// `keys` are those of the request's destination.
    pub fn new(keys: &'a [Key]) -> Self {
        let mut swap = Self {
            keys,
            echoes: Vec::new(),
            has_sent_a_key: false,
        };
        for key in keys {
            let in_json = crate::base::text::json_escaped(&key.value);
            let spellings = [
                key.value.clone(),
                in_a_query(&key.value),
                in_json.clone(),
                in_json.replace('/', "\\/"),
            ];
            for spelling in spellings {
                swap.expect_echo(spelling.as_bytes(), key.stand_in.as_bytes());
            }
        }
        swap
    }

    /// A header's value, as the destination is to get it.
    pub fn header(&mut self, value: &[u8]) -> Vec<u8> {
        if let Some((scheme, encoded)) = value.split_at_checked("basic ".len())
            && scheme.eq_ignore_ascii_case(b"basic ")
            && let Ok(login) = STANDARD.decode(encoded.trim_ascii())
            && self.has_a_stand_in(&login)
        {
            let real = STANDARD.encode(self.reveal(&login, str::to_owned));
            self.expect_echo(real.as_bytes(), encoded.trim_ascii());
            return [scheme, real.as_bytes()].concat();
        }
        self.reveal(value, str::to_owned)
    }

    pub fn query(&mut self, query: &str) -> String {
        String::from_utf8_lossy(&self.reveal(query.as_bytes(), in_a_query)).into_owned()
    }

    /// The filter for the reply.
    pub fn echo(&self) -> Echo {
        Echo {
            pairs: self.echoes.clone(),
            held: Vec::new(),
        }
    }

    fn has_a_stand_in(&self, bytes: &[u8]) -> bool {
        self.keys
            .iter()
            .any(|key| memmem::find(bytes, key.stand_in.as_bytes()).is_some())
    }

    fn reveal(&mut self, bytes: &[u8], spell: fn(&str) -> String) -> Vec<u8> {
        let mut revealed = Vec::with_capacity(bytes.len());
        let mut rest = bytes;
        while let Some((&first, after_first)) = rest.split_first() {
            match self
                .keys
                .iter()
                .find(|key| rest.starts_with(key.stand_in.as_bytes()))
            {
                Some(key) => {
                    revealed.extend(spell(&key.value).as_bytes());
                    rest = &rest[key.stand_in.len()..];
                    self.has_sent_a_key = true;
                }
                None => {
                    revealed.push(first);
                    rest = after_first;
                }
            }
        }
        revealed
    }

    /// The two get one length, so that the lengths which a reply states stay true.
    fn expect_echo(&mut self, real: &[u8], stand_in: &[u8]) {
        if !self.echoes.iter().any(|(known, _)| known == real) {
            let shown = stand_in.iter().copied().cycle().take(real.len());
            self.echoes.push((real.into(), shown.collect()));
        }
    }
}

fn in_a_query(value: &str) -> String {
    utf8_percent_encode(value, ESCAPED_IN_A_QUERY).to_string()
}

/// Turns the keys in a reply back into stand-ins, however the reply is cut into pieces.
pub struct Echo {
    pairs: Vec<(Vec<u8>, Vec<u8>)>,
    /// The end of the last piece, if that could be the start of a key.
    held: Vec<u8>,
}

impl Echo {
    /// For something that is whole, such as a header.
    pub fn conceal(&self, bytes: &mut [u8]) {
        for (real, stand_in) in &self.pairs {
            let starts: Vec<usize> = memmem::find_iter(bytes, real).collect();
            for start in starts {
                bytes[start..start + real.len()].copy_from_slice(stand_in);
            }
        }
    }

    /// Takes a piece, and gives all that can be passed on by now.
    pub fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut bytes = self.flush();
        bytes.extend_from_slice(piece);
        self.conceal(&mut bytes);

        let longest = self.pairs.iter().map(|(real, _)| real.len()).max();
        let earliest = bytes.len().saturating_sub(longest.unwrap_or(0));
        let could_go_on = |start: &usize| {
            self.pairs
                .iter()
                .any(|(real, _)| real.starts_with(&bytes[*start..]))
        };
        if let Some(start) = (earliest..bytes.len()).find(could_go_on) {
            self.held = bytes.split_off(start);
        }
        bytes
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn flush(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.held)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const VALUE: &str = "sk-live-Zq8/w3+Lm0vTb7NcY4kPd9";

    fn keys() -> [Key; 1] {
        [Key::new("KEY", VALUE, Vec::new(), "colony")]
    }

    #[test]
    fn a_stand_in_has_the_keys_shape_and_nothing_else_of_it() {
        let [key] = keys();
        assert!(key.stand_in.starts_with("sk-live-") && key.stand_in.len() == VALUE.len());
        let other_value = Key::new(
            "KEY",
            "sk-live-aaaaaaaaaaaaaaaaaaaaaa",
            Vec::new(),
            "colony",
        );
        assert_eq!(key.stand_in, other_value.stand_in);

        let hex = Key::new("KEY", "0123456789abcdef0123", Vec::new(), "colony");
        assert!(hex.stand_in.bytes().all(|byte| byte.is_ascii_hexdigit()));
    }

    #[test]
    fn a_key_goes_into_headers_logins_and_queries_and_never_comes_back() {
        let keys = keys();
        let stand_in = &keys[0].stand_in;
        let basic = |password: &str| format!("Basic {}", STANDARD.encode(format!("me:{password}")));
        let mut swap = Swap::new(&keys);

        let bearer = swap.header(format!("Bearer {stand_in}").as_bytes());
        assert_eq!(bearer, format!("Bearer {VALUE}").as_bytes());
        let mut login = swap.header(basic(stand_in).as_bytes());
        assert_eq!(login, basic(VALUE).as_bytes());
        let query = swap.query(&format!("a=1&key={stand_in}"));
        assert_eq!(query, "a=1&key=sk-live-Zq8%2Fw3%2BLm0vTb7NcY4kPd9");

        swap.echo().conceal(&mut login);
        assert_eq!(login, basic(stand_in).as_bytes());
        let mut query = query.into_bytes();
        swap.echo().conceal(&mut query);
        assert!(query.starts_with(format!("a=1&key={stand_in}").as_bytes()));
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn an_echo_is_concealed_however_it_is_cut(before in "[sk\\-l ]{0,12}", after in "[sk\\-l ]{0,12}", size in 1..40usize) {
            let keys = keys();
            let mut echo = Swap::new(&keys).echo();
            let mut passed = Vec::new();
            for piece in format!("{before}{VALUE}{after}").as_bytes().chunks(size) {
                passed.extend(echo.push(piece));
            }
            passed.extend(echo.flush());
            prop_assert_eq!(passed, format!("{before}{}{after}", keys[0].stand_in).into_bytes());
        }
    }
}
