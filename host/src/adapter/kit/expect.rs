//! Comparing what an adapter did with what a case expects.

use std::fmt::Debug;

use serde_json::Value;

use super::case::{Case, Expect, ExpectedOutcome};
use super::drive::{Played, Trace};
use crate::adapter::Adapter;
use crate::adapter::contract::{Change, Stdin};
use crate::base::text;
use crate::model::message::Usage;

/// Every difference, in words.
pub fn compare(adapter: &Adapter, case: &Case, played: &Played) -> Vec<String> {
    let mut found = Differences(Vec::new());
    match (played, &case.expect.refused) {
        (Err(refusal), None) => found.0.push(format!("it refused: {}", refusal.reason)),
        (Err(refusal), expected) => {
            found.part(
                "refused",
                expected,
                Some(&format!(
                    "{} {}",
                    refusal.reason,
                    refusal.hint.as_deref().unwrap_or_default()
                )),
            );
        }
        (Ok(_), Some(_)) => found.0.push("it did not refuse".into()),
        (Ok(trace), None) => {
            let own = || {
                adapter
                    .about()
                    .binary
                    .iter()
                    .chain(&trace.launch.args)
                    .cloned()
                    .collect()
            };
            found.equal(
                "argv",
                &case.expect.argv,
                &case.given.command.clone().unwrap_or_else(own),
            );
            found.launch(&case.expect, trace);
            found.session(&case.expect, trace);
            case.expect.outcome.iter().for_each(|outcome| {
                found.outcome(outcome, trace, case.given.params.model.as_deref())
            });
        }
    }
    found.0
}

/// Whether text has a string in it, or is JSON with a value in it.
pub fn holds(text: &str, expected: &Value) -> bool {
    match expected {
        Value::String(part) => text.contains(part),
        expected => serde_json::from_str(text).is_ok_and(|actual| subset(expected, &actual)),
    }
}

/// Objects may have more keys than expected, and a key expected to be null may be absent.
fn subset(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => expected
            .iter()
            .all(|(key, value)| subset(value, actual.get(key).unwrap_or(&Value::Null))),
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len()
                && expected
                    .iter()
                    .zip(actual)
                    .all(|(expected, actual)| subset(expected, actual))
        }
        _ => expected == actual,
    }
}

struct Differences(Vec<String>);

impl Differences {
    fn launch(&mut self, expect: &Expect, trace: &Trace) {
        let launch = &trace.launch;
        for (name, expected) in &expect.env {
            let change = launch
                .env
                .iter()
                .rfind(|variable| variable.name == *name)
                .map(|variable| &variable.change);
            let met = match (change, expected) {
                (Some(Change::Unset), Value::Null) => true,
                (Some(Change::Set(value) | Change::MergeJson(value)), Value::String(whole)) => {
                    value.text == *whole
                }
                (Some(Change::Set(value) | Change::MergeJson(value)), expected) => {
                    holds(&value.text, expected)
                }
                _ => false,
            };
            self.unless(met, &format!("env {name}"), expected, &change);
        }
        for (path, expected) in &expect.files {
            let content = launch
                .files
                .iter()
                .find(|(file, _)| file.display() == *path)
                .map(|(_, content)| &content.text);
            self.unless(
                content.is_some_and(|content| holds(content, expected)),
                &format!("file {path}"),
                expected,
                &content,
            );
        }
        let stdin = if let Stdin::Text(payload) = &launch.stdin {
            payload.text.clone()
        } else {
            trace.sent.clone()
        };
        self.equal("stdin", &expect.stdin, &stdin);
        self.equal(
            "credential",
            &expect.credential,
            &launch.credential.clone().unwrap_or_default(),
        );
        self.equal(
            "steps",
            &expect.steps,
            &launch
                .before
                .iter()
                .chain(&launch.beside)
                .map(|step| step.name.clone())
                .collect(),
        );
        self.equal("structured", &expect.structured, &launch.structured);
        self.equal(
            "can_emit_events",
            &expect.can_emit_events,
            &launch.can_emit_events,
        );
    }

