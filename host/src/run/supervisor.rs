//! A session's thread: steps, attempts, and the outcome that they add up to.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use super::attempt::{self, Ended, Parts, Stop};
use super::files::AdapterFiles;
use super::pipes::Pipes;
use super::recorder::Recorder;
use super::retry::{self, Circumstances, Retry};
use super::shared::{Inbox, Note, Shared};
use super::steps::Steps;
use super::terminal::Terminal;
use super::watchdog::Watch;
use crate::adapter::check::MOST_STEPS;
use crate::adapter::contract::{Ending, ResumeVerdict};
use crate::adapter::{Fault, loopback};
use crate::base::problem::Problem;
use crate::base::{lock, text};
use crate::model::message::Usage;
use crate::model::outcome::{Outcome, Reason, Status};
use crate::plan::LaunchPlan;
use crate::process::{Child, Program};

const PLANNING_ROUNDS: usize = 4;
const ERROR_LIMIT: usize = 8 << 10;

pub struct Supervisor {
    pub plan: LaunchPlan,
    pub executable: PathBuf,
    pub shared: Arc<Shared>,
    pub recorder: Recorder,
    pub terminal: Option<Arc<Terminal>>,
    /// It is started before the first attempt and waited for after the last, so the launcher works meanwhile.
    pub keeper: Option<Child>,
    pub launched: Instant,
}

impl Supervisor {
    /// Runs the agent, and once more where that is safe.
    pub fn supervise(&mut self, inbox: Inbox) -> Outcome {
        let resume = self.plan.request.resume.clone();
        let first = self.attempt(&inbox);
        let about = Circumstances {
            resuming: resume.is_some(),
            tool_used: self.recorder.tool_used,
            session_seen: self.recorder.session_seen,
        };
        let mut outcome = self.outcome(&first, &[]);
        let retry = retry::decide(&first, about)
            .filter(|_| !self.plan.is_chat() && !self.shared.is_cancelled());
        let verdict = first
            .verdict
            .as_ref()
            .map(|verdict| verdict.resume)
            .filter(|_| about.resuming);
        if let Some(retry) = retry {
            let why = text::one_line(outcome.error.as_deref().unwrap_or_default(), 300);
            self.recorder.warn(&match retry {
                Retry::Relaunch => format!("the agent is started once more, since its first start failed: {why}"),
                Retry::FreshSession => format!("the session could not be resumed, so the agent starts a fresh one without its history: {why}"),
            });
            let second = self
                .prepare(retry)
                .map_or_else(|problem| refused(None, problem), |()| self.attempt(&inbox));
            let retried = self.outcome(&second, &first.usage);
            let no_better = retry == Retry::FreshSession
                && retried.status == Status::Failed
                && !self.recorder.session_seen;
            outcome = if no_better {
                Outcome {
                    error: outcome.error,
                    hint: outcome.hint,
                    ..retried
                }
            } else {
                retried
            };
        }
        if retry.is_none()
            && verdict == Some(ResumeVerdict::Rejected)
            && outcome.provider_session_id == resume.map(|resume| resume.session_id)
        {
            outcome.provider_session_id = None;
        }
        if self.recorder.meta.provider_session_id != outcome.provider_session_id {
            self.recorder
                .meta
                .provider_session_id
                .clone_from(&outcome.provider_session_id);
            self.recorder.save_meta();
        }
        Outcome {
            resume_rejected: verdict == Some(ResumeVerdict::Rejected),
            resume_rejected_transient: verdict == Some(ResumeVerdict::Transient),
            ..outcome
        }
    }

    fn prepare(&mut self, retry: Retry) -> Result<(), Problem> {
        let request = &mut self.plan.request;
        if retry == Retry::FreshSession {
            let first = self
                .plan
                .resumed
                .as_ref()
                .map_or("", |resumed| resumed.first_prompt.trim());
            let history = request.continuity_notice.iter().map(|notice| {
                format!("{notice}\n\nThe task of that session was:\n\n{first}\n\nAnd now:\n\n")
            });
            (request.prompt, request.resume) =
                (history.collect::<String>() + &request.prompt, None);
            self.recorder.meta.memo.clear();
        }
        request.steps.clear();
        self.recorder.session_seen = false;
        self.recorder.meta.provider_session_id = request
            .resume
            .as_ref()
            .map(|resume| resume.session_id.clone());
        self.recorder.save_meta();
        self.replan()
    }

    fn replan(&mut self) -> Result<(), Problem> {
        let plan = &mut self.plan;
        plan.request.loopback = loopback::pick(plan.adapter.about(), &mut plan.secrets);
        lock(&self.shared.secrets).clone_from(&plan.secrets);
        self.recorder.secrets.clone_from(&plan.secrets);
        let launch = plan.adapter.plan(&plan.request, &plan.secrets)?;
        launch
            .warnings
            .iter()
            .filter(|warning| !plan.launch.warnings.contains(warning))
            .for_each(|warning| self.recorder.warn(warning));
        plan.launch = launch;
        crate::base::files::replace_json(&plan.site.run.file(crate::store::RunDir::PLAN), plan)
    }

