//! The tests that need outside programs.

use anyhow::Result;

use crate::{cargo, command, tools};

const TEST: [&str; 6] = [
    "test",
    "--package",
    "paseka",
    "--test",
    "blackbox",
    "--locked",
];

pub fn run(filters: &[String]) -> Result<()> {
    run_with(filters, None)
}

/// `binary` stands in for the one that the tests would build. The vendors' programs and the browser call home, so all of it runs with only loopback in reach.
pub fn run_with(filters: &[String], binary: Option<&std::path::Path>) -> Result<()> {
    tools::install()?;
    // Inside there is no network to fetch an adapter's dependencies from.
    crate::run(&mut cargo(&["fetch", "--locked"]))?;
    crate::run(cargo(&TEST).arg("--no-run"))?;
    let mut test = cargo(&TEST);
    test.args(["--offline", "--", "--ignored"])
        .args(if filters.is_empty() {
            vec!["real::".into()]
        } else {
            filters.to_vec()
        });

    let mut isolated = command(
        "unshare",
        if tools::is_root() {
            &["--net"]
        } else {
            &["--net", "--map-root-user"]
        },
    );
    isolated
        .args(["sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"])
        .arg(test.get_program())
        .args(test.get_args());
    for (name, _) in test.get_envs() {
        isolated.env_remove(name);
    }
    isolated.envs(binary.map(|binary| ("PASEKA_TEST_BINARY", binary)));
    crate::run(
        isolated
            .env("PATH", tools::path()?)
            .env("PASEKA_TOOLS", tools::dir()),
    )
}
