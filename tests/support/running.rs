//! A command while it runs, and what it leaves.

use std::fs;
use std::io::{Read, Seek, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use serde_json::Value;

use super::{PATIENCE, eventually, has_all, ndjson, text, within};

/// A process whose output goes to files. It is killed if it is dropped.
pub struct Running {
    child: Child,
    output: [fs::File; 2],
}

impl Running {
    pub fn start(command: &mut Command, input: &[u8]) -> Self {
        let file = || {
            let file = tempfile::NamedTempFile::new().unwrap();
            (file.reopen().unwrap(), file.into_file())
        };
        let ((stdin, mut typed), (stdout, to_stdout), (stderr, to_stderr)) =
            (file(), file(), file());
        typed.write_all(input).unwrap();
        let child = command
            .stdin(Stdio::from(stdin))
            .stdout(to_stdout)
            .stderr(to_stderr)
            .spawn();
        Self {
            child: child.unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program())),
            output: [stdout, stderr],
        }
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// stdout and stderr so far.
    pub fn so_far(&self) -> [String; 2] {
        self.output.each_ref().map(|mut file| {
            let mut bytes = Vec::new();
            file.rewind()
                .and_then(|()| file.read_to_end(&mut bytes))
                .unwrap();
            String::from_utf8_lossy(&bytes).into()
        })
    }

    pub fn wait_for(&self, words: &str) -> String {
        eventually(words, || {
            self.so_far()
                .into_iter()
                .find(|output| output.contains(words))
        })
    }

    pub fn wait(self) -> Done {
        self.wait_within(PATIENCE)
    }

    pub fn wait_within(mut self, limit: Duration) -> Done {
        let status = within(limit, || self.child.try_wait().unwrap());
        let [stdout, stderr] = self.so_far();
        let status = status.unwrap_or_else(|| panic!("the command hangs:\n{stdout}\n{stderr}"));
        Done {
            code: status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[derive(Debug)]
pub struct Done {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Done {
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "\n{:.6000}\n{:.6000}",
            self.stdout, self.stderr
        );
        self
    }

    /// Exit code 2, with each of these in the message.
    #[track_caller]
    pub fn refused(self, parts: &[&str]) -> Self {
        has_all(&self.stderr, parts);
        self.exits(2)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    pub fn lines(&self) -> Vec<Value> {
        ndjson(&self.stdout)
    }

    #[track_caller]
    pub fn last(&self) -> Value {
        self.lines().pop().unwrap_or_else(|| panic!("{self:#?}"))
    }

    /// The text of all its text messages.
    pub fn said(&self) -> String {
        self.lines()
            .iter()
            .filter(|line| line["type"] == "text")
            .map(|line| text(&line["content"]))
            .collect()
    }
}
