//! Taking the JSON out of an agent's answer, and holding it to the bee's schema.

use serde_json::{Deserializer, Value};

use super::verify::Flaw;
use crate::base::problem::Problem;
use crate::model::outcome::Reason;
use crate::plan::AnswerSchema;

pub(super) fn typed(schema: &AnswerSchema, answer: &str) -> Result<Value, Flaw> {
    let wants_a_list = schema
        .document
        .get("type")
        .is_some_and(|kind| kind == "array");
    let what = match json_in(answer, if wants_a_list { '[' } else { '{' }) {
        None => "the answer has no JSON".into(),
        Some(value) => match schema.misses(&value).as_slice() {
            [] => return Ok(value),
            misses => format!("the answer does not fit the schema: {}", misses.join("; ")),
        },
    };
    let repair = format!("The task is not done: {what}");
    let problem = Problem::new(what)
        .hint("the run's `summary` has the answer; with `repair` the agent is asked again");
    Err(Flaw::mendable(Reason::OutputSchema, problem, repair))
}

/// The whole answer, or else its last fenced block that is JSON, or else its last value that starts with `opener`.
fn json_in(answer: &str, opener: char) -> Option<Value> {
    let answer = answer.trim_start_matches('\u{feff}');
    if let Ok(value) = serde_json::from_str(answer) {
        return Some(value);
    }
    last_fenced(answer).or_else(|| last_in_prose(answer, opener))
}

fn last_fenced(answer: &str) -> Option<Value> {
    let mut last = None;
    let mut block: Option<String> = None;
    for line in answer.lines() {
        if let Some(language) = line.trim().strip_prefix("```") {
            match block.take() {
                Some(text) => last = serde_json::from_str(&text).ok().or(last),
                None if language.is_empty() || language.trim().eq_ignore_ascii_case("json") => {
                    block = Some(String::new())
                }
                // What starts so is no JSON, whatever follows.
                None => block = Some(language.into()),
            }
        } else if let Some(text) = &mut block {
            *text += line;
            text.push('\n');
        }
    }
    last
}

fn last_in_prose(answer: &str, opener: char) -> Option<Value> {
    let mut last = None;
    let mut rest = answer;
    while let Some(start) = rest.find(opener) {
        rest = &rest[start..];
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        let read = match values.next() {
            Some(Ok(value)) => {
                last = Some(value);
                values.byte_offset()
            }
            // A part of a broken value must not pass for the answer.
            Some(Err(error)) => offset_of(rest, &error),
            None => rest.len(),
        };
        rest = &rest[rest.ceil_char_boundary(read.max(1))..];
    }
    last
}

/// That of the byte at which reading failed.
fn offset_of(text: &str, error: &serde_json::Error) -> usize {
    let lines_before = text
        .split_inclusive('\n')
        .take(error.line().saturating_sub(1));
    lines_before.map(str::len).sum::<usize>() + error.column().saturating_sub(1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn the_last_value_is_the_answer_and_a_part_of_a_broken_one_is_none() {
        for (answer, found) in [
            (" 7\n", Some(json!(7))),
            (
                "Like {\"a\": 0}. So:\n```JSON\n{\"a\": 1}\n```\nSee {this}.",
                Some(json!({"a": 1})),
            ),
            (
                "```sh\n1\n```\nFirst {\"a\": 0}, then {{\"a\": {\"b\": 1}}. [1]",
                Some(json!({"a": {"b": 1}})),
            ),
            ("{\"outer\": {\"a\": 1}, \"cut", None),
            ("no JSON {é", None),
        ] {
            assert_eq!(json_in(answer, '{'), found, "{answer}");
        }
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn an_object_is_found_after_any_prose(prose in "[^`\"]{0,60}", value in ".{0,20}") {
            let object = json!({"value": value});
            prop_assert_eq!(json_in(&format!("{prose}. {object} Done."), '{'), Some(object));
        }
    }
}
