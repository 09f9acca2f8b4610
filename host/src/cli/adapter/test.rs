//! `paseka adapter test`.

use std::path::PathBuf;

use serde::Serialize;

use super::{build, from_run};
use crate::adapter::kit::{self, Check};
use crate::base::problem::{Problem, Result};
use crate::cli::FAILED;
use crate::cli::global::Global;
use crate::cli::output::{self, BAD, DIM, GOOD, PLAIN, paint};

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

pub fn run(
    Args {
        name,
        mut cases,
        from_run,
    }: Args,
    global: &Global,
) -> Result<u8> {
    let (colony, mut run_adapter) = (super::surroundings(global)?, None);
    let is_id = name.as_ref().is_some_and(|name| !name.contains(['/', '.']));
    if let Some(id) = &from_run {
        let (run, meta) =
            crate::cli::session::find(id, global).map(|(_, run, meta)| (run, meta))?;
        let path = from_run::write(
            &run,
            &meta,
            cases.first().map_or("cases".as_ref(), PathBuf::as_path),
        )?;
        output::note(paint(
            DIM,
            format!(
                "Wrote {}. It holds the run's prompt and output, so read it before you commit it.",
                path.display()
            ),
        ));
        (cases, run_adapter) = (vec![path], Some(from_run::adapter(&run, meta)));
    } else if cases.is_empty() && !is_id {
        cases.extend(
            ["cases".into(), global.start().join("cases")]
                .into_iter()
                .find(|dir: &PathBuf| dir.is_dir()),
        );
    }
    let name = match (
        name,
        global.start().join("Cargo.toml").exists() && global.start().join("sdk").is_dir(),
        run_adapter,
    ) {
        (Some(name), ..) | (None, false, Some(name)) => name,
        (None, false, None) => {
            return Err(Problem::new("there is no adapter to test")
                .hint(
                    "name a .wasm file or an id, or run this in a crate from `paseka adapter new`",
                )
                .into());
        }
        (None, true, _) => match build::build(global.start(), global)? {
            Some(path) => path.display().to_string(),
            None => return Ok(FAILED),
        },
    };
    let loaded = kit::load_cases(&cases)?;
    if let Some(path) = cases.first().filter(|_| loaded.is_empty()) {
        output::note(output::warning_line(&format!(
            "{} has no cases",
            path.display()
        )));
    }
    let checks = kit::run(&super::component(&colony, &name)?.0, &name, &loaded)?;
    let failed = checks.iter().filter(|check| !check.passed).count();
    let report = Report {
        passed: checks.len() - failed,
        failed,
        checks: &checks,
    };
    if global.json {
        output::json(&report)
    } else {
        show(&report)
    }
    Ok(if failed == 0 { 0 } else { FAILED })
}

fn show(report: &Report<'_>) {
    for check in report.checks {
        let verdict = if check.passed {
            paint(GOOD, "ok  ")
        } else {
            paint(BAD, "FAIL")
        };
        output::line(format!(
            "{verdict} {}",
            paint(PLAIN, format!("{}: {}", check.adapter, check.name))
        ));
        let place = check
            .place
            .iter()
            .filter(|_| !check.passed)
            .map(|place| format!("at {place}"));
        place
            .chain(check.failures.iter().cloned())
            .for_each(|detail| output::plain(format!("     {}", detail.replace('\n', "\n     "))));
    }
    output::plain(format!(
        "{} passed, {} failed",
        report.passed, report.failed
    ));
}
