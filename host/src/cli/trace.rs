//! `paseka trace`.

use std::fs::File;
use std::io::{BufRead, BufReader, IsTerminal};

use clap::Subcommand;

use super::global::Global;
use super::output::{self, BAD, BOLD, DIM, GOOD, PLAIN, labelled, paint};
use super::supervise::{forward_events, on_ending_signals};
use super::{cells, report, task};
use crate::base::bounds::Cancel;
use crate::base::problem::{Problem, Result};
use crate::base::text;
use crate::git::Merging;
use crate::git::PatchForm;
use crate::ops::traces::Succeeded;
use crate::ops::traces::{self, Diff, Halt, Merged, Obstacle, Wish};
use crate::plan::Colony;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List traces, newest first
    List,
    /// Show a trace with its tasks and runs
    Show(TraceId),
    /// Print all that a trace has changed, committed or not
    #[command(after_help = "Example:\n  paseka trace diff TRACE --stat")]
    Diff {
        #[command(flatten)]
        id: TraceId,
        /// Only the files, and their lines
        #[arg(long)]
        stat: bool,
    },
    /// Merge a trace, if the result passes the checks
    #[command(after_help = "Example:\n  paseka trace diff TRACE && paseka trace merge TRACE")]
    Merge {
        #[command(flatten)]
        id: TraceId,
        #[command(flatten)]
        how: MergeFlags,
    },
    /// Bring the target branch's newer commits into a trace
    Update {
        #[command(flatten)]
        id: TraceId,
        /// The bee that is to resolve any conflict
        #[arg(long, value_name = "ROLE")]
        bee: Option<String>,
    },
    /// Push a trace's branch, and open or update its pull request
    Pr(TraceId),
    /// Drop a trace's worktree, branch and open tasks. The work is saved under refs/paseka/
    Discard {
        #[command(flatten)]
        id: TraceId,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub struct TraceId {
    /// An id from `paseka trace list`
    trace: String,
}

#[derive(clap::Args)]
pub struct MergeFlags {
    /// Make one ordinary commit of it
    #[arg(long)]
    squash: bool,
    /// The commit's message
    #[arg(
        short,
        long,
        value_name = "TEXT",
        visible_alias = "merge-message",
        allow_hyphen_values = true
    )]
    message: Option<String>,
    /// Only if the trace is still at this commit
    #[arg(long, value_name = "SHA")]
    commit: Option<String>,

    /// Merge into this branch, and not the one that the trace began from
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// Merge even though a run has changed protected files
    #[arg(long)]
    allow_protected: bool,
}

impl MergeFlags {
    pub fn wish<'a>(&'a self, cancel: &'a Cancel) -> Wish<'a> {
        let merging = if self.squash {
            Merging::Squash
        } else {
            Merging::Merge
        };
        Wish {
            merging,
            message: self.message.as_deref(),
            summary: None,
            commit: self.commit.as_deref(),

            into: self.into.as_deref(),
            allows_protected: self.allow_protected,
            is_at_the_gate: false,
            cancel,
            tell: &tell,
        }
    }
}

fn tell(stage: &str) {
    output::note(paint(BOLD, format!("* {}", text::one_line(stage, 400))));
}

pub fn cancel_on_a_signal() -> Result<Cancel, Problem> {
    let cancel = Cancel::default();
    let own = cancel.clone();
    on_ending_signals(move || own.request())?;
    Ok(cancel)
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    let launches = matches!(
        command,
        Command::Merge { .. } | Command::Update { .. } | Command::Pr(_)
    );
    let colony = if launches {
        global.colony()?
    } else {
        global.colony_as_it_is()?
    };
    let json = global.json;
    let result = match command {
        Command::List => return Ok(list(&colony, json)),
        Command::Show(id) => return show(&colony, &id.trace, json),
        Command::Diff { id, stat } => {
            let form = if stat {
                PatchForm::Summary
            } else {
                PatchForm::Whole
            };
            return diff(traces::diff(&colony, &id.trace, form)?, json);
        }
        Command::Discard { id, yes } => return discard(&colony, &id.trace, yes, json),
        Command::Merge { id, how } => {
            traces::merge(&colony, &id.trace, how.wish(&cancel_on_a_signal()?))
                .map(|merged| show_merged(&merged, json))
        }
        Command::Update { id, bee } => traces::update(
            &colony,
            &id.trace,
            bee.as_deref(),
            &cancel_on_a_signal()?,
            &tell,
        )
        .map(|updated| {
            let line = match &updated.commit {
                Some(commit) => format!(
                    "Brought {} into trace {}, as {commit}",
                    updated.target, id.trace
                ),
                None => format!("Trace {} has all of {} already", id.trace, updated.target),
            };
            output::json_or(json, &Succeeded::with(&updated), &line);
        }),
        Command::Pr(id) => traces::pull_request(&colony, &id.trace, None).map(|request| {
            let verb = if request.created { "Opened" } else { "Updated" };
            let line = format!(
                "{verb} the pull request of {}: {}",
                request.branch,
                request.url.as_deref().unwrap_or("its address is not known")
            );
            output::json_or(json, &Succeeded::with(&request), &line);
            if !json {
                request.warnings.iter().for_each(output::warn);
            }
        }),
    };
    forward_events(&colony);
    exit_code(result, json)
}

