//! Making and building an adapter's crate, and turning runs into its cases.

mod build;
pub mod from_run;

use std::path::{Path, PathBuf};

pub use build::build;

use crate::adapter::{builtin, is_id};
use crate::base::files;
use crate::base::problem::Problem;

/// `cargo package` leaves out a folder that has a `Cargo.toml`, so the manifests have other names here.
const TEMPLATES: [(&str, &str); 5] = [
    (
        "Cargo.toml",
        include_str!("../../../templates/adapter/manifest.toml"),
    ),
    (
        "sdk/Cargo.toml",
        include_str!("../../../templates/adapter/sdk-manifest.toml"),
    ),
    (
        "src/lib.rs",
        include_str!("../../../templates/adapter/lib.rs"),
    ),
    (
        "cases/basic.yaml",
        include_str!("../../../templates/adapter/cases.yaml"),
    ),
    (".gitignore", "/target\n"),
];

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
    for (path, text) in builtin::SDK {
        files::create_unless_present(&dir.join(path), text.as_bytes())?;
    }
    Ok(dir.canonicalize().unwrap_or(dir))
}

/// Whether [`new_crate`] made this folder.
pub fn is_crate(dir: &Path) -> bool {
    dir.join("Cargo.toml").exists() && dir.join("sdk").is_dir()
}
