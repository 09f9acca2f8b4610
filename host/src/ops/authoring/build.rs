//! Building an adapter's crate with cargo.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::base::environ::Environ;
use crate::base::problem::{Doing, Kind, Problem};
use crate::base::{files, text};

const TARGET: &str = "wasm32-unknown-unknown";

/// A line of cargo's JSON messages.
#[derive(Deserialize)]
struct Artifact {
    filenames: Vec<PathBuf>,
}

/// The component's path, or `None` if cargo failed and has said why.
pub fn build(dir: &Path, environ: &Environ) -> Result<Option<PathBuf>, Problem> {
    let dir = dir.canonicalize().doing("open", dir)?;
    if !dir.join("Cargo.toml").exists() {
        let message = format!("there is no Cargo.toml in {}", dir.display());
        return Err(Problem::of(Kind::NotFound, message)
            .hint("run this in an adapter's folder; `paseka adapter new NAME` makes one"));
    }
    require_target(&dir)?;

    let linker = format!("target.{TARGET}.linker=\"wasm-component-ld\"");
    let flags = text::json(&path_remaps(&dir, environ));
    let built = Command::new("cargo")
        .args(["build", "--release", "--target", TARGET])
        .arg("--message-format=json-render-diagnostics")
        .args(["--config", &linker])
        .args(["--config", &format!("target.{TARGET}.rustflags={flags}")])
        .current_dir(&dir)
        .stderr(Stdio::inherit())
        .output()
        .map_err(no_rust)?;
    if !built.status.success() {
        return Ok(None);
    }

    match last_component(&built.stdout) {
        Some(path) => Ok(Some(path)),
        None => Err(Problem::new("the crate built no .wasm file")
            .hint(r#"give it `[lib]` with `crate-type = ["cdylib"]`"#)),
    }
}

fn require_target(dir: &Path) -> Result<(), Problem> {
    let answer = Command::new("rustc")
        .args(["--print", "target-libdir", "--target", TARGET])
        .current_dir(dir)
        .output()
        .map_err(no_rust)?;
    let libraries = String::from_utf8_lossy(&answer.stdout);
    if answer.status.success() && !Path::new(libraries.trim()).is_dir() {
        let message = format!("the Rust target {TARGET} is not installed");
        return Err(Problem::of(Kind::ExecutableMissing, message)
            .hint(format!("run `rustup target add {TARGET}`")));
    }
    Ok(())
}

/// With the paths of this machine left out, the same source gives the same digest elsewhere.
fn path_remaps(dir: &Path, environ: &Environ) -> Vec<String> {
    let cargo_home = match environ.get("CARGO_HOME") {
        Some(path) => PathBuf::from(path),
        None => environ.home().unwrap_or_default().join(".cargo"),
    };
    let registries = cargo_home.join("registry/src");
    let remap = |from: &Path, to: &str| format!("--remap-path-prefix={}={to}", from.display());

    let mut flags = vec![remap(dir, "."), remap(&registries, "crates")];
    for name in files::names(&registries) {
        flags.push(remap(&registries.join(name), "crates"));
    }
    flags
}

fn last_component(messages: &[u8]) -> Option<PathBuf> {
    let mut built = Vec::new();
    for line in messages.split(|byte| *byte == b'\n') {
        if let Ok(artifact) = serde_json::from_slice::<Artifact>(line) {
            built.extend(artifact.filenames);
        }
    }
    built.retain(|file| file.extension().is_some_and(|ending| ending == "wasm"));
    built.pop()
}

fn no_rust(error: std::io::Error) -> Problem {
    Problem::of(
        Kind::ExecutableMissing,
        format!("cannot run Rust's tools: {error}"),
    )
    .hint("install Rust with rustup, and see that cargo and rustc are on PATH")
}
