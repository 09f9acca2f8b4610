//! Finding a colony's root, and naming it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::DIR;
use crate::base::bounds::Bounds;
use crate::base::environ::Environ;
use crate::base::files;
use crate::base::problem::{Doing, Kind, Problem};
use crate::base::text;
use crate::git::Git;
use crate::git::Repository;
use crate::process::Runner;

/// In a worktree's git folder.
const OWNER_FILE: &str = "paseka-colony.json";

/// The nearest colony at or above `start`. Inside a colony's worktree it is the colony that owns it.
pub fn find(start: &Path) -> Result<Option<PathBuf>, Problem> {
    let start = start.canonicalize().doing("open", start)?;
    if let Some(owner) = noted_owner(&start) {
        return Ok(Some(owner));
    }
    let owns_start =
        |dir: &&Path| start.starts_with(dir.join(DIR).join("worktrees")) && is_root(dir);
    let owner = start.ancestors().find(owns_start);
    let Some(root) = owner.or_else(|| start.ancestors().find(|dir| is_root(dir))) else {
        return Ok(None);
    };
    files::utf8(root)?;
    Ok(Some(root.into()))
}

/// Says that a worktree which is not in `.paseka` belongs to the colony at `root`.
pub fn note_owner(worktree: &Repository, root: &Path) -> Result<(), Problem> {
    files::replace_json(&worktree.git_dir.join(OWNER_FILE), &root)
}

fn noted_owner(start: &Path) -> Option<PathBuf> {
    let checkout =
        Repository::containing(start).filter(|checkout| checkout.git_dir != checkout.common_dir)?;
    let root: PathBuf = files::read_json(&checkout.git_dir.join(OWNER_FILE))?;
    let is_of_this_repository = Repository::containing(&root)?
        .common_dir
        .canonicalize()
        .ok()?
        == checkout.common_dir;
    (is_of_this_repository && is_root(&root)).then_some(root)
}

fn is_root(dir: &Path) -> bool {
    let dir = dir.join(DIR);
    dir.join("colony.yaml").exists() || dir.join("colony.yml").exists()
}

/// As [`find`], when there must be one.
pub fn require(start: &Path) -> Result<PathBuf, Problem> {
    if let Some(root) = find(start)? {
        return Ok(root);
    }
    let message = format!(
        "there is no colony here: no {DIR}/colony.yaml in {} or above it",
        start.display()
    );
    let hint = "run `paseka init`, or name the colony with `-C DIR`; `paseka exec` needs none";
    Err(Problem::of(Kind::NotFound, message).hint(hint))
}

/// A slug from the `origin` remote, or else from the folder's name.
pub fn derive_slug(root: &Path, environ: &Environ, runner: &Runner) -> String {
    let bounds = Bounds::within(Duration::from_secs(10));
    let origin = Git::new(environ, runner, root, &bounds)
        .and_then(|git| git.run(&["config", "--get", "remote.origin.url"]));
    slug_from(origin.ok().as_deref(), root)
}

fn slug_from(origin: Option<&str>, root: &Path) -> String {
    let name = match origin.and_then(text::non_blank) {
        Some(url) => owner_and_repository(url),
        None => root
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned(),
    };
    let name = name.to_lowercase();
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '-';
    let words: Vec<&str> = name
        .split(is_separator)
        .filter(|word| !word.is_empty())
        .collect();
    match words.join("-").trim_matches('-') {
        "" => "colony".into(),
        slug => slug.into(),
    }
}

/// The last two parts of a remote's path, joined by a dash.
fn owner_and_repository(url: &str) -> String {
    let path = match url.split_once("://") {
        Some((_, host_and_path)) => host_and_path.split_once('/').map_or("", |(_, path)| path),
        None => url.split_once(':').map_or(url, |(_, path)| path),
    };
    let path = path.trim_end_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    parts[parts.len().saturating_sub(2)..].join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_comes_from_the_remote_or_the_folder() {
        let root = Path::new("/x/My Project");
        assert_eq!(
            slug_from(Some("git@forge.example:Team/Shop_Front.git\n"), root),
            "team-shop-front"
        );
        assert_eq!(slug_from(Some("https://forge.example/a/b/c/"), root), "b-c");
        assert_eq!(
            slug_from(Some("ssh://forge.example:22/solo.git"), root),
            "solo"
        );
        assert_eq!(slug_from(None, root), "my-project");
        assert_eq!(slug_from(None, Path::new("/蜂")), "colony");
    }
}
