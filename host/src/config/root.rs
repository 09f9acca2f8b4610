//! Finding a colony's root, and naming it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::DIR;
use crate::base::environ::Environ;
use crate::base::files;
use crate::base::problem::{Doing, Problem};
use crate::git;
use crate::process::Runner;

/// The nearest colony at or above `start`. Inside a colony's worktree it is the colony that owns it.
pub fn find(start: &Path) -> Result<Option<PathBuf>, Problem> {
    let start = start.canonicalize().doing("open", start)?;
    let is_root = |dir: &&Path| {
        ["colony.yaml", "colony.yml"]
            .iter()
            .any(|name| dir.join(DIR).join(name).exists())
    };
    let mut owners = start
        .ancestors()
        .filter(|dir| start.starts_with(dir.join(DIR).join("worktrees")));
    let root = owners
        .find(is_root)
        .or_else(|| start.ancestors().find(is_root));
    root.map(|root| files::utf8(root).map(PathBuf::from))
        .transpose()
}

/// As [`find`], when there must be one.
pub fn require(start: &Path) -> Result<PathBuf, Problem> {
    find(start)?.ok_or_else(|| {
        Problem::new(format!(
            "there is no colony here: no {DIR}/colony.yaml in {} or above it",
            start.display()
        ))
        .hint("run `paseka init`, or name the colony with `-C DIR`; `paseka exec` needs none")
    })
}

/// A slug from the `origin` remote, or else from the folder's name.
pub fn derive_slug(root: &Path, environ: &Environ, runner: &Runner) -> String {
    let asked = git::program(environ, root, &["config", "--get", "remote.origin.url"]).ok();
    let origin = asked.and_then(|program| {
        runner
            .run(&program, Duration::from_secs(10))
            .ok()?
            .output()
            .ok()
    });
    slug_from(origin.as_deref(), root)
}

fn slug_from(origin: Option<&str>, root: &Path) -> String {
    let name = origin
        .map(str::trim)
        .filter(|url| !url.is_empty())
        .map(|url| {
            let path = match url.split_once("://") {
                Some((_, rest)) => rest.split_once('/').map_or("", |(_, path)| path),
                None => url.split_once(':').map_or(url, |(_, path)| path),
            };
            let path = path.trim_end_matches('/');
            let segments: Vec<&str> = path
                .strip_suffix(".git")
                .unwrap_or(path)
                .split('/')
                .filter(|part| !part.is_empty())
                .collect();
            segments[segments.len().saturating_sub(2)..].join("-")
        });
    let name = name
        .unwrap_or_else(|| {
            root.file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        })
        .to_lowercase();
    let words = name
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
        .filter(|word| !word.is_empty());
    match words.collect::<Vec<_>>().join("-").trim_matches('-') {
        "" => "colony".into(),
        slug => slug.into(),
    }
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
