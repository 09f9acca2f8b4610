//! What the machine says about an adapter: where its agent is, and how to reach it.

use std::path::Path;

use super::legacy;
use super::origin::{Field, Layer, Origin, Sourced};
use crate::adapter::Descriptor;
use crate::base::environ::Environ;
use crate::base::problem::{Findings, Problem};
use crate::config::machine::{AdapterFile, AdapterFiles};
use crate::yaml::{Declared, non_blank};

/// The two settings that every provider has.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Binary,
    Config,
}

impl Setting {
    pub fn flag(self) -> &'static str {
        match self {
            Self::Binary => "--provider-bin",
            Self::Config => "--provider-config",
        }
    }

    fn variable(self, family: &str, name: &str) -> String {
        let setting = if self == Self::Binary {
            "BIN"
        } else {
            "CONFIG"
        };
        format!(
            "{family}_PROVIDER_{setting}_{}",
            name.to_uppercase().replace('-', "_")
        )
    }
}

/// `--provider-bin` and `--provider-config`, in the order given, and their deprecated spellings.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub given: Vec<Flag>,
    pub legacy: legacy::Flags,
}

#[derive(Clone, Debug)]
pub struct Flag {
    pub setting: Setting,
    /// An id or an alias.
    pub adapter: String,
    pub path: String,
}

/// The machine's side of one launch.
#[derive(Clone, Debug, Default)]
pub struct Provider {
    pub binary: Field<String>,
    pub config: Field<String>,
    pub api_key_env: Field<String>,
    pub prefix: Field<Vec<String>>,
    pub extra_args: Field<Vec<String>>,
}

/// What a provider is resolved from.
pub struct Sources<'a> {
    pub agent: &'a Descriptor,
    /// The id, then its aliases.
    pub names: &'a [&'a str],
    pub files: &'a AdapterFiles,
    pub flags: &'a Flags,
    pub environ: &'a Environ,
    pub root: &'a Path,
}

impl Sources<'_> {
    /// `committed` is `params.binary`, which is above all else: a bee that pins its executable gets it.
    pub fn resolve(&self, committed: &Field<String>, findings: &mut Findings) -> Provider {
        let mut provider = Provider {
            binary: Field::defaulting(self.agent.default_binary(self.environ).cloned()),
            ..Provider::default()
        };
        let files = [
            (Layer::Machine, &self.files.of_machine),
            (Layer::MachineProfile, &self.files.of_profile),
        ];
        let mut binary_is_a_wrapper = false;
        for (layer, file) in files {
            let Some(file) = file else { continue };
            self.add_file(&mut provider, layer, file);
            binary_is_a_wrapper |= file.binary.is_some() && file.prefix.is_some();
        }

        provider.binary.0.extend(self.of_process(Setting::Binary));
        provider.config.0.extend(self.of_process(Setting::Config));
        for pinned in &committed.0 {
            let path = self.locate(Setting::Binary, &pinned.value, self.root);
            provider.binary.push(path, pinned.origin.clone());
        }

        // A wrapper's fixed arguments would mean nothing to the executable that a bee pins.
        if binary_is_a_wrapper
            && committed.winner().is_some()
            && let Some(at) = provider.prefix.place()
        {
            let message =
                "`prefix` is left out, since `params.binary` replaces the `binary` beside it";
            findings.warn(Problem::new(message).at(at));
            provider.prefix = Field::default();
        }
        warn_of_losing_flags(&provider.binary, findings);
        warn_of_losing_flags(&provider.config, findings);
        provider
    }

    fn add_file(&self, provider: &mut Provider, layer: Layer, file: &AdapterFile) {
        let binary = self.path_in_file(Setting::Binary, &file.binary);
        let config = self.path_in_file(Setting::Config, &file.config);
        provider.binary.declare(layer, binary.as_ref());
        provider.config.declare(layer, config.as_ref());
        provider
            .api_key_env
            .declare(layer, non_blank(&file.api_key_env).as_ref());
        provider.prefix.declare_words(layer, &file.prefix);
        provider.extra_args.declare_words(layer, &file.extra_args);
    }

    /// A relative path starts at the folder of the file that has it.
    fn path_in_file(
        &self,
        setting: Setting,
        key: &Option<Declared<String>>,
    ) -> Option<Declared<String>> {
        let key = non_blank(key)?;
        let base = key.at.file.parent().unwrap_or(self.root);
        Some(key.with(self.locate(setting, &key.value, base)))
    }

    /// Flags and variables, lowest first.
    fn of_process(&self, setting: Setting) -> Vec<Sourced<String>> {
        let mut all = self
            .flags
            .legacy
            .values(&self.agent.id, setting, self.environ);
        for family in ["LAB", "PASEKA"] {
            for name in self.names.iter().rev() {
                let variable = setting.variable(family, name);
                if let Some(value) = self.environ.get(&variable) {
                    all.push(Sourced {
                        value: value.into(),
                        origin: Origin::via(Layer::Environment, variable),
                    });
                }
            }
        }
        for flag in &self.flags.given {
            if flag.setting == setting
                && self
                    .names
                    .contains(&flag.adapter.to_ascii_lowercase().as_str())
            {
                all.push(Sourced {
                    value: flag.path.clone(),
                    origin: Origin::via(Layer::Cli, setting.flag()),
                });
            }
        }
        for found in &mut all {
            found.value = self.locate(setting, found.value.trim(), &self.environ.cwd);
        }
        all
    }

    /// A path made absolute. An executable's bare name stays, to be found on `PATH`.
    fn locate(&self, setting: Setting, value: &str, base: &Path) -> String {
        if setting == Setting::Binary && !value.contains('/') {
            value.into()
        } else {
            self.environ
                .expand(value, base)
                .to_string_lossy()
                .into_owned()
        }
    }
}

fn warn_of_losing_flags(field: &Field<String>, findings: &mut Findings) {
    let Some((winner, losers)) = field.0.split_last() else {
        return;
    };
    for loser in losers {
        if loser.origin.layer == Layer::Cli && loser.value != winner.value {
            findings.warn(Problem::new(format!(
                "{} {} has no effect: {} wins, with {}",
                loser.origin, loser.value, winner.origin, winner.value
            )));
        }
    }
}
