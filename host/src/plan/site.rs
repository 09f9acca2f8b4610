//! Where a launch works and is recorded. Nothing is created here.

use std::path::PathBuf;

use super::Colony;
use crate::base::problem::{Findings, Problem};
use crate::base::{files, id};
use crate::config::bee::Bee;
use crate::git;
use crate::plan::merge::origin::{Field, Layer, Origin};
use crate::plan::{Request, Site, Worktree};
use crate::store::RunDir;
use crate::store::documents::Meta;
use crate::store::trace::Trace;

/// A site, and what led to it.
pub struct Placed {
    pub site: Site,
    pub trace_id: String,
    pub agent_id: String,
    pub trace: Trace,
    /// The trace's branch, whether or not this launch uses its worktree.
    pub branch: String,
    pub worktree: Field<bool>,
    pub sector: Field<String>,
    pub sector_path: PathBuf,
}

impl Colony {
    /// `earlier` is the run to resume, whose workspace stands whatever the bee says now.
    pub(super) fn place(
        &self,
        bee: &Bee,
        request: &Request,
        earlier: Option<&Meta>,
        findings: &mut Findings,
    ) -> Option<Placed> {
        let given = earlier
            .map(|meta| &meta.trace_id)
            .or(request.trace.as_ref());
        findings.take(given.map_or(Ok(()), |trace_id| id::check_name("trace id", trace_id)))?;
        let trace = given
            .map(|trace_id| self.store.trace(trace_id))
            .unwrap_or_default();
        let (trace_id, agent_id) = (
            given
                .cloned()
                .unwrap_or_else(|| format!("trace-{}", id::new())),
            id::new(),
        );
        let chosen = earlier
            .and_then(|meta| meta.branch.as_deref())
            .or_else(|| trace.newest("worktree.branch", "branch"));
        let branch = chosen.map_or_else(|| default_branch(&trace_id), String::from);

        let mut worktree = Field::defaulting(Some(false));
        worktree.declare(Layer::Bee, bee.worktree().as_ref());
        request.worktree.into_iter().for_each(|forced| {
            worktree.push(forced, Origin::via(Layer::Cli, "the event's proposal"))
        });
        let mut sector = Field::default();
        sector.declare(Layer::Bee, bee.sector.as_ref());
        request
            .sector
            .iter()
            .for_each(|name| sector.push(name.trim().into(), Origin::via(Layer::Cli, "--sector")));

        let tree = Worktree {
            path: self.config.worktree(&trace_id),
            branch: branch.clone(),
        };
        let (workspace, sector_path, tree) = match earlier {
            Some(meta) => (
                meta.workspace.clone(),
                PathBuf::new(),
                Some(tree).filter(|tree| meta.workspace.starts_with(&tree.path)),
            ),
            None => {
                let tree = worktree.is_on().then_some(tree);
                let (workspace, sector_path) = findings
                    .take(self.workspace(tree.as_ref(), &worktree, &sector))
                    .unwrap_or_default();
                (workspace, sector_path, tree)
            }
        };
        let run =
            match &request.out {
                Some(out) => RunDir(findings.take(
                    files::utf8(out).map(|out| self.environ.expand(out, &self.environ.cwd)),
                )?),
                None => self.store.run(&trace_id, &agent_id),
            };
        let site = Site {
            colony_root: (!self.standalone).then(|| self.config.root.clone()),
            store: self.store.clone(),
            run,
            workspace,
            worktree: tree,
            private: self.environ.runtime_dir().join(&agent_id),
        };
        Some(Placed {
            site,
            trace_id,
            agent_id,
            trace,
            branch,
            worktree,
            sector,
            sector_path,
        })
    }

    fn workspace(
        &self,
        tree: Option<&Worktree>,
        worktree: &Field<bool>,
        sector: &Field<String>,
    ) -> Result<(PathBuf, PathBuf), Problem> {
        let root = &self.config.root;
        let mut base = root.clone();
        if let Some(tree) = tree {
            // A colony may lie below the top of its repository, and a worktree holds all of it.
            let below = git::top_level(root).and_then(|top| root.strip_prefix(top).ok());
            let no_git = || {
                Problem::new(format!(
                    "a worktree needs a git repository, and {} is not in one",
                    root.display()
                ))
                .at_some(worktree.place())
            };
            base = tree.path.join(below.ok_or_else(|| {
                no_git().hint("run `git init` and commit, or set `worktree: false`")
            })?);
        }
        let Some(name) = sector.get() else {
            return Ok((base.components().collect(), PathBuf::new()));
        };
        let path = self
            .config
            .manifest
            .sector(name)
            .map_err(|problem| problem.or_at(sector.place()))?;
        let present = if base.exists() { &base } else { root }.join(&path.value);
        if !present.is_dir() {
            let message = format!(
                "the sector `{name}` is {}, which is not a folder",
                present.display()
            );
            return Err(Problem::new(message)
                .at(&path.at)
                .hint("create it, or correct `path`"));
        }
        Ok((base.join(&path.value).components().collect(), path.value))
    }
}

/// `paseka/<trace>`, with a dash for whatever git does not allow in a branch's name.
fn default_branch(trace_id: &str) -> String {
    let mut name = trace_id.replace(|c: char| c.is_whitespace() || "~^:?*[@{".contains(c), "-");
    if let Some(dot) = name
        .rfind('.')
        .filter(|dot| matches!(&name[dot + 1..], "" | "lock"))
    {
        name.replace_range(dot..=dot, "-");
    }
    format!("paseka/{name}")
}
