//! Lists the files that the binary embeds: the built-in components and the SDK's source.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::Deserialize;

/// What every command needs of a component's index. As Rust, it costs a run no parsing.
#[derive(Deserialize)]
struct Index {
    sha256: String,
    agents: Vec<Agent>,
}

#[derive(Deserialize)]
struct Agent {
    id: String,
    aliases: Vec<String>,
    powers: Vec<String>,
}

impl Agent {
    fn code(&self) -> String {
        let Self {
            id,
            aliases,
            powers,
        } = self;
        let credentials: Vec<&str> = powers
            .iter()
            .filter_map(|power| power.strip_prefix("credential "))
            .collect();
        format!("Id {{ id: {id:?}, aliases: &{aliases:?}, credentials: &{credentials:?} }},")
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut code = String::from("pub static COMPONENTS: &[Builtin] = &[\n");
    for wasm in files("builtin", "wasm")? {
        let (name, index) = (
            wasm.file_stem().unwrap_or_default(),
            wasm.with_extension("json"),
        );
        if index.exists() {
            let Index { sha256, agents } = serde_json::from_slice(&std::fs::read(&index)?)?;
            let ids: String = agents.iter().map(Agent::code).collect();
            write!(
                code,
                "Builtin {{ name: {name:?}, sha256: {sha256:?}, ids: &[{ids}], "
            )?;
            writeln!(
                code,
                "index: include_str!({index:?}), bytes: include_bytes!({wasm:?}) }},"
            )?;
        }
    }
    code += "];\npub static SDK: &[(&str, &str)] = &[\n";
    for (dir, extension) in [("sdk/src", "rs"), ("wit", "wit")] {
        for file in files(dir, extension)? {
            let name = Path::new(dir).join(file.file_name().unwrap_or_default());
            writeln!(code, "({name:?}, include_str!({file:?})),")?;
        }
    }
    #[allow(clippy::disallowed_methods)]
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    Ok(std::fs::write(out.join("embedded.rs"), code + "];\n")?)
}

fn files(dir: &str, extension: &str) -> std::io::Result<Vec<PathBuf>> {
    // The list has absolute paths. Watching those makes another checkout that shares the target folder list its own.
    let dir = std::path::absolute(dir)?;
    println!("cargo::rerun-if-changed={}", dir.display());
    let entries = std::fs::read_dir(dir)?;
    let mut files = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    Ok(files)
}
