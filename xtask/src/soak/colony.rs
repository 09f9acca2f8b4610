//! A repository on a small disk, whose bee and check leave evidence on another.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::process::{command, output, run};

pub const TASKS_IN_A_TRACE: usize = 10;
/// No commit with this file passes the check.
pub const BAD_FILE: &str = "bad";

const MANIFEST: &str = "slug: soak\ndefaults: {energy_budget: 1000}\n";
const BEE: &str = "adapter: script
command: [sh, $COLONY_ROOT/bee.sh]
worktree: true
checks: [sh check.sh]
";
const BEE_SCRIPT: &str = r#"trace=$PASEKA_TRACE_ID task=$PASEKA_TASK_ID
exec 9> "$EVIDENCE/locks/$trace"
flock --nonblock 9 || echo "$trace has two runs at once" >> "$EVIDENCE/faults"
for request in $(grep -ls "\"$task\"" "$PASEKA_RUN_DIR"/../*/request.json); do
  if grep -qs '"status": *"completed"' "${request%/*}/result.json"; then
    echo "$trace/$task runs again after it completed" >> "$EVIDENCE/faults"
  fi
done
if git cat-file -e "main:work/$trace" 2> /dev/null; then
  echo "$trace/$task runs after its trace was merged" >> "$EVIDENCE/faults"
fi
mkdir -p work && echo "$task" >> "work/$trace"
"#;
const CHECK_SCRIPT: &str = "test ! -e bad && git rev-parse HEAD >> \"$EVIDENCE/checked\"\n";

pub struct Colony {
    scratch: PathBuf,
    paseka: PathBuf,
}

impl Colony {
    pub fn new(paseka: &Path) -> Result<Self> {
        let colony = Self {
            scratch: tempfile::tempdir()?.keep(),
            paseka: paseka.into(),
        };
        fs::create_dir_all(colony.evidence("locks"))?;
        fs::create_dir(colony.disk())?;
        run(command("mount", &["-t", "tmpfs", "-o", "size=128m", "none"]).arg(colony.disk()))?;

        fs::create_dir_all(colony.root().join(".paseka/bees"))?;
        for (name, content) in [
            (".paseka/colony.yaml", MANIFEST),
            (".paseka/bees/builder.yaml", BEE),
            ("bee.sh", BEE_SCRIPT),
            ("check.sh", CHECK_SCRIPT),
        ] {
            fs::write(colony.root().join(name), content)?;
        }
        colony.git(&["init", "--quiet", "--initial-branch=main"])?;
        colony.git(&["config", "user.name", "soak"])?;
        colony.git(&["config", "user.email", "soak@colony.invalid"])?;
        colony.git(&["add", "--all"])?;
        colony.git(&["commit", "--quiet", "--message=Start"])?;
        Ok(colony)
    }

    pub fn disk(&self) -> PathBuf {
        self.scratch.join("disk")
    }

    pub fn root(&self) -> PathBuf {
        self.disk().join("colony")
    }

    pub fn evidence(&self, name: &str) -> PathBuf {
        self.scratch.join("evidence").join(name)
    }

    /// What it prints goes to a log.
    pub fn paseka(&self, args: &[&str]) -> Command {
        let mut paseka = self.command(&self.paseka, args);
        let log = || {
            let file = File::options()
                .create(true)
                .append(true)
                .open(self.evidence(&format!("{}.log", args[0])));
            file.map_or(Stdio::null(), Stdio::from)
        };
        paseka.stdout(log()).stderr(log());
        paseka
    }

    pub fn git(&self, args: &[&str]) -> Result<String> {
        output(&mut self.command(Path::new("git"), args))
    }

    fn command(&self, program: &Path, args: &[&str]) -> Command {
        let mut command = command(program, args);
        command
            .current_dir(self.root())
            .stdin(Stdio::null())
            .env_clear();
        command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
        command.env("HOME", self.evidence("home"));
        command.env("EVIDENCE", self.evidence(""));
        command
    }

    /// A soak that fails leaves its logs.
    pub fn remove(&self) -> Result<()> {
        run(command("umount", &["--lazy"]).arg(self.disk()))?;
        Ok(fs::remove_dir_all(&self.scratch)?)
    }
}

pub fn trace_id(number: usize) -> String {
    format!("t{number}")
}

pub fn task_id(number: usize) -> String {
    format!("step{number}")
}
