//! The tests that need outside programs.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::process::{cargo, command, run};
use crate::tools;

const BLACKBOX_TEST_ARGS: [&str; 6] = [
    "test",
    "--package",
    "paseka",
    "--test",
    "blackbox",
    "--locked",
];
const DEFAULT_FILTER: &str = "real::";

/// `binary` stands in for the one that the tests would build.
pub fn run_tests(filters: &[String], binary: Option<&Path>) -> Result<()> {
    tools::install()?;
    // The tests have no network to fetch an adapter's dependencies from.
    run(&mut cargo(&["fetch", "--locked"]))?;
    run(cargo(&BLACKBOX_TEST_ARGS).arg("--no-run"))?;

    let mut tests = cargo(&BLACKBOX_TEST_ARGS);
    tests.args(["--offline", "--", "--ignored"]);
    // Many of them wait for an agent's retries or for a server, and leave a core idle meanwhile.
    let threads = std::thread::available_parallelism()?.get() * 2;
    tests.arg(format!("--test-threads={threads}"));
    if filters.is_empty() {
        tests.arg(DEFAULT_FILTER);
    } else {
        tests.args(filters);
    }

    // The vendors' programs and the browser call home.
    let mut isolated = with_only_loopback(&tests);
    if let Some(binary) = binary {
        isolated.env("PASEKA_TEST_BINARY", binary);
    }
    isolated.env("PATH", tools::search_path()?);
    isolated.env("PASEKA_TOOLS", tools::dir());
    run(&mut isolated)
}

/// The same Cargo command, in a network namespace of its own.
fn with_only_loopback(cargo_command: &Command) -> Command {
    let mut unshare = command("unshare", &["--net"]);
    if !tools::is_root() {
        unshare.arg("--map-root-user");
    }
    unshare.args(["sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
    unshare.arg(cargo_command.get_program());
    unshare.args(cargo_command.get_args());

    // `cargo()` only removes variables, and sets none.
    for (name, _) in cargo_command.get_envs() {
        unshare.env_remove(name);
    }
    unshare
}
