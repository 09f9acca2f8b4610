//! The committed built-in components, and their index.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::{cargo, command, output, paseka, root, run, target_dir, tools};

/// `host/builtin/NAME.json`.
#[derive(Serialize, Deserialize)]
struct Index {
    /// A hash of the sources, so that staleness shows on any toolchain.
    #[serde(default)]
    inputs: String,
    sha256: String,
    agents: Box<RawValue>,
}

pub fn rebuild() -> Result<()> {
    let stale = stale()?;
    if stale.is_empty() {
        return Ok(());
    }
    tools::wasm_target("wasm32-unknown-unknown")?;
    let (paseka, built) = (paseka(false)?, target_dir().join("components"));
    let cargo_home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")))
        .context("no home folder")?;
    // Each registry's folder has a host in its name, which must not end up in a component either.
    let registries =
        fs::read_dir(cargo_home.join("registry/src"))?.flatten().map(|registry| (registry.path(), "crates"));
    let sysroot = PathBuf::from(output(&mut command("rustc", &["--print", "sysroot"]))?);
    let remaps =
        [(root(), "paseka"), (cargo_home.clone(), "cargo"), (sysroot, "rust")].into_iter().chain(registries);
    let flags: Vec<String> =
        remaps.map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display())).collect();
    let mut build =
        cargo(&["build", "--target", "wasm32-unknown-unknown", "--profile", "component", "--target-dir"]);
    build.arg(&built).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    run(build.args(stale.iter().map(|name| format!("--package=adapter-{name}"))))?;
    for name in stale {
        let wasm = built.join(format!("wasm32-unknown-unknown/component/adapter_{name}.wasm"));
        let described: Index =
            serde_json::from_str(&output(command(&paseka, &["adapter", "inspect", "--json"]).arg(&wasm))?)?;
        let index = Index { inputs: inputs(&name)?, ..described };
        fs::write(builtin(&name, "json"), serde_json::to_string_pretty(&index)? + "\n")?;
        fs::write(builtin(&name, "wasm"), fs::read(&wasm)?)?;
        println!("{name}: {}", index.sha256);
    }
    Ok(())
}

fn builtin(name: &str, extension: &str) -> PathBuf {
    root().join(format!("host/builtin/{name}.{extension}"))
}

fn manifest(name: &str) -> String {
    fs::read_to_string(root().join("adapters").join(name).join("Cargo.toml")).unwrap_or_default()
}

/// The components that are missing, or older than their sources.
fn stale() -> Result<Vec<String>> {
    let mut stale = Vec::new();
    for name in fs::read_dir(root().join("adapters"))?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok())
    {
        let index = fs::read_to_string(builtin(&name, "json"))
            .ok()
            .and_then(|index| serde_json::from_str::<Index>(&index).ok());
        let current = (
            inputs(&name)?,
            hex::encode(Sha256::digest(fs::read(builtin(&name, "wasm")).unwrap_or_default())),
        );
        if manifest(&name).contains("cdylib")
            && index.is_none_or(|index| (index.inputs, index.sha256) != current)
        {
            stale.push(name);
        }
    }
    stale.sort();
    Ok(stale)
}

fn inputs(name: &str) -> Result<String> {
    let (own, root) = (Path::new("adapters").join(name), root());
    let mut sources = vec![
        "wit".into(),
        "adapters-wit/src".into(),
        "adapters-wit/Cargo.toml".into(),
        own.join("src"),
        own.join("Cargo.toml"),
    ];
    sources.extend(manifest(name).contains("paseka-jsonrpc").then(|| PathBuf::from("adapters/jsonrpc/src")));
    let mut hash = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION"));
    for file in sources
        .iter()
        .flat_map(|source| WalkDir::new(root.join(source)).sort_by_file_name())
        .flatten()
        .filter(|entry| entry.file_type().is_file())
    {
        // A checkout with CRLF line endings has the same sources.
        let text = fs::read_to_string(file.path())?.replace("\r\n", "\n");
        hash.update(format!("{} {}\n{text}", file.path().strip_prefix(&root)?.display(), text.len()));
    }
    Ok(hex::encode(hash.finalize()))
}

#[test]
fn every_built_in_is_as_new_as_its_sources() {
    assert_eq!(stale().unwrap(), [""; 0], "run `cargo xtask adapters`");
}
