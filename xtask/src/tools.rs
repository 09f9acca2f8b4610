//! Installing the outside programs that some tests need.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::process::{command, output, run};
use crate::workspace::root;

pub const PLAIN_WASM_TARGET: &str = "wasm32-unknown-unknown";
pub const WASI_TARGET: &str = "wasm32-wasip2";
pub const WASM_TARGETS: [&str; 2] = [PLAIN_WASM_TARGET, WASI_TARGET];

/// pi needs Node 22.19 or later.
const OLDEST_NODE: &[u32] = &[22, 19];

/// Each is its makers' own package.
const NPM_PACKAGES: [&str; 10] = [
    "@anthropic-ai/claude-code@2.1.358",
    "@earendil-works/pi-coding-agent@1.10.0",
    "opencode-ai@1.19.5",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "@qwen-code/qwen-code@0.24.4",
    "@github/copilot@1.0.102",
    "@agentclientprotocol/sdk@2.12.1",
    "@bytecodealliance/jco@1.42.0",
    "typescript@7.1.2",
];
/// These are kept apart, since OpenCode 2 also has an executable called `opencode`.
const MORE_NPM_PACKAGES: [&str; 6] = [
    "@opencode/cli@2.2.5",
    "@moonshot-ai/kimi-code@2.1.0",
    "@xai-official/grok@1.0.41",
    "@oh-my-pi/pi-coding-agent@18.2.3",
    "bun@1.5.0",
    "openclaw@2026.9.6",
];
/// It pins its dependencies exactly, so it has an environment of its own.
const HERMES_PACKAGES: [&str; 1] = ["hermes-agent[acp]==0.19.0"];
const PYPI_PACKAGES: [&str; 3] = [
    "componentize-py==0.25.1",
    "jsonschema==4.26.0",
    "mypy==2.5.0",
];

const ZIG_PACKAGES: [&str; 2] = ["cargo-zigbuild==0.24.1", "ziglang==0.17.1"];

struct DebianTool {
    program: &'static str,
    package: &'static str,
}

/// Those on `PATH` already are used as they are.
const DEBIAN_TOOLS: [DebianTool; 13] = [
    DebianTool {
        program: "zsh",
        package: "zsh",
    },
    DebianTool {
        program: "fish",
        package: "fish",
    },
    DebianTool {
        program: "ssh-keygen",
        package: "openssh-client",
    },
    DebianTool {
        program: "bwrap",
        package: "bubblewrap",
    },
    DebianTool {
        program: "curl",
        package: "curl",
    },
    DebianTool {
        program: "nats-server",
        package: "nats-server",
    },
    DebianTool {
        program: "docker-registry",
        package: "docker-registry",
    },
    DebianTool {
        program: "skopeo",
        package: "skopeo",
    },
    DebianTool {
        program: "chromium",
        package: "chromium",
    },
    DebianTool {
        program: "chromedriver",
        package: "chromium-driver",
    },
    DebianTool {
        program: "openssl",
        package: "openssl",
    },
    DebianTool {
        program: "ip",
        package: "iproute2",
    },
    DebianTool {
        program: "unshare",
        package: "util-linux",
    },
];

/// Where the installed programs are, below [`dir`].
const TOOL_BIN_DIRS: [&str; 6] = [
    "node/bin",
    "npm/node_modules/.bin",
    "npm-later/node_modules/.bin",
    "python/bin",
    "hermes/bin",
    "cargo/bin",
];
/// Where Debian keeps servers.
const SERVER_BIN_DIRS: [&str; 2] = ["/usr/sbin", "/sbin"];

/// `.tools`, which git ignores, unless `PASEKA_TOOLS` names another folder.
pub fn dir() -> PathBuf {
    let dir = env::var_os("PASEKA_TOOLS").unwrap_or(".tools".into());
    root().join(dir)
}

/// `PATH` with the tools first, and the system's servers last.
pub fn search_path() -> Result<OsString> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let mut bin_dirs = Vec::new();
    for bin_dir in TOOL_BIN_DIRS {
        bin_dirs.push(dir().join(bin_dir));
    }
    bin_dirs.extend(env::split_paths(&inherited));
    bin_dirs.extend(SERVER_BIN_DIRS.map(PathBuf::from));
    Ok(env::join_paths(bin_dirs)?)
}

pub fn has(program: &str) -> bool {
    let Ok(path) = search_path() else {
        return false;
    };
    env::split_paths(&path).any(|dir| dir.join(program).is_file())
}

