//! The workspace's folders, and its binary.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::process::{cargo, run};

/// The workspace that `cargo` was run in. A shared target folder may hold a build from another
/// checkout, so the path that was compiled in is only a fallback.
pub fn root() -> PathBuf {
    let xtask_dir = match env::var_os("CARGO_MANIFEST_DIR") {
        Some(dir) => PathBuf::from(dir),
        None => PathBuf::from(env!("CARGO_MANIFEST_DIR")),
    };
    xtask_dir.parent().unwrap_or(Path::new(".")).to_owned()
}

pub fn target_dir() -> PathBuf {
    let dir = env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    root().join(dir)
}

/// Builds the debug binary, and gives its path.
pub fn build_debug_binary() -> Result<PathBuf> {
    run(&mut cargo(&["build", "--package", "paseka"]))?;
    Ok(target_dir().join("debug/paseka"))
}

/// Builds the release binary, and gives its path.
pub fn build_release_binary() -> Result<PathBuf> {
    run(&mut cargo(&["build", "--package", "paseka", "--release"]))?;
    Ok(target_dir().join("release/paseka"))
}
