//! The `paseka adapter` commands that read or write the lock, and `publish`.

use std::io::IsTerminal;
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::list::{Listed, show_all};
use super::pinning;
use crate::Colony;
use crate::adapter::lock::Pin;
use crate::base::problem::{Findings, Problem, Result};
use crate::base::{block_on, text};
use crate::cli::FAILED;
use crate::cli::global::Global;
use crate::cli::output::{self, DIM, paint};
use crate::ops::doctor;
use crate::ops::pins::{self, Candidate, Change, Progress, Source, oci};
use crate::yaml::Declared;

#[derive(clap::Args)]
pub struct AddArgs {
    /// A .wasm file, an https URL, or oci://HOST/NAME:TAG
    source: String,
    /// Pin only this of the component's ids (repeatable)
    #[arg(long = "id", value_name = "ID")]
    ids: Vec<String>,
    /// Keep a remote component in the colony too, as local ones always are
    #[arg(long)]
    vendor: bool,
    /// Allow it to take the id of a built-in
    #[arg(long)]
    replace_builtin: bool,
}

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// A pinned adapter
    id: String,
    /// Another source, or `builtin`. The default is the pinned one, as it is now
    #[arg(long, value_name = "SOURCE")]
    to: Option<String>,
    /// Show the change, and do not make it
    #[arg(long)]
    dry_run: bool,
    /// Grant new powers without asking
    #[arg(short, long)]
    yes: bool,
    /// Keep a remote component in the colony too
    #[arg(long)]
    vendor: bool,
}

/// Draws a bar at a terminal while `fetch` runs.
fn with_bar<T>(label: &str, fetch: impl FnOnce(Progress<'_>) -> T) -> T {
    let style = ProgressStyle::with_template("{prefix} {bar:30} {bytes}/{total_bytes}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_prefix(text::one_line(label, 40));
    let fetched = fetch(&|bytes, total| {
        bar.set_length(total.unwrap_or(bytes));
        bar.set_position(bytes);
    });
    bar.finish_and_clear();
    fetched
}

pub fn add(args: &AddArgs, global: &Global) -> Result<u8> {
    let mut colony = pinning(global)?;
    let (source, name) = (
        Source::parse(&args.source, &colony.environ.cwd)?,
        super::file_name(Path::new(&args.source)),
    );
    let candidate = with_bar(&name, |progress| {
        Candidate::fetch(&colony, source, &name, args.vendor, progress)
    })?;
    let added = candidate.add(&mut colony, &args.ids, args.replace_builtin)?;
    report_added(
        &colony,
        &added.iter().map(Listed::of).collect::<Vec<_>>(),
        global.json,
    )
}

pub fn freeze(names: &[String], global: &Global) -> Result<u8> {
    let (mut colony, mut added) = (pinning(global)?, Vec::new());
    for name in names {
        let id = colony.catalog.require(name)?.to_owned();
        let candidate = Candidate::fetch(&colony, Source::Builtin, &id, true, &|_, _| ())?;
        added.extend(
            candidate
                .add(&mut colony, &[id], false)?
                .iter()
                .map(Listed::of),
        );
    }
    report_added(&colony, &added, global.json)
}

fn report_added(colony: &Colony, added: &[Listed], json: bool) -> Result<u8> {
    show_all(added, json);
    output::note(paint(
        DIM,
        format!(
            "Pinned in {}. Commit it, with .paseka/adapters/ if that is there.",
            output::path(&colony.catalog.lock.path())
        ),
    ));
    Ok(0)
}

fn pinned(colony: &Colony, name: &str) -> Result<Pin, Problem> {
    let (lock, id) = (
        &colony.catalog.lock,
        colony.catalog.canonical(name).unwrap_or(name),
    );
    lock.get(id).map(|pin| pin.value.clone()).ok_or_else(|| {
        Problem::unknown(
            "pinned adapter",
            name,
            lock.pins.iter().map(|pin| &pin.value.id),
        )
    })
}

pub fn update(args: &UpdateArgs, global: &Global) -> Result<u8> {
    #[derive(Serialize)]
    struct Updated<'a> {
        #[serde(flatten)]
        change: &'a Change,
        applied: bool,
    }
    let mut colony = pinning(global)?;
    let old = pinned(&colony, &args.id)?;
    let source = args.to.as_ref().map_or_else(
        || Source::parse(&old.source, colony.root()),
        |to| Source::parse(to, &colony.environ.cwd),
    )?;
    let was_remote = Source::parse(&old.source, colony.root()).is_ok_and(|old| old.is_remote());
    let candidate = with_bar(&old.id, |progress| {
        Candidate::fetch(
            &colony,
            source,
            &old.id,
            args.vendor || (old.vendored && was_remote),
            progress,
        )
    })?;
    let adapter = candidate.adapter(&colony, &old.id)?;
    let change = Change::new(&colony, old.clone(), candidate.pin(&adapter), adapter);
    let applied = !args.dry_run && change.to != old;
    if !global.json {
        output::plain(if change.to == old {
            format!("`{}` {} is up to date.", old.id, old.version)
        } else {
            change.to_string().trim_end().into()
        });
    }
    if applied && change.needs_consent() && !args.yes && !consents()? {
        return Err(Problem::new(
            "the new version has new powers or another executable, and is not pinned",
        )
        .hint("review the change with `--dry-run`, then pass `--yes`")
        .into());
    }
    if applied {
        let moved = || {
            Problem::new(format!("the pin of `{}` changed meanwhile", old.id))
                .hint("run the command again")
                .into()
        };
        colony
            .catalog
            .lock
            .set(&old.id, Some((&change.to, &candidate.bytes)), |present| {
                if present == Some(&old) {
                    Ok(())
                } else {
                    Err(moved())
                }
            })?;
    }
    global.json.then(|| {
        output::json(&Updated {
            change: &change,
            applied,
        })
    });
    Ok(0)
}

fn consents() -> Result<bool, Problem> {
    if !std::io::stdin().is_terminal() {
        return Ok(false);
    }
    output::note("Grant these powers? [y/N]");
    let answer = std::io::stdin()
        .lines()
        .next()
        .transpose()
        .map_err(|error| Problem::new(format!("cannot read the answer: {error}")))?;
    Ok(answer.is_some_and(|answer| ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())))
}

