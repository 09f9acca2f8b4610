//! Making a small colony that runs at once.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::project::Project;
use super::schema::FileKind;
use crate::adapter::{Descriptor, Feature, Param, builtin};
use crate::base::problem::{Kind, Problem};
use crate::base::{files, text};
use crate::config::{DIR, root};
use crate::git::Repository;
use crate::plan::Colony;

macro_rules! template {
    ($path:literal) => {
        (
            $path,
            include_str!(concat!("../../templates/colony/", $path)),
        )
    };
}

const TEMPLATES: [(&str, &str); 7] = [
    template!("colony.yaml"),
    template!("bees/hello.yaml"),
    template!("bees/builder.yaml"),
    template!("bees/scout.yaml"),
    template!("prompts/builder.md"),
    template!("prompts/scout.md"),
    template!("prompts/_partials/context.md"),
];
const IGNORED: &str = "runs/\nworktrees/\ncache/\n*.local.yaml\n*.local.yml\n";

#[derive(Serialize)]
pub struct Made {
    pub root: PathBuf,
    pub adapter: String,
    pub created: Vec<PathBuf>,
    /// Files that were there already, and are as they were.
    pub kept: Vec<PathBuf>,
    /// The commands that the new files have.
    pub project: Project,
    /// The colony that the folder was part of until now.
    #[serde(skip)]
    pub outer_colony: Option<PathBuf>,
    #[serde(skip)]
    pub warnings: Vec<Problem>,
}

/// Without an adapter, it takes the first whose agent is installed. It never overwrites a file.
pub fn init(folder: &Colony, adapter: Option<&str>, confines: bool) -> Result<Made, Problem> {
    let name = match adapter {
        Some(name) => name.to_owned(),
        None => first_installed(folder),
    };
    let adapter = folder.catalog.inspect(&name)?;
    let agent = adapter.about();
    if agent.has(Feature::NeedsCommand) || agent.binary.is_none() {
        let message = format!(
            "the adapter `{}` has no agent of its own to start bees with",
            agent.id
        );
        let hint = "run `paseka init` without it, and then set it in a bee; bees/hello.yaml shows \
            a script";
        return Err(Problem::of(Kind::Unsupported, message).hint(hint));
    }

    let nearest_colony = root::find(folder.root()).ok().flatten();
    let mut made = Made {
        root: folder.root().into(),
        adapter: agent.id.clone(),
        created: Vec::new(),
        kept: Vec::new(),
        project: Project::in_folder(folder.root()),
        warnings: Vec::new(),
        outer_colony: nearest_colony.filter(|outer| outer != folder.root()),
    };
    for (name, content) in contents(folder, agent, &made.project, confines) {
        let below_root = Path::new(DIR).join(name);
        let path = folder.root().join(&below_root);
        let has_other_spelling = name.ends_with(".yaml") && path.with_extension("yml").exists();
        if !has_other_spelling && files::create_unless_present(&path, &content)? {
            made.created.push(below_root);
        } else {
            made.kept.push(below_root);
        }
    }

    let is_new = |name: &str| made.created.iter().any(|path| path.ends_with(name));
    if !is_new("colony.yaml") {
        made.project.setup.clear();
    }
    if !is_new("builder.yaml") {
        made.project.checks.clear();
    }
    if confines {
        if made.kept.iter().any(|path| path.ends_with("colony.yaml")) {
            let problem =
                Problem::new("colony.yaml is kept as it is, so `--sandbox` has changed nothing");
            made.warnings
                .push(problem.hint("put `sandbox: true` under `defaults.params` there"));
        }
        made.warnings
            .extend(crate::sandbox::try_out(&folder.environ, &folder.runner).err());
    }
    Ok(made)
}

fn first_installed(folder: &Colony) -> String {
    for (_, agent) in builtin::preferred().filter_map(builtin::describe) {
        if let Some(binary) = agent.default_binary(&folder.environ)
            && folder.environ.which(binary, folder.root()).is_some()
        {
            return agent.id;
        }
    }
    builtin::default_id().into()
}

