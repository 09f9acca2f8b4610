//! Comparing what an adapter did with what a case expects.

use std::fmt::Debug;

use serde_json::Value;

use super::case::{Case, Expect, ExpectedOutcome};
use super::drive::{Played, Trace};
use crate::adapter::Adapter;
use crate::adapter::contract::{Change, LimitEnd, Stdin, Verdict};
use crate::base::text;
use crate::model::usage::Usage;

/// Every difference, in words.
pub fn compare(adapter: &Adapter, case: &Case, played: &Played) -> Vec<String> {
    let expect = &case.expect;
    let mut differences = Differences(Vec::new());
    match played {
        Err(refusal) if expect.refused.is_none() => {
            return vec![format!("it refused: {}", refusal.reason)];
        }
        Err(refusal) => {
            let hint = refusal.hint.as_deref().unwrap_or_default();
            let words = format!("{} {hint}", refusal.reason);
            differences.contains("refused", &expect.refused, Some(&words));
        }
        Ok(_) if expect.refused.is_some() => return vec!["it did not refuse".into()],
        Ok(trace) => {
            differences.equal("argv", &expect.argv, &argv(adapter, case, trace));
            differences.variables(expect, trace);
            differences.files(expect, trace);
            differences.launch(expect, trace);
            differences.warnings(expect, trace);
            differences.messages(expect, trace);
            if let Some(outcome) = &expect.outcome {
                differences.outcome(outcome, trace);
                differences.usage(outcome, trace, case.given.params.model.as_deref());
            }
        }
    }
    differences.0
}

