//! The well-known folders of toolchains, which a sandbox shows without their credential files.

use std::path::{Path, PathBuf};

use crate::base::environ::Environ;
use crate::process::Mounts;

/// Below the home folder. A folder that a package manager writes its cache to is not among them,
/// since the private home has its own.
const FOLDERS: [&str; 30] = [
    ".asdf",
    ".bun/bin",
    ".cargo/bin",
    ".cargo/env",
    ".deno/bin",
    ".fnm",
    ".ghcup",
    ".goenv",
    ".local/pipx/venvs",
    ".local/share/fnm",
    ".local/share/mise",
    ".local/share/pipx/venvs",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".nodenv",
    ".npm-global",
    ".nvm",
    ".pyenv",
    ".rbenv",
    ".rustup",
    ".rvm",
    ".rye/py",
    ".sdkman/candidates",
    ".tool-versions",
    ".volta",
    "anaconda3",
    "go/bin",
    "mambaforge",
    "miniconda3",
    "miniforge3",
];

/// Each names a toolchain's folder. They pass `env_mode: strict` into a sandbox.
pub const VARIABLES: [&str; 12] = [
    "ASDF_DATA_DIR",
    "ASDF_DIR",
    "CONDA_PREFIX",
    "DOTNET_ROOT",
    "GOROOT",
    "JAVA_HOME",
    "MISE_DATA_DIR",
    "NVM_DIR",
    "PYENV_ROOT",
    "RBENV_ROOT",
    "RUSTUP_HOME",
    "VOLTA_HOME",
];

/// These choose among a toolchain's versions, and pass too.
pub const VERSION_VARIABLES: [&str; 3] = ["PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN"];

/// Where an installation may keep the login of a registry.
const CREDENTIAL_FILES: [&str; 8] = [
    ".condarc",
    ".npmrc",
    "condarc",
    "credentials",
    "credentials.toml",
    "etc/npmrc",
    "pip.conf",
    "user/rvmrc",
];

/// Those that exist or not, in the usual places and where the variables say.
pub(super) fn folders(environ: &Environ) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    if let Some(home) = environ.home() {
        folders.extend(FOLDERS.iter().map(|folder| home.join(folder)));
    }
    for name in VARIABLES {
        folders.extend(environ.get(name).map(PathBuf::from));
    }
    folders.retain(|folder| folder.is_absolute());
    folders
}

pub(super) fn hide_credentials(installation: &Path, mounts: &mut Mounts) {
    for name in CREDENTIAL_FILES {
        mounts.hide(&installation.join(name));
    }
}
