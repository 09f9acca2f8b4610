use std::collections::BTreeMap;

use proptest::prelude::*;
use serde::Deserialize;

use super::*;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Sample {
    name: Option<Declared<String>>,
    on: Option<bool>,
    params: Closed,
    map: BTreeMap<String, String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Closed {
    yolo: Option<bool>,
    timeout: Option<Span>,
}

fn read(text: &str) -> (Option<Sample>, Findings) {
    let mut findings = Findings::default();
    (parse(text, Path::new("f.yaml"), &mut findings), findings)
}

fn first_error(text: &str) -> String {
    read(text).1.errors[0].to_string()
}

#[test]
fn a_number_keeps_its_spelling_and_its_place() {
    let name = read("# comment\nname: 4.10\n").0.unwrap().name.unwrap();
    assert_eq!(
        (name.value.as_str(), name.at.to_string().as_str()),
        ("4.10", "f.yaml:2:1")
    );
}

#[test]
fn every_error_of_a_file_is_reported_and_the_rest_is_read() {
    let (sample, findings) =
        read("on: maybe\nnmae: x\nparams:\n  yollo: true\n  timeout: 30\n  yolo: 'No'\n");
    let lines: Vec<_> = findings
        .errors
        .iter()
        .map(|error| error.place.as_ref().unwrap().line)
        .collect();
    assert_eq!(lines, [1, 4, 5]);
    assert!(
        findings.warnings[0]
            .to_string()
            .contains("did you mean `name`?")
    );
    let params = sample.unwrap().params;
    assert_eq!((params.yolo, params.timeout), (Some(false), None));
}

#[test]
fn own_keys_win_over_merged_ones() {
    let (sample, findings) = read("x-base: &base {a: 1, b: 2}\nmap:\n  <<: *base\n  b: 3\n");
    let values: Vec<String> = sample.unwrap().map.into_values().collect();
    assert_eq!(values, ["1", "3"]);
    assert_eq!(findings.warnings, []);
}

#[test]
fn common_mistakes_are_named() {
    assert!(
        first_error("params:\n\tyolo: true\n").starts_with("f.yaml:2:1: YAML does not allow tabs")
    );
    assert!(first_error("name: a\nname: b\n").contains("also on line 1"));
    assert!(first_error("<<<<<<< HEAD\nname: a\n").contains("merge conflict"));
    assert!(first_error("name: a\n---\nname: b\n").contains("second document"));
}

#[test]
fn text_that_reads_as_a_map_is_explained() {
    assert!(first_error("name:\n  file:\n").contains("YAML reads a map at"));
}

#[test]
fn text_that_a_comment_cuts_at_a_number_is_a_warning() {
    let warnings = |text| read(text).1.warnings;
    assert!(
        warnings("\nname: Fix issue #12 now\n")[0]
            .to_string()
            .starts_with("f.yaml:2:7")
    );
    assert!(warnings("name: 'Fix issue #12'\non: true # 12 times\n").is_empty());
}

#[test]
fn a_param_at_the_top_is_sent_to_its_place() {
    let warning = read("sandbox: true").1.warnings[0].to_string();
    assert!(warning.contains("put it under `params`"), "{warning}");
}

#[test]
fn bombs_are_refused() {
    let mut bomb = String::from("x-0: &a0 [x, x]\n");
    for n in 1..30 {
        bomb += &format!("x-{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1);
    }
    assert!(first_error(&bomb).contains("over 4 MiB"));
    assert!(
        first_error(&format!("x-a: {}{}", "[".repeat(100), "]".repeat(100)))
            .contains("nested more than 32")
    );
}

proptest! {
    #![proptest_config(crate::base::seeded())]

    #[test]
    fn any_text_is_read_or_has_an_error_with_a_place(text in "([a-z]{1,6}|name|params|map|<<|: |[-:&*!\\[\\]{},'\"#\n\t ]){0,24}") {
        let (sample, findings) = read(&text);
        prop_assert!(sample.is_some() || !findings.errors.is_empty());
        prop_assert!(findings.errors.iter().all(|error| error.place.is_some()));
    }
}
