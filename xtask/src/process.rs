//! Running other programs.

use std::env;
use std::ffi::OsStr;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// How the variables start that Cargo sets to describe the package that it runs.
const PACKAGE_VARIABLE_PREFIXES: [&str; 4] = [
    "CARGO_PKG_",
    "CARGO_MANIFEST_",
    "CARGO_BIN_",
    "CARGO_CRATE_",
];

pub fn command(program: impl AsRef<OsStr>, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}

pub fn cargo(args: &[&str]) -> Command {
    let program = env::var_os("CARGO").unwrap_or("cargo".into());
    without_package_variables(command(program, args))
}

/// Build scripts that watch the variables which describe this package would rerun.
pub fn without_package_variables(mut command: Command) -> Command {
    for (name, _) in env::vars_os() {
        if describes_this_package(&name) {
            command.env_remove(name);
        }
    }
    command
}

fn describes_this_package(variable: &OsStr) -> bool {
    let Some(name) = variable.to_str() else {
        return false;
    };
    PACKAGE_VARIABLE_PREFIXES
        .iter()
        .any(|prefix| name.starts_with(prefix))
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}

/// Runs a command that must succeed, and gives its trimmed stdout.
pub fn output(command: &mut Command) -> Result<String> {
    command.stderr(Stdio::inherit());
    let output = command
        .output()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    let status = output.status;
    ensure!(status.success(), "{command:?} ended with {status}");

    let stdout = String::from_utf8(output.stdout)?;
    Ok(stdout.trim().to_owned())
}
