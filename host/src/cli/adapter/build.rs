//! `paseka adapter build`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

use crate::base::problem::{Doing, Problem, Result};
use crate::base::{files, text};
use crate::cli::global::Global;
use crate::cli::output::{self, DIM, paint};

const TARGET: &str = "wasm32-unknown-unknown";

/// A line of cargo's JSON messages.
#[derive(Deserialize)]
struct Artifact {
    filenames: Vec<PathBuf>,
}

pub fn run(dir: &Path, global: &Global) -> Result<u8> {
    let Some(path) = build(dir, global)? else {
        return Ok(crate::cli::FAILED);
    };
    let (component, _) = global
        .standalone()?
        .catalog
        .load_file(&path, &super::file_name(&path))?;
    let ids: Vec<&str> = component
        .agents
        .iter()
        .map(|agent| agent.id.as_str())
        .collect();
    output::note(paint(
        DIM,
        format!(
            "It serves {}, and has sha256 {}.",
            ids.join(", "),
            component.sha256
        ),
    ));
    if global.json {
        output::json(&serde_json::json!({"path": path, "sha256": component.sha256, "ids": ids}))
    } else {
        output::plain(path.display().to_string())
    }
    Ok(0)
}

/// The component's path, or `None` if cargo failed and has said why.
pub fn build(dir: &Path, global: &Global) -> Result<Option<PathBuf>> {
    let dir = dir.canonicalize().doing("open", dir)?;
    if !dir.join("Cargo.toml").exists() {
        return Err(
            Problem::new(format!("there is no Cargo.toml in {}", dir.display()))
                .hint("run this in an adapter's folder; `paseka adapter new NAME` makes one")
                .into(),
        );
    }
    let no_rust = |error| {
        Problem::new(format!("cannot run Rust's tools: {error}"))
            .hint("install Rust with rustup, and see that cargo and rustc are on PATH")
    };
    let libraries = Command::new("rustc")
        .args(["--print", "target-libdir", "--target", TARGET])
        .current_dir(&dir)
        .output()
        .map_err(no_rust)?;
    if libraries.status.success()
        && !Path::new(String::from_utf8_lossy(&libraries.stdout).trim()).is_dir()
    {
        return Err(
            Problem::new(format!("the Rust target {TARGET} is not installed"))
                .hint(format!("run `rustup target add {TARGET}`"))
                .into(),
        );
    }
    // With the paths of this machine left out, the same source gives the same digest elsewhere.
    let environ = global.standalone()?.environ;
    let cargo_home = environ
        .get("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(environ.home()?.join(".cargo")))
        .unwrap_or_default();
    let registries = cargo_home.join("registry/src");
    let crates = [registries.clone()].into_iter().chain(
        files::names(&registries)
            .into_iter()
            .map(|name| registries.join(name)),
    );
    let remaps = [(dir.clone(), ".")]
        .into_iter()
        .chain(crates.map(|registry| (registry, "crates")));
    let flags: Vec<String> = remaps
        .map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()))
        .collect();
    let mut cargo = Command::new("cargo");
    cargo
        .args([
            "build",
            "--release",
            "--target",
            TARGET,
            "--message-format=json-render-diagnostics",
        ])
        .current_dir(&dir)
        .stderr(Stdio::inherit());
    for setting in [
        format!("target.{TARGET}.linker=\"wasm-component-ld\""),
        format!("target.{TARGET}.rustflags={}", text::json(&flags)),
    ] {
        cargo.args(["--config", &setting]);
    }
    let built = cargo.output().map_err(no_rust)?;
    if !built.status.success() {
        return Ok(None);
    }
    let artifacts = built
        .stdout
        .split(|byte| *byte == b'\n')
        .filter_map(|line| serde_json::from_slice::<Artifact>(line).ok());
    let component = artifacts
        .flat_map(|artifact| artifact.filenames)
        .rfind(|file| {
            file.extension()
                .is_some_and(|extension| extension == "wasm")
        });
    Ok(Some(component.ok_or_else(|| {
        Problem::new("the crate built no .wasm file")
            .hint(r#"give it `[lib]` with `crate-type = ["cdylib"]`"#)
    })?))
}
