//! A pin as it was before, from the lock's history in git.

use super::Progress;
use super::source::{Fetched, Source};
use crate::adapter::SIZE_LIMIT;
use crate::adapter::lock::{self, Pin};
use crate::base::bounds::Bounds;
use crate::base::files;
use crate::base::id::sha256;
use crate::base::problem::{Kind, Problem};
use crate::git::Git;
use crate::plan::Colony;

/// How many of the lock's commits are looked through.
const MOST_COMMITS: usize = 200;

/// The last committed pin of the id that has other bytes or another signer than the present one, and its bytes.
pub fn previous(
    colony: &Colony,
    present: &Pin,
    progress: Progress<'_>,
) -> Result<(Pin, Fetched), Problem> {
    let dir = colony.config.dir();
    let git = Git::new(&colony.environ, &colony.runner, &dir, &Bounds::default())?;
    let lock_path = colony.catalog.lock.path();
    let differs = |pin: &Pin| pin.sha256 != present.sha256 || pin.signer != present.signer;
    for commit in git.commits_that_changed(&lock_path, MOST_COMMITS)? {
        let text = git
            .file_in(&commit, &lock_path, SIZE_LIMIT)
            .unwrap_or_default();
        let pins = lock::parse(&files::decode(&text, &lock_path)?, &lock_path).unwrap_or_default();
        let mut pins = pins.into_iter().map(|pin| pin.value);
        if let Some(pin) = pins.find(|pin| pin.id == present.id && differs(pin)) {
            let bytes = bytes_of(colony, &git, &commit, &pin, progress)?;
            let signature = pin.signature.clone();
            return Ok((
                pin,
                Fetched {
                    bytes,
                    signature,
                    ..Fetched::default()
                },
            ));
        }
    }
    let problem = Problem::of(
        Kind::NotFound,
        format!("git has no earlier pin of `{}`", present.id),
    );
    Err(problem.hint("name a version or a source with `paseka adapter update --to`"))
}

/// The source is asked only if neither that commit nor the download cache has them.
fn bytes_of(
    colony: &Colony,
    git: &Git,
    commit: &str,
    pin: &Pin,
    progress: Progress<'_>,
) -> Result<Vec<u8>, Problem> {
    let kept = match colony.catalog.lock.bytes_path(pin) {
        Some(path) if pin.vendored => git.file_in(commit, &path, SIZE_LIMIT),
        Some(path) => files::read(&path, SIZE_LIMIT)?,
        None => None,
    };
    match kept.filter(|bytes| sha256(bytes) == pin.sha256) {
        Some(bytes) => Ok(bytes),
        None => Source::parse(&pin.source, colony.root())?.fetch_pinned(colony, pin, progress),
    }
}
