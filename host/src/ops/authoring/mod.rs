//! Making and building an adapter's crate, and turning runs into its cases.

mod build;
pub mod from_run;

use std::path::{Path, PathBuf};

pub use build::build;

use crate::adapter::{builtin, is_id};
use crate::base::files;
use crate::base::problem::Kind;
use crate::base::problem::Problem;

const TEMPLATES: [(&str, &str); 6] = [
    (
        "Cargo.toml",
        include_str!("../../../templates/adapter/manifest.toml"),
    ),
    (
        "src/lib.rs",
        include_str!("../../../templates/adapter/lib.rs"),
    ),
    (
        "cases/basic.yaml",
        include_str!("../../../templates/adapter/cases.yaml"),
    ),
    (
        "README.md",
        include_str!("../../../templates/adapter/README.md"),
    ),
    (
        ".github/workflows/ci.yml",
        include_str!("../../../templates/adapter/ci.yml"),
    ),
    (".gitignore", "/target\n"),
];

/// `cargo package` leaves out a folder that has a `Cargo.toml`, so the manifests have other names here.
const SDK_MANIFEST: (&str, &str) = (
    "sdk/Cargo.toml",
    include_str!("../../../templates/adapter/sdk-manifest.toml"),
);

/// Each file's path in a crate, and its text.
fn sdk_files() -> impl Iterator<Item = (&'static str, &'static str)> {
    builtin::SDK.iter().copied().chain([SDK_MANIFEST])
}

/// Writes the crate of a new adapter below `parent`, and gives its folder.
pub fn new_crate(parent: &Path, name: &str) -> Result<PathBuf, Problem> {
    if !is_id(name) {
        return Err(Problem::new(format!("`{name}` cannot be an adapter's id"))
            .hint("use up to 40 lowercase letters, digits and `-`, with a letter first"));
    }
    let dir = parent.join(name);
    if !files::names(&dir).is_empty() {
        return Err(Problem::new(format!("{} is not empty", dir.display()))
            .hint("choose another name, or another place with `-C DIR`"));
    }

    for (path, template) in TEMPLATES {
        let key = format!("{}_API_KEY", name.to_ascii_uppercase().replace('-', "_"));
        let text = template.replace("@NAME@", name).replace("@KEY@", &key);
        files::create_unless_present(&dir.join(path), text.as_bytes())?;
    }
    for (path, text) in sdk_files() {
        files::create_unless_present(&dir.join(path), text.as_bytes())?;
    }
    Ok(dir.canonicalize().unwrap_or(dir))
}

/// Makes the crate's `sdk/` and `wit/` those of this binary, and gives the paths that this has changed.
pub fn refresh_sdk(dir: &Path) -> Result<Vec<String>, Problem> {
    if !is_crate(dir) {
        let problem = Problem::of(
            Kind::NotFound,
            format!("{} has no Cargo.toml with an sdk/ beside it", dir.display()),
        );
        return Err(problem.hint("run this in a crate from `paseka adapter new`"));
    }
    let mut changed = Vec::new();
    for (name, text) in sdk_files() {
        let path = dir.join(name);
        if files::read_text(&path)?.as_deref() != Some(text) {
            files::create_parents(&path)?;
            files::replace(&path, text.as_bytes(), 0o666)?;
            changed.push(name.into());
        }
    }
    Ok(changed)
}

/// Whether [`new_crate`] made this folder.
pub fn is_crate(dir: &Path) -> bool {
    dir.join("Cargo.toml").exists() && dir.join("sdk").is_dir()
}
