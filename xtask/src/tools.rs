//! Installing the outside programs that some tests need.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::{command, output, root, run};

pub const WASM_TARGETS: [&str; 2] = ["wasm32-unknown-unknown", "wasm32-wasip2"];

/// Each is its makers' own package.
const NPM: [&str; 8] = [
    "@anthropic-ai/claude-code@2.1.358",
    "@earendil-works/pi-coding-agent@1.10.0",
    "opencode-ai@1.19.5",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "@qwen-code/qwen-code@0.24.4",
    "@github/copilot@1.0.102",
    "@agentclientprotocol/sdk@2.12.1",
];
const PYPI: [&str; 3] = [
    "componentize-py==0.25.1",
    "jsonschema==4.26.0",
    "mypy==2.5.0",
];
/// A program, and the Debian package that has it. Those on `PATH` already are used as they are.
const DEBIAN: [(&str, &str); 8] = [
    ("nats-server", "nats-server"),
    ("docker-registry", "docker-registry"),
    ("skopeo", "skopeo"),
    ("chromium", "chromium"),
    ("chromedriver", "chromium-driver"),
    ("openssl", "openssl"),
    ("ip", "iproute2"),
    ("unshare", "util-linux"),
];

/// `.tools`, which git ignores, unless `PASEKA_TOOLS` names another folder.
pub fn dir() -> PathBuf {
    root().join(std::env::var_os("PASEKA_TOOLS").unwrap_or(".tools".into()))
}

/// `PATH` with the tools first, and with the system's folders in which Debian keeps servers.
pub fn path() -> Result<OsString> {
    let own = [
        "node/bin",
        "npm/node_modules/.bin",
        "python/bin",
        "cargo/bin",
    ]
    .map(|bin| dir().join(bin));
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths(
        own.into_iter()
            .chain(std::env::split_paths(&inherited))
            .chain(["/usr/sbin".into(), "/sbin".into()]),
    )?)
}

pub fn has(program: &str) -> bool {
    path().is_ok_and(|path| std::env::split_paths(&path).any(|dir| dir.join(program).is_file()))
}

pub fn install() -> Result<()> {
    debian()?;
    node()?;
    once("npm", &NPM, |dir| {
        let mut npm = command(
            "npm",
            &[
                "install",
                "--no-audit",
                "--no-fund",
                "--no-package-lock",
                "--prefix",
            ],
        );
        run(npm.arg(dir).args(NPM).env("PATH", path()?))
    })?;
    once("python", &PYPI, |dir| {
        run(command("python3", &["-m", "venv"]).arg(dir))?;
        run(command(dir.join("bin/pip"), &["install", "--quiet"]).args(PYPI))
    })?;
    WASM_TARGETS.into_iter().try_for_each(wasm_target)
}

pub fn wasm_target(target: &str) -> Result<()> {
    if Path::new(&output(&mut command(
        "rustc",
        &["--print", "target-libdir", "--target", target],
    ))?)
    .is_dir()
    {
        return Ok(());
    }
    run(&mut command("rustup", &["target", "add", target])).with_context(|| {
        format!("install Rust's {target} target; conda-forge has it as rust-std-{target}")
    })
}

/// Installs into a folder of its own, unless that has exactly these packages already.
fn once(name: &str, packages: &[&str], install: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let (dir, wanted) = (dir().join(name), packages.join("\n"));
    if fs::read_to_string(dir.join(".installed")).ok().as_ref() != Some(&wanted) {
        fs::create_dir_all(&dir)?;
        install(&dir)?;
        fs::write(dir.join(".installed"), wanted)?;
    }
    Ok(())
}

fn debian() -> Result<()> {
    let missing: Vec<&str> = DEBIAN
        .iter()
        .filter(|(program, _)| !has(program))
        .map(|(_, package)| *package)
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    ensure!(
        has("apt-get") && is_root(),
        "install these as root first: apt-get install {}",
        missing.join(" ")
    );
    run(&mut command("apt-get", &["update", "--quiet"]))?;
    run(command(
        "apt-get",
        &["install", "--yes", "--quiet", "--no-install-recommends"],
    )
    .args(missing)
    .env("DEBIAN_FRONTEND", "noninteractive"))
}

/// pi needs Node 22.19 or later.
fn node() -> Result<()> {
    let version = output(command("node", &["--version"]).env("PATH", path()?)).unwrap_or_default();
    let numbers: Vec<u32> = version
        .trim_start_matches('v')
        .split('.')
        .filter_map(|number| number.parse().ok())
        .collect();
    if numbers >= vec![22, 19] {
        return Ok(());
    }
    let mut create = command(
        "micromamba",
        &[
            "create",
            "--yes",
            "--quiet",
            "--channel",
            "conda-forge",
            "nodejs=24",
            "--prefix",
        ],
    );
    run(create.arg(dir().join("node"))).context("install Node 22.19 or later, or micromamba")
}

pub fn is_root() -> bool {
    output(&mut command("id", &["-u"])).is_ok_and(|uid| uid == "0")
}