    fn session(&mut self, expect: &Expect, trace: &Trace) {
        if let Some(parts) = &expect.warnings {
            let all_found = parts
                .iter()
                .all(|part| trace.warnings.iter().any(|warning| warning.contains(part)));
            self.unless(
                all_found && parts.is_empty() == trace.warnings.is_empty(),
                "warnings",
                &text::json(parts),
                &trace.warnings,
            );
        }
        let Some(expected) = &expect.messages else {
            return;
        };
        let actual: Vec<String> = trace.messages.iter().map(text::json).collect();
        let differs = |&index: &usize| {
            expected
                .get(index)
                .zip(actual.get(index))
                .is_none_or(|(expected, actual)| !holds(actual, expected))
        };
        if let Some(index) = (0..expected.len().max(actual.len())).find(differs) {
            let wanted = expected
                .get(index)
                .map_or("no more".into(), Value::to_string);
            let got = text::clip(actual.get(index).map_or("no more", String::as_str), 2000);
            self.0.push(format!(
                "message {}:\n  expected {wanted}\n  got      {got}",
                index + 1
            ));
        }
    }

    fn outcome(&mut self, expect: &ExpectedOutcome, trace: &Trace, model: Option<&str>) {
        let Some(verdict) = &trace.verdict else {
            return;
        };
        if let Some(status) = expect.status {
            self.unless(
                status == verdict.ending,
                "status",
                &text::name_of(&status),
                &(verdict.ending, &verdict.error),
            );
        }
        self.equal("text", &expect.text, &verdict.text);
        self.part("error", &expect.error, verdict.error.as_ref());
        self.part("hint", &expect.hint, verdict.hint.as_ref());
        self.equal("session_id", &expect.session_id, &trace.session_id);
        self.equal("resume", &expect.resume, &verdict.resume);
        self.equal("relaunch", &expect.relaunch, &verdict.relaunch);
        for (key, value) in &expect.memo {
            self.equal(
                &format!("memo {key}"),
                &Some(Some(value)),
                &trace.memo.get(key),
            );
        }
        let Some(expected) = &expect.usage else {
            return;
        };
        let actual = Usage::by_model(&trace.usage, model);
        self.equal(
            "usage models",
            &Some(Vec::from_iter(expected.keys())),
            &Vec::from_iter(actual.keys()),
        );
        for (counts, usage) in expected
            .iter()
            .filter_map(|(model, counts)| Some((counts, actual.get(model)?)))
        {
            self.equal("usage input", &counts.input, &usage.input_tokens);
            self.equal("usage output", &counts.output, &usage.output_tokens);
            self.equal(
                "usage cache_read",
                &counts.cache_read,
                &usage.cache_read_tokens,
            );
            self.equal(
                "usage cache_write",
                &counts.cache_write,
                &usage.cache_write_tokens,
            );
            self.equal(
                "usage cost_usd_ticks",
                &counts.cost_usd_ticks,
                &usage.cost_usd_ticks,
            );
        }
    }

    fn equal<T: PartialEq + Debug>(&mut self, what: &str, expected: &Option<T>, actual: &T) {
        expected.iter().for_each(|expected| {
            self.unless(expected == actual, what, &format!("{expected:?}"), actual)
        });
    }

    fn part(&mut self, what: &str, expected: &Option<String>, actual: Option<&String>) {
        expected.iter().for_each(|part| {
            self.unless(
                actual.is_some_and(|actual| actual.contains(part)),
                what,
                &format!("text with {part:?}"),
                &actual,
            )
        });
    }

    fn unless(
        &mut self,
        met: bool,
        what: &str,
        expected: &dyn std::fmt::Display,
        actual: &dyn Debug,
    ) {
        if !met {
            self.0.push(format!(
                "{what}:\n  expected {expected}\n  got      {}",
                text::clip(&format!("{actual:?}"), 2000)
            ));
        }
    }
}