pub fn is_root() -> bool {
    let user_id = output(&mut command("id", &["-u"]));
    user_id.is_ok_and(|id| id == "0")
}

pub fn install() -> Result<()> {
    install_debian_tools()?;
    install_node()?;
    install_once("npm", &NPM_PACKAGES, install_from_npm)?;
    install_once("python", &PYPI_PACKAGES, install_from_pypi)?;
    install_once("npm-later", &MORE_NPM_PACKAGES, install_from_npm)?;
    install_once("hermes", &HERMES_PACKAGES, install_from_pypi)?;
    for target in WASM_TARGETS {
        install_rust_target(target)?;
    }
    Ok(())
}

pub fn install_zig() -> Result<()> {
    install_once("zig", &ZIG_PACKAGES, install_from_pypi)
}

/// cargo-zigbuild finds zig through the first Python on `PATH`.
pub fn search_path_with_zig() -> Result<OsString> {
    let inherited = env::var_os("PATH").unwrap_or_default();
    let bin_dirs = [dir().join("zig/bin")]
        .into_iter()
        .chain(env::split_paths(&inherited));
    Ok(env::join_paths(bin_dirs)?)
}

pub fn install_rust_target(target: &str) -> Result<()> {
    let mut rustc = command("rustc", &["--print", "target-libdir", "--target", target]);
    let library_dir = output(&mut rustc)?;
    if Path::new(&library_dir).is_dir() {
        return Ok(());
    }
    run(&mut command("rustup", &["target", "add", target])).with_context(|| {
        format!("install Rust's {target} target; conda-forge has it as rust-std-{target}")
    })
}

/// Installs into a folder of its own, unless that has exactly these packages already.
fn install_once(
    folder_name: &str,
    packages: &[&str],
    installer: fn(&Path, &[&str]) -> Result<()>,
) -> Result<()> {
    let prefix = dir().join(folder_name);
    let receipt = prefix.join(".installed");
    let wanted = packages.join("\n");
    if let Ok(installed) = fs::read_to_string(&receipt)
        && installed == wanted
    {
        return Ok(());
    }

    fs::create_dir_all(&prefix)?;
    installer(&prefix, packages)?;
    fs::write(receipt, wanted)?;
    Ok(())
}

fn install_from_npm(prefix: &Path, packages: &[&str]) -> Result<()> {
    let mut npm = command("npm", &["install"]);
    npm.args(["--no-audit", "--no-fund", "--no-package-lock"]);
    npm.arg("--prefix").arg(prefix);
    npm.args(packages);
    npm.env("PATH", search_path()?);
    // grok's install script would write a copy of itself into the user's home.
    npm.env("GROK_HOME", prefix.join("grok-home"));
    run(&mut npm)
}

fn install_from_pypi(prefix: &Path, packages: &[&str]) -> Result<()> {
    run(command("python3", &["-m", "venv"]).arg(prefix))?;

    let mut pip = command(prefix.join("bin/pip"), &["install", "--quiet"]);
    pip.args(packages);
    run(&mut pip)
}

fn install_debian_tools() -> Result<()> {
    let mut missing = Vec::new();
    for tool in DEBIAN_TOOLS {
        if !has(tool.program) {
            missing.push(tool.package);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    ensure!(
        has("apt-get") && is_root(),
        "install these as root first: apt-get install {}",
        missing.join(" ")
    );

    run(&mut command("apt-get", &["update", "--quiet"]))?;
    let mut apt_get = command("apt-get", &["install"]);
    apt_get.args(["--yes", "--quiet", "--no-install-recommends"]);
    apt_get.args(missing);
    apt_get.env("DEBIAN_FRONTEND", "noninteractive");
    run(&mut apt_get)
}

pub fn install_node() -> Result<()> {
    let version = node_version()?;
    if version.as_slice() >= OLDEST_NODE {
        return Ok(());
    }
    let mut micromamba = command("micromamba", &["create", "--yes", "--quiet"]);
    micromamba.args(["--channel", "conda-forge", "nodejs=24"]);
    micromamba.arg("--prefix").arg(dir().join("node"));
    run(&mut micromamba).context("install Node 22.19 or later, or micromamba")
}

/// The numbers of Node's version, or none if there is no Node.
fn node_version() -> Result<Vec<u32>> {
    let mut node = command("node", &["--version"]);
    node.env("PATH", search_path()?);
    let version = output(&mut node).unwrap_or_default();
    let parts = version.trim_start_matches('v').split('.');
    Ok(parts.filter_map(|part| part.parse().ok()).collect())
}
