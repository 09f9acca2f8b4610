//! Developer tasks: `cargo xtask TASK`.

mod adapters;
mod agents_table;
mod bench;
mod console;
mod dist;
mod files;
mod fuzz;
mod macos;
mod process;
mod real;
mod soak;
mod tools;
mod workspace;

use anyhow::{Result, bail};

const USAGE: &str = "\
usage: cargo xtask TASK
  adapters         rebuild the built-in components whose sources changed, and their index
  console          rebuild the Console's page
  check-console    check the page's types, lints and unit tests, and that its bundle is current
  tools            install the outside programs
  real [FILTER…]   install the outside programs, and run the tests that need them
  bench [FILTER]   measure the release build
  soak [TASKS [SEED]]
                   queue this many tasks (default 2000) among kills, a full disk, merges and prunes
  fuzz [SECONDS [TARGET...]]
                   fuzz each parser for this long (default 20)
  check-macos      type-check the host for macOS
  dist             make a release archive in dist/
  check-install    install from a git URL and from the packaged crate, and use both binaries";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    std::env::set_current_dir(workspace::root())?;

    let Some((task, task_args)) = args.split_first() else {
        bail!(USAGE);
    };
    match (task.as_str(), task_args) {
        ("adapters", []) => adapters::rebuild(),
        ("console", []) => console::rebuild(),
        ("tools", []) => tools::install(),
        ("check-console", []) => console::check(),
        ("check-macos", []) => macos::check(),
        ("real", filters) => real::run_tests(filters, None),
        ("bench", []) => bench::run_matching(""),
        ("bench", [filter, ..]) => bench::run_matching(filter),
        ("fuzz", []) => fuzz::run_targets(fuzz::DEFAULT_SECONDS, &[]),
        ("fuzz", [seconds, targets @ ..]) => fuzz::run_targets(seconds, targets),
        ("soak", args) => soak::run_in_a_namespace(args),
        (soak::INNER_TASK, [paseka, args @ ..]) => soak::run(paseka.as_ref(), args),
        ("dist", []) => dist::archive(),
        ("check-install", []) => dist::check_install(),
        _ => bail!(USAGE),
    }
}
