//! Durations, command splitting, substitution and the template scanner.

#![no_main]

use paseka_fuzz::base::duration;
use paseka_fuzz::{command, expand, scan};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(age) = duration::parse_age(text) {
        let again =
            duration::parse_age(&duration::format(age)).expect("a written duration is read");
        assert!(age.abs_diff(again).as_millis() <= 1);
    }
    let _ = duration::parse(text);

    if let Ok(words) = command::split(text) {
        let quoted: Vec<_> = words
            .iter()
            .map(|word| format!("'{}'", word.replace('\'', r#"'"'"'"#)))
            .collect();
        assert_eq!(command::split(&quoted.join(" ")).ok(), Some(words));
    }

    assert_eq!(expand::word(text, |_| None), text);
    assert_eq!(
        expand::value(&text.replace('$', "$$"), |_| Some("other".into())),
        text
    );
    assert_eq!(expand::word("${A}", |_| Some(text.into())), text);

    let shape = scan::shape(text);
    assert!(shape.too_deep.is_none_or(|at| text[..at].ends_with('(')));
    assert!(
        !shape.self_contained
            || scan::shape(&format!("{{{{if 1}}}}{text}{{{{end}}}}")).self_contained
    );
    assert!(scan::called_names(text).all(|name| !name.contains('/')));
});
