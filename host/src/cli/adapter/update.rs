//! `paseka adapter update`, `rollback`, `outdated` and `versions`.

use serde::Serialize;

use super::pin::with_bar;
use super::pinning;
use crate::adapter::lock::Pin;
use crate::base::problem::{Findings, Result};
use crate::cli::global::Global;
use crate::cli::{exit_code_of, output};
use crate::ops::pins::{self, Change, Goal, Outdated, Update};
use crate::plan::Colony;

#[derive(clap::Args)]
pub struct Args {
    /// A pinned adapter. The default is all of them
    id: Option<String>,
    /// A version, a range such as ^1.2, another source, or `builtin`. The default is the pinned source, as it is now
    #[arg(long, value_name = "VERSION|SOURCE", requires = "id")]
    to: Option<String>,
    /// Take the newest compatible version that its registry has
    #[arg(long, conflicts_with = "to")]
    latest: bool,
    /// Keep a remote component in the colony too
    #[arg(long)]
    vendor: bool,
    #[command(flatten)]
    how: How,
}

#[derive(clap::Args)]
pub struct How {
    /// Show the change, and do not make it
    #[arg(long)]
    dry_run: bool,
    /// Agree to new powers, hosts or signers without being asked
    #[arg(short, long)]
    yes: bool,
}

#[derive(Serialize)]
struct Updated {
    #[serde(flatten)]
    change: Change,
    applied: bool,
}

/// All that is the same for each pin of one command.
struct Job<'a> {
    goal: Goal<'a>,
    vendor: bool,
    how: &'a How,
    json: bool,
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let goal = match &args.to {
        Some(to) => Goal::To(to),
        None if args.latest => Goal::Latest,
        None => Goal::Same,
    };
    let job = Job {
        goal,
        vendor: args.vendor,
        how: &args.how,
        json: global.json,
    };
    let mut colony = pinning(global)?;
    match &args.id {
        Some(id) => job.update_and_print(&mut colony, id),
        None => job.update_all(&mut colony),
    }
}

pub fn rollback(id: &str, how: &How, global: &Global) -> Result<u8> {
    let job = Job {
        goal: Goal::Previous,
        vendor: false,
        how,
        json: global.json,
    };
    job.update_and_print(&mut pinning(global)?, id)
}

impl Job<'_> {
    fn update_and_print(&self, colony: &mut Colony, id: &str) -> Result<u8> {
        let updated = self.update(colony, id)?;
        if self.json {
            output::json(&updated);
        }
        Ok(0)
    }

    /// A pin that cannot be moved does not hold the others back.
    fn update_all(&self, colony: &mut Colony) -> Result<u8> {
        let pins = Vec::from_iter(colony.catalog.lock.pins.iter().map(|pin| pin.value.clone()));
        if pins.is_empty() {
            output::aside("This colony pins no adapter.");
        }
        let mut findings = Findings::default();
        let mut updated = Vec::new();
        for pin in pins {
            if pins::lacks_its_file(colony, &pin) {
                warn_of_missing_source(&pin);
                continue;
            }
            match self.update(colony, &pin.id) {
                Ok(one) => updated.push(one),
                Err(error) => findings.errors.extend_from_slice(error.problems()),
            }
        }
        if self.json && findings.errors.is_empty() {
            output::json(&updated);
        } else if self.json {
            // The lock may have changed all the same. The refusal follows on a line of its own.
            output::json_line(&updated);
        }
        findings.into_result()?;
        Ok(0)
    }

    fn update(&self, colony: &mut Colony, id: &str) -> Result<Updated> {
        let update =
            with_bar(|progress| Update::prepare(colony, id, self.goal, self.vendor, progress))?;
        let change = &update.change;
        let newer = match self.goal {
            Goal::Same | Goal::Latest => mention_of_newer(colony, &change.to),
            Goal::To(_) | Goal::Previous => None,
        };
        if !self.json {
            show(&update, newer.is_some());
        }
        match newer {
            Some(words) if self.json => output::aside(words),
            Some(words) => output::plain(words),
            None => {}
        }

        let applied = !self.how.dry_run && !update.changes_nothing();
        if applied {
            let has_consent = self.ask_for_consent(change)?;
            update.apply(colony, has_consent)?;
        }
        Ok(Updated {
            change: update.change,
            applied,
        })
    }

    /// A new address only warns where nobody can be asked, since scripts have always been able to take one.
    fn ask_for_consent(&self, change: &Change) -> Result<bool> {
        let addresses = change.new_addresses();
        for setting in &addresses {
            output::warn(format!(
                "it now sets {setting}, which may choose where your key is sent"
            ));
        }
        let has_a_question = change.needs_consent() || !addresses.is_empty();
        if self.how.yes || !has_a_question || !super::is_attended() {
            return Ok(self.how.yes);
        }
        if output::confirm("Grant these powers?") {
            Ok(true)
        } else {
            Err(super::declined("changed"))
        }
    }
}

