//! Writing a run's state and its result.

use jiff::Timestamp;
use serde::Serialize;

use super::RunDir;
use super::documents::{
    Artifact, Diagnostics, Meta, NEVER, ResultFile, SessionFile, Speaker, State, StatusFile,
    TotalUsage, TranscriptLine,
};
use crate::base::problem::{Doing, Problem};
use crate::base::{files, text};
use crate::model::event::PROTOCOL;
use crate::model::outcome::Outcome;
use crate::model::outcome::Rebuff;
use crate::model::usage::Usage;

/// The files that a result lists if they are there, by kind.
const ARTIFACTS: [(&str, &str); 6] = [
    ("stdout", RunDir::STDOUT),
    ("stderr", RunDir::STDERR),
    ("result", RunDir::SUMMARY),
    ("diff", RunDir::PATCH),
    ("checks", RunDir::CHECKS),
    ("setup", RunDir::SETUP),
];

impl RunDir {
    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<(), Problem> {
        self.folder()?.replace(name, bytes)
    }

    pub fn write_json(&self, name: &str, value: &impl Serialize) -> Result<(), Problem> {
        let json = files::pretty_json(value).doing("write", &self.file(name))?;
        self.write(name, &json)
    }

    /// Records a run that has not ended: queued, or with a pid running.
    pub fn write_progress(&self, meta: &Meta, pid: Option<u32>) -> Result<(), Problem> {
        let status = StatusFile {
            state: if pid.is_some() {
                State::Running
            } else {
                State::Queued
            },
            pid,
            finished_at: NEVER,
            ..StatusFile::default()
        };
        self.write_status(meta, status, None)
    }

    /// Records a live run that has no agent at the moment, and why if it waits for a provider.
    pub fn write_pause(&self, meta: &Meta, rebuff: Option<Rebuff>) -> Result<(), Problem> {
        let status = StatusFile {
            state: State::Running,
            finished_at: NEVER,
            cause: rebuff.map(|rebuff| rebuff.cause),
            retry_at: rebuff.and_then(|rebuff| rebuff.retry_at),
            ..StatusFile::default()
        };
        self.write_status(meta, status, None)
    }

    /// Writes `result.json` and then `status.json`, so that a final state always has a result.
    pub fn write_outcome(
        &self,
        meta: &Meta,
        outcome: &Outcome,
        stderr: &str,
    ) -> Result<(), Problem> {
        let result = self.result_file(meta, outcome, stderr);
        self.write_json(Self::RESULT, &result)?;
        let status = StatusFile {
            state: result.status,
            reason: result.reason,
            exit_code: Some(result.diagnostics.exit_code),
            finished_at: result.finished_at,
            error: result.diagnostics.error,
            gate: result.gate,
            ..StatusFile::default()
        };
        self.write_status(meta, status, result.usage)
    }

    /// Adds a line to a chat's transcript.
    pub fn transcribe(&self, role: Speaker, content: &str) -> Result<(), Problem> {
        let line = TranscriptLine {
            at: Timestamp::now(),
            role,
            content,
        };
        self.append_json(Self::TRANSCRIPT, &line)
    }

    fn result_file(&self, meta: &Meta, outcome: &Outcome, stderr: &str) -> ResultFile {
        let mut artifacts = Vec::new();
        for (kind, name) in ARTIFACTS {
            if self.has(name) {
                artifacts.push(Artifact {
                    kind: kind.into(),
                    path: self.file(name),
                });
            }
        }
        let usage = TotalUsage {
            counts: outcome.usage,
            duration_ms: outcome.duration_ms,
            source: meta.adapter.clone(),
        };
        ResultFile {
            protocol_version: PROTOCOL.into(),
            trace_id: meta.trace_id.clone(),
            agent_id: meta.agent_id.clone(),
            status: outcome.status.into(),
            reason: outcome.reason,
            summary: outcome.summary.clone(),
            artifacts,
            diagnostics: Diagnostics {
                exit_code: outcome.exit_code.unwrap_or(-1),
                signal: outcome.signal,
                error: outcome.error.clone(),
                hint: outcome.hint.clone(),
                stderr: stderr.into(),
            },
            usage: (outcome.usage != Usage::default()).then_some(usage),
            usage_by_model: outcome.usage_by_model.clone(),
            cost_unknown: outcome.cost_unknown,
            provider_session_id: outcome.provider_session_id.clone(),
            resume_rejected: outcome.resume_rejected,
            resume_rejected_transient: outcome.resume_rejected_transient,
            cleanup_confirmed: outcome.cleanup_confirmed,
            warnings: outcome.warnings.clone(),
            config_changed: outcome.config_changed.clone(),
            sandbox: outcome.sandbox.clone(),
            cause: outcome.cause,
            retry_at: outcome.retry_time(),
            output: outcome.output.clone(),
            gate: outcome.gate.clone(),
            contract: outcome.contract.clone(),
            changed: outcome.changed,
            attempts: outcome.attempts.clone(),

            skills_used: self.skills_used(),
            duration_ms: outcome.duration_ms,
            finished_at: Timestamp::now(),
        }
    }

    fn write_status(
        &self,
        meta: &Meta,
        mut status: StatusFile,
        usage: Option<TotalUsage>,
    ) -> Result<(), Problem> {
        status.protocol_version = PROTOCOL.into();
        status.started_at = meta.started_at;
        if meta.interactive {
            self.write_session(meta, &status, usage)?;
        }
        self.write_json(Self::STATUS, &status)
    }

    fn write_session(
        &self,
        meta: &Meta,
        status: &StatusFile,
        usage: Option<TotalUsage>,
    ) -> Result<(), Problem> {
        let state = if status.finished_at == NEVER {
            "active".into()
        } else {
            text::name_of(&status.state)
        };
        let session = SessionFile {
            protocol_version: PROTOCOL,
            session_id: &meta.agent_id,
            trace_id: &meta.trace_id,
            agent_id: &meta.agent_id,
            bee: &meta.bee,
            adapter: &meta.adapter,
            workspace: &meta.workspace,
            colony_root: self.request().unwrap_or_default().colony_root,
            pid: status.pid,
            state,
            usage,
            provider_session_id: meta.provider_session_id.as_deref(),
            resumed_from: meta.resumed_from.as_deref(),
            profile: &meta.profile,
            started_at: meta.started_at,
            finished_at: status.finished_at,
        };
        self.write_json(Self::SESSION, &session)
    }
}
