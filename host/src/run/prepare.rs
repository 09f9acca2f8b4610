//! The stage before any agent: locks, the worktree, and the baseline of the patch.

use std::fs::File;
use std::time::Duration;

use super::Run;
use super::config_watch::ConfigWatch;
use super::control_server::{Audience, Server};
use super::files::{self, TemporaryDir};
use super::patch::{self, Baseline};
use super::settle::Settler;
use super::{set_up, worktree};
use crate::adapter::Version;
use crate::base::bounds::Bounds;
use crate::base::files::names;
use crate::base::id;
use crate::base::problem::Problem;
use crate::git::{Author, Repository, Reviewed, Trust};
use crate::plan::{Invocation, Spec, provider_session_busy};
use crate::sandbox;
use crate::store::live::{Entry, Live, SOCKET};

/// A run that needs no git does not wait longer than this for a look at git's settings.
const REVIEW_LIMIT: Duration = Duration::from_secs(5);

/// [`Prepared::new`] makes it. All of a run's attempts share it, and dropping it releases the run.
pub struct Prepared {
    pub checkout: Checkout,
    /// What the agent's executable said, where that had to be asked.
    pub agent_version: Option<Version>,
    pub config: Option<ConfigWatch>,
    pub warnings: Vec<Problem>,
    _server: Server,
    _private_dir: TemporaryDir,
    /// Keeps another resume from using the same session of the provider.
    _provider_session: Option<File>,
    /// It is last, so that the run is live until all else is cleared away.
    pub live: Live,
}

/// What git has done for the run. All is `None` outside a repository.
#[derive(Default)]
pub struct Checkout {
    /// The repository whose settings were reviewed, and must be again after the agent.
    pub repository: Option<Repository>,
    /// The branch that the worktree is on.
    pub branch: Option<String>,
    pub baseline: Option<Baseline>,
    /// The baseline is to be taken once the worktree is set up.
    pub awaits_set_up: bool,
}

impl Prepared {
    /// What can refuse a launch does so first, before anything is created.
    ///
    /// If the deadline or a cancel cuts this short, it still succeeds with what it has. The run is
    /// then recorded with that reason, and starts no agent.
    ///
    /// `earlier` is from the run that this one takes over from.
    pub(super) fn new(
        run: &Run,
        planned: &Invocation,
        earlier: Option<Self>,
    ) -> Result<Self, Problem> {
        let spec = &run.spec;
        let mut warnings = Vec::new();
        run.runner.warm_up()?;
        refuse_a_used_folder(spec)?;
        if spec.confinement.is_some() {
            let switch = &spec.agent.params.sandbox.switch;
            sandbox::require(&spec.environ, &run.runner)
                .map_err(|problem| problem.at_some(switch.place()))?;
        }
        patch::refuse_without_git(spec)?;
        let repository = main_repository(spec);
        let start = worktree::starting_point(run, repository.as_ref(), &mut warnings);
        let start = unless_interrupted(run, start)?;
        let provider_session = claim_provider_session(spec)?;
        let version = agent_version(run, planned, &mut warnings);
        let agent_version = unless_interrupted(run, version)?;

        let private_dir = files::private_dir(spec)?;
        let server = Server::start(run, &spec.site.private.join(SOCKET), Audience::User)?;
        let live = register(run, repository.as_ref())?;
        warnings.extend(
            settler(run)
                .recover(&spec.site.trace_id)
                .into_iter()
                .map(Problem::new),
        );

        let checkout = check_out(run, repository, start.as_deref(), &mut warnings);
        let mut checkout = unless_interrupted(run, checkout)?;
        let earlier_baseline = earlier
            .as_ref()
            .and_then(|earlier| earlier.checkout.baseline.as_ref());
        if let (Some(baseline), Some(earlier_baseline)) = (&mut checkout.baseline, earlier_baseline)
        {
            baseline.continue_from(earlier_baseline)?;
        }
        Ok(Self {
            checkout,
            agent_version,
            config: spec.site.colony_root.as_deref().map(ConfigWatch::new),
            warnings,
            _server: server,
            _private_dir: private_dir,
            _provider_session: provider_session,
            live,
        })
    }

    /// For a worktree that has just been set up.
    pub(super) fn take_baseline(
        &mut self,
        run: &Run,
        warnings: &mut Vec<Problem>,
    ) -> Result<(), Problem> {
        if let Some(main) = &self.checkout.repository {
            self.checkout.baseline = baseline(run, review(run, main, &run.bounds, None), warnings)?;
        }
        Ok(())
    }
}

/// Work that failed because the run is over is no reason to refuse the run.
fn unless_interrupted<T: Default>(run: &Run, result: Result<T, Problem>) -> Result<T, Problem> {
    match result {
        Err(_) if run.bounds.interruption().is_some() => Ok(T::default()),
        result => result,
    }
}

fn refuse_a_used_folder(spec: &Spec) -> Result<(), Problem> {
    let path = &spec.site.run.path;
    if spec.site.has_own_folder() && !names(path).is_empty() {
        let problem = Problem::new(format!("{} is not empty", path.display()));
        return Err(problem.hint("give `--out` a new or empty folder"));
    }
    Ok(())
}

