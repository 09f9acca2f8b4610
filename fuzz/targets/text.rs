//! Durations, command splitting, substitution, placeholders and the template scanner.

#![no_main]

use paseka_fuzz::base::duration;
use paseka_fuzz::{command, expand, placeholders, scan};

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_durations(text);
    check_command_splitting(text);
    check_substitution(text);
    check_placeholders(text);
    check_template_scanner(text);
});

fn check_durations(text: &str) {
    if let Ok(age) = duration::parse_age(text) {
        let written = duration::format(age);
        let read_again = duration::parse_age(&written).expect("a written duration is read");
        assert!(age.abs_diff(read_again).as_millis() <= 1);
    }
    // This one only must not panic.
    let _ = duration::parse(text);
}

fn check_command_splitting(text: &str) {
    let Ok(words) = command::split(text) else {
        return;
    };
    let quoted: Vec<String> = words.iter().map(|word| quote(word)).collect();
    let split_again = command::split(&quoted.join(" "));
    assert_eq!(split_again.ok(), Some(words));
}

fn quote(word: &str) -> String {
    let escaped = word.replace('\'', r#"'"'"'"#);
    format!("'{escaped}'")
}

fn check_substitution(text: &str) {
    let with_no_variables = expand::word(text, |_| None);
    assert_eq!(with_no_variables, text);

    let escaped = text.replace('$', "$$");
    let unescaped = expand::value(&escaped, |_| Some("other".into()));
    assert_eq!(unescaped, text);

    let substituted = expand::word("${A}", |_| Some(text.into()));
    assert_eq!(substituted, text);
}

fn check_placeholders(text: &str) {
    let with_no_values = placeholders::expand(text, &mut |_| None);
    if !text.contains("$$") {
        assert_eq!(with_no_values, text);
    }
    assert_eq!(
        placeholders::expand("${A}", &mut |_| Some(text.into())),
        text
    );
}
fn check_template_scanner(text: &str) {
    let shape = scan::shape(text);
    if let Some(offset) = shape.too_deep {
        assert!(text[..offset].ends_with('('));
    }
    if shape.self_contained {
        let nested = ["{{if 1}}", text, "{{end}}"].concat();
        assert!(scan::shape(&nested).self_contained);
    }
    for name in scan::called_names(text) {
        assert!(!name.contains('/'));
    }
}
