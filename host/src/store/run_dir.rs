//! One run's directory.

use std::io::Write;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use super::documents::*;
use crate::base::problem::{Doing, Problem};
use crate::base::{files, text};
use crate::model::event::PROTOCOL;
use crate::model::message::Usage;
use crate::model::outcome::{Outcome, Reason, Status};

#[derive(Clone, Debug, PartialEq)]
pub struct RunDir(pub PathBuf);

/// One row of a list of sessions.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub agent_id: String,
    pub trace_id: String,
    pub bee: String,
    pub adapter: String,
    pub interactive: bool,
    pub state: State,
    pub reason: Option<Reason>,
    pub started_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub usage: Usage,
    pub provider_session_id: Option<String>,
    pub run_dir: PathBuf,
}

impl RunDir {
    pub const PROMPT: &str = "prompt.txt";
    pub const SYSTEM: &str = "system.txt";
    pub const SUMMARY: &str = "summary.md";
    pub const META: &str = "meta.json";
    pub const REQUEST: &str = "request.json";
    pub const PLAN: &str = "plan.json";
    pub const STATUS: &str = "status.json";
    pub const RESULT: &str = "result.json";
    pub const MESSAGES: &str = "messages.ndjson";
    pub const STDOUT: &str = "stdout.log";
    pub const STDERR: &str = "stderr.log";
    pub const EVENTS: &str = "events.ndjson";
    pub const DEFERRED: &str = "deferred.ndjson";
    pub const PATCH: &str = "changes.patch";
    pub const TRANSCRIPT: &str = "transcript.ndjson";

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn meta(&self) -> Option<Meta> {
        let meta: Meta = files::read_json(&self.file(Self::META))?;
        // The Go implementation marks a chat only by this file.
        Some(Meta {
            interactive: meta.interactive || self.file("session.json").exists(),
            ..meta
        })
    }

    pub fn request(&self) -> Option<RequestFile> {
        files::read_json(&self.file(Self::REQUEST))
    }

    pub fn status(&self) -> Option<StatusFile> {
        files::read_json(&self.file(Self::STATUS))
    }

    pub fn result(&self) -> Option<ResultFile> {
        files::read_json(&self.file(Self::RESULT))
    }

