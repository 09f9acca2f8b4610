//! Where a launch works and is recorded. Nothing is created here.

use std::path::{Path, PathBuf};

use super::Colony;
use super::merge::origin::{Field, Layer, Origin};
use super::subject::Subject;
use crate::base::environ::{tidy, without_dots};
use crate::base::problem::{Findings, Kind, Problem};
use crate::base::{files, id};
use crate::git::Repository;
use crate::store::trace::Trace;
use crate::store::{RunDir, Store};
use crate::yaml;

/// Where a launch works and is recorded.
#[derive(Clone, Debug)]
pub struct Site {
    pub trace_id: String,
    pub agent_id: String,
    /// `None` for a task that has no colony.
    pub colony_root: Option<PathBuf>,
    /// The colony's root, or the folder of a task that has none. It is never in the trace's worktree.
    pub root: PathBuf,
    /// Where the worktrees of other traces are.
    pub worktrees_dir: PathBuf,
    pub store: Store,
    pub run: RunDir,
    pub workspace: PathBuf,
    /// The trace's worktree, if the launch works in it.
    pub worktree: Option<Worktree>,
    /// Every layer that said whether it should.
    pub worktree_choice: Field<bool>,
    /// The trace's branch, whether or not this launch uses its worktree.
    pub trace_branch: String,
    pub sector: Field<String>,
    /// The sector's folder, relative to the colony's root.
    pub sector_path: PathBuf,
    /// Holds the control socket and the adapter's files, and is removed after the run.
    pub private: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Worktree {
    pub path: PathBuf,
    /// The branch that it is on, or is to be made on.
    pub branch: String,
    /// What it is to be made from, if not from the commit that is checked out.
    pub base: Option<String>,
}

impl Site {
    /// Where the trace's bees leave files for each other.
    pub fn artifacts_dir(&self) -> PathBuf {
        self.store.artifacts_dir(&self.trace_id)
    }

    /// The folder that stands for the colony's root where the launch works.
    pub fn working_root(&self) -> PathBuf {
        let (Some(tree), Some(main)) = (&self.worktree, Repository::containing(&self.root)) else {
            return self.root.clone();
        };
        tidy(
            &tree
                .path
                .join(self.root.strip_prefix(&main.top).unwrap_or(Path::new(""))),
        )
    }

    /// Whether the launch works in a worktree that a confined agent has written.
    pub fn is_in_a_confined_tree(&self) -> bool {
        self.worktree.is_some() && self.store.confined_worktree_mark(&self.trace_id).exists()
    }

    /// Whether `--out` puts the record elsewhere than in the store.
    pub fn has_own_folder(&self) -> bool {
        self.run.path != self.store.run(&self.trace_id, &self.agent_id).path
    }
}

impl Subject {
    /// The trace that the launch joins, unless it starts a new one.
    fn trace_id(&self) -> Option<&String> {
        match &self.earlier {
            Some(earlier) => Some(&earlier.meta.trace_id),
            None => self.request.trace.as_ref(),
        }
    }

    fn worktree_choice(&self) -> Field<bool> {
        let mut choice = Field::defaulting(Some(false));
        choice.declare(Layer::Bee, self.bee.worktree().as_ref());
        if self.request.overrides.base.is_some() {
            choice.push(true, Origin::via(Layer::Cli, "--base"));
        }
        if let Some(on) = self.request.overrides.worktree {
            choice.push(on, Origin::via(Layer::Cli, "--worktree"));
        }
        if let Some(forced) = self.request.worktree {
            choice.push(forced, Origin::via(Layer::Cli, "the event's proposal"));
        }
        choice
    }

    fn sector(&self) -> Field<String> {
        let mut sector = Field::default();
        sector.declare(Layer::Bee, self.bee.sector.as_ref());
        if let Some(name) = &self.request.sector {
            sector.push(name.trim().into(), Origin::via(Layer::Cli, "--sector"));
        }
        sector
    }
}

#[derive(Default)]
struct Workspace {
    path: PathBuf,
    sector_path: PathBuf,
}

impl Colony {
    /// The events of the trace that the launch joins.
    pub(super) fn trace_of(&self, subject: &Subject) -> Result<Trace, Problem> {
        let Some(trace_id) = subject.trace_id() else {
            return Ok(Trace::default());
        };
        id::check_name("trace id", trace_id)?;
        Ok(self.store.trace(trace_id))
    }

