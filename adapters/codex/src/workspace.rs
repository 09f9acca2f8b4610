//! Whether what codex asks for stays in the workspace.

use paseka_adapter::json::{self, Raw};
use serde::Deserialize;

/// Codex's own sandbox keeps these read-only, since they decide what it may do later.
const PROTECTED_FOLDERS: [&str; 3] = [".git", ".codex", ".agents"];

#[derive(Deserialize)]
struct Change {
    path: String,
    kind: ChangeKind,
}

#[derive(Deserialize)]
struct ChangeKind {
    move_path: Option<String>,
}

/// Whether every one of a patch's changes is to an ordinary file of the workspace.
pub fn holds_changes(workspace: &str, changes: &Raw) -> bool {
    let Some(changes) = json::from_raw::<Vec<Change>>(changes) else {
        return false;
    };

    let stays_inside = |change: &Change| {
        let destination = change.kind.move_path.as_ref().unwrap_or(&change.path);
        holds(workspace, &change.path) && holds(workspace, destination)
    };
    !changes.is_empty() && changes.iter().all(stays_inside)
}

/// Whether an absolute path is the workspace or an ordinary path in it, going by its spelling.
pub fn holds(workspace: &str, path: &str) -> bool {
    let Some(rest) = path.strip_prefix(workspace.trim_end_matches('/')) else {
        return false;
    };
    if !rest.is_empty() && !rest.starts_with('/') {
        return false;
    }
    rest.split('/')
        .all(|name| name != ".." && !PROTECTED_FOLDERS.contains(&name))
}
