//! `paseka init`.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::global::Global;
use super::output::{self, DIM, paint};
use super::schema::Kind;
use crate::adapter::{Feature, Param, builtin};
use crate::base::files;
use crate::base::problem::{Doing, Problem, Result};
use crate::config::{DIR, root};

macro_rules! templates {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("../../templates/colony/", $path)))),*] };
}

const TEMPLATES: [(&str, &str); 7] = templates![
    "colony.yaml",
    "bees/hello.yaml",
    "bees/builder.yaml",
    "bees/scout.yaml",
    "prompts/builder.md",
    "prompts/scout.md",
    "prompts/_partials/context.md"
];
const IGNORED: &str = "runs/\nworktrees/\ncache/\n*.local.yaml\n*.local.yml\n";

#[derive(clap::Args)]
#[command(
    after_help = "It never overwrites a file.\n\nExample:\n  paseka init && paseka bee run hello"
)]
pub struct Args {
    /// The adapter of the new bees. The default is the first whose agent is on PATH
    #[arg(long, value_name = "ID")]
    adapter: Option<String>,
}

#[derive(Serialize)]
struct Made {
    root: PathBuf,
    adapter: String,
    created: Vec<PathBuf>,
    /// Files that were there already, and are as they were.
    kept: Vec<PathBuf>,
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let folder = global.standalone()?;
    let installed = || {
        let candidates = builtin::preferred()
            .filter_map(builtin::describe)
            .map(|(_, agent)| agent);
        candidates.into_iter().find(|agent| {
            agent
                .binary
                .as_ref()
                .is_some_and(|binary| folder.environ.which(binary, folder.root()).is_some())
        })
    };
    let name = &args
        .adapter
        .clone()
        .or_else(|| Some(installed()?.id))
        .unwrap_or(builtin::default_id().into());
    let adapter = folder.catalog.inspect(name)?;
    let agent = adapter.about();
    if agent.has(Feature::NeedsCommand) || agent.binary.is_none() {
        let message = format!(
            "the adapter `{}` has no agent of its own to start bees with",
            agent.id
        );
        return Err(Problem::new(message)
            .hint("run `paseka init` without it, and then set it in a bee; bees/hello.yaml shows a script")
            .into());
    }
    if let Some(outer) = root::find(folder.root())
        .ok()
        .flatten()
        .filter(|outer| outer != folder.root())
    {
        let nested = format!(
            "this folder is in the colony {}, and is now a colony of its own",
            outer.display()
        );
        output::note(output::warning_line(&nested));
    }
    let slug = root::derive_slug(folder.root(), &folder.environ, &folder.runner);
    let fill = |text: &str| {
        // An adapter that cannot map a param would warn about it, or refuse.
        let fits = |line: &&str| {
            [("  plan:", Param::Plan), ("  yolo:", Param::Yolo)]
                .iter()
                .all(|(key, param)| agent.maps(*param) || !line.starts_with(key))
        };
        text.split_inclusive('\n')
            .filter(fits)
            .collect::<String>()
            .replace("@ADAPTER@", &agent.id)
            .replace("@SLUG@", &slug)
            .into_bytes()
    };
    let schema = |kind: Kind| files::pretty_json(&kind.schema()).unwrap_or_default();
    let generated = [
        (".gitignore", IGNORED.into()),
        ("schemas/colony.json", schema(Kind::Colony)),
        ("schemas/bee.json", schema(Kind::Bee)),
    ];

    let mut made = Made {
        root: folder.root().into(),
        adapter: agent.id.clone(),
        created: Vec::new(),
        kept: Vec::new(),
    };
    for (name, content) in TEMPLATES
        .map(|(name, text)| (name, fill(text)))
        .into_iter()
        .chain(generated)
    {
        let (shown, path) = (
            Path::new(DIR).join(name),
            folder.root().join(DIR).join(name),
        );
        let other_spelling = name.ends_with(".yaml") && path.with_extension("yml").exists();
        if !other_spelling && write_new(&path, &content)? {
            made.created.push(shown)
        } else {
            made.kept.push(shown)
        }
    }
    if global.json {
        output::json(&made);
        return Ok(0);
    }
    made.created
        .iter()
        .for_each(|path| output::plain(format!("created {}", path.display())));
    made.kept
        .iter()
        .for_each(|path| output::plain(format!("kept    {}", path.display())));
    let next = format!(
        "\nTry:\n  paseka bee run hello              needs no agent\n  paseka bee run builder -b TEXT    runs {}\n  paseka doctor",
        agent.id
    );
    output::note(paint(DIM, next));
    Ok(0)
}

/// Writes a file unless it exists, and says whether it did.
pub fn write_new(path: &Path, content: &[u8]) -> Result<bool, Problem> {
    path.parent()
        .map_or(Ok(()), |dir| fs::create_dir_all(dir).doing("create", dir))?;
    match fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        created => created
            .and_then(|mut file| file.write_all(content))
            .map(|()| true)
            .doing("write", path),
    }
}