    pub(super) fn site(
        &self,
        subject: &Subject,
        trace: &Trace,
        findings: &mut Findings,
    ) -> Option<Site> {
        let trace_id = match subject.trace_id() {
            Some(trace_id) => trace_id.clone(),
            None => id::new_trace(),
        };
        let agent_id = id::new();
        let mut worktree = self.worktree_of(&trace_id, trace);
        let worktree_choice = subject.worktree_choice();
        worktree.base = subject.request.overrides.base.clone();
        if worktree.base.is_some() && !worktree_choice.is_on() {
            findings.error(
                Problem::of(Kind::Usage, "`--base` needs a worktree")
                    .hint("leave `--worktree=false` out"),
            );
        }
        findings.take(self.check_worktrees_dir());
        let mut root = self.root().to_owned();
        let sector = subject.sector();

        let uses_worktree;
        let mut workspace = Workspace::default();
        if let Some(earlier) = &subject.earlier {
            // A resumed run's workspace stands, whatever the bee says now.
            workspace.path = earlier.meta.workspace.clone();
            uses_worktree = workspace.path.starts_with(&worktree.path);
            if self.standalone {
                root = folder_of_task(&workspace.path, &worktree.path);
            }
        } else {
            uses_worktree = worktree_choice.is_on();
            if worktree_choice.declared().is_none() && worktree.path.exists() {
                findings.warn(beside_the_worktree(&trace_id));
            }
            let found = self.workspace(&worktree.path, &worktree_choice, &sector);
            workspace = findings.take(found).unwrap_or_default();
        }

        let run = match &subject.request.out {
            Some(out) => {
                let out = findings.take(files::utf8(out))?;
                RunDir::new(self.environ.expand(out, &self.environ.cwd))
            }
            None => self.store.run(&trace_id, &agent_id),
        };
        Some(Site {
            colony_root: (!self.standalone).then(|| self.config.root.clone()),
            root,
            worktrees_dir: self.worktrees_dir(),
            store: self.store.clone(),
            run,
            workspace: workspace.path,
            trace_branch: worktree.branch.clone(),
            worktree: uses_worktree.then_some(worktree),
            worktree_choice,
            sector,
            sector_path: workspace.sector_path,
            private: self.environ.runtime_dir().join(&agent_id),
            trace_id,
            agent_id,
        })
    }

    /// A `worktree.branch` event names only the branch of a worktree that is still to be made.
    fn worktree_of(&self, trace_id: &str, trace: &Trace) -> Worktree {
        let path = self.worktree(trace_id);
        let branch = match Repository::at(&path) {
            Some(checkout) => checkout
                .branch()
                .or_else(|| self.store.own_branches(trace_id).pop()),
            None => trace.newest("worktree.branch", "branch").map(String::from),
        };
        Worktree {
            path,
            branch: branch.unwrap_or_else(|| default_branch(trace_id)),
            base: None,
        }
    }

    /// Where a trace's worktree is, or would be. One that was made stays where it is when `worktrees.dir` changes.
    pub fn worktree(&self, trace_id: &str) -> PathBuf {
        let usual = self.store.usual_worktrees_dir().join(trace_id);
        if usual.exists() {
            return usual;
        }
        let note = self.store.worktree_note(trace_id);
        match (note.path, note.base) {
            (Some(elsewhere), _) => elsewhere,
            (None, Some(_)) => usual,
            (None, None) => self.worktrees_dir().join(trace_id),
        }
    }

    fn worktrees_dir(&self) -> PathBuf {
        match yaml::non_blank(&self.config.manifest.worktrees.dir) {
            Some(dir) => real_path(&without_dots(&self.environ.expand(&dir.value, self.root()))),
            None => self.store.usual_worktrees_dir(),
        }
    }

