//! A scratch colony, and the binary run in it with a cleared environment.

pub mod agent;
pub mod console;
pub mod processes;
mod running;
pub mod terminal;
pub mod wasm;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub use self::running::{Done, Running};

/// Turns a hang into a failure. No test measures time with it.
const PATIENCE: Duration = Duration::from_secs(240);

pub fn binary() -> PathBuf {
    std::env::var_os("PASEKA_TEST_BINARY")
        .map_or(env!("CARGO_BIN_EXE_paseka").into(), PathBuf::from)
}

pub fn repository() -> PathBuf {
    Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()))
        .parent()
        .unwrap()
        .into()
}

pub struct Colony {
    scratch: TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    env: Vec<(String, String)>,
    /// The `paseka` that its commands run.
    pub binary: PathBuf,
    /// Words that go before every command, such as those that enter a namespace.
    pub wrapper: Vec<String>,
}

impl Colony {
    /// A folder with no colony in it. Its path has a space and a letter that is not ASCII.
    pub fn folder() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let (root, home) = (base.join("my cölony"), base.join("home"));
        [&root, &home, &base.join("bin"), &base.join("run")]
            .iter()
            .for_each(|dir| fs::create_dir(dir).unwrap());
        let env = [
            (
                "PATH",
                format!("{}/bin:/usr/local/bin:/usr/bin:/bin", base.display()),
            ),
            ("HOME", home.display().to_string()),
            (
                "XDG_CACHE_HOME",
                format!("{}/cache", env!("CARGO_TARGET_TMPDIR")),
            ),
            ("XDG_RUNTIME_DIR", format!("{}/run", base.display())),
            // Marks every process that descends from this test.
            ("PASEKA_TEST_MARK", base.display().to_string()),
        ];
        Self {
            scratch,
            root,
            home,
            env: env.map(|(name, value)| (name.into(), value)).into(),
            binary: binary(),
            wrapper: Vec::new(),
        }
    }

    pub fn new() -> Self {
        Self::folder().manifest("")
    }

    /// A copy of a folder of this repository, or of any other.
    pub fn copy_of(source: impl AsRef<Path>) -> Self {
        let (colony, source) = (Self::folder(), repository().join(source));
        let files = walkdir::WalkDir::new(&source)
            .into_iter()
            .filter_entry(|entry| {
                !["runs", "worktrees"]
                    .iter()
                    .any(|made| entry.file_name() == *made)
            });
        for file in files.flatten().filter(|file| file.file_type().is_file()) {
            colony.write(
                file.path().strip_prefix(&source).unwrap(),
                fs::read(file.path()).unwrap(),
            );
        }
        colony
    }

    pub fn manifest(self, yaml: &str) -> Self {
        self.file(".paseka/colony.yaml", &format!("slug: test\n{yaml}"))
    }

    pub fn bee(self, role: &str, yaml: &str) -> Self {
        self.file(&format!(".paseka/bees/{role}.yaml"), yaml)
    }

    /// A script bee that runs shell code, with more keys.
    pub fn script(self, role: &str, code: &str, more: &str) -> Self {
        self.file(&format!("{role}.sh"), code).bee(
            role,
            &format!("adapter: script\ncommand: [sh, $COLONY_ROOT/{role}.sh]\n{more}"),
        )
    }

    pub fn file(self, path: &str, text: &str) -> Self {
        self.write(path, text);
        self
    }

    pub fn machine(self, path: &str, yaml: &str) -> Self {
        self.write(self.home.join(".config/paseka/test").join(path), yaml);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// A shell script on `PATH`.
    pub fn program(self, name: &str, code: &str) -> Self {
        let path = self.outside("bin").join(name);
        // Another thread's fork could hold a file that this process wrote open, and then it would not run.
        self.write(path.with_extension("text"), format!("#!/bin/sh\n{code}\n"));
        assert!(
            Command::new("cp")
                .arg(path.with_extension("text"))
                .arg(&path)
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    /// Makes it a git repository with everything committed.
    pub fn committed(self) -> Self {
        self.write(
            self.home.join(".gitconfig"),
            "[user]\nname = test\nemail = test@colony.invalid\n[init]\ndefaultBranch = main\n",
        );
        self.sh("git init -q && git add -A && git commit -qm start")
            .ok();
        self
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.root.join(path);
        String::from_utf8_lossy(
            &fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display())),
        )
        .into()
    }

    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.root.join(path).exists()
    }

    /// A path beside the colony.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.scratch.path().canonicalize().unwrap().join(name)
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.env
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, args: &[&str]) -> Command {
        let mut words = self
            .wrapper
            .iter()
            .map(std::ffi::OsStr::new)
            .chain([program.as_ref()]);
        let mut command = Command::new(words.next().unwrap());
        command
            .args(words)
            .args(args)
            .current_dir(&self.root)
            .env_clear()
            .envs(self.variables());
        heed_hangups();
        command
    }

    /// Starts `paseka` with the words of `line`, then `more` as they are.
    pub fn spawn(&self, line: &str, more: &[&str]) -> Running {
        Running::start(
            self.command(&self.binary, &[])
                .args(line.split_whitespace())
                .args(more),
            b"",
        )
    }

    pub fn run(&self, line: &str) -> Done {
        self.run_with(line, &[])
    }

    pub fn run_with(&self, line: &str, more: &[&str]) -> Done {
        self.spawn(line, more).wait()
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, line: &str) -> Done {
        Running::start(
            self.command(&self.binary, &[])
                .args(line.split_whitespace()),
            input.as_ref(),
        )
        .wait()
    }

    pub fn sh(&self, code: &str) -> Done {
        Running::start(
            self.command("sh", &["-ec", code])
                .env("PASEKA", &self.binary),
            b"",
        )
        .wait()
    }

    /// Runs shell code as a user whom permissions and `ulimit -u` bind, which is not so for root.
    /// The colony then belongs to that user.
    pub fn sh_unprivileged(&self, code: &str) -> Done {
        let own_binary = self.outside("paseka");
        let mut command = self.command("bash", &["-ec", code]);
        command.env("PASEKA", &own_binary);
        command.env("XDG_CACHE_HOME", self.home.join("cache"));

        let is_root = rustix::process::geteuid().is_root();
        // No other test may count against this user's processes.
        let user = 100_000 + (self.home.metadata().unwrap().ino() % 1_000_000) as u32;
        if is_root {
            command.uid(user).gid(user);
        }
        if !own_binary.exists() {
            if is_root {
                self.sh(&format!("chown -R {user}:{user} ..")).ok();
            }
            self.sh(r#"ln "$PASEKA" ../paseka || cp "$PASEKA" ../paseka"#)
                .ok();
        }
        Running::start(&mut command, b"").wait()
    }

    /// Runs a bee with a task, and gives its outcome.
    pub fn outcome(&self, role_and_flags: &str) -> Value {
        self.run(&format!("bee run -b task --json {role_and_flags}"))
            .last()
    }

    pub fn plan(&self, role_and_flags: &str) -> Value {
        self.run(&format!("bee plan -b task --json {role_and_flags}"))
            .ok()
            .json()
    }

    /// A file of the run that has this outcome.
    pub fn record(&self, outcome: &Value, name: &str) -> String {
        self.read(Path::new(text(&outcome["runDir"])).join(name))
    }

    pub fn record_json(&self, outcome: &Value, name: &str) -> Value {
        serde_json::from_str(&self.record(outcome, name)).unwrap()
    }

    /// The sessions, oldest first.
    pub fn sessions(&self, filters: &str) -> Vec<Value> {
        self.run(&format!("session list --json --limit 0 {filters}"))
            .ok()
            .json()
            .as_array()
            .unwrap()
            .iter()
            .rev()
            .cloned()
            .collect()
    }

    /// Waits for a running session, and gives its id.
    pub fn running(&self) -> String {
        eventually("a running session", || {
            self.sessions("--state running").pop()
        })
        .get("agentId")
        .map(text)
        .unwrap()
        .into()
    }

    pub fn wait_for_file(&self, path: &str) {
        eventually(path, || self.has(path).then_some(()));
    }

    #[track_caller]
    pub fn assert_nothing_left(&self) {
        assert_eq!(self.survivors(), [""; 0]);
        let private = walkdir::WalkDir::new(self.outside("run"))
            .min_depth(2)
            .into_iter()
            .flatten()
            .filter(|entry| entry.path().to_string_lossy().contains("/paseka-"));
        assert_eq!(
            private.map(|entry| entry.into_path()).collect::<Vec<_>>(),
            Vec::<PathBuf>::new()
        );
    }

    /// Fails if any file under a folder holds the text.
    #[track_caller]
    pub fn assert_nowhere(&self, dir: &str, secret: &str) {
        let files: Vec<_> = walkdir::WalkDir::new(self.root.join(dir))
            .into_iter()
            .flatten()
            .filter(|file| file.file_type().is_file())
            .collect();
        assert!(!files.is_empty());
        files.iter().for_each(|file| {
            assert!(
                !self.read(file.path()).contains(secret),
                "{} has {secret}",
                file.path().display()
            )
        });
    }
}