fn claim_provider_session(spec: &Spec) -> Result<Option<File>, Problem> {
    let Some(resumed) = &spec.resumed else {
        return Ok(None);
    };
    let name = format!(
        "session-{}",
        id::derived_from(resumed.session.session_id.as_bytes())
    );
    match spec.site.store.try_turn(&spec.site.trace_id, &name)? {
        Some(claim) => Ok(Some(claim)),
        None => Err(provider_session_busy(&resumed.agent_id, None)),
    }
}

/// Finds the version out where the adapter or the colony needs it, and holds it to their limits.
fn agent_version(
    run: &Run,
    planned: &Invocation,
    warnings: &mut Vec<Problem>,
) -> Result<Option<Version>, Problem> {
    let spec = &run.spec;
    let range = &spec.agent.allowed_versions;
    if spec.agent.command.is_some() {
        if let Some(range) = range {
            let message = "the agent's version is not checked, since the bee has its own `command`";
            warnings.push(Problem::new(message).at(&range.at));
        }
        return Ok(None);
    }
    if range.is_none() && !spec.needs_version() {
        return Ok(None);
    }

    let executable = planned.executable.clone()?;
    let known = planned.situation.agent_version;
    let answer = match spec.known_version() {
        Some(known) if known.is_certain && range.is_none() => Ok(known.version),
        // A range is checked afresh each time: a vendor can update what a launcher script runs.
        _ => spec.ask_version(&executable, &run.runner, &run.bounds),
    };
    warnings.extend(spec.check_version(&executable, &answer)?);
    Ok(answer.ok().or(known))
}

fn main_repository(spec: &Spec) -> Option<Repository> {
    Repository::containing(&spec.site.root)
}

pub(super) fn settler(run: &Run) -> Settler<'_> {
    Settler {
        store: &run.spec.site.store,
        environ: &run.spec.environ,
        runner: &run.runner,
    }
}

/// From here on `prune` leaves the trace alone, and a kill reaches the run.
fn register(run: &Run, repository: Option<&Repository>) -> Result<Live, Problem> {
    let site = &run.spec.site;
    site.store.prepare()?;
    settler(run).sweep();
    let _no_pruning = site.store.hold_off_pruning(&site.trace_id, &run.bounds)?;
    let live = site.store.register(&Entry {
        trace_id: site.trace_id.clone(),
        agent_id: site.agent_id.clone(),
        socket: site.private.join(SOCKET),
        git_trust: repository.map(|repository| site.store.git_trust_file(repository)),
    })?;
    run.runner.hold(live.share()?);
    Ok(live)
}

/// `start` is the commit that a new worktree is made from.
fn check_out(
    run: &Run,
    main: Option<Repository>,
    start: Option<&str>,
    warnings: &mut Vec<Problem>,
) -> Result<Checkout, Problem> {
    let spec = &run.spec;
    if !spec.wants_patch() {
        // Its agent can change git's settings all the same, and a later run would go by them.
        let bounds = run.bounds.at_most(REVIEW_LIMIT);
        let repository = main.filter(|main| review(run, main, &bounds, None).is_ok());
        return Ok(Checkout {
            repository,
            ..Checkout::default()
        });
    }

    let mut checkout = Checkout::default();
    let Some(main) = main.or_else(|| Repository::containing(&spec.site.workspace)) else {
        warnings.push(patch::none_because(patch::no_repository(spec)));
        return Ok(checkout);
    };
    let reviewed = review(run, &main, &run.bounds, None);
    if reviewed.is_ok() {
        checkout.repository = Some(main.clone());
    }
    if let Some(tree) = &spec.site.worktree {
        let reviewed = reviewed.as_ref().map_err(Problem::clone)?;
        let mut main_git = worktree::Main {
            git: reviewed.guard(&main)?,
            reviewed,
        };
        if spec.site.is_in_a_confined_tree() {
            main_git.git.distrust_hooks();
        }
        checkout.branch = Some(worktree::ensure(run, tree, &main_git, start, warnings)?);
        checkout.awaits_set_up = set_up::is_due(spec);
    }

    if !checkout.awaits_set_up {
        checkout.baseline = baseline(run, reviewed, warnings)?;
    }
    Ok(checkout)
}

/// A run goes on without one, unless it cannot do without.
fn baseline(
    run: &Run,
    reviewed: Result<Reviewed<'_>, Problem>,
    warnings: &mut Vec<Problem>,
) -> Result<Option<Baseline>, Problem> {
    let spec = &run.spec;
    match reviewed.and_then(|reviewed| Baseline::take(run, &reviewed, warnings)) {
        Ok(baseline) => return Ok(Some(baseline)),
        Err(_) if run.bounds.interruption().is_some() => {}
        Err(problem) if spec.demands_patch || !spec.proof.protection.is_empty() => {
            return Err(problem);
        }
        Err(problem) => warnings.push(patch::none_because(problem)),
    }
    Ok(None)
}

/// Looks at a repository's git settings. Without an `author`, other live runs decide who that is.
pub(super) fn review<'a>(
    run: &'a Run,
    repository: &'a Repository,
    bounds: &'a Bounds,
    author: Option<Author>,
) -> Result<Reviewed<'a>, Problem> {
    let site = &run.spec.site;
    let path = site.store.git_trust_file(repository);
    let trust = Trust {
        environ: &run.spec.environ,
        runner: &run.runner,
        bounds,
        repository,
        path: path.clone(),
    };
    trust.review(|| author.unwrap_or_else(|| site.store.git_author(&path)))
}