/// Prints a setback, and gives the command's exit code.
pub fn exit_code(result: Result<(), Halt>, json: bool) -> Result<u8> {
    let setback = match result {
        Ok(()) => return Ok(0),
        Err(Halt::Refused(error)) => return Err(error),
        Err(Halt::Failed(setback)) => setback,
    };
    let mut problem = Problem::new(&setback.error);
    problem.hint = setback.hint.clone();
    output::note(output::error_text(&problem));
    if json {
        output::json(&Succeeded {
            ok: false,
            result: &setback,
        });
    }
    Ok(if matches!(setback.reason, Obstacle::Cancelled) {
        super::CANCELLED
    } else {
        super::FAILED
    })
}

fn show_merged(merged: &Merged, json: bool) {
    let line = match merged.commit {
        Some(_) => format!("Merged trace {} into {}", merged.trace_id, merged.target),
        None => format!(
            "{} has all of trace {} already",
            merged.target, merged.trace_id
        ),
    };
    output::json_or(json, &Succeeded::with(merged), &line);
    if !json {
        show_merge_details(merged);
    }
}

pub fn show_merge_details(merged: &Merged) {
    merged.warnings.iter().for_each(output::warn);
    if let Some(commit) = &merged.commit {
        labelled("checks", text::list_or_none(&merged.checks), 0);
        labelled("merge commit", commit, 0);
    }
}

fn list(colony: &Colony, json: bool) -> u8 {
    let rows = traces::list(colony);
    if json {
        output::json(&rows);
        return 0;
    }
    let cells = |row: &traces::TraceRow| {
        [
            row.trace_id.clone(),
            text::name_of(&row.state),
            row.task_count.to_string(),
            row.run_count.to_string(),
            cells::cost(&row.usage, row.cost_unknown),
            text::one_line(&row.title, 70),
        ]
    };
    output::table(
        ["TRACE", "STATE", "TASKS", "RUNS", "COST", "TITLE"],
        rows.iter().map(cells),
    );
    0
}

fn show(colony: &Colony, trace_id: &str, json: bool) -> Result<u8> {
    let shown = traces::show(colony, trace_id)?;
    output::json_or(json, &shown, &format!("Trace {trace_id}"));
    if json {
        return Ok(0);
    }
    let row = &shown.row;
    let fields = [
        ("title", text::non_empty(&row.title)),
        ("state", Some(text::name_of(&row.state))),
        ("branch", row.branch.clone()),
        ("worktree", row.worktree.as_deref().map(output::path)),
        ("pr", row.pull_request.clone()),
        ("cost", Some(cells::cost(&row.usage, row.cost_unknown))),
    ];
    for (label, value) in fields
        .into_iter()
        .filter_map(|(label, value)| Some((label, value?)))
    {
        labelled(label, value, 10);
    }
    if !shown.tasks.is_empty() {
        output::line("");
        task::table(&shown.tasks, false);
    }
    if !shown.runs.is_empty() {
        output::line("");
        output::table(report::RUN_HEADER, shown.runs.iter().map(report::run_row));
    }
    Ok(0)
}

/// A pipe gets the patch as it is, so that it applies. A terminal gets it as text.
fn diff(diff: Diff<File>, json: bool) -> Result<u8> {
    if json {
        output::json(&diff.into_text(u64::MAX)?);
        return Ok(0);
    }
    let unreadable = |error| Problem::system("read the patch", &error);
    let is_a_terminal = std::io::stdout().is_terminal();
    let mut patch = BufReader::new(diff.patch);
    let mut bytes = Vec::new();
    while patch.read_until(b'\n', &mut bytes).map_err(unreadable)? > 0 {
        if is_a_terminal {
            let style = match bytes[0] {
                b'+' => GOOD,
                b'-' => BAD,
                b'@' => DIM,
                b'd' => BOLD,
                _ => PLAIN,
            };
            let line = String::from_utf8_lossy(&bytes);
            output::line(paint(style, line.trim_end_matches(['\r', '\n'])));
        } else {
            output::raw(&bytes);
        }
        bytes.clear();
    }
    Ok(0)
}

fn discard(colony: &Colony, trace_id: &str, is_confirmed: bool, json: bool) -> Result<u8> {
    let title = traces::show(colony, trace_id)?.row.title;
    if !is_confirmed
        && std::io::stdin().is_terminal()
        && !output::confirm(&format!(
            "Discard the trace {trace_id} ({})?",
            text::one_line(&title, 60)
        ))
    {
        output::aside("Nothing is changed.");
        return Ok(0);
    }
    let discarded = traces::discard(colony, trace_id)?;
    forward_events(colony);
    output::json_or(
        json,
        &Succeeded::with(&discarded),
        &format!("Discarded trace {trace_id}"),
    );
    for (label, value) in [
        ("saved as", &discarded.saved_as),
        ("restore", &discarded.restore),
    ] {
        if let (Some(value), false) = (value, json) {
            labelled(label, value, 10);
        }
    }
    Ok(0)
}
