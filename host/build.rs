//! Lists the files that the binary embeds: the built-in components and the SDK's source.

use std::error::Error;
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

fn main() -> Result<(), Box<dyn Error>> {
    let mut code = String::new();
    list_components(&mut code)?;
    list_sdk(&mut code)?;

    #[allow(clippy::disallowed_methods)]
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out.join("embedded.rs"), code)?;
    Ok(())
}

fn list_components(code: &mut String) -> Result<(), Box<dyn Error>> {
    writeln!(code, "pub static COMPONENTS: &[Builtin] = &[")?;
    for wasm in files("builtin", "wasm")? {
        // The binary itself writes the index of a new component, so it must build without one.
        let index = wasm.with_extension("json");
        if !index.exists() {
            continue;
        }
        let name = wasm.file_stem().unwrap_or_default();
        let json = std::fs::read(&index)?;
        let Index { sha256, agents } = serde_json::from_slice(&json)?;
        let ids: String = agents.iter().map(Agent::code).collect();

        writeln!(code, "Builtin {{")?;
        writeln!(code, "name: {name:?}, sha256: {sha256:?}, ids: &[{ids}],")?;
        writeln!(code, "index: include_str!({index:?}),")?;
        writeln!(code, "bytes: include_bytes!({wasm:?}),")?;
        writeln!(code, "}},")?;
    }
    writeln!(code, "];")?;
    Ok(())
}

fn list_sdk(code: &mut String) -> Result<(), Box<dyn Error>> {
    writeln!(code, "pub static SDK: &[(&str, &str)] = &[")?;
    for (dir, extension) in [("sdk/src", "rs"), ("wit", "wit")] {
        for file in files(dir, extension)? {
            let name = Path::new(dir).join(file.file_name().unwrap_or_default());
            writeln!(code, "({name:?}, include_str!({file:?})),")?;
        }
    }
    writeln!(code, "];")?;
    Ok(())
}

/// The files of a folder that have this extension, in order.
fn files(dir: &str, extension: &str) -> std::io::Result<Vec<PathBuf>> {
    // The list has absolute paths. Watching those makes another checkout that shares the target
    // folder list its own.
    let dir = std::path::absolute(dir)?;
    println!("cargo::rerun-if-changed={}", dir.display());

    let mut files = Vec::new();
    for entry in std::fs::read_dir(dir)? {
        let file = entry?.path();
        if file.extension().is_some_and(|found| found == extension) {
            files.push(file);
        }
    }
    files.sort();
    Ok(files)
}
