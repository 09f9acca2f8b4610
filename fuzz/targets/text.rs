//! Durations, command splitting and substitution.

#![no_main]

use paseka_fuzz::base::duration;
use paseka_fuzz::{command, expand};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(age) = duration::parse_age(text) {
        let again = duration::parse_age(&duration::format(age)).expect("a written duration is read");
        assert!(age.abs_diff(again).as_millis() <= 1);
    }
    let _ = duration::parse(text);

    if let Ok(words) = command::split(text) {
        let quoted: Vec<_> =
            words.iter().map(|word| format!("'{}'", word.replace('\'', r#"'"'"'"#))).collect();
        assert_eq!(command::split(&quoted.join(" ")).ok(), Some(words));
    }

    assert_eq!(expand::word(text, |_| None), text);
    assert_eq!(expand::value(&text.replace('$', "$$"), |_| Some("other".into())), text);
    assert_eq!(expand::word("${A}", |_| Some(text.into())), text);
});
