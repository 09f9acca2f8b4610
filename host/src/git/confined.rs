//! Git for a tree that a confined agent wrote. Whatever that tree makes git run is confined too.

use std::path::{Path, PathBuf};

use super::{Git, Guarded, Portable, Repository};
use crate::base::bounds::Bounds;
use crate::base::environ::{Environ, is_essential};
use crate::base::problem::Problem;
use crate::process::{Access, Mounts, Runner};
use crate::sandbox::{self, Installer};

/// A sandbox for git alone, with no network and an empty home.
pub struct GitSandbox {
    runner: Runner,
    settings: Portable,
}

impl GitSandbox {
    /// It sees the checkout, and can change only the `scratch` folders.
    pub fn start(
        environ: &Environ,
        runner: &Runner,
        bounds: &Bounds,
        checkout: &Repository,
        scratch: &[&Path],
    ) -> Result<Self, Problem> {
        let settings = Portable::read(environ, runner, &checkout.top, bounds);
        let mut mounts = sandbox::base_mounts(environ, runner);
        let installer = Installer {
            environ,
            variables: &environ.variables,
            untrusted: std::slice::from_ref(&checkout.top),
        };
        for name in ["git", "git-lfs"] {
            if let Some(program) = environ.which(name, &checkout.top) {
                installer.add_command(&program, &[], &mut mounts);
            }
        }
        mounts.show(&checkout.top);
        mounts.show(&checkout.common_dir);
        checkout.show_objects(&mut mounts);
        if let Some(excludes) = settings
            .excludes
            .as_ref()
            .filter(|path| !path.starts_with(&checkout.top))
        {
            mounts.show(excludes);
        }
        for folder in scratch {
            mounts.add(Access::Write, folder);
        }
        Ok(Self {
            runner: sandbox::start(environ, runner, &mounts)?,
            settings,
        })
    }

    pub fn confine(&self, mut guarded: Guarded) -> Guarded {
        self.confine_git(&mut guarded.git);
        guarded
    }

    pub(super) fn confine_git(&self, git: &mut Git) {
        git.runner = self.runner.clone();
        git.program.env.retain(|name, _| {
            let name = name.to_string_lossy();
            let is_of_the_users_config = name.starts_with("GIT_CONFIG");
            let is_the_launchers = name.starts_with("PASEKA_") && !name.starts_with("PASEKA_GIT_");
            (is_essential(&name) || name.starts_with("GIT_"))
                && !is_of_the_users_config
                && !is_the_launchers
        });
        for name in ["HOME", "TMPDIR"] {
            git.set_variable(name, "/tmp");
        }

        // Every other user's files belong to nobody in a sandbox.
        git.configure("safe.directory=*");
        git.configure("lfs.storage=/tmp/lfs");
        for (key, value) in &self.settings.behaviour {
            git.configure(&format!("{key}={value}"));
        }
        if let Some(excludes) = &self.settings.excludes {
            git.configure(&format!("core.excludesFile={}", excludes.display()));
        }
    }
}

impl Repository {
    /// Shows the folders that have the repository's objects, those that it borrows too.
    pub fn show_objects(&self, mounts: &mut Mounts) {
        const DEEPEST_BORROWING: usize = 5;
        let mut folders: Vec<PathBuf> = vec![self.common_dir.join("objects")];
        for _ in 0..=DEEPEST_BORROWING {
            for folder in std::mem::take(&mut folders) {
                mounts.show(&folder);
                let alternates =
                    std::fs::read_to_string(folder.join("info/alternates")).unwrap_or_default();
                let named = alternates
                    .lines()
                    .filter(|line| !line.is_empty() && !line.starts_with('#'));
                folders.extend(named.filter_map(|line| folder.join(line).canonicalize().ok()));
            }
        }
    }
}