    fn check_worktrees_dir(&self) -> Result<(), Problem> {
        let Some(written) = yaml::non_blank(&self.config.manifest.worktrees.dir) else {
            return Ok(());
        };
        let dir = self.worktrees_dir();
        let is_a_record = dir.starts_with(&self.store.dir)
            || dir == self.config.dir()
            || dir.iter().any(|name| name == ".git");
        if dir == self.root() || is_a_record || dir.is_file() {
            let problem = Problem::new(format!("{} cannot hold the worktrees", dir.display()))
                .at(&written.at);
            return Err(problem.hint("name a folder of their own, such as `~/src/trees`"));
        }
        Ok(())
    }

    fn workspace(
        &self,
        worktree: &Path,
        choice: &Field<bool>,
        sector: &Field<String>,
    ) -> Result<Workspace, Problem> {
        let root = self.root();
        let mut base = root.to_owned();
        if choice.is_on() {
            let below_top = self
                .below_top()
                .map_err(|problem| problem.at_some(choice.place()))?;
            base = worktree.join(below_top);
        }
        let Some(name) = sector.get() else {
            return Ok(Workspace {
                path: tidy(&base),
                sector_path: PathBuf::new(),
            });
        };

        let declared = self
            .config
            .manifest
            .sector(name)
            .map_err(|problem| problem.or_at(sector.place()))?;
        // Until the worktree exists, the root stands in for it.
        let present_base = if base.exists() { &base } else { root };
        let present = present_base.join(&declared.value);
        if !present.is_dir() {
            let message = format!(
                "the sector `{name}` is {}, which is not a folder",
                present.display()
            );
            return Err(Problem::of(Kind::NotFound, message)
                .at(&declared.at)
                .hint("create it, or correct `path`"));
        }
        Ok(Workspace {
            path: tidy(&base.join(&declared.value)),
            sector_path: declared.value,
        })
    }

    /// A colony may lie below the top of its repository, and a worktree holds all of that.
    fn below_top(&self) -> Result<&Path, Problem> {
        let root = self.root();

        if let Some(repository) = Repository::containing(root)
            && let Ok(below) = root.strip_prefix(&repository.top)
        {
            return Ok(below);
        }
        let message = format!(
            "a worktree needs a git repository, and {} is not in one",
            root.display()
        );
        Err(Problem::new(message).hint("run `git init` and commit, or set `worktree: false`"))
    }
}

/// The folder in which a task with no colony was started, from its workspace.
fn folder_of_task(workspace: &Path, worktree: &Path) -> PathBuf {
    let main_top = Repository::at(worktree)
        .and_then(|checkout| checkout.common_dir.parent().map(PathBuf::from));
    match (main_top, workspace.strip_prefix(worktree)) {
        (Some(top), Ok(below_top)) => tidy(&top.join(below_top)),
        _ => workspace.into(),
    }
}

/// The path with no symbolic link in it, though its end may not exist yet.
fn real_path(path: &Path) -> PathBuf {
    for present in path.ancestors() {
        if let (Ok(real), Ok(rest)) = (present.canonicalize(), path.strip_prefix(present)) {
            return tidy(&real.join(rest));
        }
    }
    path.into()
}

fn beside_the_worktree(trace_id: &str) -> Problem {
    let message = format!(
        "the trace `{trace_id}` has a worktree, but this bee runs in the colony's root and will \
         not see the changes there"
    );
    let hint = "pass `--worktree` to join it, or set `worktree: false` in the bee if this is meant";
    Problem::new(message).hint(hint)
}

/// `paseka/<trace>`, with a dash for whatever git does not allow in a branch's name.
pub fn default_branch(trace_id: &str) -> String {
    let mut name = trace_id.replace(|c: char| c.is_whitespace() || "~^:?*[@{".contains(c), "-");
    if let Some(dot) = name.rfind('.')
        && matches!(&name[dot + 1..], "" | "lock")
    {
        name.replace_range(dot..=dot, "-");
    }
    format!("paseka/{name}")
}
