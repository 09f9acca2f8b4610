//! What follows the agent: the patch, the contract, the events, the result files and `post_exec`.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::Serialize;
use walkdir::WalkDir;

use super::config_watch::ConfigWatch;
use super::patch::{self, Baseline};
use super::supervisor::Supervisor;
use crate::adapter::check;
use crate::base::problem::{Doing, Problem};
use crate::base::{files, text};
use crate::config::bee::RunSummary;
use crate::model::event::{Event, EventType, Payload};
use crate::model::outcome::{Outcome, Reason, Status};
use crate::plan::locate;
use crate::process::Program;
use crate::secret::{Secrets, copy_hidden};
use crate::store::RunDir;
use crate::store::documents::Speaker;
use crate::store::events::Log;
use crate::store::live::Live;

const POST_EXEC_LIMIT: Duration = Duration::from_secs(300);
/// How much of a patch, and of a summary, goes into an event or an argument. JSON can make text six times longer.
const DIFF_LIMIT: usize = 128 << 10;
const SUMMARY_LIMIT: usize = 16 << 10;
const RESULT_LIMIT: usize = 100 << 10;

pub struct Closing<'a> {
    pub supervisor: Supervisor,
    pub baseline: Option<Baseline>,
    pub config: Option<ConfigWatch>,
    pub live: &'a Live,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    summary: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    task_id: &'a str,
    #[serde(flatten)]
    proposal: Option<ProposalFields<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ProposalFields<'a> {
    diff: &'a str,
    /// `diff` is only the start of the file at `patch_path`.
    diff_truncated: bool,
    patch_path: &'a Path,
    base_sha: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    worktree_path: Option<&'a Path>,
    #[serde(skip_serializing_if = "str::is_empty")]
    sector: &'a str,
}

