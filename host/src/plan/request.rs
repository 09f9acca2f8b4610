//! What a caller asks for.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::merge::layers::Merged;
use crate::store::documents::{Dispatch, Overrides};

#[derive(Clone, Debug)]
pub enum Target {
    Bee(String),
    Adapter(String),
    Resume(String),
}

/// One launch, before it is resolved. Each method sets what the flag of the same name sets.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    pub(crate) target: Target,
    pub(crate) body: Option<String>,
    pub(crate) prompt: Option<String>,
    /// The prompt as it stands, which no template touches.
    pub(crate) words: Option<String>,
    pub(crate) intent: String,
    pub(crate) trace: Option<String>,
    pub(crate) task_id: String,
    pub(crate) sector: Option<String>,
    pub(crate) overrides: Overrides,
    pub(crate) diff: bool,
    pub(crate) raw: bool,
    pub(crate) steerable: bool,
    pub(crate) thread_name: Option<String>,
    pub(crate) continuity_notice: Option<String>,
    pub(crate) out: Option<PathBuf>,
    pub(crate) chat: bool,
    pub(crate) no_bus: bool,
    /// The workspace that a proposal forces, above the bee's own.
    pub(crate) worktree: Option<bool>,
    pub(crate) last_task: bool,

    /// A closing round is certain to follow it.
    pub(crate) precedes_closing: bool,
    /// It is the run of a closing round.
    pub(crate) is_closing: bool,
    /// A confined run's event asked for it, or it continues such a run.
    pub(crate) caused_by_confined: bool,
    /// The params of the run that it is a fallback of.
    pub(crate) takes_over_from: Option<Arc<Merged>>,
    /// It is to run under its own profile or not at all.
    pub(crate) no_fallback: bool,
    pub(crate) dispatch: Option<Dispatch>,
}

impl Request {
    /// Runs a bee of the colony.
    pub fn bee(role: impl Into<String>) -> Self {
        Self::new(Target::Bee(role.into()))
    }

    /// Runs one task through an adapter, with no bee and no template, as `paseka exec` does.
    pub fn adapter(id: impl Into<String>) -> Self {
        Self::new(Target::Adapter(id.into()))
    }

    /// Continues an earlier run, by its [`Outcome::agent_id`](crate::Outcome::agent_id), in its workspace.
    pub fn resume(agent_id: impl Into<String>) -> Self {
        Self::new(Target::Resume(agent_id.into()))
    }

    fn new(target: Target) -> Self {
        Self {
            target,
            body: None,
            prompt: None,
            words: None,
            intent: String::new(),
            trace: None,
            task_id: String::new(),
            sector: None,
            overrides: Overrides::default(),
            diff: false,
            raw: false,
            steerable: false,
            thread_name: None,
            continuity_notice: None,
            out: None,
            chat: false,
            no_bus: false,
            worktree: None,
            last_task: false,

            precedes_closing: false,
            is_closing: false,
            caused_by_confined: false,
            takes_over_from: None,
            no_fallback: false,
            dispatch: None,
        }
    }

    /// The task. It is data: a template prints it as `{{.Task}}`.
    pub fn body(self, text: impl Into<String>) -> Self {
        Self {
            body: Some(text.into()),
            ..self
        }
    }

    /// The text of a template to use in place of the bee's.
    pub fn prompt(self, template: impl Into<String>) -> Self {
        Self {
            prompt: Some(template.into()),
            ..self
        }
    }

    /// One of the bee's intents.
    pub fn intent(self, intent: impl Into<String>) -> Self {
        Self {
            intent: intent.into(),
            ..self
        }
    }

    /// Joins a trace, and so shares its worktree and its events. The default is a new one.
    pub fn trace(self, trace_id: impl Into<String>) -> Self {
        Self {
            trace: Some(trace_id.into()),
            ..self
        }
    }

    /// Whether to work in the trace's worktree, above the bee's own `worktree`.
    pub fn worktree(mut self, on: bool) -> Self {
        self.overrides.worktree = Some(on);
        self
    }

