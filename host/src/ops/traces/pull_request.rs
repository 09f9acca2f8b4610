//! Pushing a trace's branch, and opening a pull request for it. Only the host pushes.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::trespass::Trespass;
use super::{Halt, Obstacle, Patience};
use crate::base::bounds::Bounds;
use crate::base::problem::{Doing, Kind, Problem};
use crate::base::{files, text};
use crate::branch::TraceBranch;
use crate::plan::Colony;
use crate::plan::merge::expand;
use crate::process::Program;

const GH: &str = "gh";
const FORGE_LIMIT: Duration = Duration::from_secs(120);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PullRequest {
    pub trace_id: String,
    pub remote: String,
    pub branch: String,
    pub target: String,
    pub commit: String,
    pub url: Option<String>,
    /// It is false if there was one, which is updated.
    pub created: bool,
    /// What a merge would have stopped at, as far as that shows without running the checks.
    pub warnings: Vec<String>,
}

/// What the forge's program is told.
struct Offer<'a> {
    colony: &'a Colony,
    request: &'a PullRequest,
    title: &'a str,
    body_file: &'a str,
}

/// `seen` is the commit that a person has looked at, if only that may be offered.
pub fn pull_request(
    colony: &Colony,
    trace_id: &str,
    seen: Option<&str>,
) -> Result<PullRequest, Halt> {
    let _held = super::hold(colony, trace_id, Patience::None)?;
    let branch = super::branch_of(colony, trace_id)?;
    let target = branch.target()?;
    let no_remote = || {
        Problem::of(Kind::NotFound, "the repository has no remote to push to")
            .hint("add one with `git remote add origin URL`")
    };
    let remote = branch.main.remote_of(&target)?.ok_or_else(no_remote)?;
    let own_command = colony.config.home.file.forge.command.as_ref().or(colony
        .config
        .manifest
        .forge
        .command
        .as_ref());
    locate(
        colony,
        own_command
            .and_then(|command| command.value.0.first())
            .map_or(GH, String::as_str),
    )?;
    let commit = branch.commit_leftovers()?;
    super::require_seen(&branch, &commit, seen)?;

    branch.require_no_copies(&commit)?;
    if branch.is_merged(&commit)? {
        return Err(
            Problem::new(format!("`{target}` has all of the trace's work already"))
                .hint("there is nothing to offer")
                .into(),
        );
    }

    let warnings = doubts(&branch, &target, &commit)?;
    let failed = |problem| Halt::failed(Obstacle::Forge, problem);
    branch
        .main
        .push(&remote, &commit, &format!("refs/heads/{}", branch.name))
        .map_err(failed)?;
    let known_url = branch.note().pull_request;
    let mut request = PullRequest {
        trace_id: trace_id.into(),
        remote,
        branch: branch.name.clone(),
        target,
        commit,
        created: known_url.is_none(),
        url: known_url,
        warnings,
    };
    let words = branch.words();
    let body = tempfile::NamedTempFile::new_in(colony.store.trace_dir(trace_id))
        .doing("write in", &colony.store.trace_dir(trace_id))?;
    std::fs::write(body.path(), text::printable(&words.summary).as_bytes())
        .doing("write", body.path())?;
    let offer = Offer {
        colony,
        request: &request,
        title: &words.title,
        body_file: files::utf8(body.path())?,
    };
    let offered = match own_command {
        Some(command) => offer
            .with_own_command(&command.value.0)
            .map(|url| (url, request.created)),
        None => offer.with_gh(),
    };
    let (url, created) = offered.map_err(|problem| {
        failed(problem.hint("the branch is pushed; run this again once that is mended"))
    })?;
    (request.url, request.created) = (url.or(request.url), created);
    colony
        .store
        .change_worktree_note(trace_id, |note| note.pull_request = request.url.clone())?;
    Ok(request)
}

