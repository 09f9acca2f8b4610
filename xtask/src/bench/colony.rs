//! What the benchmarks run on.

use std::fs;
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;
use serde_json::json;

use crate::{command, run};

pub const RESULT: &str =
    r#"{"type":"result","subtype":"success","is_error":false,"result":"Done.","session_id":"s"}"#;
const SENTENCE: &str =
    "The handler reads the \"session\" cookie, and returns 401 when it is missing.\n";

/// A git repository with a colony, and a home folder beside it.
pub struct Colony {
    scratch: tempfile::TempDir,
    pub paseka: PathBuf,
}

impl Colony {
    /// The bee `scout` has no worktree. `PASEKA_REFERENCE_COLONIES` supplies the Go implementation's own
    /// colony; otherwise one of its size is made, with 7 bees and 29 partials.
    pub fn new(paseka: &Path) -> Result<Self> {
        let colony = Self {
            scratch: tempfile::tempdir()?,
            paseka: paseka.into(),
        };
        fs::create_dir_all(colony.path("colony"))?;
        match std::env::var_os("PASEKA_REFERENCE_COLONIES") {
            Some(dir) => run(command(
                "sh",
                &[
                    "-ec",
                    r#"cp -R "$0/paseka/.paseka" "$1"; chmod -R u+w "$1""#,
                ],
            )
            .arg(dir)
            .arg(colony.path("colony")))?,
            None => colony.generate()?,
        }
        run(&mut colony.command(
            "sh",
            &[
                "-ec",
                "git init -q; git add -A; git -c user.name=b -c user.email=b@colony.invalid commit -qm start",
            ],
        ))?;
        Ok(colony)
    }

    fn generate(&self) -> Result<()> {
        self.write("colony/.paseka/colony.yaml", "slug: bench\n")?;
        for partial in 0..29 {
            self.write(
                &format!("colony/.paseka/prompts/_partials/p{partial}.md"),
                &format!("{}{{{{.TraceID}}}}\n", SENTENCE.repeat(12)),
            )?;
        }
        let calls: String = (0..8)
            .map(|partial| format!("{{{{template \"p{partial}\" .}}}}\n"))
            .collect();
        self.write(
            "colony/.paseka/prompts/scout.md",
            &format!("{}{calls}{{{{.Task}}}}", SENTENCE.repeat(20)),
        )?;
        self.write(
            "colony/.paseka/bees/scout.yaml",
            "adapter: cursor\nprompt_template: scout.md\nparams: {yolo: true}\n",
        )?;
        self.add_bees(6)
    }

    pub fn add_bees(&self, count: usize) -> Result<()> {
        let bee = fs::read_to_string(self.path("colony/.paseka/bees/scout.yaml"))?;
        (0..count).try_for_each(|index| {
            self.write(&format!("colony/.paseka/bees/copy{index}.yaml"), &bee)
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        fs::create_dir_all(self.path(name).parent().unwrap_or(self.scratch.path()))?;
        Ok(fs::write(self.path(name), text)?)
    }

    /// Puts a shell script on `PATH`.
    pub fn agent(&self, name: &str, code: &str) -> Result<PathBuf> {
        self.write(&format!("bin/{name}"), &format!("#!/bin/sh\n{code}\n"))?;
        let path = self.path(&format!("bin/{name}"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        Ok(path)
    }

    /// A credential is set, so that all output is searched for it.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Command {
        let mut command = command(program, args);
        let path = format!(
            "{}:{}",
            self.path("bin").display(),
            std::env::var("PATH").unwrap_or_default()
        );
        command
            .current_dir(self.path("colony"))
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.path("home"))
            .env("CURSOR_API_KEY", "key-0123456789abcdef0123456789");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }

    pub fn run_bee(&self, role: &str) -> Command {
        self.command(&self.paseka, &["bee", "run", role, "-b", "task"])
    }

    /// 100 MB of Claude-style lines: in turn a text, a tool call, and its result of about 2 KB.
    pub fn stream(&self) -> Result<PathBuf> {
        let (path, mut size) = (self.path("stream.jsonl"), 0);
        let mut file = BufWriter::new(fs::File::create(&path)?);
        for step in 0.. {
            let (id, usage) = (
                format!("toolu_{step:020}"),
                json!({"input_tokens": 101, "cache_read_input_tokens": 1003, "output_tokens": 1}),
            );
            let said = |block| json!({"id": format!("msg_{step:020}"), "role": "assistant", "model": "model-1", "content": [block], "usage": usage});
            let messages = [
                (
                    "assistant",
                    said(json!({"type": "text", "text": SENTENCE.repeat(3)})),
                ),
                (
                    "assistant",
                    said(
                        json!({"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": format!("/colony/src/file{step}.rs")}}),
                    ),
                ),
                (
                    "user",
                    json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": SENTENCE.repeat(25)}]}),
                ),
            ];
            for (kind, message) in messages {
                let line = format!(
                    r#"{{"type":"{kind}","message":{message},"parent_tool_use_id":null,"session_id":"c545966e-1747-4060-8e9b-54654af434d4"}}"#
                );
                size += line.len() + 1;
                writeln!(file, "{line}")?;
            }
            if size >= 100_000_000 {
                break;
            }
        }
        file.flush()?;
        Ok(path)
    }
}
