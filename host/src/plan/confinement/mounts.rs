//! The mounts of a launch's sandbox.

use std::path::{Path, PathBuf};

use super::Confinement;
use super::paths::checkout_around;
use super::variables::BUNDLE;
use crate::base::environ::search;
use crate::config::DIR;
use crate::git::Repository;
use crate::plan::{Site, Spec, Worktree};
use crate::process::{Access, Mounts};
use crate::sandbox::Installer;

/// The host's folders that a sandbox shows in place of others. The run makes them.
pub struct Inside {
    /// In place of the run's private folder. It has a control socket that takes only an agent's calls.
    pub private: PathBuf,
    pub bundle: PathBuf,
    /// In place of each hidden file.
    pub blank: PathBuf,
    /// In place of the repository's settings, if those have a login.
    pub git_settings: PathBuf,
    /// In place of the worktree's git folder.
    pub private_git: PathBuf,
}

impl Inside {
    pub fn of(site: &Site) -> Self {
        let private = site.private.join(".in");
        Self {
            bundle: private.join(BUNDLE),
            blank: private.join(".blank"),
            git_settings: private.join(".git-settings"),
            private_git: site
                .store
                .confined_dir(&site.trace_id)
                .join(format!("{}.git", site.agent_id)),
            private,
        }
    }
}

/// A program with its arguments.
pub type Command<'a> = (&'a Path, &'a [String]);

/// For the agent, or for other commands in its place. `home` is one of the confinement's two.
pub fn mounts(
    spec: &Spec,
    confinement: &Confinement,
    home: &Path,
    commands: &[Command<'_>],
) -> Mounts {
    let mut builder = Builder::new(spec, confinement, Some(home));
    builder.add_workspace();
    builder.add_programs(commands);
    builder.add_own_folders();
    builder.close_what_is_the_hosts();
    builder.mounts
}

/// For asking a program a question. It has an empty home, and of `dir` it sees only the files
/// that tell a version manager which version to run.
pub fn tool_mounts(spec: &Spec, confinement: &Confinement, program: &Path, dir: &Path) -> Mounts {
    const VERSION_FILES: [&str; 6] = [
        ".tool-versions",
        ".nvmrc",
        ".node-version",
        ".python-version",
        "mise.toml",
        "package.json",
    ];
    let mut builder = Builder::new(spec, confinement, None);
    builder.mounts.add(Access::Temporary, dir);
    for name in VERSION_FILES {
        builder.mounts.show_if_real(&dir.join(name));
    }
    // An agent that the project itself has installed needs its packages.
    builder.mounts.show_if_real(&dir.join("node_modules"));
    builder.add_programs(&[(program, &spec.agent.prefix)]);
    builder.mounts
}

struct Builder<'a> {
    spec: &'a Spec,
    confinement: &'a Confinement,
    inside: Inside,
    mounts: Mounts,
}

impl<'a> Builder<'a> {
    /// Without a private home it has one in memory.
    fn new(spec: &'a Spec, confinement: &'a Confinement, private_home: Option<&Path>) -> Self {
        let mut mounts = confinement.base_mounts.clone();
        if let Some(home) = spec.environ.home().filter(|home| home.parent().is_some()) {
            match private_home {
                Some(private) => mounts.add_from(Access::Write, private, home),
                None => mounts.add(Access::Temporary, home),
            }
        }
        for path in &confinement.paths.read {
            mounts.show(path);
        }
        Self {
            spec,
            confinement,
            inside: Inside::of(&spec.site),
            mounts,
        }
    }

    fn add_workspace(&mut self) {
        let site = &self.spec.site;
        match &site.worktree {
            Some(tree) => self.add_worktree(tree),
            None => self.add_root(),
        }
        for path in &self.confinement.paths.write {
            self.mounts.add(Access::Write, path);
        }
        for path in &self.confinement.paths.read {
            self.mounts.protect(path);
        }
    }

    /// A sector's agent can read the rest of its checkout.
    fn add_root(&mut self) {
        let site = &self.spec.site;
        if let Some(root) = &site.colony_root {
            self.mounts.show(root);
        }
        if let Some(checkout) = checkout_around(&site.workspace, &self.spec.environ) {
            self.mounts.show(&checkout.top);
            self.mounts.show(&checkout.common_dir);
            checkout.show_objects(&mut self.mounts);
        }
        self.mounts.add(Access::Write, &site.workspace);
    }

