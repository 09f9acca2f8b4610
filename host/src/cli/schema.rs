//! `paseka schema`.

use clap::ValueEnum;
use schemars::Schema;
use schemars::generate::SchemaSettings;

use super::output;
use crate::config::bee::Bee;
use crate::config::machine::{AdapterFile, HomeFile};
use crate::config::manifest::Manifest;
use crate::config::profile::ProfileFile;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  paseka schema bee > .paseka/schemas/bee.json")]
pub struct Args {
    /// The kind of file
    kind: Kind,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    /// .paseka/colony.yaml
    Colony,
    /// .paseka/bees/ROLE.yaml
    Bee,
    /// .paseka/profiles/NAME.yaml, and a machine profile's config.yaml
    Profile,
    /// The machine home's config.yaml
    Machine,
    /// The machine home's adapters/ID.yaml
    Adapter,
}

impl Kind {
    /// Draft 7, which every YAML language server reads.
    pub fn schema(self) -> Schema {
        let generator = SchemaSettings::draft07().into_generator();
        match self {
            Self::Colony => generator.into_root_schema_for::<Manifest>(),
            Self::Bee => generator.into_root_schema_for::<Bee>(),
            Self::Profile => generator.into_root_schema_for::<ProfileFile>(),
            Self::Machine => generator.into_root_schema_for::<HomeFile>(),
            Self::Adapter => generator.into_root_schema_for::<AdapterFile>(),
        }
    }
}

pub fn run(args: &Args) -> u8 {
    output::json(&args.kind.schema());
    0
}
