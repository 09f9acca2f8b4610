//! What a run's sandbox refused, and the line of YAML that would allow it.

use std::collections::BTreeSet;
use std::path::Path;

use super::Run;
use super::recorder::Recorder;
use crate::base::hosts::{self, Destination};
use crate::base::text;
use crate::model::outcome::{Outcome, SandboxReport, Status};
use crate::plan::Invocation;
use crate::process::Mounts;
use crate::proxy::{Verdict, allowing_line};
use crate::store::RunDir;

const MOST_NAMED: usize = 8;

/// Writes `network.ndjson`, and completes the outcome of a confined run.
pub(super) fn report(
    run: &Run,
    invocation: &Invocation,
    recorder: &mut Recorder,
    outcome: &mut Outcome,
) {
    let secrets = &run.spec.secrets;
    let Some(policy) = &invocation.policy else {
        return;
    };
    let mut lines = String::new();
    let mut refused = BTreeSet::new();
    let mut advice = Vec::new();
    for entry in run.ledger.entries() {
        lines += &secrets.hide_lines(&(text::json(&entry) + "\n"));
        if entry.verdict == Verdict::Refused {
            refused.insert(secrets.hide(&entry.destination.as_rule()).into_owned());
        } else if entry.verdict == Verdict::Unreachable && advice.len() < MOST_NAMED {
            advice.push(format!(
                "the sandbox could not reach {}: {}",
                entry.destination, entry.reason
            ));
        }
    }
    if let Err(problem) = recorder.run_dir.write(RunDir::NETWORK, lines.as_bytes()) {
        recorder.warn(&problem.to_string());
    }
    outcome.sandbox = Some(SandboxReport {
        refused_hosts: refused.iter().cloned().collect(),
    });
    if matches!(outcome.status, Status::Completed | Status::Cancelled) {
        return;
    }

    let complaints = format!(
        "{}\n{}",
        outcome.error.as_deref().unwrap_or_default(),
        recorder.stderr_tail()
    );
    // A host that the agent does well without may be one that its task needs.
    for entry in run.ledger.entries() {
        if entry.verdict == Verdict::Needless
            && outcome.gate.is_some()
            && complaints.contains(&entry.destination.host)
        {
            refused.insert(entry.destination.as_rule());
        }
    }
    refused.extend(
        closed_ports(&complaints)
            .filter(|port| hosts::reach(&policy.hosts, port).is_none())
            .map(|port| port.as_rule()),
    );
    if !refused.is_empty() {
        let line = allowing_line(&Vec::from_iter(refused.into_iter().take(MOST_NAMED)));
        advice.insert(
            0,
            format!("the sandbox refused a host; to allow it, add `{line}` to the params"),
        );
    }
    if let Some(mounts) = invocation.mounts(&run.spec) {
        advice.extend(closed_paths(&complaints, &mounts));
    }
    advice.extend(outcome.hint.take());
    outcome.hint = text::non_empty(secrets.hide(&advice.join("; ")));
}

/// A port of the sandbox's own loopback refuses by itself, so only the program's words show it.
fn closed_ports(complaints: &str) -> impl Iterator<Item = Destination> {
    let lines = complaints
        .lines()
        .filter(|line| line.to_ascii_lowercase().contains("refused") || line.contains("connect"));
    let words = lines.flat_map(|line| {
        let line = line.replace(" port ", ":");
        let words = line.split(|c: char| !c.is_ascii_alphanumeric() && !".:".contains(c));
        words
            .map(|word| word.trim_matches([':', '.']).to_owned())
            .collect::<Vec<_>>()
    });
    let destinations = words.filter_map(|word| Destination::parse(&word, 0));
    destinations
        .filter(|found| found.is_local() && found.port >= 1024 && found.port != crate::proxy::PORT)
}

/// Advice for the paths that a program complained of, and that the sandbox is the reason for.
fn closed_paths(complaints: &str, mounts: &Mounts) -> Vec<String> {
    let mut to_read = BTreeSet::new();
    let mut to_write = BTreeSet::new();
    for line in complaints.lines() {
        let is_about_writing = line.contains("Read-only file system")
            || line.contains("EROFS")
            || line.contains("cannot create");
        let is_about_reading = ["No such file", "ENOENT", "not found", "cannot open"]
            .iter()
            .any(|words| line.contains(words));
        for path in paths_in(line).into_iter().map(Path::new) {
            let existing = if path.exists() {
                Some(path)
            } else {
                path.parent()
            };
            let is_the_hosts = path
                .iter()
                .any(|name| name == ".git" || name == crate::config::DIR);
            if is_the_hosts || mounts.lets_change(path) {
                continue;
            }
            if is_about_writing
                && existing.is_some_and(|path| path.exists() && path.parent().is_some())
            {
                to_write.extend(existing.map(|path| path.display().to_string()));
            } else if is_about_reading && path.exists() && !mounts.shows(path) {
                to_read.insert(path.display().to_string());
            }
        }
    }

    let mut advice = Vec::new();
    for (key, paths) in [("read", to_read), ("write", to_write)] {
        if !paths.is_empty() {
            let list = text::yaml_list(&Vec::from_iter(paths.into_iter().take(MOST_NAMED)));
            advice.push(format!("to let it {key} a path that it named, add `sandbox: {{{key}: {list}}}` to the params"));
        }
    }
    advice
}

/// Each runs from a slash at the start of a word to a colon or a quote, and may have spaces in it.
fn paths_in(line: &str) -> Vec<&str> {
    let mut paths = Vec::new();
    for part in line.split([':', '\'', '"', '`', '‘', '’']) {
        let start = if part.starts_with('/') {
            Some(0)
        } else {
            part.find(" /").map(|space| space + 1)
        };
        paths.extend(start.map(|start| part[start..].trim_end()));
    }
    paths.retain(|path| !path.starts_with("//"));
    // A program starts its complaint with its own name.
    if paths.len() > 1 && line.starts_with(paths[0]) {
        paths.remove(0);
    }
    paths
}
