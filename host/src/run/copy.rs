//! Copying an ignored file into a worktree.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use crate::base::environ::without_dots;
use crate::base::files;
use crate::base::problem::{Doing, Problem};

/// `path` is from the top of both. A file that is there stays, and no link in the worktree is followed.
pub(super) fn into_worktree(path: &str, main_top: &Path, worktree: &Path) -> Result<(), Problem> {
    let (source, target) = (main_top.join(path), worktree.join(path));
    let mut way = target.ancestors().take_while(|part| *part != worktree);
    if way.any(Path::is_symlink) || target.exists() {
        return Ok(());
    }
    files::create_parents(&target)?;
    if let Ok(leads_to) = source.read_link() {
        // A link stays one, since an agent may have made it. One that leaves the checkout must go on leading there.
        let whole = without_dots(&source.parent().unwrap_or(main_top).join(&leads_to));
        let leads_to = if whole.starts_with(main_top) {
            leads_to
        } else {
            whole
        };
        return symlink(leads_to, &target).doing("create", &target);
    }
    // A copy that is cut short must not pass for the file at the next set-up.
    let draft = files::draft_path(&target);
    let copied = copy_file(&source, &draft).and_then(|()| fs::rename(&draft, &target));
    if copied.is_err() {
        let _ = fs::remove_file(&draft);
    }
    copied.doing("copy", &source)
}

fn copy_file(source: &Path, target: &Path) -> io::Result<()> {
    let (mut original, metadata) = files::open_regular(source)?;
    let mut copy = files::private().create_new(true).open(target)?;
    io::copy(&mut original, &mut copy)?;
    copy.set_permissions(metadata.permissions())
}
