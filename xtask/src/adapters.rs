//! The committed components, and their index.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::{cargo, command, output, paseka, root, run, target_dir, tools};

/// `NAME.json`, beside `NAME.wasm`.
#[derive(Serialize, Deserialize)]
struct Index {
    /// A hash of the sources, so that staleness shows on any toolchain.
    #[serde(default)]
    inputs: String,
    sha256: String,
    agents: Box<RawValue>,
}

#[derive(Debug)]
struct Component {
    name: String,
    /// The crate, and the folder that has the result, from the workspace's root.
    source: PathBuf,
    home: &'static str,
    target: &'static str,
}

pub fn rebuild() -> Result<()> {
    let (stale, built) = (stale()?, target_dir().join("components"));
    for target in tools::WASM_TARGETS {
        let packages: Vec<String> = stale
            .iter()
            .filter(|component| component.target == target)
            .map(|component| format!("--package=adapter-{}", component.name))
            .collect();
        if !packages.is_empty() {
            tools::wasm_target(target)?;
            let mut build = cargo(&[
                "build",
                "--target",
                target,
                "--profile",
                "component",
                "--target-dir",
            ]);
            run(build
                .arg(&built)
                .args(packages)
                .env("CARGO_ENCODED_RUSTFLAGS", remaps()?))?;
        }
    }
    let paseka = paseka(false)?;
    for component in &stale {
        let wasm = built.join(format!(
            "{}/component/adapter_{}.wasm",
            component.target, component.name
        ));
        let described: Index = serde_json::from_str(&output(
            command(&paseka, &["adapter", "inspect", "--json"]).arg(&wasm),
        )?)?;
        let index = Index {
            inputs: component.inputs()?,
            ..described
        };
        fs::write(
            component.file("json"),
            serde_json::to_string_pretty(&index)? + "\n",
        )?;
        fs::write(component.file("wasm"), fs::read(&wasm)?)?;
        println!("{}: {}", component.name, index.sha256);
    }
    crate::agents_table::write()
}

/// Keeps every path of this machine out of a component. A registry's folder has a host in its name.
fn remaps() -> Result<String> {
    let cargo_home = std::env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cargo")))
        .context("no home folder")?;
    let registries = fs::read_dir(cargo_home.join("registry/src"))?
        .flatten()
        .map(|registry| (registry.path(), "crates"));
    let sysroot = PathBuf::from(output(&mut command("rustc", &["--print", "sysroot"]))?);
    let remaps = [
        (root(), "paseka"),
        (cargo_home.clone(), "cargo"),
        (sysroot, "rust"),
    ]
    .into_iter()
    .chain(registries);
    Ok(remaps
        .map(|(from, to)| format!("--remap-path-prefix={}={to}", from.display()))
        .collect::<Vec<_>>()
        .join("\x1f"))
}

/// The components that are missing, or older than their sources.
fn stale() -> Result<Vec<Component>> {
    let [plain, wasi] = tools::WASM_TARGETS;
    let names = fs::read_dir(root().join("adapters"))?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let built_in = names.map(|name| Component {
        source: Path::new("adapters").join(&name),
        name,
        home: "host/builtin",
        target: plain,
    });
    let rogue = Component {
        name: "rogue".into(),
        source: "tests/rogue".into(),
        home: "tests/fixtures",
        target: wasi,
    };
    let mut stale = Vec::new();
    for component in built_in
        .chain([rogue])
        .filter(|component| component.manifest().contains("cdylib"))
    {
        let index = fs::read_to_string(component.file("json"))
            .ok()
            .and_then(|index| serde_json::from_str::<Index>(&index).ok());
        let current = (
            component.inputs()?,
            hex::encode(Sha256::digest(
                fs::read(component.file("wasm")).unwrap_or_default(),
            )),
        );
        stale.extend(
            index
                .is_none_or(|index| (index.inputs, index.sha256) != current)
                .then_some(component),
        );
    }
    Ok(stale)
}

impl Component {
    fn file(&self, extension: &str) -> PathBuf {
        root()
            .join(self.home)
            .join(&self.name)
            .with_extension(extension)
    }

    fn manifest(&self) -> String {
        fs::read_to_string(root().join(&self.source).join("Cargo.toml")).unwrap_or_default()
    }

    fn inputs(&self) -> Result<String> {
        let mut sources = vec![
            "wit".into(),
            "adapters-wit/src".into(),
            "adapters-wit/Cargo.toml".into(),
            self.source.join("src"),
            self.source.join("Cargo.toml"),
        ];
        sources.extend(
            self.manifest()
                .contains("paseka-jsonrpc")
                .then(|| PathBuf::from("adapters/jsonrpc/src")),
        );
        let (mut hash, root) = (Sha256::new_with_prefix(env!("CARGO_PKG_VERSION")), root());
        for file in sources
            .iter()
            .flat_map(|source| WalkDir::new(root.join(source)).sort_by_file_name())
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            // A checkout with CRLF line endings has the same sources.
            let text = fs::read_to_string(file.path())?.replace("\r\n", "\n");
            hash.update(format!(
                "{} {}\n{text}",
                file.path().strip_prefix(&root)?.display(),
                text.len()
            ));
        }
        Ok(hex::encode(hash.finalize()))
    }
}

#[test]
fn every_component_is_as_new_as_its_sources() {
    let stale = stale().unwrap();
    assert!(stale.is_empty(), "run `cargo xtask adapters`: {stale:?}");
}
