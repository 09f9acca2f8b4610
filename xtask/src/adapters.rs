//! The committed components, and their index.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::process::{cargo, command, output, run};
use crate::workspace::{self, root, target_dir};
use crate::{agents_table, files, tools};

/// What parts the flags in `CARGO_ENCODED_RUSTFLAGS`.
const FLAG_SEPARATOR: &str = "\x1f";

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
    /// From the workspace's root.
    crate_dir: PathBuf,
    /// The folder that has the committed result, from the workspace's root.
    output_dir: &'static str,
    target: &'static str,
}

pub fn rebuild() -> Result<()> {
    let stale = stale_components()?;
    for target in tools::WASM_TARGETS {
        build_for_target(target, &stale)?;
    }

    let paseka = workspace::build_debug_binary()?;
    for component in &stale {
        component.store_with_index(&paseka)?;
    }
    agents_table::write()
}

fn build_dir() -> PathBuf {
    target_dir().join("components")
}

/// Builds those of the components that are for this target.
fn build_for_target(target: &str, components: &[Component]) -> Result<()> {
    let mut packages = Vec::new();
    for component in components {
        if component.target == target {
            packages.push(format!("--package=adapter-{}", component.name));
        }
    }
    if packages.is_empty() {
        return Ok(());
    }

    tools::install_rust_target(target)?;
    let mut build = cargo(&["build", "--target", target, "--profile", "component"]);
    build.arg("--target-dir").arg(build_dir());
    build.args(packages);
    build.env("CARGO_ENCODED_RUSTFLAGS", remap_flags()?);
    run(&mut build)
}

/// Keeps every path of the building machine out of a component.
fn remap_flags() -> Result<String> {
    let cargo_home = cargo_home()?;
    let registries = fs::read_dir(cargo_home.join("registry/src"))?;
    let sysroot = output(&mut command("rustc", &["--print", "sysroot"]))?;

    let mut flags = vec![
        remap_flag(&root(), "paseka"),
        remap_flag(&cargo_home, "cargo"),
        remap_flag(Path::new(&sysroot), "rust"),
    ];
    // A registry's folder has a host in its name.
    for registry in registries.flatten() {
        flags.push(remap_flag(&registry.path(), "crates"));
    }
    Ok(flags.join(FLAG_SEPARATOR))
}

fn remap_flag(from: &Path, to: &str) -> String {
    format!("--remap-path-prefix={}={to}", from.display())
}

fn cargo_home() -> Result<PathBuf> {
    if let Some(dir) = env::var_os("CARGO_HOME") {
        return Ok(PathBuf::from(dir));
    }
    let home = env::home_dir().context("no home folder")?;
    Ok(home.join(".cargo"))
}

fn all_components() -> Result<Vec<Component>> {
    let mut components = Vec::new();
    for entry in fs::read_dir(root().join("adapters"))?.flatten() {
        let Ok(name) = entry.file_name().into_string() else {
            continue;
        };
        components.push(Component {
            crate_dir: Path::new("adapters").join(&name),
            name,
            output_dir: "host/builtin",
            target: tools::PLAIN_WASM_TARGET,
        });
    }
    components.push(Component {
        name: "rogue".into(),
        crate_dir: "tests/rogue".into(),
        output_dir: "tests/fixtures",
        target: tools::WASI_TARGET,
    });

    // `adapters` also holds a library that adapters share.
    components.retain(|component| component.manifest().contains("cdylib"));
    Ok(components)
}

/// The components that are missing, or older than their sources.
fn stale_components() -> Result<Vec<Component>> {
    let mut stale = Vec::new();
    for component in all_components()? {
        if !component.is_current()? {
            stale.push(component);
        }
    }
    Ok(stale)
}

impl Component {
    fn committed_file(&self, extension: &str) -> PathBuf {
        let dir = root().join(self.output_dir);
        dir.join(&self.name).with_extension(extension)
    }

    fn built_file(&self) -> PathBuf {
        let Self { target, name, .. } = self;
        build_dir().join(format!("{target}/component/adapter_{name}.wasm"))
    }

    fn manifest(&self) -> String {
        let path = root().join(&self.crate_dir).join("Cargo.toml");
        fs::read_to_string(path).unwrap_or_default()
    }

    fn committed_index(&self) -> Option<Index> {
        let text = fs::read_to_string(self.committed_file("json")).ok()?;
        serde_json::from_str(&text).ok()
    }

    fn is_current(&self) -> Result<bool> {
        let sources_hash = self.hash_sources()?;
        let Some(index) = self.committed_index() else {
            return Ok(false);
        };
        let wasm = fs::read(self.committed_file("wasm")).unwrap_or_default();
        Ok(index.inputs == sources_hash && index.sha256 == files::sha256(&wasm))
    }

    /// Replaces the committed component with the one that was just built, and writes its index.
    fn store_with_index(&self, paseka: &Path) -> Result<()> {
        let built_file = self.built_file();
        let mut inspect = command(paseka, &["adapter", "inspect", "--json"]);
        inspect.arg(&built_file);
        let description = output(&mut inspect)?;

        let mut index: Index = serde_json::from_str(&description)?;
        index.inputs = self.hash_sources()?;
        let index_text = serde_json::to_string_pretty(&index)? + "\n";
        fs::write(self.committed_file("json"), index_text)?;

        let wasm = fs::read(&built_file)?;
        fs::write(self.committed_file("wasm"), wasm)?;
        println!("{}: {}", self.name, index.sha256);
        Ok(())
    }

    /// The files and folders that the component is built from, from the workspace's root.
    fn sources(&self) -> Vec<PathBuf> {
        let mut sources = vec![
            "wit".into(),
            "adapters-wit/src".into(),
            "adapters-wit/Cargo.toml".into(),
            self.crate_dir.join("src"),
            self.crate_dir.join("Cargo.toml"),
        ];
        if self.manifest().contains("paseka-jsonrpc") {
            sources.push("adapters/jsonrpc/src".into());
        }
        sources
    }

    fn hash_sources(&self) -> Result<String> {
        let root = root();
        let mut hash = Sha256::new_with_prefix(env!("CARGO_PKG_VERSION"));
        for source in self.sources() {
            let entries = WalkDir::new(root.join(source)).sort_by_file_name();
            for entry in entries.into_iter().flatten() {
                if !entry.file_type().is_file() {
                    continue;
                }
                let text = files::read_with_lf(entry.path())?;
                let name = entry.path().strip_prefix(&root)?;
                hash.update(format!("{} {}\n{text}", name.display(), text.len()));
            }
        }
        Ok(hex::encode(hash.finalize()))
    }
}

#[test]
fn every_component_is_as_new_as_its_sources() {
    let stale = stale_components().unwrap();
    assert!(stale.is_empty(), "run `cargo xtask adapters`: {stale:?}");
}
