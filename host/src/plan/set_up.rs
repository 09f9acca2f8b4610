//! What a new worktree needs before an agent can work in it.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use super::{Colony, Site};
use crate::base::bounds::Bounds;
use crate::base::problem::{Findings, Problem};
use crate::base::{files, id, text};
use crate::config::worktrees::Commands;
use crate::config::{DIR, manifest};
use crate::git::{Git, Repository};
use crate::secret::{Secrets, rule};
use crate::yaml::Declared;

/// Names ignored files to copy, in the syntax of `.gitignore`. Other tools read it too.
const INCLUDE_FILE: &str = ".worktreeinclude";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const LISTING_LIMIT: Duration = Duration::from_secs(60);
/// Secrets are looked for in this many of the copied files, those nearest to the top first.
const MOST_SEARCHED: usize = 100;
const LARGEST_SEARCHED: u64 = 64 << 10;

/// A launch that has no worktree has none of this.
#[derive(Default)]
pub struct SetUp {
    /// From the top of the repository.
    pub copies: BTreeSet<String>,
    pub has_submodules: bool,
    pub commands: Option<Declared<Commands>>,
    pub teardown: Option<Declared<Commands>>,
    /// For each command.
    pub timeout: Duration,
}

impl SetUp {
    pub fn is_empty(&self) -> bool {
        self.copies.is_empty() && !self.has_submodules && self.commands.is_none()
    }

    /// A worktree whose note has this digest needs no commands.
    pub fn digest(&self) -> String {
        let commands = self.commands.as_ref().map(|commands| &commands.value.0);
        id::derived_from(text::json(&commands).as_bytes())
    }
}

impl Colony {
    pub(super) fn set_up(&self, site: &Site, findings: &mut Findings) -> SetUp {
        let written = &self.config.manifest.worktrees;
        for entry in &written.copy {
            findings.take(check_pattern(entry));
        }
        let Some(main) = site
            .worktree
            .as_ref()
            .and_then(|_| Repository::containing(&site.root))
        else {
            return SetUp::default();
        };
        let mut copies = BTreeSet::new();
        if findings.errors.is_empty() {
            let listed = self.files_to_copy(site, &main, findings);
            copies = findings.take(listed).unwrap_or_default();
        }
        SetUp {
            copies,
            has_submodules: main.top.join(".gitmodules").exists(),
            commands: written
                .setup
                .clone()
                .filter(|commands| !commands.value.0.is_empty()),
            teardown: written.teardown.clone(),
            timeout: written
                .setup_timeout
                .map_or(DEFAULT_TIMEOUT, |limit| limit.0),
        }
    }

    fn files_to_copy(
        &self,
        site: &Site,
        main: &Repository,
        findings: &mut Findings,
    ) -> Result<BTreeSet<String>, Problem> {
        let git_in = |dir: &Path| {
            Git::new(
                &self.environ,
                &self.runner,
                dir,
                &Bounds::within(LISTING_LIMIT),
            )
        };
        let below_top = site.root.strip_prefix(&main.top).unwrap_or(Path::new(""));
        let mut copies = BTreeSet::new();
        for entry in &self.config.manifest.worktrees.copy {
            let found = git_in(&site.root)?.ignored_files(entry.value.trim())?;
            if found.is_empty() {
                let problem = Problem::new(format!(
                    "`{}` matches no file that git ignores, so nothing is copied for it",
                    entry.value
                ));
                findings.warn(
                    problem
                        .at(&entry.at)
                        .hint("create the file and list it in .gitignore, or remove the entry"),
                );
            }
            copies.extend(
                found
                    .iter()
                    .map(|path| below_top.join(path).to_string_lossy().into_owned()),
            );
        }
        if let Some(list) = files::read_text(&main.top.join(INCLUDE_FILE))? {
            copies.extend(git_in(&main.top)?.included_files(&list)?);
        }
        let records = ["runs", "worktrees"].map(|name| below_top.join(DIR).join(name));
        copies.retain(|path| {
            !records
                .iter()
                .any(|folder| Path::new(path).starts_with(folder))
        });
        Ok(copies)
    }
}

fn check_pattern(entry: &Declared<String>) -> Result<(), Problem> {
    let written = entry.value.trim();
    let is_inside = manifest::relative(written).is_some_and(|path| !path.as_os_str().is_empty())
        && !written.starts_with('~');
    let fault = match globset::Glob::new(written) {
        Ok(_) if is_inside => return Ok(()),
        Ok(_) => "is not a path in the colony".into(),
        Err(error) => format!("is not a pattern: {}", error.kind()),
    };
    let problem = Problem::new(format!("`{written}` {fault}")).at(&entry.at);
    Err(problem.hint("write it from the colony's root, such as `.env` or `config/*.local.json`"))
}

/// Masks the secrets that the copied files have, since the agent or a check may print them.
pub(super) fn mask_copies(set_up: &SetUp, site: &Site, secrets: &mut Secrets) {
    let Some(main) = Repository::containing(&site.root).filter(|_| !set_up.copies.is_empty())
    else {
        return;
    };
    let mut paths = Vec::from_iter(&set_up.copies);
    paths.sort_by_key(|path| path.matches('/').count());
    for path in paths.into_iter().take(MOST_SEARCHED) {
        let file = main.top.join(path);
        let Ok(Some(bytes)) = files::read(&file, LARGEST_SEARCHED) else {
            continue;
        };
        for line in files::decode(&bytes, &file).unwrap_or_default().lines() {
            mask_line(line, path, secrets);
        }
    }
}

/// A line of an `.env`, JSON, YAML or INI file has a name and a value. One of a key file has only a value.
fn mask_line(line: &str, path: &str, secrets: &mut Secrets) {
    let bare = |part: &str| {
        part.trim_matches(|c: char| c.is_whitespace() || "\"',".contains(c))
            .to_owned()
    };
    let (name, value) = match line.split_once(['=', ':']) {
        Some((name, value)) if !bare(value).trim_matches('=').is_empty() => {
            (bare(name.trim_start_matches("export ")), value)
        }
        _ => (path.to_owned(), line),
    };
    let (without_comment, _) = value.split_once(" #").unwrap_or((value, ""));
    let value = bare(without_comment);
    let label: String = name
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || *c == '_')
        .take(60)
        .collect();
    if rule::is_named_credential(&name, &value) {
        secrets.add(&label, &value);
    }
    secrets.add_written(&label, &value);
}
