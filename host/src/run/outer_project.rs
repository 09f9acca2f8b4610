//! Keeping a project's tools from working on the user's own checkout.
//!
//! A worktree is usually inside that checkout, and these tools look for their file in every folder
//! above them. In a worktree that lacks it, `npm ci` would empty the user's `node_modules`, and
//! `npm test` would pass on the user's files.

use std::path::Path;

use crate::base::problem::Problem;
use crate::git::Repository;
use crate::plan::Site;

/// The file that marks a project, and the programs that search for it.
const MARKS: [(&str, &[&str]); 6] = [
    ("package.json", &["npm", "pnpm", "yarn", "bun"]),
    ("Cargo.toml", &["cargo"]),
    ("go.mod", &["go"]),
    ("pyproject.toml", &["uv", "poetry", "pdm"]),
    ("Pipfile", &["pipenv"]),
    ("Gemfile", &["bundle"]),
];

/// Refuses a command with a tool that would find its project outside the launch's worktree. The tool
/// may stand anywhere in it, as in `env CI=1 npm test` or `sh -c 'npm test'`.
pub(super) fn refuse(site: &Site, words: &[String]) -> Result<(), Problem> {
    let is_a_border = |c: char| c.is_whitespace() || ";&|()".contains(c);
    for program in words.iter().flat_map(|word| word.split(is_a_border)) {
        refuse_tool(site, program)?;
    }
    Ok(())
}

fn refuse_tool(site: &Site, program: &str) -> Result<(), Problem> {
    let (Some(tree), Some(mark)) = (&site.worktree, mark_of(program)) else {
        return Ok(());
    };
    let mut folders = site.workspace.ancestors();
    let Some(found_in) = folders.find(|folder| folder.join(mark).is_file()) else {
        return Ok(());
    };
    let is_the_users =
        Repository::containing(&site.root).is_some_and(|main| found_in.starts_with(main.top));
    if found_in.starts_with(&tree.path) || !is_the_users {
        return Ok(());
    }
    let message =
        format!("the worktree has no {mark}, so `{program}` would work on your own checkout");
    Err(Problem::new(message).hint(format!(
        "commit {}, and run `paseka trace update` for this trace",
        found_in.join(mark).display()
    )))
}

fn mark_of(program: &str) -> Option<&'static str> {
    let name = Path::new(program).file_name()?.to_str()?;
    let (mark, _) = MARKS
        .iter()
        .find(|(_, programs)| programs.contains(&name))?;
    Some(mark)
}
