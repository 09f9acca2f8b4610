//! `skills/<name>/SKILL.md`, and the keys that offer skills to a bee.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::base::problem::{Doing, Findings, Kind, Place, Problem, Result};
use crate::base::{files, id, text};
use crate::yaml::{self, Declared};

pub const FILE: &str = "SKILL.md";
const INDEX: &str = "skills.index.json";
const FILE_LIMIT: u64 = 256 << 10;
pub const TOTAL_LIMIT: u64 = 8 << 20;
const MOST_FILES: usize = 2000;
const NAME_LIMIT: usize = 64;
const DESCRIPTION_LIMIT: usize = 1024;

/// Names of skills, or patterns with `*`.
pub type Wanted = Option<Declared<Vec<Declared<String>>>>;

/// How the system prompt tells an agent to get at a skill.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Delivery {
    /// By reading its file.
    #[default]
    #[serde(alias = "file")]
    Path,
    /// By running `paseka skills load`, which records the use.
    Command,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub metadata: BTreeMap<String, String>,
    pub body: String,
    pub dir: PathBuf,
    /// Of its `SKILL.md`.
    pub content_hash: String,
    /// All of its files, from its folder.
    pub files: Vec<PathBuf>,
    /// Of those together, in bytes.
    pub size: u64,
}

/// Skills are shared between tools, so keys that only another reads are passed over.
#[derive(Default, Deserialize)]
#[serde(default)]
struct FrontMatter {
    name: Option<Declared<String>>,
    description: Option<Declared<String>>,
    metadata: BTreeMap<String, String>,
}

impl Skill {
    /// `dir` is the skill's own folder.
    pub fn load(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE);
        let (files, size) = list_files(dir)?;
        let Some(content) = files::read_text(&path)? else {
            return Err(missing_file(dir).into());
        };
        let (head, body) = split(&content).ok_or_else(|| {
            let problem = Problem::new("the skill has no front matter, or that has no end")
                .at(&Place::new(&path, 1, 1));
            problem.hint(
                "start with a line `---`, then `name:` and `description:`, and then another `---`",
            )
        })?;

        let mut findings = Findings::default();
        let front_matter: FrontMatter = yaml::parse(head, &path, &mut findings).unwrap_or_default();
        findings.into_result()?;
        Ok(Self {
            name: checked_name(&front_matter, dir)?,
            description: checked_description(&front_matter, &path)?,
            metadata: front_matter.metadata,
            body: body.trim_start_matches('\n').into(),
            dir: dir.into(),
            content_hash: id::sha256(content.as_bytes()),
            files,
            size,
        })
    }
}

/// The front matter with its opening line, so that lines count as in the file, and the rest.
fn split(content: &str) -> Option<(&str, &str)> {
    let mut has_opened = false;
    let mut offset = 0;
    for line in content.split_inclusive('\n') {
        match (line.trim(), has_opened) {
            ("---", false) => has_opened = true,
            ("---", true) => return Some((&content[..offset], &content[offset + line.len()..])),
            ("", _) | (_, true) => {}
            (_, false) => return None,
        }
        offset += line.len();
    }
    None
}

fn checked_name(front_matter: &FrontMatter, dir: &Path) -> Result<String, Problem> {
    let folder = dir.file_name().unwrap_or_default().to_string_lossy();
    let Some(name) = yaml::non_blank(&front_matter.name) else {
        let problem = Problem::new("the skill has no `name`").at(&Place::new(dir.join(FILE), 1, 1));
        return Err(problem.hint(format!("write `name: {folder}`")));
    };
    let is_a_word = |word: &str| {
        !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    };
    if name.value.len() > NAME_LIMIT || !name.value.split('-').all(is_a_word) {
        let problem = Problem::new(format!(
            "`{}` cannot be a skill's name",
            text::one_line(&name.value, 80)
        ));
        return Err(problem
            .at(&name.at)
            .hint("use at most 64 small letters and digits, with single hyphens between them"));
    }
    if name.value != folder {
        let problem = Problem::new(format!(
            "the skill is named `{}`, and its folder `{folder}`",
            name.value
        ));
        return Err(problem.at(&name.at).hint("give both the same name"));
    }
    Ok(name.value)
}

