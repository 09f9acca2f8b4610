//! Developer tasks: `cargo xtask TASK`.

mod adapters;
mod agents_table;
mod bench;
mod dist;
mod fuzz;
mod real;
mod tools;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "\
usage: cargo xtask TASK
  adapters         rebuild the built-in components whose sources changed, and their index
  real [FILTER…]   install the outside programs, and run the tests that need them
  bench [FILTER]   measure the release build
  fuzz [SECONDS [TARGET...]]
                   fuzz each parser for this long (default 20)
  dist             make a release archive in dist/
  check-install    install from a git URL and from the packaged crate, and use both binaries";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    std::env::set_current_dir(root())?;
    match args.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("adapters", [])) => adapters::rebuild(),
        Some(("real", filters)) => real::run(filters),
        Some(("bench", filter)) => bench::run(filter.first().map_or("", String::as_str)),
        Some(("fuzz", [])) => fuzz::run("20", &[]),
        Some(("fuzz", [seconds, targets @ ..])) => fuzz::run(seconds, targets),
        Some(("dist", [])) => dist::archive(),
        Some(("check-install", [])) => dist::check_install(),
        _ => bail!(USAGE),
    }
}

/// The workspace that `cargo` was run in. A shared target folder may hold a build from another checkout.
fn root() -> PathBuf {
    let own = std::env::var_os("CARGO_MANIFEST_DIR")
        .map_or_else(|| env!("CARGO_MANIFEST_DIR").into(), PathBuf::from);
    own.parent().unwrap_or(Path::new(".")).into()
}

fn target_dir() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

fn command(program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}

/// Cargo, without the variables that describe this package. Build scripts that watch them would rerun.
fn cargo(args: &[&str]) -> Command {
    let mut cargo = command(std::env::var_os("CARGO").unwrap_or("cargo".into()), args);
    let own = |name: &String| {
        [
            "CARGO_PKG_",
            "CARGO_MANIFEST_",
            "CARGO_BIN_",
            "CARGO_CRATE_",
        ]
        .iter()
        .any(|prefix| name.starts_with(prefix))
    };
    for name in std::env::vars_os()
        .filter_map(|(name, _)| name.into_string().ok())
        .filter(own)
    {
        cargo.env_remove(name);
    }
    cargo
}

fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stderr(Stdio::inherit())
        .output()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(
        output.status.success(),
        "{command:?} ended with {}",
        output.status
    );
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

/// Builds the binary, and gives its path.
fn paseka(release: bool) -> Result<PathBuf> {
    run(cargo(&["build", "--package", "paseka"]).args(release.then_some("--release")))?;
    Ok(target_dir().join(if release {
        "release/paseka"
    } else {
        "debug/paseka"
    }))
}
