//! Writing adapters with real toolchains, and the commands in the manual.

use std::time::Duration;

use super::{registry::registry, tools};
use crate::support::*;

/// Compiling a crate, or a Python interpreter in a debug build, takes minutes.
const BUILD_PATIENCE: Duration = Duration::from_secs(1500);

/// A folder in which Rust works, from the crates that are already on this machine.
fn workshop() -> Colony {
    let own = |name: &str, default: &str| {
        std::env::var(name)
            .unwrap_or_else(|_| format!("{}/{default}", std::env::var("HOME").unwrap()))
    };
    let folder = Colony::folder()
        .with_tools()
        .env("CARGO_HOME", &own("CARGO_HOME", ".cargo"))
        .env("RUSTUP_HOME", &own("RUSTUP_HOME", ".rustup"));
    folder.write(
        folder.home.join(".gitconfig"),
        "[user]\nname = test\nemail = test@colony.invalid\n",
    );
    folder
        .env("CARGO_NET_OFFLINE", "true")
        .env(
            "CARGO_TARGET_DIR",
            &format!("{}/authors", env!("CARGO_TARGET_TMPDIR")),
        )
        .env("PASEKA_COMPILE_TIMEOUT", "20m")
}

fn slowly(folder: &Colony, code: &str) -> Done {
    Running::start(&mut folder.command("sh", &["-exc", code]), b"")
        .wait_within(BUILD_PATIENCE)
        .ok()
}

/// The `sh` blocks of a page.
pub fn commands(page: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository().join(page)).unwrap();
    let blocks = Vec::from_iter(
        page.split("```sh\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap().to_owned()),
    );
    assert!(!blocks.is_empty());
    blocks
}

#[test]
#[ignore = "needs Rust's wasm target and docker-registry"]
fn the_tutorial_goes_from_a_new_adapter_to_a_run_in_a_fresh_clone() {
    let folder = workshop();
    let (_server, host) = registry(&folder, "");
    let done = slowly(
        &folder.env("REGISTRY", &host),
        &commands("docs/adapters.md").concat(),
    );
    has_all(&done.stdout, &[" passed, 0 failed", "fetched mytool 0.1.0"]);
    assert!(
        done.stdout.ends_with("MYTOOL SAYS: FROM A FRESH CLONE\n"),
        "{done:?}"
    );
}

/// `.ci/run` has the README's cargo commands.
#[test]
#[ignore = "needs git"]
fn the_readmes_commands_work_and_its_samples_are_current() {
    let (folder, readme) = (
        workshop(),
        std::fs::read_to_string(repository().join("README.md")).unwrap(),
    );
    slowly(
        &folder,
        &commands("README.md")
            .into_iter()
            .filter(|block| !block.contains("cargo "))
            .collect::<String>(),
    );
    let explained = Colony::copy_of("examples/hello")
        .run("doctor --explain builder --profile careful")
        .ok()
        .stdout;
    let manual = std::fs::read_to_string(repository().join("docs/configuration.md")).unwrap();
    has_all(&manual, &[explained.split("\n\n").next().unwrap()]);
    let sample = readme
        .split("```rust\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    slowly(&folder, "paseka adapter new sample");
    folder.write("sample/src/lib.rs", sample);
    slowly(&folder, "cd sample; rm -r cases; paseka adapter test");
}

#[test]
#[ignore = "needs Rust's wasm target"]
fn a_plain_wasip2_build_loads() {
    let code = "paseka adapter new plain; cd plain; cargo build --release --target wasm32-wasip2
        paseka adapter test $CARGO_TARGET_DIR/wasm32-wasip2/release/adapter_plain.wasm";
    has_all(&slowly(&workshop(), code).stdout, &["15 passed, 0 failed"]);
}

/// Runs the commands of an example's README, but for the one that installs its tools.
fn example_passes_the_kit_and_runs(name: &str) {
    let steps = commands(&format!("examples/{name}/README.md")).concat();
    let steps = Vec::from_iter(steps.lines().filter(|line| !line.contains(" install "))).join("\n");
    // Each build of it has another digest, so it stays out of the shared compile cache.
    let copy = format!(
        "export XDG_CACHE_HOME=$HOME TMPDIR=$HOME; mkdir examples; cp -R '{0}/wit' .; cp -R '{0}/examples/{name}' examples; cd examples/*",
        repository().display()
    );
    has_all(
        &slowly(&workshop(), &format!("{copy}\n{steps}")).stdout,
        &[" passed, 0 failed", "\nHELLO\n"],
    );
}

#[test]
#[ignore = "needs componentize-py"]
fn an_adapter_in_python_passes_the_kit_and_runs() {
    example_passes_the_kit_and_runs("python-adapter");
}

#[test]
#[ignore = "needs jco"]
fn an_adapter_in_javascript_passes_the_kit_and_runs() {
    example_passes_the_kit_and_runs("javascript-adapter");
}

#[test]
#[ignore = "needs the ACP schema and jsonschema"]
fn every_acp_frame_fits_the_official_schema() {
    let (acp, schema) = (
        repository().join("adapters/acp"),
        tools().join("npm/node_modules/@agentclientprotocol/sdk/schema/v1/schema.json"),
    );
    let code = format!(
        "paseka adapter test acp --cases '{0}/cases' --json | python3 '{0}/check_frames.py' '{1}'",
        acp.display(),
        schema.display()
    );
    has_all(&slowly(&workshop(), &code).stdout, &[" 0 problems"]);
}
