use proptest::prelude::*;
use serde_json::json;

use super::*;

fn with(value: &str) -> (Secrets, String) {
    let mut secrets = Secrets::default();
    let reference = secrets.add("KEY", value);
    (secrets, reference)
}

#[test]
fn a_short_value_has_a_reference_but_is_not_masked() {
    let (secrets, reference) = with("true");
    assert_eq!(secrets.refer_lines("{\"ok\":true}\n"), "{\"ok\":true}\n");
    assert_eq!(secrets.expand(&reference, false), "true");
}

#[test]
fn a_reference_cannot_be_guessed_from_the_name() {
    let (secrets, reference) = with("swordfish-1");
    assert_eq!(
        secrets.expand(&format!("[secret:KEY] {reference}"), false),
        "[secret:KEY] swordfish-1"
    );
    assert_eq!(secrets.hide(&reference), "[secret:KEY]");
}

#[test]
fn a_secret_that_is_a_json_number_becomes_a_string() {
    assert_eq!(
        with("12345678").0.hide_lines("{\"pin\":12345678}\n"),
        "{\"pin\":\"[secret:KEY]\"}\n"
    );
}

#[test]
fn a_match_inside_an_escape_does_not_break_the_line() {
    let masked = with("not-this-one")
        .0
        .hide_lines(r#"{"a":"\not-this-one not-this-one"}"#)
        .into_owned();
    assert!(
        serde_json::from_str::<serde_json::Value>(&masked).is_ok()
            && !masked.contains("not-this-one"),
        "{masked}"
    );
}

#[test]
fn other_encoders_spellings_are_masked() {
    let (secrets, _) = with("pässword/<1>");
    for line in [
        r#"["p\u00e4ssword/<1>"]"#,
        r#"["pässword\/<1>"]"#,
        r#"["pässword/\u003c1\u003e"]"#,
    ] {
        assert_eq!(secrets.hide_lines(line), r#"["[secret:KEY]"]"#);
    }
}

#[test]
fn a_secret_of_short_lines_is_masked_whole() {
    assert_eq!(
        with("abc\ndef\nghi").0.hide_lines("x abc\ndef\nghi\n"),
        "x [secret:KEY]\n"
    );
}

#[test]
fn an_adapter_keeps_the_words_and_numbers_of_its_protocol() {
    let (mut secrets, reference) = with("assistant");
    secrets.add("PIN", "12345678");
    let line = r#"{"role":"assistant","tokens":12345678,"text":"the assistant"}"#;
    assert_eq!(
        secrets.refer_lines(line),
        line.replace("the assistant", &format!("the {reference}"))
    );
    assert!(!secrets.hide_lines(line).contains("assistant"));
}

proptest! {
    #![proptest_config(crate::base::seeded())]

    #[test]
    fn json_stays_json_and_expands_back(value in "S[a-zé\"\\\\/\n]{7,14}Z", before in "[a-z\"\\\\ ]{0,6}") {
        let (secrets, _) = with(&value);
        let line = json!({"text": format!("{before}{value}!"), "n": 1}).to_string();
        let masked = secrets.refer_lines(&line);
        let read: serde_json::Value = serde_json::from_str(&masked).unwrap();
        prop_assert!(!read["text"].as_str().unwrap().contains(&value));
        prop_assert_eq!(secrets.expand(&masked, true), line);
    }

    #[test]
    fn no_split_lets_a_secret_through(value in "[ab]{8,10}", noise in "[abc]{0,12}", step in 1usize..9) {
        let (secrets, _) = with(&value);
        let text = format!("{noise}{value}{noise}{value}");
        let mut fragments = Fragments::default();
        let pieces = text.as_bytes().chunks(step).map(|piece| String::from_utf8_lossy(piece).into_owned());
        let shown: String = pieces.map(|piece| fragments.push(&secrets, piece)).collect::<String>() + &fragments.flush(&secrets);
        prop_assert_eq!(shown, secrets.hide(&text));
    }
}
