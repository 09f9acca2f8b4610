//! The person who queues the tasks, retries those that failed, and merges what is done.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};
use std::{fmt, fs};

use anyhow::{Result, bail, ensure};
use fastrand::Rng;
use serde::Deserialize;
use serde_json::json;

use super::colony::{BAD_FILE, Colony, TASKS_IN_A_TRACE, task_id, trace_id};

const MOST_OPEN_TRACES: usize = 12;
/// With no merge for this long, something is lost.
const STALL_LIMIT: Duration = Duration::from_secs(180);

pub struct Person<'a> {
    colony: &'a Colony,
    rng: Rng,
    traces: usize,
    imported: usize,
    /// The traces that are imported and not merged.
    open: BTreeSet<String>,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    merges: usize,
    killed_merges: usize,
    spoilt_merges: usize,
    retries: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    trace_id: String,
    task_id: String,
}

impl<'a> Person<'a> {
    pub fn new(colony: &'a Colony, traces: usize, rng: Rng) -> Self {
        Self {
            colony,
            rng,
            traces,
            imported: 0,
            open: BTreeSet::new(),
            tally: Tally::default(),
        }
    }

    pub fn see_it_through(&mut self) -> Result<()> {
        let mut last_progress = (0, Instant::now());
        while self.tally.merges < self.traces {
            if self.imported < self.traces && self.open.len() < MOST_OPEN_TRACES {
                self.import()?;
            }
            self.tally.retries += self.ask(&["task", "retry", "--failed", "--json"])?.len();
            for gate in self.ask(&["proposal", "list", "--json"])? {
                self.merge(&gate)?;
            }
            self.note_merges()?;

            if self.tally.merges > last_progress.0 {
                last_progress = (self.tally.merges, Instant::now());
            } else if last_progress.1.elapsed() > STALL_LIMIT {
                self.colony.paseka(&["status"]).status()?;
                self.colony.paseka(&["task", "list", "--json"]).status()?;
                bail!("these traces have come to a stand: {:?}", self.open);
            }
            sleep(Duration::from_millis(200));
        }
        Ok(())
    }

    /// An import that fails, as on a full disk, is repeated at the next turn.
    fn import(&mut self) -> Result<()> {
        let trace = trace_id(self.imported);
        let mut tasks = Vec::new();
        for number in 0..TASKS_IN_A_TRACE {
            let mut task = json!({"id": task_id(number), "title": "Work"});
            if number > 0 && self.rng.bool() {
                task["dependsOn"] = json!([task_id(self.rng.usize(..number))]);
            }
            tasks.push(task);
        }
        let path = self.colony.evidence("tasks.json");
        fs::write(&path, json!(tasks).to_string())?;
        let mut import = self
            .colony
            .paseka(&["task", "import", "--autorun", "--trace", &trace]);
        if import.arg(path).status()?.success() {
            self.imported += 1;
            self.open.insert(trace);
        }
        Ok(())
    }

    /// A command that is refused, as on a full disk, lists nothing.
    fn ask(&self, args: &[&str]) -> Result<Vec<Task>> {
        let answer = self.colony.paseka(args).stdout(Stdio::piped()).output()?;
        Ok(serde_json::from_slice(&answer.stdout).unwrap_or_default())
    }

    fn merge(&mut self, gate: &Task) -> Result<()> {
        let args = [
            "proposal",
            "approve",
            "--trace",
            &gate.trace_id,
            "--task",
            &gate.task_id,
        ];
        let mut approve = self.colony.paseka(&args);
        let worktree = self
            .colony
            .root()
            .join(".paseka/worktrees")
            .join(&gate.trace_id);
        let bad_file = worktree.join(BAD_FILE);
        match self.rng.u8(..8) {
            0 if fs::write(&bad_file, "").is_ok() => {
                ensure!(
                    !approve.status()?.success(),
                    "{} was merged against its check",
                    gate.trace_id
                );
                fs::remove_file(bad_file)?;
                self.tally.spoilt_merges += 1;
            }
            1 => {
                let mut doomed = approve.spawn()?;
                sleep(Duration::from_millis(self.rng.u64(..800)));
                doomed.kill()?;
                doomed.wait()?;
                self.tally.killed_merges += 1;
            }
            _ => drop(approve.status()?),
        }
        Ok(())
    }

    fn note_merges(&mut self) -> Result<()> {
        let files = self
            .colony
            .git(&["ls-tree", "--name-only", "main", "work/"])?;
        for file in files.lines() {
            self.open.remove(file.trim_start_matches("work/"));
        }
        self.tally.merges = files.lines().count();
        Ok(())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            merges,
            killed_merges,
            spoilt_merges,
            retries,
        } = self;
        write!(
            f,
            "{merges} traces merged, {killed_merges} merges killed, {spoilt_merges} refused by their check, and {retries} tasks retried"
        )
    }
}
