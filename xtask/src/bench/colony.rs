//! What the benchmarks run on.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::agent_output::{RESULT_LINE, SENTENCE};
use crate::process::{command, output, run};

/// The program that the adapter of the bee `scout` launches.
pub const SCOUT_PROGRAM: &str = "agent";
const SCOUT_FILE: &str = "colony/.paseka/bees/scout.yaml";
const SCOUT_YAML: &str = "adapter: cursor\nprompt_template: scout.md\nparams: {yolo: true}\n";
/// How the name of each copy of `scout` starts.
const COPY_PREFIX: &str = "copy";
const RUNS_DIR: &str = "colony/.paseka/runs";
const EDITED_FILE: &str = "notes.txt";

// A generated colony has the size of the Go implementation's own.
const BEES: usize = 7;
const PARTIALS: usize = 29;
const PARTIALS_IN_PROMPT: usize = 8;
const SENTENCES_IN_PARTIAL: usize = 12;
const SENTENCES_IN_PROMPT: usize = 20;

/// A git repository with a colony in `colony`, and beside it the folders `home` and `bin`.
pub struct Colony {
    scratch: TempDir,
    paseka: PathBuf,
}

impl Colony {
    /// The bee `scout` has no worktree. `PASEKA_REFERENCE_COLONIES` supplies the Go
    /// implementation's own colony; otherwise one is generated.
    pub fn new(paseka: &Path) -> Result<Self> {
        let colony = Self {
            scratch: tempfile::tempdir()?,
            paseka: paseka.to_owned(),
        };
        fs::create_dir_all(colony.path("colony"))?;
        match env::var_os("PASEKA_REFERENCE_COLONIES") {
            Some(references) => colony.copy_reference(&references)?,
            None => colony.generate()?,
        }
        run(&mut colony.command("git", &["init", "-q"]))?;
        colony.commit_all()?;
        Ok(colony)
    }

    fn copy_reference(&self, references: &OsStr) -> Result<()> {
        let source = Path::new(references).join("paseka/.paseka");
        let destination = self.path("colony");
        run(command("cp", &["-R"]).arg(source).arg(&destination))?;
        run(command("chmod", &["-R", "u+w"]).arg(&destination))
    }

    fn generate(&self) -> Result<()> {
        self.write("colony/.paseka/colony.yaml", "slug: bench\n")?;

        let partial = SENTENCE.repeat(SENTENCES_IN_PARTIAL) + "{{.TraceID}}\n";
        for number in 0..PARTIALS {
            let name = format!("colony/.paseka/prompts/_partials/p{number}.md");
            self.write(&name, &partial)?;
        }

        let mut prompt = SENTENCE.repeat(SENTENCES_IN_PROMPT);
        for number in 0..PARTIALS_IN_PROMPT {
            prompt.push_str(&format!("{{{{template \"p{number}\" .}}}}\n"));
        }
        prompt.push_str("{{.Task}}");
        self.write("colony/.paseka/prompts/scout.md", &prompt)?;

        self.write(SCOUT_FILE, SCOUT_YAML)?;
        self.fill_with_bees(BEES)
    }

    pub fn commit_all(&self) -> Result<()> {
        run(&mut self.command("git", &["add", "-A"]))?;

        let mut commit = self.command("git", &["-c", "user.name=b"]);
        commit.args(["-c", "user.email=b@colony.invalid"]);
        commit.args(["commit", "-qm", "start"]);
        run(&mut commit)
    }

    /// Copies `scout` until the colony has this many bees.
    pub fn fill_with_bees(&self, total: usize) -> Result<()> {
        let mut originals = 0;
        for bee in fs::read_dir(self.path("colony/.paseka/bees"))?.flatten() {
            if !bee.file_name().to_string_lossy().starts_with(COPY_PREFIX) {
                originals += 1;
            }
        }

        let scout = fs::read_to_string(self.path(SCOUT_FILE))?;
        for number in 0..total - originals {
            let name = format!("colony/.paseka/bees/{COPY_PREFIX}{number}.yaml");
            self.write(&name, &scout)?;
        }
        Ok(())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.path(name);
        if let Some(dir) = path.parent() {
            fs::create_dir_all(dir)?;
        }
        fs::write(path, text)?;
        Ok(())
    }