/// Each file by its path below `.paseka`.
fn contents(
    folder: &Colony,
    agent: &Descriptor,
    project: &Project,
    confines: bool,
) -> Vec<(&'static str, Vec<u8>)> {
    let mut contents = Vec::new();
    let has_worktree = !project.files.is_empty() && Repository::containing(folder.root()).is_some();
    for (name, template) in TEMPLATES {
        let sandbox_line = if confines {
            "sandbox: true"
        } else {
            "# sandbox: true"
        };
        let text = fill(template, agent, folder.slug())
            .replace("@SANDBOX@", sandbox_line)
            .replace("@WORKTREE@", &has_worktree.to_string())
            .replace("@SETUP@", &set_up_lines(project))
            .replace("@CHECKS@", &check_lines(project))
            .replace("@ALLOW@", &allow_lines(project, agent));
        contents.push((name, text.into_bytes()));
    }
    let schema = |kind: FileKind| files::pretty_json(&kind.schema()).unwrap_or_default();
    contents.push((".gitignore", IGNORED.into()));
    contents.push(("schemas/colony.json", schema(FileKind::Colony)));
    contents.push(("schemas/bee.json", schema(FileKind::Bee)));
    contents
}

fn listed(commands: &[&str], indent: &str) -> String {
    commands
        .iter()
        .map(|line| format!("\n{indent}- {line}"))
        .collect()
}

fn set_up_lines(project: &Project) -> String {
    if project.setup.is_empty() {
        return "# worktrees:\n#   setup: make install".into();
    }
    let network = "# In a sandbox, set-up may reach the public internet. You can name your registry's hosts instead.\n  setup_network: [\"*\"]";
    format!(
        "worktrees:\n  setup:{}\n  {network}",
        listed(&project.setup, "    ")
    )
}

fn check_lines(project: &Project) -> String {
    if project.checks.is_empty() {
        return "# checks: [make test]".into();
    }
    format!("checks:{}", listed(&project.checks, "  "))
}

/// An adapter that cannot enforce `allow` would warn about it.
fn allow_lines(project: &Project, agent: &Descriptor) -> String {
    if project.checks.is_empty() || !agent.maps(Param::Allow) {
        return String::new();
    }
    format!(
        "  # It may run these without `yolo`.\n  allow:{}\n",
        listed(&project.checks, "    ")
    )
}

fn fill(template: &str, agent: &Descriptor, slug: &str) -> String {
    let mut text = String::new();
    for line in template.split_inclusive('\n') {
        // An adapter that cannot map a param would warn about it, or refuse.
        let is_unmapped = (line.starts_with("  plan:") && !agent.maps(Param::Plan))
            || (line.starts_with("  yolo:") && !agent.maps(Param::Yolo));
        if !is_unmapped {
            text.push_str(line);
        }
        if line.starts_with("params:")
            && let Some(option) = &agent.starter_option
        {
            text.push_str(&starter_option(agent, option));
        }
    }
    text.replace("@PERMISSIONS@", &permissions(agent))
        .replace("@ADAPTER@", &agent.id)
        .replace("@SLUG@", slug)
}

/// The lines that turn on an option without which the agent cannot run unattended.
fn starter_option(agent: &Descriptor, name: &str) -> String {
    let Some(option) = agent.option(name) else {
        return String::new();
    };
    let about = text::one_line(&option.about, 200);
    format!(
        "  options:\n    # {about}.\n    {}: true\n",
        text::one_line(name, 80)
    )
}

/// What `yolo` means for this agent, as a sentence.
fn permissions(agent: &Descriptor) -> String {
    const WITH_YOLO: &str = "With `yolo: true` its agent may run any command without asking.";
    let Some(what) = &agent.acts_unasked else {
        return WITH_YOLO.into();
    };
    let id = &agent.id;
    let unasked = format!(
        "{id} {} without asking permission, whether `yolo` is on or off.",
        text::one_line(what, 200)
    );
    if agent.maps(Param::Yolo) {
        format!("{WITH_YOLO}\n# {unasked}")
    } else {
        unasked
    }
}