    /// One of the colony's sectors, in place of the bee's.
    pub fn sector(self, name: impl Into<String>) -> Self {
        Self {
            sector: Some(name.into()),
            ..self
        }
    }

    /// An alias or a model id, above every file.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        self.overrides.model = Some(model.into());
        self
    }

    /// Whether to run without asking a human, above every file.
    pub fn yolo(mut self, on: bool) -> Self {
        self.overrides.yolo = Some(on);
        self
    }

    /// Whether to change nothing, above every file.
    pub fn plan(mut self, on: bool) -> Self {
        self.overrides.plan = Some(on);
        self
    }

    /// Whether to confine the agent, above every file.
    pub fn sandbox(mut self, on: bool) -> Self {
        self.overrides.sandbox = Some(on);
        self
    }

    /// Ends the run after this long, above every file.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.overrides.timeout_ms = Some(bounded_millis(limit).max(1));
        self
    }

    /// Runs the bee on this adapter, above every file. It is the flag `--adapter`.
    pub fn with_adapter(mut self, id: impl Into<String>) -> Self {
        self.overrides.adapter = Some(id.into());
        self
    }

    /// Works in the trace's worktree, and makes that from this branch or commit.
    pub fn base(mut self, revision: impl Into<String>) -> Self {
        self.overrides.base = Some(revision.into());
        self
    }

    /// Adds a command line that the work must pass, after the bee's own checks.
    pub fn check(mut self, command: impl Into<String>) -> Self {
        self.overrides.checks.push(command.into());
        self
    }

    /// How often the agent is sent back when its work does not pass.
    pub fn repair(mut self, times: u32) -> Self {
        self.overrides.repair = Some(times);
        self
    }

    /// A JSON Schema that the answer must fit. The answer is then in [`Outcome::output`](crate::Outcome::output).
    pub fn output_schema(mut self, file: impl Into<PathBuf>) -> Self {
        self.overrides.output_schema = Some(file.into());
        self
    }

    /// Adds a command that the agent may run without `yolo`.
    pub fn allow(mut self, command: impl Into<String>) -> Self {
        self.overrides.allow.push(command.into());
        self
    }

    /// Ends the run once it has cost more than this many US dollars.
    pub fn max_usd(mut self, dollars: f64) -> Self {
        self.overrides.max_usd = Some(dollars);
        self
    }

    /// Ends the run once it has used more than this many tokens.
    pub fn max_tokens(mut self, tokens: u64) -> Self {
        self.overrides.max_tokens = Some(tokens);
        self
    }

    /// How long the run may wait in all for a provider's limit to end. Zero turns waiting off.
    pub fn wait_for_limit(mut self, longest: Duration) -> Self {
        self.overrides.wait_for_limit_ms = Some(bounded_millis(longest));
        self
    }

    /// More arguments for the agent, after the bee's own.
    pub fn extra_args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.overrides
            .extra_args
            .extend(args.into_iter().map(Into::into));
        self
    }

    /// Writes `changes.patch` even outside a worktree.
    pub fn diff(self, on: bool) -> Self {
        Self { diff: on, ..self }
    }

    /// Keeps the run's events off the colony's bus.
    pub fn no_bus(self, on: bool) -> Self {
        Self { no_bus: on, ..self }
    }

    /// Lets [`Session::supplement`](crate::Session::supplement) reach the live turn.
    pub fn steerable(self, on: bool) -> Self {
        Self {
            steerable: on,
            ..self
        }
    }

    /// A title for the agent's own session, where it keeps one. The default is the run's id.
    pub fn thread_name(self, name: impl Into<String>) -> Self {
        Self {
            thread_name: Some(name.into()),
            ..self
        }
    }

    /// What to tell an agent whose history is lost when a resume falls back to a fresh session.
    /// Empty says nothing.
    pub fn continuity_notice(self, notice: impl Into<String>) -> Self {
        Self {
            continuity_notice: Some(notice.into()),
            ..self
        }
    }
}

/// The bound keeps a deadline within what a clock can hold.
fn bounded_millis(duration: Duration) -> u64 {
    duration.as_millis().min(1 << 40) as u64
}