impl Closing<'_> {
    pub fn close(mut self, outcome: Outcome) -> Outcome {
        let Supervisor { plan, recorder, .. } = &self.supervisor;
        let mut outcome = Outcome {
            agent_id: plan.record.agent_id.clone(),
            trace_id: plan.record.trace_id.clone(),
            run_dir: plan.site.run.0.clone(),
            workspace: plan.site.workspace.clone(),
            branch: recorder.meta.branch.clone(),
            ..outcome
        };
        let mut warnings = Vec::from_iter(
            (!outcome.cleanup_confirmed)
                .then(|| "processes of this run may still be alive".to_owned()),
        );
        if let Some(terminal) = &self.supervisor.terminal {
            let screen = plan.secrets.hide(&terminal.close()).into_owned();
            let _ = Some(screen)
                .filter(|screen| !screen.is_empty())
                .map(|screen| plan.site.run.transcribe(Speaker::Agent, &screen));
        }
        match self
            .baseline
            .as_ref()
            .map(|baseline| baseline.write_patch(plan))
        {
            Some(Ok(more)) => {
                outcome.patch = Some(plan.site.run.file(RunDir::PATCH));
                warnings.extend(more);
            }
            Some(Err(problem)) if outcome.status == Status::Completed => {
                outcome.fail(None, problem)
            }
            Some(Err(problem)) => warnings.push(problem.to_string()),
            None => {}
        }
        warnings.extend(
            scrub(&plan.site.run, &plan.secrets)
                .err()
                .map(|problem| problem.to_string()),
        );
        let concluded = self
            .summarize(&mut outcome)
            .and_then(|()| self.conclude_events(&mut outcome, &mut warnings));
        if let Some(problem) = concluded
            .err()
            .filter(|_| outcome.status == Status::Completed)
        {
            outcome.fail(None, problem);
        }
        outcome.config_changed = self
            .config
            .as_ref()
            .map(ConfigWatch::changed)
            .unwrap_or_default();
        outcome.duration_ms = self
            .supervisor
            .launched
            .elapsed()
            .as_millis()
            .try_into()
            .unwrap_or(u64::MAX);
        self.store(&mut outcome, &warnings);
        if let Err(reason) = self.post_exec(&outcome) {
            self.store(&mut outcome, &[format!("post_exec failed: {reason}")]);
        }
        if self.supervisor.plan.is_chat() {
            let _ = self.supervisor.plan.site.run.transcribe(
                Speaker::System,
                &format!("session ended: {}", text::name_of(&outcome.status)),
            );
        }
        outcome
    }

    /// An agent's own `summary.md` wins over its last answer, but a script's stdout wins over the file.
    fn summarize(&self, outcome: &mut Outcome) -> Result<(), Problem> {
        let plan = &self.supervisor.plan;
        let written = [RunDir::SUMMARY, "result.txt"]
            .into_iter()
            .map(|name| plan.site.run.text(name))
            .find(|text| !text.trim().is_empty());
        if let Some(written) =
            written.filter(|_| plan.form != crate::plan::Form::Script || outcome.summary.is_empty())
        {
            outcome.summary = written.trim().into();
        }
        if outcome.summary.is_empty() {
            Ok(())
        } else {
            files::replace(
                &plan.site.run.file(RunDir::SUMMARY),
                outcome.summary.as_bytes(),
                0o600,
            )
        }
    }

    /// After a completed run: the contract, the deferred events, a proposal, and the summary.
    fn conclude_events(
        &self,
        outcome: &mut Outcome,
        warnings: &mut Vec<String>,
    ) -> Result<(), Problem> {
        let plan = &self.supervisor.plan;
        if outcome.status != Status::Completed || plan.site.colony_root.is_none() {
            return Ok(());
        }
        let (bee, log) = (
            &plan.bee,
            Log {
                run: plan.site.run.clone(),
                outbox: plan.bus.then(|| plan.site.store.outbox()),
            },
        );
        let sent = [log.published(), log.deferred()].concat();
        let undeclared = sent.iter().filter(|event| {
            !bee.publishes.is_empty() && !bee.publishes(event.r#type, &event.payload.kind)
        });
        warnings.extend(undeclared.map(|event| {
            format!(
                "the bee sent {} {}, which its `publishes` does not declare",
                text::name_of(&event.r#type),
                event.payload.kind
            )
        }));

        let summary = text::clip(&outcome.summary, SUMMARY_LIMIT).into_owned();
        let event = |r#type, kind, proposal| {
            let fields = Fields {
                summary: &summary,
                task_id: &plan.record.task_id,
                proposal,
            };
            Event::new(
                &plan.record.trace_id,
                &plan.record.agent_id,
                r#type,
                Payload::new(kind, fields),
            )
        };
        let mut added = Vec::new();
        let diff = outcome
            .patch
            .as_deref()
            .map(start_of)
            .transpose()?
            .unwrap_or_default();
        if let Some(proposal) = patch::proposal(plan).filter(|proposal| {
            !diff.is_empty() && sent.iter().all(|event| event.proposal() != Some(*proposal))
        }) {
            let fields = ProposalFields {
                diff: &diff[..diff.floor_char_boundary(DIFF_LIMIT)],
                diff_truncated: diff.len() > DIFF_LIMIT,
                patch_path: outcome.patch.as_deref().unwrap_or(Path::new("")),
                base_sha: self
                    .baseline
                    .as_ref()
                    .map_or("", |baseline| &baseline.commit),
                worktree_path: plan.site.worktree.as_ref().map(|tree| tree.path.as_path()),
                sector: &plan.record.sector,
            };
            added.push(event(EventType::Mutation, proposal.kind(), Some(fields)));
        }
        let has_summary = sent
            .iter()
            .any(|event| event.is(EventType::Insight, "run.summary"));
        let wanted = bee.run_summary == RunSummary::Required
            || bee.publishes.is_empty()
            || bee.publishes(EventType::Insight, "run.summary");
        if bee.run_summary != RunSummary::Disabled && wanted && !has_summary && !summary.is_empty()
        {
            added.push(event(EventType::Insight, "run.summary", None));
        }
        match self
            .breach(&[sent, added.clone()].concat())
            .filter(|_| !plan.is_chat())
        {
            Some(breach) => outcome.fail(Some(Reason::CompletionContract), breach),
            None => log
                .flush(false)
                .and_then(|_| added.into_iter().try_for_each(|event| log.publish(event)))?,
        }
        Ok(())
    }

    fn breach(&self, events: &[Event]) -> Option<Problem> {
        let bee = &self.supervisor.plan.bee;
        if bee.run_summary == RunSummary::Required
            && !events
                .iter()
                .any(|event| event.is(EventType::Insight, "run.summary"))
        {
            return Some(
                Problem::new("`run_summary` is required, and the run ended without one")
                    .hint("have the agent give a last answer, or write summary.md"),
            );
        }
        bee.completion_contract.required.iter().find_map(|declared| {
            let (required, wanted) = (&declared.value, declared.value.count.unwrap_or(1) as usize);
            let found = events.iter().filter(|event| required.kind_one_of.iter().any(|kind| event.is(required.r#type, kind))).count();
            let (r#type, kinds) = (text::name_of(&required.r#type), required.kind_one_of.join(" or "));
            let message = format!("the completion contract at {} needs exactly {wanted} {type} event of kind {kinds}, and the run sent {found}", declared.at);
            (found != wanted).then(|| Problem::new(message).hint("the agent must send it with `paseka event emit`"))
        })
    }

    /// Writes the result. On a full disk it is written again, short, into the space that was set aside.
    fn store(&mut self, outcome: &mut Outcome, warnings: &[String]) {
        let Supervisor { plan, recorder, .. } = &mut self.supervisor;
        warnings.iter().for_each(|warning| recorder.warn(warning));
        recorder.flush();
        outcome.warnings.clone_from(&recorder.warnings);
        outcome
            .error
            .iter_mut()
            .for_each(|error| plan.secrets.hide_in(error));
        let Err(problem) =
            plan.site
                .run
                .write_outcome(&recorder.meta, outcome, recorder.stderr_tail())
        else {
            return;
        };
        self.live.release_reserve();
        if outcome.status == Status::Completed {
            outcome.fail(None, problem);
        }
        let short = Outcome {
            summary: text::clip(&outcome.summary, 1024).into(),
            warnings: Vec::new(),
            config_changed: Vec::new(),
            ..outcome.clone()
        };
        outcome.warnings.extend(
            plan.site
                .run
                .write_outcome(&recorder.meta, &short, "")
                .err()
                .map(|problem| problem.to_string()),
        );
    }

    fn post_exec(&self, outcome: &Outcome) -> Result<(), String> {
        let Supervisor { plan, shared, .. } = &self.supervisor;
        if plan.bee.post_exec.is_none() {
            return Ok(());
        }
        let (environment, _) = plan.environment().map_err(|problem| problem.message)?;
        let words = plan
            .post_exec(
                &environment,
                &text::clip(&outcome.summary, RESULT_LIMIT).replace('\0', ""),
            )
            .unwrap_or_default();
        check::fits(&words).map_err(|fault| format!("the command {fault}"))?;
        let Some((word, args)) = words.split_first() else {
            return Ok(());
        };
        let path = locate(plan, &environment, word)
            .ok_or_else(|| format!("`{word}` is not an executable file or on PATH"))?;
        let program = Program {
            path,
            args: args.into(),
            env: environment.variables,
            dir: plan.site.workspace.clone(),
            ..Program::default()
        };
        // It follows a cancelled run too, and a second cancel ends it.
        shared.cancelled.store(false, Ordering::SeqCst);
        let limit = plan
            .bee
            .post_exec_timeout
            .map_or(POST_EXEC_LIMIT, |limit| limit.0);
        let finished = plan
            .runner
            .run_with(&program, limit, &shared.cancelled, None, None)
            .map_err(|problem| problem.to_string())?;
        finished.output().map(drop)
    }
}

/// A little more of a patch than an event can hold.
fn start_of(path: &Path) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(DIFF_LIMIT as u64 + 8).read_to_end(&mut bytes))
        .doing("read", path)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Masks secrets in what the agent itself wrote into the run directory, such as its session files.
fn scrub(run: &RunDir, secrets: &Secrets) -> Result<(), Problem> {
    const MASKED_ALREADY: [&str; 6] = [
        RunDir::STDOUT,
        RunDir::STDERR,
        RunDir::MESSAGES,
        RunDir::PATCH,
        RunDir::PROMPT,
        RunDir::REQUEST,
    ];
    let files = WalkDir::new(&run.0)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    let theirs = files.filter(|entry| {
        entry.depth() > 1 || !MASKED_ALREADY.iter().any(|name| entry.file_name() == *name)
    });
    for path in theirs
        .take_while(|_| !secrets.is_empty())
        .map(walkdir::DirEntry::into_path)
        .collect::<Vec<_>>()
    {
        let copy = |to: &mut dyn std::io::Write| {
            copy_hidden(secrets, &mut fs::File::open(&path)?, &mut { to })
        };
        if copy(&mut std::io::sink()).doing("read", &path)? {
            let draft = files::draft_path(&path);
            files::private()
                .open(&draft)
                .and_then(|mut file| copy(&mut file))
                .and_then(|_| fs::rename(&draft, &path))
                .doing("mask a secret in", &path)?;
        }
    }
    Ok(())
}