fn checked_description(front_matter: &FrontMatter, path: &Path) -> Result<String, Problem> {
    let hint = "say in at most 1,024 characters what it is for, and when to use it";
    let Some(description) = yaml::non_blank(&front_matter.description) else {
        return Err(Problem::new("the skill has no `description`")
            .at(&Place::new(path, 1, 1))
            .hint(hint));
    };
    if description.value.chars().count() > DESCRIPTION_LIMIT {
        return Err(Problem::new("the description is too long")
            .at(&description.at)
            .hint(hint));
    }
    Ok(description.value)
}

fn missing_file(dir: &Path) -> Problem {
    let other_case = files::names(dir)
        .into_iter()
        .find(|name| name.eq_ignore_ascii_case(FILE));
    let hint = match other_case {
        Some(name) => format!("rename {name}"),
        None => "add one, or remove the folder".into(),
    };
    Problem::of(Kind::NotFound, format!("the skill has no {FILE}"))
        .at(&Place::file(dir))
        .hint(hint)
}

/// Its files are copied to where a confined agent can read them, so no link may lead out of the folder.
fn list_files(dir: &Path) -> Result<(Vec<PathBuf>, u64), Problem> {
    let real_dir = dir.canonicalize().doing("open", dir)?;
    let (mut names, mut total) = (Vec::new(), 0);
    let walk = WalkDir::new(dir)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let entry = entry.map_err(std::io::Error::from).doing("read", dir)?;
        if entry.file_type().is_dir() {
            continue;
        }
        let path = entry.path();
        let at = Place::file(path);
        if !path
            .canonicalize()
            .is_ok_and(|real| real.starts_with(&real_dir) && real.is_file())
        {
            return Err(Problem::new("this is no file inside the skill's folder")
                .at(&at)
                .hint("put a copy of the file there"));
        }
        let size = path.metadata().doing("read", path)?.len();
        total += size;
        if size > FILE_LIMIT || total > TOTAL_LIMIT || names.len() == MOST_FILES {
            let problem = Problem::of(
                Kind::TooLarge,
                "a skill may have 256 KiB in a file, and 8 MiB in 2,000 files",
            );
            return Err(problem.at(&at).hint("make it smaller"));
        }
        names.push(path.strip_prefix(dir).unwrap_or(path).into());
    }
    Ok((names, total))
}

/// The names of the skills in a folder of them, sorted.
pub fn names(shelf: &Path) -> Vec<String> {
    let mut names = files::visible_names(shelf);
    names.retain(|name| shelf.join(name).is_dir() || shelf.join(name).is_symlink());
    names
}

/// A warning for each Markdown file that stands where only skills' folders count.
pub fn strays(shelf: &Path) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for name in files::visible_names(shelf) {
        let lowercase = name.to_lowercase();
        if lowercase.ends_with(".md") && lowercase != "readme.md" && shelf.join(&name).is_file() {
            warnings.push(not_a_skill(&shelf.join(name)));
        }
    }
    warnings
}

pub fn not_a_skill(file: &Path) -> Problem {
    Problem::new("this file is not read as a skill")
        .at(&Place::file(file))
        .hint(format!("make it skills/NAME/{FILE}"))
}

/// The skills that the colony's index turns off, each with its reason. `dir` is the colony's `.paseka`.
pub fn disabled(dir: &Path) -> Result<BTreeMap<String, String>, Problem> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Index {
        disabled: Option<BTreeMap<String, Entry>>,
    }

    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Entry {
        reason: String,
    }

    let path = dir.join(INDEX);
    let Some(content) = files::read_text(&path)? else {
        return Ok(BTreeMap::new());
    };
    let index: Index = serde_json::from_str(&content).map_err(|error| {
        let at = Place::new(&path, error.line().max(1), error.column().max(1));
        Problem::new(format!("the index of skills cannot be read: {error}"))
            .at(&at)
            .hint(r#"write it as {"disabled": {"NAME": {"reason": "TEXT"}}}, or remove it"#)
    })?;
    let entries = index.disabled.unwrap_or_default().into_iter();
    Ok(entries.map(|(name, entry)| (name, entry.reason)).collect())
}
