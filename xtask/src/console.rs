//! The Console's page: its committed bundle, and the checks of its sources.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::process::{command, run};
use crate::workspace::root;
use crate::{files, tools};

const SOURCE_DIR: &str = "console";
const BUNDLE_DIR: &str = "host/page";
/// It has one hash of the sources and the bundle, so that staleness shows without Node.
const RECEIPT: &str = "host/page/.sha256";

pub fn rebuild() -> Result<()> {
    install_packages()?;
    npm(&["run", "build"])?;
    fs::write(root().join(RECEIPT), fingerprint()?)?;
    Ok(())
}

/// Checks types and lints, runs the unit tests, and makes sure that a build gives the committed bundle.
pub fn check() -> Result<()> {
    install_packages()?;
    npm(&["run", "check"])?;
    npm(&["test"])?;
    npm(&["run", "build"])?;
    ensure!(
        is_current()?,
        "the committed page is not what its sources give; run `cargo xtask console`"
    );
    Ok(())
}

fn install_packages() -> Result<()> {
    tools::install_node()?;
    npm(&[
        "clean-install",
        "--no-audit",
        "--no-fund",
        "--ignore-scripts",
    ])
}

fn npm(args: &[&str]) -> Result<()> {
    let mut npm = command("npm", args);
    npm.current_dir(root().join(SOURCE_DIR));
    npm.env("PATH", tools::search_path()?);
    run(&mut npm)
}

fn is_current() -> Result<bool> {
    let receipt = files::read_with_lf(&root().join(RECEIPT)).unwrap_or_default();
    Ok(receipt == fingerprint()?)
}

fn fingerprint() -> Result<String> {
    let root = root();
    let mut hash = Sha256::new();
    for dir in [SOURCE_DIR, BUNDLE_DIR] {
        for path in visible_files(&root.join(dir)) {
            let text = files::read_with_lf(&path)?;
            let name = path.strip_prefix(&root)?;
            hash.update(format!("{} {}\n{text}", name.display(), text.len()));
        }
    }
    Ok(hex::encode(hash.finalize()) + "\n")
}

fn visible_files(dir: &Path) -> Vec<PathBuf> {
    let counts = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        name != "node_modules" && !name.starts_with('.')
    };
    let entries = WalkDir::new(dir)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(counts);
    let files = entries
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files.map(walkdir::DirEntry::into_path).collect()
}

#[test]
fn the_page_is_as_new_as_its_sources() {
    assert!(is_current().unwrap(), "run `cargo xtask console`");
}
