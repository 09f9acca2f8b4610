//! What a caller asks for.

use std::path::PathBuf;
use std::time::Duration;

use crate::store::documents::Overrides;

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
    /// A confined run's event asked for it, or it continues such a run.
    pub(crate) caused_by_confined: bool,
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
            caused_by_confined: false,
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
        // The upper bound keeps the deadline within what a clock can hold.
        self.overrides.timeout_ms = Some(limit.as_millis().clamp(1, 1 << 40) as u64);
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
