//! Reading the JSON lines that agents print.
//!
//! Parse into your own structs. Make their fields optional and leave out those that you do not
//! need: vendors add and drop fields freely, and a skipped field costs almost nothing.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// A value that is kept as JSON text: a tool's input, or a field whose type varies.
pub type Raw = Box<RawValue>;

/// Parses one line, or gives `None`. Half of a surrogate pair, which JavaScript prints when it
/// cuts a string, reads as U+FFFD.
pub fn parse<T: DeserializeOwned>(line: &str) -> Option<T> {
    serde_json::from_str(line)
        .ok()
        .or_else(|| serde_json::from_str(&mend_surrogates(line)?).ok())
}

/// Parses a kept value.
pub fn from_raw<T: DeserializeOwned>(raw: &RawValue) -> Option<T> {
    parse(raw.get())
}

/// A kept value as text for people: a string as it reads, null as nothing, the rest as JSON.
pub fn text(raw: &RawValue) -> String {
    match raw.get() {
        "null" => String::new(),
        json if json.starts_with('"') => parse(json).unwrap_or_default(),
        json => json.into(),
    }
}

/// A tool's input as JSON text: `{}` if there is none.
pub fn input(raw: Option<Raw>) -> String {
    let json = raw.map_or_else(|| "{}".into(), |raw| String::from(Box::<str>::from(raw)));
    mend_surrogates(&json).unwrap_or(json)
}

/// Writes compact JSON. A value that JSON cannot hold gives `null`.
pub fn to_string(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|_| "null".into())
}

/// For `#[serde(default, deserialize_with = "json::lenient")]`: a value of another type, null
/// included, reads as the default instead of losing the whole line.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    field: D,
) -> Result<T, D::Error> {
    Ok(from_raw(<&RawValue>::deserialize(field)?).unwrap_or_default())
}

/// The line with each lone surrogate escape replaced, or `None` if it has none.
fn mend_surrogates(line: &str) -> Option<String> {
    let unit = |at: usize| u16::from_str_radix(line.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(offset) = line
        .as_bytes()
        .get(at..)
        .and_then(|rest| rest.iter().position(|&b| b == b'\\'))
    {
        at += offset;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.extend([&line[copied..at], "\\ufffd"]);
                copied = at + 6;
                6
            }
            _ => 2,
        };
    }
    (copied > 0).then(|| mended + &line[copied..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_run_of_escapes_reads_as_lossy_utf16_does(
            units in prop::collection::vec(prop_oneof![0xD7FEu16..0xE001, Just(0x5c), 0x20u16..0x7f], 0..12),
        ) {
            let escaped: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            prop_assert_eq!(parse(&format!("\"{escaped}\"")), Some(String::from_utf16_lossy(&units)));
        }
    }

    #[test]
    fn an_escaped_backslash_does_not_start_an_escape() {
        assert_eq!(
            parse::<String>(r#""\\ud800 \ud800""#).as_deref(),
            Some("\\ud800 \u{fffd}")
        );
    }
}