    /// Removes the home folder, and so the compile cache, if it is there.
    pub fn remove_home(&self) {
        let _ = fs::remove_dir_all(self.path("home"));
    }

    /// Removes the records of past runs, if there are any.
    pub fn remove_runs(&self) {
        let _ = fs::remove_dir_all(self.path(RUNS_DIR));
    }

    /// Makes this many more traces of the only one, each with ids of its own.
    pub fn copy_its_trace(&self, copies: usize) -> Result<()> {
        let runs = self.path(RUNS_DIR);
        let meta = WalkDir::new(&runs)
            .into_iter()
            .flatten()
            .find(|entry| entry.file_name() == "meta.json");
        let run_dir = meta.context("there is no run")?.path().with_file_name("");
        let names: Vec<_> = run_dir
            .strip_prefix(&runs)?
            .iter()
            .map(OsStr::to_string_lossy)
            .collect();
        for number in 0..copies {
            let (trace_id, agent_id) = (format!("trace-{number}"), format!("{number:016x}"));
            for file in fs::read_dir(&run_dir)?
                .flatten()
                .filter(|file| file.path().is_file())
            {
                let text = fs::read_to_string(file.path())?
                    .replace(&*names[0], &trace_id)
                    .replace(&*names[1], &agent_id);
                self.write(
                    &format!(
                        "{RUNS_DIR}/{trace_id}/{agent_id}/{}",
                        file.file_name().display()
                    ),
                    &text,
                )?;
            }
        }
        Ok(())
    }

    /// The size in bytes of each `changes.patch` that runs have left.
    pub fn patch_sizes(&self) -> Result<Vec<u64>> {
        let mut sizes = Vec::new();
        for entry in WalkDir::new(self.path(RUNS_DIR)) {
            let entry = entry?;
            if entry.file_name() == "changes.patch" {
                sizes.push(entry.metadata()?.len());
            }
        }
        Ok(sizes)
    }

    /// Puts a shell script on `PATH`, and gives its path.
    pub fn install_agent(&self, program: &str, script: &str) -> Result<PathBuf> {
        let name = format!("bin/{program}");
        self.write(&name, &format!("#!/bin/sh\n{script}\n"))?;
        let path = self.path(&name);
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        Ok(path)
    }

    /// Gives `scout` an agent that only reports success.
    pub fn install_idle_agent(&self) -> Result<PathBuf> {
        self.install_agent(SCOUT_PROGRAM, &format!("echo '{RESULT_LINE}'"))
    }

    /// Commits a file, and gives `scout` an agent that changes it on every run.
    pub fn install_editing_agent(&self) -> Result<PathBuf> {
        self.write(&format!("colony/{EDITED_FILE}"), SENTENCE)?;
        self.commit_all()?;
        // A patch is against the files at the launch, so writing a fixed text would show only once.
        let script = format!("echo more >> {EDITED_FILE}; echo '{RESULT_LINE}'");
        self.install_agent(SCOUT_PROGRAM, &script)
    }

    /// A silent command that runs in the colony, with an environment of its own.
    pub fn command(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Command {
        let inherited_path = env::var("PATH").unwrap_or_default();
        let search_path = format!("{}:{inherited_path}", self.path("bin").display());

        let mut command = command(program, args);
        command.current_dir(self.path("colony"));
        command.env_clear();
        command.env("PATH", search_path);
        command.env("HOME", self.path("home"));
        // A credential is set, so that all output is searched for it.
        command.env("CURSOR_API_KEY", "key-0123456789abcdef0123456789");
        command.stdin(Stdio::null());
        command.stdout(Stdio::null());
        command.stderr(Stdio::null());
        command
    }

    pub fn bee_run_command(&self, role: &str) -> Command {
        self.command(&self.paseka, &["bee", "run", role, "-b", "task"])
    }

    /// `git rev-parse HEAD`, which the time of a run is compared to.
    pub fn git_yardstick(&self) -> Result<Command> {
        let git = output(&mut command("sh", &["-c", "command -v git"]))?;
        Ok(self.command(git, &["rev-parse", "HEAD"]))
    }
}
