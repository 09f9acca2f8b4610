//! The `paseka adapter` commands that read or write the lock.

use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::list::show_all;
use super::pinning;
use crate::adapter::Adapter;
use crate::base::problem::Result;
use crate::base::text;
use crate::cli::global::Global;
use crate::cli::{exit_code_of, output};
use crate::ops::adapters::Listed;
use crate::ops::pins::{self, Addition, Change, Checked, Progress, Update};
use crate::plan::Colony;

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
fn with_bar<T>(fetch: impl FnOnce(Progress<'_>) -> T) -> T {
    let template = ProgressStyle::with_template("{prefix} {bar:30} {bytes}/{total_bytes}");
    let style = template.unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length().with_style(style);
    let fetched = fetch(&|name, bytes, total| {
        bar.set_prefix(text::one_line(name, 40));
        bar.set_length(total.unwrap_or(bytes));
        bar.set_position(bytes);
    });
    bar.finish_and_clear();
    fetched
}

pub fn add(args: &AddArgs, global: &Global) -> Result<u8> {
    let mut colony = pinning(global)?;
    let addition = Addition {
        source: &args.source,
        ids: &args.ids,
        vendor: args.vendor,
        replace_builtin: args.replace_builtin,
    };
    let added = with_bar(|progress| pins::add(&mut colony, &addition, progress))?;
    report_added(&colony, &added, global.json);
    Ok(0)
}

pub fn freeze(names: &[String], global: &Global) -> Result<u8> {
    let mut colony = pinning(global)?;
    let added = pins::freeze(&mut colony, names)?;
    report_added(&colony, &added, global.json);
    Ok(0)
}

fn report_added(colony: &Colony, added: &[Adapter], json: bool) {
    let listed: Vec<Listed> = added.iter().map(Listed::of).collect();
    if json {
        output::json(&listed);
    } else {
        show_all(&listed);
    }
    let lock = output::path(&colony.catalog.lock.path());
    output::aside(format!(
        "Pinned in {lock}. Commit it, with .paseka/adapters/ if that is there."
    ));
}

pub fn update(args: &UpdateArgs, global: &Global) -> Result<u8> {
    #[derive(Serialize)]
    struct Updated<'a> {
        #[serde(flatten)]
        change: &'a Change,
        applied: bool,
    }

    let mut colony = pinning(global)?;
    let update = with_bar(|progress| {
        Update::prepare(&colony, &args.id, args.to.as_deref(), args.vendor, progress)
    })?;
    let change = &update.change;
    if !global.json {
        show_update(&update);
    }

    let applied = !args.dry_run && !update.changes_nothing();
    if applied {
        let has_consent = args.yes || (change.needs_consent() && consents());
        update.apply(&mut colony, has_consent)?;
    }
    if global.json {
        output::json(&Updated { change, applied });
    }
    Ok(0)
}

fn show_update(update: &Update) {
    let old = &update.change.from;
    if update.changes_nothing() {
        output::plain(format!("`{}` {} is up to date.", old.id, old.version));
    } else {
        output::plain(update.change.to_string().trim_end());
    }
}

fn consents() -> bool {
    std::io::stdin().is_terminal() && output::confirm("Grant these powers?")
}

pub fn remove(name: &str, global: &Global) -> Result<u8> {
    let removed = pins::remove(&mut pinning(global)?, name)?;
    let pin = &removed.pin;
    if global.json {
        output::json(pin);
    } else {
        output::plain(format!("removed {} {}", pin.id, pin.version));
    }
    if !removed.users.is_empty() {
        let fate = if removed.has_replacement {
            "now use the built-in"
        } else {
            "are refused now"
        };
        output::warn(format!("these bees {fate}: {}", removed.users.join(", ")));
    }
    Ok(0)
}

pub fn sync(global: &Global) -> Result<u8> {
    let colony = pinning(global)?;
    let checked = with_bar(|progress| pins::sync(&colony, progress));
    Ok(report_checked(&checked, global.json))
}

pub fn verify(global: &Global) -> Result<u8> {
    let checked = pins::verify(&global.colony()?);
    Ok(report_checked(&checked, global.json))
}

fn report_checked(checked: &Checked, json: bool) -> u8 {
    if json {
        output::json(checked);
    } else if checked.adapters.is_empty() {
        output::plain("this colony pins no adapter");
    } else {
        for pin in &checked.adapters {
            let status = text::name_of(&pin.status);
            output::plain(format!(
                "{status:7} {} {} {}",
                pin.id, pin.version, pin.sha256
            ));
        }
    }
    for error in &checked.errors {
        output::note(output::error_text(error));
    }
    exit_code_of(checked.ok)
}
