//! The `paseka adapter` commands that read or write the lock.

use indicatif::{ProgressBar, ProgressStyle};

use super::list::show_all;
use super::pinning;
use crate::adapter::policy::BUILTIN;
use crate::base::problem::Result;
use crate::base::text;
use crate::cli::global::Global;
use crate::cli::{exit_code_of, output};
use crate::ops::adapters::Listed;
use crate::ops::pins::Wanted;
use crate::ops::pins::{self, Addition, Checked, Progress};
use crate::plan::Colony;

#[derive(clap::Args)]
pub struct AddArgs {
    /// A .wasm file, an https URL, or oci://HOST/NAME:TAG. The tag may be a range, such as ^1.2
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
    /// Refuse any component but the one with this digest
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
    /// Show the adapter, and do not pin it
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

/// Draws a bar at a terminal while `fetch` runs.
pub fn with_bar<T>(fetch: impl FnOnce(Progress<'_>) -> T) -> T {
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
    let wanted = Wanted {
        source: &args.source,
        ids: &args.ids,
        sha256: args.sha256.as_deref(),
        vendor: args.vendor,
        replace_builtin: args.replace_builtin,
    };
    let addition = with_bar(|progress| Addition::prepare(&colony, &wanted, progress))?;
    let listed = addition.listed(&colony);
    if global.json {
        warn_of_risks(&listed);
    } else {
        show_all(&listed);
    }
    warn_of_a_stranger(&colony, &listed);

    if !args.dry_run {
        if !args.yes && super::is_attended() && !output::confirm("Pin it?") {
            return Err(super::declined("pinned"));
        }
        addition.apply(&mut colony)?;
        say_where_pinned(&colony);
    }
    if global.json {
        output::json(&addition.listed(&colony));
    }
    Ok(0)
}

fn warn_of_risks(all: &[Listed]) {
    for listed in all {
        for risk in &listed.risks {
            output::warn(format!("`{}` could {risk}", listed.about.id));
        }
    }
}

/// A colony that lists signers, and does not require them, still wants to know.
fn warn_of_a_stranger(colony: &Colony, all: &[Listed]) {
    let is_a_stranger =
        |listed: &Listed| !listed.provenance.trusted && listed.source.source != BUILTIN;
    if !colony.catalog.policy.trusted_signers.is_empty() && all.iter().any(is_a_stranger) {
        output::warn("it is not signed by one of this colony's `trusted_signers`");
    }
}

pub fn freeze(names: &[String], global: &Global) -> Result<u8> {
    let mut colony = pinning(global)?;
    let added = pins::freeze(&mut colony, names)?;
    if global.json {
        output::json(&added);
    } else {
        show_all(&added);
    }
    say_where_pinned(&colony);
    Ok(0)
}

fn say_where_pinned(colony: &Colony) {
    let lock = output::path(&colony.catalog.lock.path());
    output::aside(format!(
        "Pinned in {lock}. Commit it, with .paseka/adapters/ if that is there."
    ));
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