    pub fn text(&self, name: &str) -> String {
        let bytes = files::read(&self.file(name), 256 << 20)
            .ok()
            .flatten()
            .unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn summary(&self) -> Option<Summary> {
        let (meta, status, result) = (
            self.meta()?,
            self.status().unwrap_or_default(),
            self.result(),
        );
        Some(Summary {
            agent_id: meta.agent_id,
            trace_id: meta.trace_id,
            bee: meta.bee,
            adapter: meta.adapter,
            interactive: meta.interactive,
            state: status.state,
            reason: status.reason,
            started_at: meta.started_at,
            finished_at: Some(status.finished_at)
                .filter(|finished| *finished > Timestamp::UNIX_EPOCH),
            usage: result
                .and_then(|result| result.usage)
                .unwrap_or_default()
                .counts,
            provider_session_id: meta.provider_session_id,
            run_dir: self.0.clone(),
        })
    }

    /// The outcome of a run that has ended.
    pub fn outcome(&self) -> Option<Outcome> {
        let (meta, result) = (self.meta()?, self.result()?);
        let reason = result.reason.or_else(|| self.status()?.reason);
        let by_state = match result.status {
            State::Completed => Status::Completed,
            State::Cancelled => Status::Cancelled,
            _ => Status::Failed,
        };
        Some(Outcome {
            status: reason.map_or(by_state, Reason::status),
            reason,
            summary: result.summary,
            error: result.diagnostics.error,
            hint: result.diagnostics.hint,
            warnings: result.warnings,
            exit_code: Some(result.diagnostics.exit_code).filter(|code| *code >= 0),
            signal: result.diagnostics.signal,
            duration_ms: result.duration_ms,
            usage: result.usage.unwrap_or_default().counts,
            usage_by_model: result.usage_by_model,
            agent_id: meta.agent_id,
            trace_id: meta.trace_id,
            provider_session_id: result.provider_session_id,
            resume_rejected: result.resume_rejected,
            resume_rejected_transient: result.resume_rejected_transient,
            cleanup_confirmed: result.cleanup_confirmed,
            run_dir: self.0.clone(),
            workspace: meta.workspace,
            branch: meta.branch,
            patch: Some(self.file(Self::PATCH)).filter(|patch| patch.exists()),
            config_changed: result.config_changed,
        })
    }

    pub fn write_meta(&self, meta: &Meta) -> Result<(), Problem> {
        files::replace_json(&self.file(Self::META), meta)
    }

    /// Records a run that has not ended: queued, or with a pid running.
    pub fn write_progress(&self, meta: &Meta, pid: Option<u32>) -> Result<(), Problem> {
        let state = if pid.is_some() {
            State::Running
        } else {
            State::Queued
        };
        self.write_status(
            meta,
            StatusFile {
                state,
                pid,
                finished_at: NEVER,
                ..StatusFile::default()
            },
            None,
        )
    }

    /// Writes `result.json` and then `status.json`, so that a final state always has a result.
    pub fn write_outcome(
        &self,
        meta: &Meta,
        outcome: &Outcome,
        stderr: &str,
    ) -> Result<(), Problem> {
        let (state, finished_at, exit_code) = (
            outcome.status.into(),
            Timestamp::now(),
            outcome.exit_code.unwrap_or(-1),
        );
        let kinds = [
            ("stdout", Self::STDOUT),
            ("stderr", Self::STDERR),
            ("result", Self::SUMMARY),
            ("diff", Self::PATCH),
        ];
        let artifacts = kinds.into_iter().map(|(kind, name)| Artifact {
            kind: kind.into(),
            path: self.file(name),
        });
        let usage = TotalUsage {
            counts: outcome.usage,
            duration_ms: outcome.duration_ms,
            source: meta.adapter.clone(),
        };
        let result = ResultFile {
            protocol_version: PROTOCOL.into(),
            trace_id: meta.trace_id.clone(),
            agent_id: meta.agent_id.clone(),
            status: state,
            reason: outcome.reason,
            summary: outcome.summary.clone(),
            artifacts: artifacts
                .filter(|artifact| artifact.path.exists())
                .collect(),
            diagnostics: Diagnostics {
                exit_code,
                signal: outcome.signal,
                error: outcome.error.clone(),
                hint: outcome.hint.clone(),
                stderr: stderr.into(),
            },
            usage: Some(usage).filter(|usage| usage.counts != Usage::default()),
            usage_by_model: outcome.usage_by_model.clone(),
            provider_session_id: outcome.provider_session_id.clone(),
            resume_rejected: outcome.resume_rejected,
            resume_rejected_transient: outcome.resume_rejected_transient,
            cleanup_confirmed: outcome.cleanup_confirmed,
            warnings: outcome.warnings.clone(),
            config_changed: outcome.config_changed.clone(),
            duration_ms: outcome.duration_ms,
            finished_at,
        };
        files::replace_json(&self.file(Self::RESULT), &result)?;
        let (reason, error) = (outcome.reason, outcome.error.clone());
        let status = StatusFile {
            state,
            reason,
            exit_code: Some(exit_code),
            finished_at,
            error,
            ..StatusFile::default()
        };
        self.write_status(meta, status, result.usage)
    }

    /// Adds a line to a chat's transcript.
    pub fn transcribe(&self, role: Speaker, content: &str) -> Result<(), Problem> {
        let (path, line) = (
            self.file(Self::TRANSCRIPT),
            text::json(&TranscriptLine {
                at: Timestamp::now(),
                role,
                content,
            }),
        );
        files::private()
            .append(true)
            .open(&path)
            .and_then(|mut file| file.write_all((line + "\n").as_bytes()))
            .doing("write", &path)
    }

    fn write_status(
        &self,
        meta: &Meta,
        status: StatusFile,
        usage: Option<TotalUsage>,
    ) -> Result<(), Problem> {
        let status = StatusFile {
            protocol_version: PROTOCOL.into(),
            started_at: meta.started_at,
            ..status
        };
        if meta.interactive {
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
                state: if status.finished_at == NEVER {
                    "active".into()
                } else {
                    text::name_of(&status.state)
                },
                usage,
                provider_session_id: meta.provider_session_id.as_deref(),
                resumed_from: meta.resumed_from.as_deref(),
                profile: &meta.profile,
                started_at: meta.started_at,
                finished_at: status.finished_at,
            };
            files::replace_json(&self.file("session.json"), &session)?;
        }
        files::replace_json(&self.file(Self::STATUS), &status)
    }
}
