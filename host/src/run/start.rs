//! From a plan to a session. Whatever can refuse a launch does so before anything is created.

use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

use super::closing::Closing;
use super::config_watch::ConfigWatch;
use super::files::PrivateDir;
use super::patch::Baseline;
use super::recorder::Recorder;
use super::shared::Shared;
use super::supervisor::Supervisor;
use super::terminal::{Size, Terminal};
use super::{Session, control, worktree};
use crate::adapter::Feature;
use crate::adapter::probe::Probe;
use crate::base::files;
use crate::base::problem::{Doing, Problem, Result};
use crate::model::outcome::Outcome;
use crate::plan::LaunchPlan;
use crate::plan::{check_version, executable};
use crate::process::Child;
use crate::store::RunDir;
use crate::store::documents::{Meta, Speaker};
use crate::store::live::{Entry, Live, SOCKET};

impl LaunchPlan {
    /// Starts the run. An error means that no agent was started and no run was recorded.
    pub fn start(self) -> Result<Session> {
        self.start_on(Size::default(), None)
    }

    /// For a chat, `size` is that of its terminal, and `owner` a client that sees it from the first byte.
    pub(crate) fn start_on(mut self, size: Size, owner: Option<UnixStream>) -> Result<Session> {
        let launched = Instant::now();
        self.unstartable.take().map_or(Ok(()), Err)?;
        let executable = executable(&self, &self.environment()?.0)?;
        let keeper = Child::new(&self.runner)?;
        self.detect_version(&executable)?;
        if self.site.run
            != self
                .site
                .store
                .run(&self.record.trace_id, &self.record.agent_id)
            && !files::names(&self.site.run.0).is_empty()
        {
            return Err(
                Problem::new(format!("{} is not empty", self.site.run.0.display()))
                    .hint("give `--out` a new or empty folder")
                    .into(),
            );
        }
        // `prune` must not take the trace away between here and its entry in the index.
        let joining = self.site.store.hold_off_pruning();
        let private = PrivateDir::create(&self)?;
        worktree::ensure(&self)?;
        let baseline = Baseline::take(&mut self)?;

        let trouble = |error: std::io::Error| {
            Problem::new(format!("cannot set the run up: {error}"))
                .hint("check the limits on open files and processes")
        };
        let terminal = self
            .is_chat()
            .then(|| Terminal::open(size, owner))
            .transpose()
            .map_err(trouble)?;
        let (shared, inbox) =
            Shared::new(self.secrets.clone(), self.request.steerable).map_err(trouble)?;
        let (shared, socket) = (Arc::new(shared), self.site.private.join(SOCKET));
        let server = control::Server::start(&socket, shared.clone(), terminal.clone())
            .doing("listen on", &socket)?;
        let (live, recorder) = self.create_record(socket, shared.clone())?;
        drop(joining);
        let config = self.site.colony_root.as_deref().map(ConfigWatch::new);

        let (agent_id, run) = (self.record.agent_id.clone(), self.site.run.clone());
        let mut supervisor = Supervisor {
            plan: self,
            executable,
            shared: shared.clone(),
            recorder,
            terminal,
            keeper: Some(keeper),
            launched,
        };
        let last_word = LastWord {
            shared: shared.clone(),
            outcome: None,
        };
        let supervise = move || {
            let mut last_word = last_word;
            let outcome = supervisor.supervise(inbox);
            last_word.outcome = Some(
                Closing {
                    supervisor,
                    baseline,
                    config,
                    live: &live,
                }
                .close(outcome),
            );
            drop((server, private, live));
        };
        let thread = std::thread::Builder::new()
            .name("paseka-session".into())
            .spawn(supervise)
            .map_err(trouble)?;
        Ok(Session {
            agent_id,
            run,
            shared,
            thread: Some(thread),
        })
    }

    /// Finds the agent's version out where the adapter or the colony needs it, and holds it to their limits.
    fn detect_version(&mut self, executable: &Path) -> Result<(), Problem> {
        let (about, range) = (self.adapter.about(), self.agent_versions.as_ref());
        if self.command.is_some() {
            self.warnings.extend(range.map(|range| {
                Problem::new(
                    "the agent's version is not checked, since the bee has its own `command`",
                )
                .at(&range.at)
            }));
            return Ok(());
        }
        // A range is checked afresh each time: a vendor can update what a launcher script runs.
        let known = self.request.agent_version.filter(|_| range.is_none());
        if known.is_none() && range.is_none() && !about.has(Feature::NeedsVersion) {
            return Ok(());
        }
        let probe = Probe {
            executable,
            prefix: &self.prefix,
            environ: &self.environ,
        };
        let answer = known.map_or_else(
            || probe.ask(&self.runner, &self.credentials, &self.secrets),
            Ok,
        );
        self.warnings
            .extend(check_version(self, executable, &answer)?);
        if answer.is_ok() && self.request.agent_version != answer.clone().ok() {
            self.request.agent_version = answer.ok();
            self.launch = self.adapter.plan(&self.request, &self.secrets)?;
        }
        Ok(())
    }