    /// Does the adapter's `before` steps, and asks it again, until it has no more.
    fn preliminaries(&mut self) -> Result<(), Stop> {
        let plain = |problem| Stop {
            reason: None,
            problem,
        };
        for round in 0.. {
            if self.shared.is_cancelled() {
                return Err(Stop {
                    reason: Some(Reason::Signal),
                    problem: Problem::new("the run was cancelled"),
                });
            }
            if self.plan.launch.before.is_empty() {
                break;
            }
            if round == PLANNING_ROUNDS
                || self.plan.request.steps.len() + self.plan.launch.before.len() > MOST_STEPS
            {
                let fault = Fault(format!(
                    "it asked for more than {PLANNING_ROUNDS} rounds of steps, or more than {MOST_STEPS} steps"
                ));
                return Err(Stop {
                    reason: Some(Reason::AdapterFault),
                    problem: fault.of(self.plan.adapter.id()),
                });
            }
            let (environment, _) = self.plan.environment().map_err(plain)?;
            let deadline = self.plan.request.timeout.map(|limit| self.launched + limit);
            let steps = Steps {
                plan: &self.plan,
                executable: &self.executable,
                environment: &environment,
                unwanted: &self.shared.cancelled,
                deadline,
            };
            let results = steps.perform(&self.plan.launch.before);
            self.plan.request.steps.extend(results);
            self.replan().map_err(plain)?;
        }
        Ok(())
    }

    fn attempt(&mut self, inbox: &Inbox) -> Ended {
        if let Err(stop) = self.preliminaries() {
            return refused(stop.reason, stop.problem);
        }
        let ended = self
            .spawn(inbox)
            .unwrap_or_else(|problem| refused(None, problem));
        for note in inbox.take() {
            if let Note::Warning(warning) = note {
                self.recorder.warn(&warning);
            }
        }
        ended
    }

    fn spawn(&mut self, inbox: &Inbox) -> Result<Ended, Problem> {
        let plan = &self.plan;
        let ((environment, _), files) = (
            plan.environment()?,
            AdapterFiles::write(plan, &mut self.recorder)?,
        );
        let program = Program {
            path: self.executable.clone(),
            args: plan.real_argv(&environment).split_off(1),
            env: environment.variables.clone(),
            dir: plan.site.workspace.clone(),
            terminal: self.terminal.is_some(),
            litter: files
                .files
                .iter()
                .chain([&plan.site.private])
                .cloned()
                .collect(),
        };
        tracing::debug!(
            "starting {}",
            text::printable(&text::shell_line(
                &plan
                    .argv()
                    .iter()
                    .map(|word| text::clip(word, 120))
                    .collect::<Vec<_>>()
            ))
        );
        let opened = match &self.terminal {
            Some(terminal) => terminal
                .connect(&plan.site.run, plan.secrets.clone())
                .map(|stdio| (Pipes::default(), stdio)),
            None => Pipes::open(),
        };
        let (pipes, stdio) = opened
            .map_err(|error| Problem::new(format!("cannot open the agent's streams: {error}")))?;
        let structured = plan.launch.structured && !plan.is_chat();
        let watch = Watch::new(
            &plan.bee.watchdog,
            &plan.launch.limits,
            structured,
            plan.request.timeout,
            self.launched,
            Instant::now(),
        );
        let steps = Steps {
            plan,
            executable: &self.executable,
            environment: &environment,
            unwanted: &AtomicBool::new(false),
            deadline: None,
        };
        let fresh = self.keeper.take().filter(|keeper| !keeper.is_gone());
        let child = self
            .keeper
            .insert(fresh.map_or_else(|| Child::new(&plan.runner), Ok)?);
        self.recorder.flush();
        Ok(attempt::run(
            Parts {
                steps: &steps,
                shared: &self.shared,
                inbox,
                watch,
                child,
                pipes,
            },
            &mut self.recorder,
            &program,
            stdio,
        ))
    }

    /// `earlier` is the usage of the attempt before.
    fn outcome(&self, ended: &Ended, earlier: &[(String, Usage)]) -> Outcome {
        let hide =
            |text: &str, limit| text::clip(&self.plan.secrets.hide(text), limit).into_owned();
        let rows: Vec<_> = earlier
            .iter()
            .chain(&ended.usage)
            .map(|(model, usage)| (hide(model, 200), *usage))
            .collect();
        let mut outcome = Outcome {
            exit_code: ended.exit.code,
            signal: ended.exit.signal,
            cleanup_confirmed: ended.clean,
            usage_by_model: Usage::by_model(&rows, self.plan.model.id.as_deref()),
            provider_session_id: self.recorder.meta.provider_session_id.clone(),
            ..Outcome::default()
        };
        rows.iter().for_each(|(_, usage)| outcome.usage.add(usage));
        if let Some(verdict) = &ended.verdict {
            outcome
                .provider_session_id
                .take_if(|_| verdict.forget_session);
            outcome.summary = hide(verdict.text.trim(), usize::MAX);
            let error = Problem {
                hint: verdict.hint.as_ref().map(|hint| hide(hint, 1024)),
                ..Problem::new(hide(
                    verdict
                        .error
                        .as_deref()
                        .unwrap_or("the agent gave no reason"),
                    ERROR_LIMIT,
                ))
            };
            match (self.plan.is_chat(), verdict.ending) {
                (true, _) if ended.exit.code != Some(0) => outcome.fail(
                    None,
                    Problem::new(format!("the agent ended with {}", ended.exit)),
                ),
                (true, _) | (_, Ending::Completed) => outcome.status = Status::Completed,
                (_, Ending::Failed) => outcome.fail(None, error),
                (_, Ending::Aborted) => outcome.fail(Some(Reason::Aborted), error),
            }
        }
        if let Some(stop) = &ended.stop {
            outcome.fail(
                stop.reason,
                Problem {
                    message: hide(&stop.problem.message, ERROR_LIMIT),
                    ..stop.problem.clone()
                },
            );
        }
        outcome
    }
}

/// An attempt that started nothing.
fn refused(reason: Option<Reason>, problem: Problem) -> Ended {
    Ended {
        stop: Some(Stop { reason, problem }),
        clean: true,
        ..Ended::default()
    }
}