    fn add_worktree(&mut self, tree: &Worktree) {
        let site = &self.spec.site;
        let Some(main) = Repository::containing(&site.root) else {
            return;
        };
        let holds_the_home = self
            .spec
            .environ
            .home()
            .is_some_and(|home| home.starts_with(&main.top));
        if !self.mounts.shows(&main.top) && !holds_the_home {
            self.mounts.add(Access::Hidden, &main.top);
        }
        main.show_objects(&mut self.mounts);

        self.mounts.add(Access::Write, &tree.path);
        self.mounts.add(Access::Read, tree.path.join(".git"));
        let git_dir = match Repository::at(&tree.path) {
            Some(checkout) => checkout.git_dir,
            None => main.common_dir.join("worktrees").join(&site.trace_id),
        };
        self.mounts
            .add_from(Access::Write, &self.inside.private_git, &git_dir);
        let of_submodules = git_dir.join("modules");
        if of_submodules.is_dir() {
            self.mounts.add(Access::Read, of_submodules);
        }
    }

    fn add_programs(&mut self, commands: &[Command<'_>]) {
        let variables = &self.spec.agent.base_env.variables;
        let installer = Installer {
            environ: &self.spec.environ,
            variables,
            untrusted: &self.confinement.untrusted,
        };
        for (program, args) in commands {
            installer.add_command(program, args, &mut self.mounts);
        }
        let git = [String::from("git")];
        let servers = self
            .confinement
            .server_commands
            .iter()
            .map(|words| crate::plan::mcp::without_wrapper(words));
        for (name, args) in servers
            .chain([&git[..]])
            .filter_map(<[String]>::split_first)
        {
            let is_a_path = name.starts_with('/');
            let program = if is_a_path {
                Some(name.into())
            } else {
                search(variables, name)
            };
            if let Some(program) = program {
                installer.add_command(&program, args, &mut self.mounts);
            }
        }
    }

    fn add_own_folders(&mut self) {
        let site = &self.spec.site;
        self.mounts
            .add_from(Access::Write, site.run.outputs_dir(), &site.run.path);
        self.mounts.add(Access::Write, site.artifacts_dir());

        if let Some(dir) = &self.spec.agent.briefing.skills_dir {
            self.mounts.add(Access::Read, dir);
        }
        self.mounts
            .add_from(Access::Read, &self.inside.private, &site.private);
        self.mounts
            .add(Access::Write, &self.spec.agent.briefing.private_dir);

        // An agent may keep its session in the directory of the run that began it.
        if let Some(resumed) = &self.spec.resumed {
            let folders = resumed
                .first_run
                .agents_own()
                .into_iter()
                .map(|name| resumed.first_run.file(&name));
            for folder in folders.filter(|path| path.is_dir()) {
                self.mounts.add(Access::Write, folder);
            }
        }
    }

    /// This comes last, so that no line of a colony opens these by the way.
    fn close_what_is_the_hosts(&mut self) {
        let site = &self.spec.site;
        let environ = &self.spec.environ;
        let root = &site.root;
        self.mounts.protect(&self.spec.runner.binary);
        self.mounts.protect(&root.join(DIR));
        for path in &self.confinement.paths.configuration {
            self.mounts.protect(path);
        }
        if let Some(checkout) = Repository::containing(root) {
            self.close_git(&checkout);
        }

        let made_by_runs = ["runs", "worktrees"].map(|name| root.join(DIR).join(name));
        let own_folders = [
            environ.state_dir(),
            environ.cache_dir(),
            environ.config_dir(),
            Some(environ.runtime_dir()),
        ];
        for folder in made_by_runs
            .into_iter()
            .chain(own_folders.into_iter().flatten())
        {
            self.mounts.hide(&folder);
        }
        if !root.starts_with(&site.worktrees_dir) {
            self.mounts.hide(&site.worktrees_dir);
        }
        for path in self.confinement.paths.hidden(&site.workspace) {
            self.mounts.hide_behind(&self.inside.blank, &path);
        }
    }

    fn close_git(&mut self, checkout: &Repository) {
        for path in [&checkout.top.join(".git"), &checkout.common_dir] {
            self.mounts.protect(path);
        }
        let settings = checkout.common_dir.join("config");
        if self.mounts.shows(&settings) && checkout.settings_without_logins().is_some() {
            self.mounts
                .add_from(Access::Read, &self.inside.git_settings, settings);
        }
    }
}