pub(super) fn argv(adapter: &Adapter, case: &Case, trace: &Trace) -> Vec<String> {
    if let Some(command) = &case.given.command {
        return command.clone();
    }
    let binary = &adapter.about().binary;
    binary.iter().chain(&trace.launch.args).cloned().collect()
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
    fn variables(&mut self, expect: &Expect, trace: &Trace) {
        for (name, expected) in &expect.env {
            let variable = trace
                .launch
                .env
                .iter()
                .rfind(|variable| variable.name == *name);
            let change = variable.map(|variable| &variable.change);
            let is_met = match change {
                None => false,
                Some(Change::Unset) => expected.is_null(),
                Some(Change::Set(value) | Change::MergeJson(value)) => match expected {
                    Value::String(whole) => value.text == *whole,
                    _ => holds(&value.text, expected),
                },
            };
            if !is_met {
                self.add(&format!("env {name}"), expected, &change);
            }
        }
    }

    fn files(&mut self, expect: &Expect, trace: &Trace) {
        for (path, expected) in &expect.files {
            let file = trace
                .launch
                .files
                .iter()
                .find(|file| file.path.display() == *path);
            let content = file.map(|file| &file.content.text);
            if !content.is_some_and(|content| holds(content, expected)) {
                self.add(&format!("file {path}"), expected, &content);
            }
        }
    }

    fn launch(&mut self, expect: &Expect, trace: &Trace) {
        let launch = &trace.launch;
        let stdin = match &launch.stdin {
            Stdin::Text(payload) => &payload.text,
            Stdin::Empty | Stdin::Open => &trace.sent,
        };
        let credential = launch.credential.clone().unwrap_or_default();
        let steps = launch.before.iter().chain(&launch.beside);
        let step_names = steps.map(|step| step.name.clone()).collect();

        self.equal("stdin", &expect.stdin, stdin);
        self.equal("credential", &expect.credential, &credential);
        self.equal("steps", &expect.steps, &step_names);
        self.equal("structured", &expect.structured, &launch.structured);
        self.equal(
            "can_emit_events",
            &expect.can_emit_events,
            &launch.can_emit_events,
        );
    }

    /// An empty list expects none.
    fn warnings(&mut self, expect: &Expect, trace: &Trace) {
        let Some(parts) = &expect.warnings else {
            return;
        };
        let is_given = |part: &String| trace.warnings.iter().any(|warning| warning.contains(part));
        let has_unwanted = parts.is_empty() && !trace.warnings.is_empty();
        if has_unwanted || !parts.iter().all(is_given) {
            self.add("warnings", &text::json(parts), &trace.warnings);
        }
    }

    /// Only the first that differs is reported.
    fn messages(&mut self, expect: &Expect, trace: &Trace) {
        let Some(expected) = &expect.messages else {
            return;
        };
        for index in 0..expected.len().max(trace.messages.len()) {
            let wanted = expected.get(index);
            let got = trace.messages.get(index).map(text::json);
            if let (Some(wanted), Some(got)) = (wanted, &got)
                && holds(got, wanted)
            {
                continue;
            }
            let wanted = wanted.map_or("no more".into(), Value::to_string);
            let got = text::clip(got.as_deref().unwrap_or("no more"), 2000);
            let number = index + 1;
            return self.0.push(format!(
                "message {number}:\n  expected {wanted}\n  got      {got}"
            ));
        }
    }

    fn outcome(&mut self, expect: &ExpectedOutcome, trace: &Trace) {
        let Some(verdict) = &trace.verdict else {
            return;
        };
        if let Some(status) = expect.status
            && status != verdict.ending
        {
            self.add(
                "status",
                &text::name_of(&status),
                &(verdict.ending, &verdict.error),
            );
        }
        self.equal("text", &expect.text, &verdict.text);
        self.contains("error", &expect.error, verdict.error.as_ref());
        self.contains("hint", &expect.hint, verdict.hint.as_ref());
        self.equal("session_id", &expect.session_id, &trace.session_id);
        self.equal("resume", &expect.resume, &verdict.resume);
        self.equal("relaunch", &expect.relaunch, &verdict.relaunch);
        self.limit(expect, verdict);
        for (key, value) in &expect.memo {
            let remembered = trace.memo.get(key);
            if remembered != Some(value) {
                self.add(&format!("memo {key}"), &format!("{value:?}"), &remembered);
            }
        }
    }

    fn limit(&mut self, expect: &ExpectedOutcome, verdict: &Verdict) {
        let cause = verdict.cause.as_ref().map_or("none".into(), text::name_of);
        self.equal("cause", &expect.cause, &cause);
        self.equal("over_budget", &expect.over_budget, &verdict.over_budget);

        let (at, after) = match verdict.limit_end {
            Some(LimitEnd::At(time)) => (time.as_second(), 0),
            Some(LimitEnd::After(delay)) => (0, crate::base::duration::millis(delay)),
            None => (0, 0),
        };
        self.equal("retry_at", &expect.retry_at, &at);
        self.equal("retry_after_ms", &expect.retry_after_ms, &after);
    }

    fn usage(&mut self, expect: &ExpectedOutcome, trace: &Trace, asked_model: Option<&str>) {
        let Some(expected) = &expect.usage else {
            return;
        };
        let actual = Usage::by_model(&trace.usage, asked_model);
        let expected_models: Vec<&String> = expected.keys().collect();
        self.equal(
            "usage models",
            &Some(expected_models),
            &actual.keys().collect(),
        );
        for (model, counts) in expected {
            let Some(usage) = actual.get(model) else {
                continue;
            };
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
        if let Some(expected) = expected
            && expected != actual
        {
            self.add(what, &format!("{expected:?}"), actual);
        }
    }

    fn contains(&mut self, what: &str, expected: &Option<String>, actual: Option<&String>) {
        let Some(part) = expected else { return };
        if !actual.is_some_and(|actual| actual.contains(part)) {
            self.add(what, &format!("text with {part:?}"), &actual);
        }
    }

    fn add(&mut self, what: &str, expected: &dyn std::fmt::Display, actual: &dyn Debug) {
        let actual = format!("{actual:?}");
        let actual = text::clip(&actual, 2000);
        self.0.push(format!(
            "{what}:\n  expected {expected}\n  got      {actual}"
        ));
    }
}
