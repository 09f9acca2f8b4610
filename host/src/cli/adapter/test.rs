//! `paseka adapter test`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::adapter::kit::{self, Check};
use crate::base::problem::{Kind, Problem, Result};
use crate::cli::global::Global;
use crate::cli::output::{self, BAD, GOOD, PLAIN, WARN, paint};
use crate::cli::{FAILED, exit_code_of, session};
use crate::ops::adapters;
use crate::ops::authoring::{self, from_run};

const CASES_DIR: &str = "cases";

#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  paseka adapter test\n  paseka adapter test mytool.wasm --cases cases\n  paseka adapter test --from-run ID"
)]
pub struct Args {
    /// A component or an id. The default is to build the crate in the current folder
    #[arg(value_name = "FILE.wasm|ID")]
    name: Option<String>,
    /// A YAML file of cases, or a folder of them (repeatable). The default is `cases`, if it exists
    #[arg(long, value_name = "PATH")]
    cases: Vec<PathBuf>,
    /// Write a case from this run into the cases' folder, and test just that
    #[arg(long, value_name = "ID")]
    from_run: Option<String>,
}

#[derive(Serialize)]
struct Report<'a> {
    passed: usize,
    failed: usize,
    checks: &'a [Check],
}

pub fn run(args: Args, global: &Global) -> Result<u8> {
    let colony = super::surroundings(global)?;
    let session = args
        .from_run
        .as_ref()
        .map(|id| session::find(id, global))
        .transpose()?;
    // The cases in this folder would not be those of an adapter that is named by its id.
    let has_own_cases = args.name.as_deref().is_none_or(adapters::is_path);

    let name = if let Some(name) = args.name {
        name
    } else if authoring::is_crate(global.start()) {
        let Some(built) = authoring::build(global.start(), &colony.environ)? else {
            return Ok(FAILED);
        };
        built.display().to_string()
    } else {
        let session = session.as_ref().ok_or_else(nothing_to_test)?;
        from_run::adapter(&session.run, &session.meta)
    };
    let component = adapters::inspect(&colony.catalog, &name)?.component;

    let mut case_paths = args.cases;
    if let Some(session) = &session {
        let dir = case_paths
            .first()
            .map_or(Path::new(CASES_DIR), PathBuf::as_path);
        let path = from_run::write(&session.run, &session.meta, &component, dir)?;
        output::aside(format!(
            "Wrote {}. It holds the run's prompt and output, so read it before you commit it.",
            path.display()
        ));
        case_paths = vec![path];
    } else if case_paths.is_empty() && has_own_cases {
        case_paths.extend(default_cases(global));
    }
    let cases = kit::load_cases(&case_paths)?;
    if cases.is_empty()
        && let Some(path) = case_paths.first()
    {
        output::warn(format!("{} has no cases", path.display()));
    }

    let checks = kit::run(&component, &name, &cases)?;
    let failed = checks.iter().filter(|check| !check.passed).count();
    let report = Report {
        passed: checks.len() - failed,
        failed,
        checks: &checks,
    };
    if global.json {
        output::json(&report);
    } else {
        show(&report);
    }
    Ok(exit_code_of(failed == 0))
}

fn default_cases(global: &Global) -> Option<PathBuf> {
    let candidates = [PathBuf::from(CASES_DIR), global.start().join(CASES_DIR)];
    candidates.into_iter().find(|dir| dir.is_dir())
}

fn nothing_to_test() -> Problem {
    Problem::of(Kind::Usage, "there is no adapter to test")
        .hint("name a .wasm file or an id, or run this in a crate from `paseka adapter new`")
}

fn show(report: &Report<'_>) {
    for check in report.checks {
        let name = paint(PLAIN, format!("{}: {}", check.adapter, check.name));
        if check.passed && check.warnings.is_empty() {
            output::line(format!("{} {name}", paint(GOOD, "ok  ")));
            continue;
        }
        let mark = if check.passed {
            paint(WARN, "warn")
        } else {
            paint(BAD, "FAIL")
        };
        output::line(format!("{mark} {name}"));
        if let Some(place) = &check.place {
            output::plain(format!("     at {place}"));
        }
        let remarks = check.failures.iter().chain(&check.warnings);
        for line in remarks.flat_map(|remark| remark.lines()) {
            output::plain(format!("     {line}"));
        }
    }
    output::plain(format!(
        "{} passed, {} failed",
        report.passed, report.failed
    ));
}
