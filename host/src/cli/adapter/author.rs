//! `paseka adapter new`, `build` and `publish`.

use std::path::Path;

use crate::adapter::builtin;
use crate::base::problem::Result;
use crate::cli::global::Global;
use crate::cli::{FAILED, output};
use crate::ops::{adapters, authoring, pins};

pub fn new(name: &str, global: &Global) -> Result<u8> {
    let dir = authoring::new_crate(global.start(), name)?;
    if global.json {
        output::json(&serde_json::json!({"path": dir}));
    } else {
        output::plain(format!("created {}", output::path(&dir)));
    }
    if builtin::find(name).is_some() {
        output::warn(format!(
            "`{name}` is the id of a built-in, so `adapter add` will need `--replace-builtin`"
        ));
    }
    output::aside(format!("\nEdit {name}/src/lib.rs, and in that folder run:"));
    output::aside("  paseka adapter build\n  paseka adapter test");
    Ok(0)
}

pub fn build(dir: &Path, global: &Global) -> Result<u8> {
    let folder = global.standalone()?;
    let Some(path) = authoring::build(dir, &folder.environ)? else {
        return Ok(FAILED);
    };
    let (component, _) = folder
        .catalog
        .load_file(&path, &adapters::file_name(&path))?;
    let ids = component.ids();
    let sha256 = &component.sha256;

    output::aside(format!(
        "It serves {}, and has sha256 {sha256}.",
        ids.join(", ")
    ));
    if global.json {
        output::json(&serde_json::json!({"path": path, "sha256": sha256, "ids": ids}));
    } else {
        output::plain(path.display().to_string());
    }
    Ok(0)
}

pub fn publish(file: &Path, reference: &str, global: &Global) -> Result<u8> {
    let published = pins::publish(&global.standalone()?, file, reference)?;
    if global.json {
        output::json(&published);
    } else {
        output::plain(&published.source);
    }
    output::aside(format!(
        "Published, with sha256 {}. Pin it with: paseka adapter add {}",
        published.sha256, published.source
    ));
    Ok(0)
}
