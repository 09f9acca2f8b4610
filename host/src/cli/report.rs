//! `paseka report`.

use std::time::Duration;

use jiff::Timestamp;

use super::global::Global;
use super::launch_args::age;
use super::output::{BAD, BOLD, DIM, GOOD, WARN, paint};
use super::{cells, output};
use crate::base::problem::Result;
use crate::base::{duration, text};
use crate::ops::needs::{Need, NeedKind};
use crate::ops::report::{self, Group, Grouping, Report, Total};
use crate::store::Summary;

/// More would not be read. `--json` has all.
const MOST_NEEDS: usize = 20;
const MOST_RUNS: usize = 50;

pub const RUN_HEADER: [&str; 9] = [
    "ID", "BEE", "RESULT", "CAUSE", "LINES", "TOKENS", "COST", "TOOK", "TASK",
];

#[derive(clap::Args)]
#[command(
    after_help = "Outside a colony it reports the runs of `paseka exec`.\n\nExamples:\n  paseka report --since 12h\n  paseka report --since 7d --by model"
)]
pub struct Args {
    /// Only runs of this last stretch of time, such as 12h or 7d
    #[arg(long, value_name = "DURATION", value_parser = age)]
    since: Option<Duration>,
    /// Add the runs up in groups, instead of listing them
    #[arg(long, value_name = "WHAT")]
    by: Option<Grouping>,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let since = args
        .since
        .and_then(|age| Timestamp::now().checked_sub(age).ok());
    let report = report::report(&global.records()?, since, args.by.unwrap_or_default());
    if global.json {
        output::json(&report);
    } else if args.markdown {
        print_markdown(&report, args.by.is_some());
    } else {
        print(&report, args.by.is_some());
    }
    Ok(0)
}

pub fn print(report: &Report, is_grouped: bool) {
    output::line(paint(BOLD, headline(&report.total)));
    if report.needs_you.is_empty() {
        output::line(paint(GOOD, "Nothing needs you."));
    } else {
        output::line(format!(
            "\n{}",
            paint(BOLD, format!("Needs you ({})", report.needs_you.len()))
        ));
    }
    for need in report.needs_you.iter().take(MOST_NEEDS) {
        let style = match need.kind {
            NeedKind::Failed | NeedKind::Budget => BAD,
            NeedKind::Blocked | NeedKind::Invite | NeedKind::Queued => WARN,
            NeedKind::Review => GOOD,
        };
        output::line(format!(
            "  {} {}",
            paint(style, format!("{:7}", text::name_of(&need.kind))),
            paint(output::PLAIN, about(need))
        ));
        output::line(paint(
            DIM,
            format!("          {}", output::near(&need.action)),
        ));
    }
    if let Some(more) = left_out(report.needs_you.len(), MOST_NEEDS) {
        output::plain(format!("  {more}"));
    }
    if report.runs.is_empty() {
        return;
    }
    output::line("");
    if is_grouped {
        let key = text::name_of(&report.by).to_uppercase();
        output::table(group_header(&key), report.groups.iter().map(group_row));
    } else {
        output::table(RUN_HEADER, report.runs.iter().take(MOST_RUNS).map(run_row));
        if let Some(more) = left_out(report.runs.len(), MOST_RUNS) {
            output::plain(more);
        }
    }
}

fn print_markdown(report: &Report, is_grouped: bool) {
    output::plain(format!(
        "# Report\n\n{}\n\n## Needs you\n",
        escaped(&headline(&report.total))
    ));
    for need in report.needs_you.iter().take(MOST_NEEDS) {
        output::plain(format!(
            "- **{}** {} — {}",
            text::name_of(&need.kind),
            escaped(&about(need)),
            escaped(&output::near(&need.action))
        ));
    }
    if report.needs_you.is_empty() {
        output::plain("Nothing needs you.");
    } else if let Some(more) = left_out(report.needs_you.len(), MOST_NEEDS) {
        output::plain(format!("\n{more}"));
    }
    output::plain("\n## Runs\n");
    if is_grouped {
        let key = text::name_of(&report.by).to_uppercase();
        markdown_table(group_header(&key), report.groups.iter().map(group_row));
    } else {
        markdown_table(RUN_HEADER, report.runs.iter().take(MOST_RUNS).map(run_row));
        if let Some(more) = left_out(report.runs.len(), MOST_RUNS) {
            output::plain(format!("\n{more}"));
        }
    }
}

fn markdown_table<const N: usize>(header: [&str; N], rows: impl Iterator<Item = [String; N]>) {
    output::plain(format!("| {} |\n|{}", header.join(" | "), "---|".repeat(N)));
    for row in rows {
        output::plain(format!(
            "| {} |",
            row.map(|cell| escaped(&cell)).join(" | ")
        ));
    }
}

fn escaped(words: &str) -> String {
    text::markdown_escaped(&text::one_line(words, usize::MAX))
}

fn left_out(all: usize, shown: usize) -> Option<String> {
    (all > shown).then(|| format!("There are {} more, which `--json` lists.", all - shown))
}

fn about(need: &Need) -> String {
    let message = text::one_line(&need.message, 160);
    if need.task.is_empty() {
        message
    } else {
        format!("{}: {message}", text::one_line(&need.task, 60))
    }
}

fn headline(total: &Total) -> String {
    if total.runs == 0 {
        return "No runs.".into();
    }
    let counts = [
        (total.completed, "completed"),
        (total.failed, "failed"),
        (total.cancelled, "cancelled or timed out"),
        (total.running, "running"),
    ];
    let states: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, state)| format!("{count} {state}"))
        .collect();
    let amounts = [
        ("cost", cells::cost(&total.usage, total.cost_unknown)),
        ("tokens", cells::tokens(&total.usage)),
        ("lines", cells::changed(Some(total.changed))),
        ("time", took(total)),
    ];
    let amounts: Vec<String> = amounts
        .iter()
        .filter(|(_, amount)| amount != "-")
        .map(|(name, amount)| format!("{name} {amount}"))
        .collect();
    format!(
        "{}: {}; {}",
        text::count(total.runs, "run"),
        states.join(", "),
        amounts.join(", ")
    )
}

fn took(total: &Total) -> String {
    duration::rounded(Duration::from_millis(total.duration_ms))
}

fn group_header(key: &str) -> [&str; 8] {
    [
        key,
        "RUNS",
        "COMPLETED",
        "FAILED",
        "LINES",
        "TOKENS",
        "COST",
        "TOOK",
    ]
}

fn group_row(Group { key, total }: &Group) -> [String; 8] {
    [
        key.clone(),
        total.runs.to_string(),
        total.completed.to_string(),
        total.failed.to_string(),
        cells::changed(Some(total.changed)),
        cells::tokens(&total.usage),
        cells::cost(&total.usage, total.cost_unknown),
        took(total),
    ]
}

pub fn run_row(run: &Summary) -> [String; 9] {
    [
        run.agent_id.clone(),
        run.bee.clone(),
        cells::result(run),
        cells::cause(run),
        cells::changed(run.changed),
        cells::tokens(&run.usage),
        cells::cost(&run.usage, run.cost_unknown),
        duration::rounded(run.duration(Timestamp::now())),
        cells::task(run),
    ]
}
