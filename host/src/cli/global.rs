//! The flags that every command takes.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::base::problem::{Kind, Problem, Result};
use crate::config::profile::Choice;
use crate::config::root;
use crate::ops;
use crate::plan::merge::legacy;
use crate::plan::merge::providers::Setting;
use crate::plan::{Colony, Settings};
use crate::process::Runner;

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
    provider_bin: Vec<(String, PathBuf)>,
    /// The config file of an adapter's agent (repeatable)
    #[arg(long, global = true, value_name = "ID=PATH", value_parser = assignment)]
    provider_config: Vec<(String, PathBuf)>,
    /// Serve an id from this component, unpinned (repeatable)
    #[arg(long, global = true, value_name = "ID=FILE.wasm", value_parser = assignment)]
    adapter_file: Vec<(String, PathBuf)>,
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

fn assignment(text: &str) -> Result<(String, PathBuf), &'static str> {
    match text.split_once('=') {
        Some((id, path)) if !id.trim().is_empty() && !path.trim().is_empty() => {
            Ok((id.trim().into(), path.into()))
        }
        _ => Err("write an adapter's id, `=` and a path"),
    }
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
        let own_lines = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
        tracing_subscriber::registry()
            .with(lines)
            .with(own_lines)
            .init();
    }

    pub fn start(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new("."))
    }

    pub fn settings(&self) -> Result<Settings> {
        let mut settings = Settings {
            profile: self.profile_choice()?,
            adapter_files: self.adapter_file.clone(),
            runner: Some(Runner::of_self()?),
            ..Settings::default()
        };
        for (id, path) in &self.provider_bin {
            settings.add_provider(Setting::Binary, id.clone(), path);
        }
        for (id, path) in &self.provider_config {
            settings.add_provider(Setting::Config, id.clone(), path);
        }
        settings.providers.legacy = self.legacy.clone();
        Ok(settings)
    }

    /// For a command that is about to start one run. Its keeper loads while the launch is resolved.
    pub fn settings_for_a_run(&self) -> Result<Settings> {
        let mut settings = self.settings()?;
        if let Some(runner) = &mut settings.runner {
            *runner = runner.pooled();
            runner.warm_up()?;
        }
        Ok(settings)
    }

    fn profile_choice(&self) -> Result<Choice, Problem> {
        match (&self.profile, self.no_profile) {
            (Some(name), false) => Ok(Choice::Named(name.clone())),
            (None, true) => Ok(Choice::None),
            (None, false) => Ok(Choice::Unsaid),
            (Some(_), true) => {
                let message = "`--profile` cannot be used with `--no-profile`";
                Err(Problem::of(Kind::Usage, message).hint("give one of them"))
            }
        }
    }

    pub fn colony(&self) -> Result<Colony> {
        ops::open_colony(self.start(), &self.settings()?)
    }

    /// For commands that launch nothing.
    pub fn colony_as_it_is(&self) -> Result<Colony> {
        ops::open_colony_as_it_is(self.start(), &self.settings()?)
    }

    pub fn standalone(&self) -> Result<Colony> {
        ops::open_folder(self.start(), &self.settings()?)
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