pub fn attempt_kinds(outcome: &Value) -> Vec<&str> {
    outcome["attempts"]
        .as_array()
        .unwrap()
        .iter()
        .map(|attempt| text(&attempt["kind"]))
        .collect()
}

pub fn ndjson(lines: &str) -> Vec<Value> {
    lines
        .lines()
        .map(|line| {
            serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line:.300}"))
        })
        .collect()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

/// A list of words, as one line.
pub fn joined(words: &Value) -> String {
    words
        .as_array()
        .unwrap()
        .iter()
        .map(text)
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
pub fn has_all(text: &str, parts: &[&str]) {
    parts
        .iter()
        .for_each(|part| assert!(text.contains(part), "`{part}` is not in:\n{text:.6000}"));
}

/// Fails unless `actual` has every field of `expected`, at any depth.
#[track_caller]
pub fn has_fields(actual: &Value, expected: Value) {
    fn covers(actual: &Value, expected: &Value) -> bool {
        expected.as_object().map_or(actual == expected, |fields| {
            fields
                .iter()
                .all(|(key, value)| covers(&actual[key], value))
        })
    }
    assert!(
        covers(actual, &expected),
        "expected {expected}\nin {:.6000}",
        actual.to_string()
    );
}

#[track_caller]
pub fn eventually<T>(what: &str, look: impl FnMut() -> Option<T>) -> T {
    within(PATIENCE / 2, look).unwrap_or_else(|| panic!("waited in vain for {what}"))
}

pub fn within<T>(limit: Duration, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let (start, mut pause) = (Instant::now(), Duration::from_millis(2));
    while start.elapsed() < limit {
        if let found @ Some(_) = look() {
            return found;
        }
        std::thread::sleep(pause);
        pause = (pause * 3 / 2).min(Duration::from_millis(100));
    }
    None
}

/// Tests that are started under `nohup` would pass that on to all that they start.
fn heed_hangups() {
    // SAFETY: the default action runs no code of this process.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_DFL) };
}