pub fn remove(name: &str, global: &Global) -> Result<u8> {
    let mut colony = pinning(global)?;
    let pin = pinned(&colony, name)?;
    let users: Vec<String> = doctor::roster(&colony)
        .into_iter()
        .filter(|bee| bee.adapter.as_ref() == Some(&pin.id))
        .map(|bee| bee.role)
        .collect();
    colony.catalog.lock.set(&pin.id, None, |_| Ok(()))?;
    if global.json {
        output::json(&pin)
    } else {
        output::plain(format!("removed {} {}", pin.id, pin.version))
    }
    if !users.is_empty() {
        let now = if colony.catalog.load(&pin.id).is_ok() {
            "now use the built-in"
        } else {
            "are refused now"
        };
        output::note(output::warning_line(&format!(
            "these bees {now}: {}",
            users.join(", ")
        )));
    }
    Ok(0)
}

#[derive(Serialize)]
struct Checked<'a> {
    id: &'a str,
    version: &'a str,
    sha256: &'a str,
    /// `ok`, `fetched` or `failed`.
    status: &'a str,
}

/// Does something with each pin, and reports on all of them whatever fails.
fn each_pin(
    colony: &Colony,
    mut findings: Findings,
    json: bool,
    check: impl Fn(&Declared<Pin>) -> Result<&'static str, Problem>,
) -> u8 {
    let mut pins = Vec::new();
    for declared in &colony.catalog.lock.pins {
        let (
            Pin {
                id,
                version,
                sha256,
                ..
            },
            status,
        ) = (
            &declared.value,
            findings.take(check(declared)).unwrap_or("failed"),
        );
        (!json).then(|| output::plain(format!("{status:7} {id} {version} {sha256}")));
        pins.push(Checked {
            id,
            version,
            sha256,
            status,
        });
    }
    if json {
        output::json(
            &serde_json::json!({"ok": findings.errors.is_empty(), "adapters": pins, "errors": findings.errors}),
        );
    } else if pins.is_empty() {
        output::plain("this colony pins no adapter");
    }
    findings
        .errors
        .iter()
        .for_each(|error| output::note(output::error_text(error)));
    if findings.errors.is_empty() {
        0
    } else {
        FAILED
    }
}

pub fn sync(global: &Global) -> Result<u8> {
    let colony = pinning(global)?;
    Ok(each_pin(&colony, Findings::default(), global.json, |pin| {
        let fetched = with_bar(&pin.value.id, |progress| pins::sync(&colony, pin, progress))?;
        colony
            .catalog
            .load_pin(pin)
            .map(|_| if fetched { "fetched" } else { "ok" })
    }))
}

pub fn verify(global: &Global) -> Result<u8> {
    let (colony, mut findings) = (global.colony()?, Findings::default());
    let mut used = std::collections::BTreeSet::new();
    for bee in doctor::roster(&colony) {
        match bee
            .adapter
            .filter(|id| colony.catalog.canonical(id).is_some())
        {
            Some(id) => drop(used.insert(id)),
            None => findings.errors.extend(bee.errors),
        }
    }
    for id in used
        .iter()
        .filter(|id| colony.catalog.lock.get(id).is_none())
    {
        findings.take(colony.catalog.load(id));
    }
    Ok(each_pin(&colony, findings, global.json, |pin| {
        colony.catalog.load_pin(pin).map(|_| "ok")
    }))
}

pub fn publish(file: &Path, reference: &str, global: &Global) -> Result<u8> {
    let (folder, reference) = (global.standalone()?, oci::reference(reference)?);
    let (component, bytes) = folder.catalog.load_file(file, &super::file_name(file))?;
    block_on(oci::push(&reference, &component, bytes, &folder.environ))??;
    let source = Source::Oci(reference).spelling(folder.root());
    if global.json {
        output::json(&serde_json::json!({"source": source, "sha256": component.sha256}))
    } else {
        output::plain(&source)
    }
    output::note(paint(
        DIM,
        format!(
            "Published, with sha256 {}. Pin it with: paseka adapter add {source}",
            component.sha256
        ),
    ));
    Ok(0)
}