fn warn_of_missing_source(pin: &Pin) {
    output::warn(format!(
        "`{}` is passed over, since this machine lacks its source, {}",
        pin.id, pin.source
    ));
}

fn show(update: &Update, has_a_newer_version: bool) {
    let Pin { id, version, .. } = &update.change.from;
    if !update.changes_nothing() {
        output::plain(update.change.to_string().trim_end());
    } else if has_a_newer_version {
        output::plain(format!("`{id}` stays at {version}."));
    } else {
        output::plain(format!("`{id}` {version} is up to date."));
    }
}

/// A registry that does not list its tags is no reason to fail an update.
fn mention_of_newer(colony: &Colony, pin: &Pin) -> Option<String> {
    let newer = pins::newer_releases(colony, pin).ok()?;
    let newest = newer.newest?;
    let id = &pin.id;
    Some(match newer.compatible {
        Some(compatible) if compatible == newest => {
            format!("Version {newest} exists, and `paseka adapter update {id} --latest` takes it.")
        }
        Some(compatible) => format!(
            "Versions {compatible} and {newest} exist, and `paseka adapter update {id} --latest` takes the first."
        ),
        None => format!(
            "Version {newest} exists, and may not be compatible. `paseka adapter update {id} --to {newest}` takes it."
        ),
    })
}

pub fn outdated(global: &Global) -> Result<u8> {
    let colony = pinning(global)?;
    for pin in &colony.catalog.lock.pins {
        if pins::lacks_its_file(&colony, &pin.value) {
            warn_of_missing_source(&pin.value);
        }
    }
    let rows = pins::outdated(&colony);
    if global.json {
        output::json(&rows);
    } else if rows.is_empty() {
        output::plain("No pin is known to be behind its source.");
    } else {
        output::table(
            ["ID", "PINNED", "COMPATIBLE", "NEWEST", "SOURCE"],
            rows.iter().map(cells),
        );
    }
    for error in rows.iter().filter_map(|row| row.error.as_ref()) {
        output::note(output::error_text(error));
    }
    Ok(exit_code_of(rows.is_empty()))
}

fn cells(row: &Outdated) -> [String; 5] {
    let otherwise = if row.error.is_some() {
        "unknown"
    } else if row.moved {
        "other bytes"
    } else if row.signer_changed {
        "other signer"
    } else {
        "-"
    };
    [
        row.id.clone(),
        row.version.clone(),
        row.newer
            .compatible
            .as_ref()
            .map_or("-".into(), ToString::to_string),
        row.newer
            .newest
            .as_ref()
            .map_or(otherwise.into(), ToString::to_string),
        row.source.clone(),
    ]
}

pub fn versions(name: &str, global: &Global) -> Result<u8> {
    let versions = pins::versions(&super::surroundings(global)?, name)?;
    if global.json {
        output::json(&versions);
    } else {
        let rows = versions
            .iter()
            .map(|tagged| [tagged.version.to_string(), tagged.source.clone()]);
        output::table(["VERSION", "SOURCE"], rows);
    }
    Ok(0)
}
