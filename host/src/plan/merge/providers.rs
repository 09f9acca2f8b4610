//! What the machine says about an adapter: where its agent is, and how to reach it.

use std::path::Path;

use super::legacy;
use super::origin::{Field, Layer, Origin, Sourced};
use crate::adapter::Descriptor;
use crate::base::environ::Environ;
use crate::base::problem::{Findings, Problem};
use crate::config::machine::AdapterFile;
use crate::yaml::Declared;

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
    pub given: Vec<(Setting, String, String)>,
    pub legacy: legacy::Flags,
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
    /// The machine's file, then the machine profile's.
    pub files: &'a [Option<AdapterFile>; 2],
    pub flags: &'a Flags,
    pub environ: &'a Environ,
    pub root: &'a Path,
}

impl Sources<'_> {
    /// `committed` is `params.binary`, which is above all else: a bee that pins its executable gets it.
    pub fn resolve(&self, committed: &Field<String>, findings: &mut Findings) -> Provider {
        let mut provider = Provider {
            binary: Field::defaulting(self.agent.binary.clone()),
            ..Provider::default()
        };
        for (layer, file) in [Layer::Machine, Layer::MachineProfile]
            .into_iter()
            .zip(self.files)
        {
            let Some(file) = file else { continue };
            let text = |key: &Option<Declared<String>>| key.as_ref().and_then(Declared::non_blank);
            let path = |key, setting| {
                text(key).map(|key| {
                    key.with(self.locate(
                        setting,
                        &key.value,
                        key.at.file.parent().unwrap_or(self.root),
                    ))
                })
            };
            provider
                .binary
                .declare(layer, path(&file.binary, Setting::Binary).as_ref());
            provider
                .config
                .declare(layer, path(&file.config, Setting::Config).as_ref());
            provider
                .api_key_env
                .declare(layer, text(&file.api_key_env).as_ref());
            for (field, words) in [
                (&mut provider.prefix, &file.prefix),
                (&mut provider.extra_args, &file.extra_args),
            ] {
                field.declare(
                    layer,
                    words
                        .as_ref()
                        .map(|words| words.with(words.value.0.clone()))
                        .as_ref(),
                );
            }
        }
        provider.binary.0.extend(self.of_process(Setting::Binary));
        provider.config.0.extend(self.of_process(Setting::Config));
        for pinned in &committed.0 {
            provider.binary.push(
                self.locate(Setting::Binary, &pinned.value, self.root),
                pinned.origin.clone(),
            );
        }
        // A wrapper's fixed arguments would mean nothing to the executable that a bee pins.
        let wraps = self
            .files
            .iter()
            .flatten()
            .any(|file| file.binary.is_some() && file.prefix.is_some());
        if let Some(at) = provider
            .prefix
            .place()
            .filter(|_| wraps && committed.winner().is_some())
        {
            findings.warnings.push(
                Problem::new(
                    "`prefix` is left out, since `params.binary` replaces the `binary` beside it",
                )
                .at(at),
            );
            provider.prefix = Field::default();
        }
        for field in [&provider.binary, &provider.config] {
            let Some((winner, losers)) = field.0.split_last() else {
                continue;
            };
            for loser in losers
                .iter()
                .filter(|loser| loser.origin.layer == Layer::Cli && loser.value != winner.value)
            {
                findings.warnings.push(Problem::new(format!(
                    "{} {} has no effect: {} wins, with {}",
                    loser.origin, loser.value, winner.origin, winner.value
                )));
            }
        }
        provider
    }

    /// Flags and variables, lowest first.
    fn of_process(&self, setting: Setting) -> Vec<Sourced<String>> {
        let mut all = self
            .flags
            .legacy
            .values(&self.agent.id, setting, self.environ);
        for variable in ["LAB", "PASEKA"].iter().flat_map(|family| {
            self.names
                .iter()
                .rev()
                .map(|name| setting.variable(family, name))
        }) {
            all.extend(self.environ.get(&variable).map(|value| Sourced {
                value: value.into(),
                origin: Origin::via(Layer::Environment, &variable),
            }));
        }
        let given = self
            .flags
            .given
            .iter()
            .filter(|(kind, name, _)| *kind == setting && self.names.contains(&name.as_str()));
        all.extend(given.map(|(_, _, value)| Sourced {
            value: value.clone(),
            origin: Origin::via(Layer::Cli, setting.flag()),
        }));
        all.into_iter()
            .map(|found| Sourced {
                value: self.locate(setting, found.value.trim(), &self.environ.cwd),
                ..found
            })
            .collect()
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
