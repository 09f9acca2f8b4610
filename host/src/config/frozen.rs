//! A colony's files as they were at one moment. An agent can edit them, and a reactor must not follow.

use std::collections::BTreeMap;
use std::path::PathBuf;

use walkdir::WalkDir;

use super::Config;
use super::bee::Bee;
use super::machine::AdapterFiles;
use super::profile::{self, Profile};
use super::prompt::Prompts;
use crate::base::environ::Environ;
use crate::base::files;
use crate::base::problem::{Findings, Problem};

pub struct Frozen {
    pub(super) bees: BTreeMap<String, Bee>,
    /// Those that load, for fallbacks.
    pub(super) profiles: BTreeMap<String, Profile>,
    /// The one that `adapter_files` were read with.
    pub(super) machine_profile_dir: Option<PathBuf>,
    /// By adapter id.
    pub(super) adapter_files: BTreeMap<String, AdapterFiles>,
    /// Templates, MCP configs and schemas. One that cannot be read is an error only if it is used.
    pub(super) texts: BTreeMap<PathBuf, Result<String, Problem>>,
}

impl Frozen {
    /// `adapters` has each id with its aliases.
    pub fn read(
        config: &Config,
        adapters: &[Vec<&str>],
        environ: &Environ,
        findings: &mut Findings,
    ) -> Self {
        let mut bees = BTreeMap::new();
        let mut text_paths = Vec::new();
        for role in config.roles() {
            let Some(bee) = config.bee(&role, findings) else {
                continue;
            };
            if let Some(mcp_config) = &bee.mcp_config {
                text_paths.push(environ.expand(&mcp_config.value, &config.root));
            }
            if let Some(schema) = &bee.output_schema {
                text_paths.push(config.schema_path(&schema.value, environ));
            }
            bees.insert(role, bee);
        }

        let mut adapter_files = BTreeMap::new();
        for names in adapters {
            if let Some(id) = names.first() {
                adapter_files.insert(id.to_string(), config.adapter_files(names, findings));
            }
        }

        let templates = WalkDir::new(Prompts::of(config).dir).follow_links(true);
        for entry in templates.into_iter().flatten() {
            if entry.file_type().is_file() {
                text_paths.push(entry.into_path());
            }
        }
        let mut texts = BTreeMap::new();
        for path in text_paths {
            if let Some(text) = files::read_text(&path).transpose() {
                texts.insert(path, text);
            }
        }
        Self {
            bees,
            profiles: sound_profiles(config, environ),
            machine_profile_dir: config.machine_profile_dir().map(PathBuf::from),
            adapter_files,
            texts,
        }
    }
}

fn sound_profiles(config: &Config, environ: &Environ) -> BTreeMap<String, Profile> {
    let mut profiles = BTreeMap::new();
    for name in [
        profile::committed_names(config),
        profile::machine_names(config),
    ]
    .concat()
    {
        let mut findings = Findings::default();
        if let Some(profile) = config.with_profile(&name, environ, &mut findings).profile
            && findings.errors.is_empty()
        {
            profiles.insert(name, profile);
        }
    }
    profiles
}
