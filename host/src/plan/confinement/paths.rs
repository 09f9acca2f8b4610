//! The paths that a colony opens to a confined agent, and those that it closes.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use crate::adapter::OptionKind;
use crate::base::environ::{Environ, without_dots};
use crate::base::problem::{Findings, Kind, Problem};
use crate::git::Repository;
use crate::plan::Site;
use crate::plan::briefing::Facts;
use crate::plan::merge::origin::Sourced;

#[derive(Default)]
pub struct Paths {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    hide: Vec<Hidden>,
    /// Files outside `.paseka` that say what a later run starts, or where its keys go.
    pub configuration: Vec<PathBuf>,
}

enum Hidden {
    Path(PathBuf),
    /// It is matched against paths from the workspace.
    Pattern(GlobMatcher),
}

/// The folders that an agent of this colony may have written.
pub fn checkouts(site: &Site) -> Vec<PathBuf> {
    let mut folders = vec![site.root.clone(), site.workspace.clone()];
    folders.extend(site.worktree.iter().map(|tree| tree.path.clone()));
    folders
}

/// The checkout that holds a folder. One that holds the home folder too, such as a repository of
/// dotfiles, does not count.
pub fn checkout_around(dir: &Path, environ: &Environ) -> Option<Repository> {
    let home = environ.home().unwrap_or_default();
    Repository::containing(dir)
        .filter(|checkout| checkout.top == dir || !home.starts_with(&checkout.top))
}

impl Paths {
    pub fn new(facts: &Facts<'_>, untrusted: &[PathBuf], findings: &mut Findings) -> Self {
        let colony = facts.colony;
        let sandbox = &facts.layered.params.sandbox;
        let mut paths = Self::default();
        findings.take(refuse_the_home_folder(facts));

        for (written, list) in [
            (&sandbox.read, &mut paths.read),
            (&sandbox.write, &mut paths.write),
        ] {
            for entry in written {
                let path = without_dots(&colony.environ.expand(entry.value.trim(), colony.root()));
                list.extend(opened(path, entry, untrusted, findings));
            }
        }
        paths.read.extend(named_by_settings(facts, untrusted));
        for entry in &sandbox.hide {
            let hidden = Hidden::new(&entry.value, facts)
                .map_err(|problem| problem.at_some(entry.origin.at.as_ref()));
            paths.hide.extend(findings.take(hidden));
        }
        if facts.site.colony_root.is_some() {
            paths.configuration = configuration(facts);
        }
        paths
    }

    /// What is to be hidden in the workspace as it is now. A link stands for what it leads to.
    pub fn hidden(&self, workspace: &Path) -> Vec<PathBuf> {
        let mut found = Vec::new();
        let mut patterns = Vec::new();
        for hidden in &self.hide {
            match hidden {
                Hidden::Path(path) => found.push(path.clone()),
                Hidden::Pattern(pattern) => patterns.push(pattern),
            }
        }
        if !patterns.is_empty() {
            let entries = WalkDir::new(workspace).into_iter();
            for entry in entries
                .filter_entry(|entry| entry.file_name() != ".git")
                .flatten()
            {
                let below = entry.path().strip_prefix(workspace).unwrap_or(entry.path());
                if patterns.iter().any(|pattern| pattern.is_match(below)) {
                    found.push(entry.into_path());
                }
            }
        }
        found
            .iter()
            .filter_map(|path| path.canonicalize().ok())
            .collect()
    }
}

impl Hidden {
    fn new(written: &str, facts: &Facts<'_>) -> Result<Self, Problem> {
        let written = written.trim();
        let workspace = &facts.site.workspace;
        let path = without_dots(&facts.colony.environ.expand(written, workspace));
        if workspace.starts_with(&path) {
            return Err(
                Problem::new(format!("`{written}` would hide the whole workspace"))
                    .hint("name a path in it"),
            );
        }
        if !written.contains(['*', '?', '[', '{']) || path.exists() {
            return Ok(Self::Path(path));
        }

        let pattern = written.trim_start_matches("./").trim_end_matches('/');
        if pattern.starts_with(['/', '~']) {
            return Err(
                Problem::new(format!("the pattern `{written}` is not in the workspace"))
                    .hint("write it from the workspace, or give a plain path"),
            );
        }
        match GlobBuilder::new(pattern).literal_separator(true).build() {
            Ok(glob) => Ok(Self::Pattern(glob.compile_matcher())),
            Err(error) => Err(Problem::new(format!(
                "`{written}` is not a pattern: {}",
                error.kind()
            ))
            .hint("write one such as `.env*` or `**/*.pem`")),
        }
    }
}

