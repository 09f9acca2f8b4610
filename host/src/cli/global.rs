//! The flags that every command takes.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::base::problem::{Doing, Result};
use crate::config::root;
use crate::plan::merge::legacy;
use crate::process::Runner;
use crate::{Colony, Settings};

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Start in this folder instead of the current one
    #[arg(short = 'C', long, global = true, value_name = "DIR")]
    path: Option<PathBuf>,
    /// Use this profile, whatever PASEKA_PROFILE and the machine say
    #[arg(long, global = true, value_name = "NAME")]
    profile: Option<String>,
    /// Use no profile
    #[arg(long, global = true)]
    no_profile: bool,
    /// Where an adapter's agent is (repeatable)
    #[arg(long, global = true, value_name = "ID=PATH", value_parser = assignment)]
    provider_bin: Vec<(String, String)>,
    /// The config file of an adapter's agent (repeatable)
    #[arg(long, global = true, value_name = "ID=PATH", value_parser = assignment)]
    provider_config: Vec<(String, String)>,
    /// Serve an id from this component, unpinned (repeatable)
    #[arg(long, global = true, value_name = "ID=FILE.wasm", value_parser = assignment)]
    adapter_file: Vec<(String, String)>,
    #[command(flatten)]
    legacy: legacy::Flags,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// How much to log on stderr
    #[arg(long, global = true, value_name = "LEVEL", default_value = "info")]
    log_level: LogLevel,
    /// Print no colours, as NO_COLOR does
    #[arg(long, global = true)]
    no_color: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogLevel {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let parts = text
        .split_once('=')
        .filter(|(id, path)| !id.trim().is_empty() && !path.trim().is_empty());
    parts
        .map(|(id, path)| (id.trim().into(), path.into()))
        .ok_or("write an adapter's id, `=` and a path")
}

impl Global {
    pub fn set_up_output(&self) {
        if self.no_color {
            anstream::ColorChoice::Never.write_global();
        }
        let level = match self.log_level {
            LogLevel::Error => Level::ERROR,
            LogLevel::Warn => Level::WARN,
            LogLevel::Info => Level::INFO,
            LogLevel::Debug => Level::DEBUG,
            LogLevel::Trace => Level::TRACE,
        };
        // Only this crate's log: a library's may print a URL or a header with a credential in it.
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false);
        tracing_subscriber::registry()
            .with(lines)
            .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level))
            .init();
    }

    pub fn start(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new("."))
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings = match (&self.profile, self.no_profile) {
            (Some(_), true) => {
                return Err(
                    crate::Problem::new("`--profile` cannot be used with `--no-profile`")
                        .hint("give one of them")
                        .into(),
                );
            }
            (Some(name), _) => Settings::new().profile(name),
            (_, true) => Settings::new().no_profile(),
            _ => Settings::new(),
        };
        settings = self
            .provider_bin
            .iter()
            .fold(settings, |settings, (id, path)| {
                settings.provider_bin(id, path)
            });
        settings = self
            .provider_config
            .iter()
            .fold(settings, |settings, (id, path)| {
                settings.provider_config(id, path)
            });
        settings = self
            .adapter_file
            .iter()
            .fold(settings, |settings, (id, path)| {
                settings.adapter_file(id, path)
            });
        settings.providers.legacy = self.legacy.clone();
        settings.runner = Some(own_runner()?);
        Ok(settings)
    }

    /// Opens the colony, and records the runs whose launcher has died since the last command.
    pub fn colony(&self) -> Result<Colony> {
        Colony::open_with(self.start(), &self.settings()?).inspect(|colony| colony.store.sweep())
    }

    /// For commands that launch nothing, and so must work however broken the colony's files are.
    pub fn colony_as_it_is(&self) -> Result<Colony> {
        let (colony, _) = Colony::examine(self.start(), &self.settings()?)?;
        colony.store.sweep();
        Ok(colony)
    }

    pub fn standalone(&self) -> Result<Colony> {
        Colony::standalone(self.start(), &self.settings()?).inspect(|folder| folder.store.sweep())
    }

    /// The colony, or outside one the place where `paseka exec` keeps its runs.
    pub fn records(&self) -> Result<Colony> {
        if self.has_colony()? {
            self.colony_as_it_is()
        } else {
            self.standalone()
        }
    }

    pub fn has_colony(&self) -> Result<bool> {
        Ok(root::find(self.start())?.is_some())
    }
}

pub fn own_runner() -> Result<Runner> {
    Ok(Runner {
        binary: std::env::current_exe().doing("find", Path::new("the paseka binary"))?,
        is_self: true,
    })
}
