//! `paseka adapter new`.

use crate::adapter::{builtin, is_id};
use crate::base::files;
use crate::base::problem::{Problem, Result};
use crate::cli::global::Global;
use crate::cli::init::write_new;
use crate::cli::output::{self, DIM, paint};

/// `cargo package` leaves out a folder that has a `Cargo.toml`, so the manifests have other names here.
const TEMPLATES: [(&str, &str); 5] = [
    (
        "Cargo.toml",
        include_str!("../../../templates/adapter/manifest.toml"),
    ),
    (
        "sdk/Cargo.toml",
        include_str!("../../../templates/adapter/sdk-manifest.toml"),
    ),
    (
        "src/lib.rs",
        include_str!("../../../templates/adapter/lib.rs"),
    ),
    (
        "cases/basic.yaml",
        include_str!("../../../templates/adapter/cases.yaml"),
    ),
    (".gitignore", "/target\n"),
];

pub fn run(name: &str, global: &Global) -> Result<u8> {
    if !is_id(name) {
        return Err(Problem::new(format!("`{name}` cannot be an adapter's id"))
            .hint("use up to 40 lowercase letters, digits and `-`, with a letter first")
            .into());
    }
    let dir = global.start().join(name);
    if !files::names(&dir).is_empty() {
        return Err(Problem::new(format!("{} is not empty", dir.display()))
            .hint("choose another name, or another place with `-C DIR`")
            .into());
    }
    let own = TEMPLATES
        .iter()
        .map(|(path, text)| (path, text.replace("@NAME@", name)));
    for (path, text) in own.chain(
        builtin::SDK
            .iter()
            .map(|(path, text)| (path, text.to_string())),
    ) {
        write_new(&dir.join(path), text.as_bytes())?;
    }
    let dir = dir.canonicalize().unwrap_or(dir);
    if global.json {
        output::json(&serde_json::json!({"path": dir}))
    } else {
        output::plain(format!("created {}", output::path(&dir)))
    }
    if builtin::find(name).is_some() {
        output::note(output::warning_line(&format!(
            "`{name}` is the id of a built-in, so `adapter add` will need `--replace-builtin`"
        )));
    }
    output::note(paint(
        DIM,
        format!(
            "\nEdit {name}/src/lib.rs, and in that folder run:\n  paseka adapter build\n  paseka adapter test"
        ),
    ));
    Ok(0)
}