    fn create_record(
        &mut self,
        socket: PathBuf,
        shared: Arc<Shared>,
    ) -> Result<(Live, Recorder), Problem> {
        let (store, run, record) = (&self.site.store, &self.site.run, &self.record);
        store.prepare()?;
        store.sweep();
        let live = store.register(&Entry {
            trace_id: record.trace_id.clone(),
            agent_id: record.agent_id.clone(),
            socket,
        })?;
        let stored = store.run(&record.trace_id, &record.agent_id).0;
        files::private_dir(&store.dir.join(&record.trace_id))?;
        if stored == run.0 {
            std::os::unix::fs::DirBuilderExt::mode(&mut std::fs::DirBuilder::new(), 0o700)
                .create(&stored)
                .doing("create", &stored)?;
        } else {
            files::private_dir(&run.0)?;
            std::os::unix::fs::symlink(&run.0, &stored).doing("create", &stored)?;
        }
        self.assumptions.clear();
        let written = self.write_record(shared);
        written
            .inspect_err(|_| drop(std::fs::remove_dir_all(&stored)))
            .map(|recorder| (live, recorder))
    }

    fn write_record(&self, shared: Arc<Shared>) -> Result<Recorder, Problem> {
        let (run, record, resume) = (&self.site.run, &self.record, self.request.resume.as_ref());
        let meta = Meta {
            trace_id: record.trace_id.clone(),
            agent_id: record.agent_id.clone(),
            bee: record.bee.clone(),
            adapter: record.adapter.clone(),
            adapter_version: self.adapter.about().version.clone(),
            adapter_sha256: self.adapter.component.sha256.clone(),
            adapter_pinned: self.adapter.source.pinned,
            agent_version: self.request.agent_version.map(String::from),
            interactive: self.is_chat(),
            workspace: self.site.workspace.clone(),
            branch: self
                .site
                .worktree
                .as_ref()
                .map(|worktree| worktree.branch.clone()),
            provider_session_id: resume.map(|resume| resume.session_id.clone()),
            memo: resume.map(|resume| resume.memo.clone()).unwrap_or_default(),
            resumed_from: self
                .resumed
                .as_ref()
                .map(|resumed| resumed.agent_id.clone()),
            profile: record.profile.clone(),
            started_at: Timestamp::now(),
        };
        let prompt = self.secrets.hide(&self.request.prompt);
        files::create(&run.file(RunDir::PROMPT), prompt.as_bytes())?;
        if !self.request.system_prompt.is_empty() {
            files::create(
                &run.file(RunDir::SYSTEM),
                self.secrets.hide(&self.request.system_prompt).as_bytes(),
            )?;
        }
        // Nothing looks at a run until its meta.json is there, so these need no rename.
        for (name, json) in [
            (RunDir::REQUEST, files::pretty_json(record)),
            (RunDir::PLAN, files::pretty_json(self)),
        ] {
            files::create(&run.file(name), &json.doing("write", &run.file(name))?)?;
        }
        if self.is_chat() {
            run.transcribe(Speaker::System, "session started")?;
            Some(&prompt)
                .filter(|prompt| !prompt.trim().is_empty())
                .map_or(Ok(()), |prompt| run.transcribe(Speaker::User, prompt))?;
        }
        run.write_progress(&meta, None)
            .and_then(|()| run.write_meta(&meta))?;
        let mut recorder = Recorder::create(run.clone(), meta, self.secrets.clone(), shared)?;
        self.standing_warnings()
            .iter()
            .for_each(|warning| recorder.warn(&warning.to_string()));
        Ok(recorder)
    }
}

/// Gives the callers their one outcome when the session's thread ends, even by a panic.
struct LastWord {
    shared: Arc<Shared>,
    outcome: Option<Outcome>,
}

impl Drop for LastWord {
    fn drop(&mut self) {
        let lost = || Outcome {
            error: Some("the launcher failed while it supervised the run".into()),
            ..Outcome::default()
        };
        let outcome = self.outcome.take().unwrap_or_else(lost);
        self.shared
            .update(|progress| progress.outcome = Some(outcome));
    }
}
