//! `paseka adapter`.

mod author;
mod list;
mod pin;
mod test;
mod update;

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Subcommand;

use super::global::Global;
use crate::adapter::lock::Lock;
use crate::base::problem::Result;
use crate::base::problem::{Error, Kind, Problem};
use crate::plan::Colony;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the adapters, with what each can do and how far it is tested
    List,
    /// Show an adapter's executable, params, options and powers
    Inspect {
        /// An id, a .wasm file, an https URL or an OCI reference
        #[arg(value_name = "ID|SOURCE")]
        name: String,
    },
    /// Pin an adapter from a file, an https URL or an OCI registry
    #[command(
        after_help = "Examples:\n  paseka adapter add ./mytool.wasm\n  paseka adapter add oci://registry.example/team/mytool:1.2.0"
    )]
    Add(pin::AddArgs),
    /// Freeze a built-in, so that upgrading paseka does not change how this colony launches
    #[command(after_help = "Example:\n  paseka adapter pin script && git add .paseka")]
    Pin {
        /// Built-ins from `paseka adapter list`
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Move a pin, and show what that changes
    #[command(
        after_help = "Examples:\n  paseka adapter update mytool --to 1.3.0 --dry-run\n  paseka adapter update --latest"
    )]
    Update(update::Args),
    /// Move a pin back to what git has before it
    Rollback {
        /// A pinned adapter
        id: String,
        #[command(flatten)]
        how: update::How,
    },
    /// List the pins whose source has something newer, and exit with 1 if there are any
    Outdated,
    /// List the versions that a registry has of an adapter
    Versions {
        /// A pinned adapter, or a reference with any tag or none
        #[arg(value_name = "ID|HOST/NAME")]
        name: String,
    },
    /// Remove a pin
    Remove {
        /// A pinned adapter
        id: String,
    },
    /// Fetch what the lock names and this machine lacks
    Sync,
    /// Check every pin against its bytes, for CI
    Verify,
    /// Write the crate of a new adapter
    #[command(
        after_help = "Example:\n  paseka adapter new mytool && cd mytool && paseka adapter build && paseka adapter test"
    )]
    New {
        /// Its id, and the name of its folder
        name: String,
    },
    /// Build an adapter's crate, and print the component's path
    Build {
        /// The crate's folder. The default is the current one
        dir: Option<PathBuf>,
    },
    /// Replace a crate's copy of the SDK with this paseka's
    Sdk {
        /// The crate's folder. The default is the current one
        dir: Option<PathBuf>,
    },
    /// Run the conformance suite and an adapter's own cases
    Test(test::Args),
    /// Push a component to an OCI registry
    #[command(
        after_help = "Example:\n  paseka adapter publish mytool.wasm registry.example/team/mytool:1.2.0"
    )]
    Publish(author::PublishArgs),
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::List => list::list(&surroundings(global)?, global.json),
        Command::Inspect { name } => list::inspect(&surroundings(global)?, &name, global.json),
        Command::Add(args) => pin::add(&args, global),
        Command::Pin { ids } => pin::freeze(&ids, global),
        Command::Update(args) => update::run(&args, global),
        Command::Rollback { id, how } => update::rollback(&id, &how, global),
        Command::Outdated => update::outdated(global),
        Command::Versions { name } => update::versions(&name, global),
        Command::Sdk { dir } => {
            author::refresh_sdk(&global.start().join(dir.unwrap_or_default()), global)
        }
        Command::Remove { id } => pin::remove(&id, global),
        Command::Sync => pin::sync(global),
        Command::Verify => pin::verify(global),
        Command::New { name } => author::new(&name, global),
        Command::Build { dir } => {
            author::build(&global.start().join(dir.unwrap_or_default()), global)
        }
        Command::Test(args) => test::run(args, global),
        Command::Publish(args) => author::publish(args, global),
    }
}

/// The colony with its pins, or where there is none just the built-ins.
fn surroundings(global: &Global) -> Result<Colony> {
    if global.has_colony()? {
        pinning(global)
    } else {
        global.standalone()
    }
}

/// A colony whose lock can be read. Its other files may well name an adapter that is not added yet.
fn pinning(global: &Global) -> Result<Colony> {
    let colony = global.colony_as_it_is()?;
    Lock::load(&colony.config.dir(), None)?;
    Ok(colony)
}

/// Whether there is a person to ask.
fn is_attended() -> bool {
    std::io::stdin().is_terminal()
}

fn declined(what: &str) -> Error {
    Problem::of(Kind::NeedsConsent, format!("nothing is {what}")).into()
}
