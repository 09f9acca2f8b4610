//! Type-checking the host for macOS on Linux. zig compiles the C parts of its dependencies.

use anyhow::Result;

use crate::process::{command, run, without_package_variables};
use crate::tools;

const TARGET: &str = "aarch64-apple-darwin";

pub fn check() -> Result<()> {
    tools::install_zig()?;
    tools::install_rust_target(TARGET)?;
    let mut check = without_package_variables(command(
        "cargo-zigbuild",
        &["check", "--locked", "--package", "paseka"],
    ));
    check.args(["--target", TARGET]);
    check.env("PATH", tools::search_path_with_zig()?);
    run(&mut check)
}
