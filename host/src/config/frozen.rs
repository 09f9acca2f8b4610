//! A colony's files as they were at one moment. An agent can edit them, and a reactor must not follow.

use std::collections::BTreeMap;
use std::path::PathBuf;

use walkdir::WalkDir;

use super::Config;
use super::bee::Bee;
use super::machine::AdapterFile;
use super::prompt::Prompts;
use crate::base::environ::Environ;
use crate::base::files;
use crate::base::problem::{Findings, Problem};

pub struct Frozen {
    pub(super) bees: BTreeMap<String, Bee>,
    /// By adapter id.
    pub(super) adapter_files: BTreeMap<String, [Option<AdapterFile>; 2]>,
    /// Templates and MCP configs. One that cannot be read is an error only if it is used.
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
        let bees: BTreeMap<_, _> = config
            .roles()
            .into_iter()
            .filter_map(|role| Some((role.clone(), config.bee(&role, findings)?)))
            .collect();
        let adapter_files = adapters
            .iter()
            .filter_map(|names| {
                Some((
                    names.first()?.to_string(),
                    config.adapter_files(names, findings),
                ))
            })
            .collect();
        let templates = WalkDir::new(Prompts::of(config).dir)
            .follow_links(true)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let servers = bees
            .values()
            .filter_map(|bee| Some(environ.expand(&bee.mcp_config.as_ref()?.value, &config.root)));
        let paths = templates.map(walkdir::DirEntry::into_path).chain(servers);
        let texts = paths
            .filter_map(|path| Some((path.clone(), files::read_text(&path).transpose()?)))
            .collect();
        Self {
            bees,
            adapter_files,
            texts,
        }
    }
}
