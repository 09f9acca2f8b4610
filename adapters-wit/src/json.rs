//! Reading the JSON lines that agents print.
//!
//! Parse into your own structs. Make their fields optional and leave out those that you do not
//! need: vendors add and drop fields freely, and a skipped field costs almost nothing.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::surrogates::mend_surrogates;

/// A value that is kept as JSON text: a tool's input, or a field whose type varies.
pub type Raw = Box<RawValue>;

/// Parses one line, or gives `None`. Half of a surrogate pair, which JavaScript prints when it
/// cuts a string, reads as U+FFFD.
pub fn parse<T: DeserializeOwned>(line: &str) -> Option<T> {
    if let Ok(value) = serde_json::from_str(line) {
        return Some(value);
    }
    let mended = mend_surrogates(line)?;
    serde_json::from_str(&mended).ok()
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
    let Some(raw) = raw else {
        return "{}".into();
    };
    let json = Box::<str>::from(raw).into_string();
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
    let raw = <&RawValue>::deserialize(field)?;
    Ok(from_raw(raw).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Surrogates and their neighbours, backslashes, and printable ASCII.
    fn code_units() -> impl Strategy<Value = Vec<u16>> {
        let unit = prop_oneof![0xD7FEu16..0xE001, Just(0x5c), 0x20u16..0x7f];
        prop::collection::vec(unit, 0..12)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_run_of_escapes_reads_as_lossy_utf16_does(units in code_units()) {
            let escaped: String = units.iter().map(|unit| format!("\\u{unit:04x}")).collect();
            let parsed = parse(&format!("\"{escaped}\""));
            prop_assert_eq!(parsed, Some(String::from_utf16_lossy(&units)));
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
