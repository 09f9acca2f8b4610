//! The JSON Schemas of the files that users write.

use clap::ValueEnum;
use schemars::Schema;
use schemars::generate::SchemaSettings;

use crate::config::bee::Bee;
use crate::config::machine::{AdapterFile, HomeFile};
use crate::config::manifest::Manifest;
use crate::config::profile::ProfileFile;

#[derive(Clone, Copy, ValueEnum)]
pub enum FileKind {
    /// .paseka/colony.yaml
    Colony,
    /// .paseka/bees/ROLE.yaml
    Bee,
    /// .paseka/cues/ID.yaml
    Cue,
    /// .paseka/profiles/NAME.yaml, and a machine profile's config.yaml
    Profile,
    /// The machine home's config.yaml
    Machine,
    /// The machine home's adapters/ID.yaml
    Adapter,
}

impl FileKind {
    /// Draft 7, which every YAML language server reads.
    pub fn schema(self) -> Schema {
        let generator = SchemaSettings::draft07().into_generator();
        match self {
            Self::Colony => generator.into_root_schema_for::<Manifest>(),
            Self::Bee => generator.into_root_schema_for::<Bee>(),
            Self::Cue => generator.into_root_schema_for::<crate::config::cue::Cue>(),

            Self::Profile => generator.into_root_schema_for::<ProfileFile>(),
            Self::Machine => generator.into_root_schema_for::<HomeFile>(),
            Self::Adapter => generator.into_root_schema_for::<AdapterFile>(),
        }
    }
}