fn refuse_the_home_folder(facts: &Facts<'_>) -> Result<(), Problem> {
    let workspace = &facts.site.workspace;
    let home = facts
        .colony
        .environ
        .home()
        .and_then(|home| home.canonicalize().ok());
    if home.as_ref() != Some(workspace) && workspace.parent().is_some() {
        return Ok(());
    }
    let message = format!(
        "the workspace is {}, so a sandbox would protect nothing",
        workspace.display()
    );
    Err(Problem::of(Kind::Sandbox, message).hint("run it in a project's folder"))
}

/// The path, and where it really is. A missing one is left out with a warning.
fn opened(
    path: PathBuf,
    entry: &Sourced<String>,
    untrusted: &[PathBuf],
    findings: &mut Findings,
) -> Vec<PathBuf> {
    let at = entry.origin.at.as_ref();
    let shown = path.display();
    let Ok(real) = path.canonicalize() else {
        let problem = Problem::of(
            Kind::NotFound,
            format!("{shown} does not exist, so the sandbox does not have it"),
        );
        findings.warn(problem.at_some(at).hint("create it, or remove the entry"));
        return Vec::new();
    };
    if real != path && untrusted.iter().any(|dir| path.starts_with(dir)) {
        let problem = Problem::new(format!(
            "{shown} leads through a link that an agent could have made"
        ));
        findings.error(
            problem
                .at_some(at)
                .hint(format!("if {} is meant, name that", real.display())),
        );
        return Vec::new();
    }
    if real == path {
        vec![path]
    } else {
        vec![real, path]
    }
}

/// The agent's config file, and options that are paths.
fn named_by_settings(facts: &Facts<'_>, untrusted: &[PathBuf]) -> Vec<PathBuf> {
    let colony = facts.colony;
    let mut paths = Vec::from_iter(facts.layered.provider.config.get().map(PathBuf::from));
    for (name, value) in &facts.layered.params.options {
        let option = facts.layered.adapter.about().option(name);
        if option.is_some_and(|option| option.kind == OptionKind::Path) {
            paths.extend(
                value
                    .get()
                    .map(|path| colony.environ.expand(path, colony.root())),
            );
        }
    }
    let is_safe = |path: &PathBuf| {
        let may_be_planted = untrusted.iter().any(|dir| path.starts_with(dir));
        path.canonicalize()
            .is_ok_and(|real| real == *path || !may_be_planted)
    };
    paths.retain(is_safe);
    paths
}

/// Every bee's MCP config and schema, and what the links in `.paseka` lead to.
fn configuration(facts: &Facts<'_>) -> Vec<PathBuf> {
    let colony = facts.colony;
    let mut paths = Vec::new();
    for bee in colony.config.bees_as_they_are() {
        let mcp_config = bee
            .mcp_config
            .map(|file| colony.environ.expand(&file.value, colony.root()));
        let schema = bee
            .output_schema
            .map(|file| colony.config.schema_path(&file.value, &colony.environ));
        for path in mcp_config.into_iter().chain(schema) {
            paths.extend(path.canonicalize());
            paths.push(without_dots(&path));
        }
    }
    let is_made_by_runs = |entry: &walkdir::DirEntry| {
        entry.depth() == 1
            && ["runs", "worktrees"]
                .iter()
                .any(|name| entry.file_name() == *name)
    };
    for entry in WalkDir::new(colony.config.dir())
        .into_iter()
        .filter_entry(|entry| !is_made_by_runs(entry))
        .flatten()
    {
        if entry.path_is_symlink() {
            paths.extend(entry.path().canonicalize());
        }
    }
    paths
}