fn doubts(branch: &TraceBranch<'_>, target: &str, commit: &str) -> Result<Vec<String>, Problem> {
    let mut doubts = Vec::new();
    let runs = super::read(branch.colony, branch.trace_id).runs;
    if let Some(checked) = runs.iter().find(|run| run.checks_passed.is_some())
        && checked.checks_passed == Some(false)
    {
        doubts.push(format!(
            "the work failed its last check, in the run {}",
            checked.agent_id
        ));
    }
    let base = branch.commit_of(target)?;
    let start = branch.main.fork_point(&base, commit)?;
    let changed = branch.main.git.paths_between(&start, commit)?;
    if let Some(trespass) = Trespass::find(branch, &base, &changed)? {
        doubts.push(trespass.warning());
    }
    Ok(doubts)
}

fn locate(colony: &Colony, program: &str) -> Result<std::path::PathBuf, Problem> {
    let missing = || {
        Problem::of(
            Kind::ExecutableMissing,
            format!("`{program}` is not an executable file or on PATH"),
        )
        .hint("install it, or name your forge's program in `forge.command`")
    };
    colony
        .environ
        .which(program, colony.root())
        .ok_or_else(missing)
}

impl Offer<'_> {
    /// Gives the address, and whether the pull request is new.
    fn with_gh(&self) -> Result<(Option<String>, bool), Problem> {
        #[derive(Deserialize)]
        struct Listed {
            url: String,
        }
        let PullRequest { branch, target, .. } = self.request;
        let listing = self.run(&[
            GH, "pr", "list", "--head", branch, "--state", "open", "--json", "url",
        ])?;
        let open = serde_json::from_str::<Vec<Listed>>(&listing)
            .unwrap_or_default()
            .pop();
        let words = ["--title", self.title, "--body-file", self.body_file];
        if let Some(Listed { url }) = open {
            self.run(&[&[GH, "pr", "edit", &url], &words[..]].concat())?;
            return Ok((Some(url), false));
        }
        let printed = self.run(
            &[
                &[GH, "pr", "create", "--head", branch, "--base", target],
                &words[..],
            ]
            .concat(),
        )?;
        Ok((last_line(&printed), true))
    }

    fn with_own_command(&self, written: &[String]) -> Result<Option<String>, Problem> {
        let request = self.request;
        let lookup = |name: &str| match name {
            "BRANCH" => Some(request.branch.clone()),
            "BASE" => Some(request.target.clone()),
            "REMOTE" => Some(request.remote.clone()),
            "TRACE_ID" => Some(request.trace_id.clone()),
            "TITLE" => Some(self.title.into()),
            "BODY_FILE" => Some(self.body_file.into()),
            "URL" => Some(request.url.clone().unwrap_or_default()),
            _ => None,
        };
        let words: Vec<String> = written
            .iter()
            .map(|word| expand::word(word, lookup))
            .collect();
        Ok(last_line(&self.run(
            &words.iter().map(String::as_str).collect::<Vec<_>>(),
        )?))
    }

    fn run(&self, words: &[&str]) -> Result<String, Problem> {
        let colony = self.colony;
        let (name, args) = words
            .split_first()
            .ok_or_else(|| Problem::new("`forge.command` is empty"))?;
        let program = Program {
            path: locate(colony, name)?,
            args: args.iter().map(ToString::to_string).collect(),
            env: colony.environ.variables.clone(),
            dir: colony.root().into(),
            ..Program::default()
        };
        let finished = colony.runner.run(&program, &Bounds::within(FORGE_LIMIT))?;
        let shown = Path::new(name).display();
        finished.output().map_err(|how| {
            Problem::new(format!(
                "`{shown}` failed with {}",
                text::one_line(&how, 600)
            ))
        })
    }
}

fn last_line(printed: &str) -> Option<String> {
    printed
        .lines()
        .rev()
        .find_map(text::non_blank)
        .map(|line| text::one_line(line, 2048))
}
