//! `paseka adapter new`, `build`, `sdk` and `publish`.

use std::path::Path;
use std::path::PathBuf;

use crate::adapter::builtin;
use crate::base::problem::Result;
use crate::base::text;
use crate::cli::global::Global;
use crate::cli::{FAILED, output};
use crate::ops::pins::{Publication, Release};
use crate::ops::{adapters, authoring};

#[derive(clap::Args)]
pub struct PublishArgs {
    /// The component
    #[arg(value_name = "FILE.wasm")]
    file: PathBuf,
    /// Where to put it
    #[arg(value_name = "HOST/NAME:TAG")]
    reference: String,
    /// Sign it with this private SSH key. Without one, a FILE.wasm.sig from ssh-keygen is taken
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// Who has written it
    #[arg(long, value_name = "TEXT")]
    author: Option<String>,
    /// Its licence, such as Apache-2.0
    #[arg(long, value_name = "SPDX")]
    license: Option<String>,
    /// Where its source is
    #[arg(long, value_name = "URL")]
    repository: Option<String>,
    /// Do not ask, though it fails the conformance suite or moves a version's tag
    #[arg(long)]
    force: bool,
}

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

pub fn refresh_sdk(dir: &Path, global: &Global) -> Result<u8> {
    let changed = authoring::refresh_sdk(dir)?;
    let line = match changed.len() {
        0 => "The crate has this paseka's SDK already.".into(),
        count => format!(
            "The crate now has this paseka's SDK. That changed {}.",
            text::count(count, "file")
        ),
    };
    output::json_or(global.json, &serde_json::json!({"changed": changed}), &line);
    Ok(0)
}

pub fn publish(args: PublishArgs, global: &Global) -> Result<u8> {
    let folder = global.standalone()?;
    let claims = [
        ("author", args.author),
        ("license", args.license),
        ("repository", args.repository),
    ];
    let release = Release {
        file: &args.file,
        reference: &args.reference,
        key_file: args.sign.as_deref(),
        claims: claims
            .into_iter()
            .filter_map(|(claim, value)| Some((claim.into(), value?)))
            .collect(),
    };
    let publication = Publication::prepare(&folder, release)?;
    publication.doubts.iter().for_each(output::warn);
    let has_a_question = !publication.doubts.is_empty() && !args.force;
    if has_a_question && super::is_attended() && !output::confirm("Publish it all the same?") {
        return Err(super::declined("published"));
    }

    let published = publication.push(&folder)?;
    output::json_or(global.json, &published, &published.source);
    if let Some(signer) = &published.signer {
        output::aside(format!("Signed by {signer}."));
    }
    output::aside(format!(
        "Published, with sha256 {}. Pin it with: paseka adapter add {}",
        published.sha256, published.source
    ));
    Ok(0)
}
