//! The files that a confined agent makes in its run's directory.
//!
//! The agent does not get the directory itself, which has the host's records. It gets a folder in
//! it, at the directory's path. Between attempts its files are where an unconfined agent's would be.

use std::fs;
use std::path::PathBuf;

use super::RunDir;
use crate::base::problem::{Doing, Problem};

const OUTPUTS: &str = ".outputs";
/// The agent reads these, so it gets copies.
const PROMPTS: [&str; 2] = [RunDir::PROMPT, RunDir::SYSTEM];
const HOSTS_OWN: [&str; 19] = [
    RunDir::CHECKS,
    RunDir::SETUP,
    RunDir::PROMPT,
    RunDir::SYSTEM,
    RunDir::META,
    RunDir::REQUEST,
    RunDir::PLAN,
    RunDir::STATUS,
    RunDir::RESULT,
    RunDir::SESSION,
    RunDir::MESSAGES,
    RunDir::STDOUT,
    RunDir::STDERR,
    RunDir::EVENTS,
    RunDir::DEFERRED,
    RunDir::PATCH,
    RunDir::TRANSCRIPT,
    RunDir::NETWORK,
    RunDir::STEPS,
];

impl RunDir {
    pub fn outputs_dir(&self) -> PathBuf {
        self.file(OUTPUTS)
    }

    /// The names of what an agent has made here, without links.
    pub fn agents_own(&self) -> Vec<String> {
        let mut names = self
            .folder()
            .map(|folder| folder.names())
            .unwrap_or_default();
        names.retain(|name| is_an_agents(name) && !self.file(name).is_symlink());
        names
    }

    /// Makes the agent's folder, with its prompts and with what its earlier attempts made.
    pub fn lend_outputs(&self) -> Result<(), Problem> {
        let outputs = self.folder()?.subfolder(OUTPUTS)?;
        for name in self.agents_own() {
            let path = self.file(&name);
            fs::rename(&path, self.outputs_dir().join(&name)).doing("move", &path)?;
        }
        for name in PROMPTS {
            if self.has(name) {
                outputs.replace(name, self.text(name).as_bytes())?;
            }
        }
        Ok(())
    }

    /// Moves the agent's files up, once nothing runs in its sandbox. It gives the names of those
    /// that are dropped: links, and what would pass for the host's.
    pub fn gather_outputs(&self) -> Result<Vec<String>, Problem> {
        let dir = self.outputs_dir();
        let mut dropped = Vec::new();
        for name in crate::base::files::names(&dir) {
            let path = dir.join(&name);
            if is_an_agents(&name) && !path.is_symlink() {
                fs::rename(&path, self.file(&name)).doing("move", &path)?;
            } else if !PROMPTS.contains(&name.as_str()) {
                dropped.push(name);
            }
        }
        self.folder()?.remove(OUTPUTS);
        Ok(dropped)
    }
}

fn is_an_agents(name: &str) -> bool {
    !name.starts_with('.') && !HOSTS_OWN.iter().any(|own| name.eq_ignore_ascii_case(own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_neither_gets_nor_replaces_the_record_of_steps() {
        let dir = tempfile::tempdir().unwrap();
        let run = RunDir::new(dir.path().into());
        run.write(RunDir::STEPS, b"the host's").unwrap();
        run.lend_outputs().unwrap();
        fs::write(run.outputs_dir().join(RunDir::STEPS), "the agent's").unwrap();
        assert_eq!(run.gather_outputs().unwrap(), [RunDir::STEPS]);
        assert_eq!(run.text(RunDir::STEPS), "the host's");
    }
}
