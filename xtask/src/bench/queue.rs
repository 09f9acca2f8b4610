//! What the embedded queue adds to a run, and how that grows.

use std::fs;
use std::path::Path;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::agent_output::RESULT_LINE;
use super::colony::{Colony, SCOUT_PROGRAM};
use super::timing::{median, medians_with_reset};
use crate::process::{command, run};

const TASKS: usize = 100;
const QUEUE_ROUNDS: usize = 7;
const DISPATCH_ROUNDS: usize = 101;
const MANY_FINISHED: usize = 100_000;
const CHAIN_ROUNDS: usize = 7;
const CHAIN_STEPS: usize = 6;

/// Gives each of `sys.argv[1]` more traces the events and the account of the first.
const COPY_FINISHED_TASKS: &str = r#"
import pathlib, sqlite3, sys
runs = pathlib.Path(".paseka/runs")
events = "".join(log.read_text() for log in sorted(runs.glob("first/*/events.ndjson")))
with sqlite3.connect(runs / ".queue.sqlite") as queue:
    (account,) = queue.execute("SELECT account FROM accounts").fetchone()
    for number in range(int(sys.argv[1])):
        trace = f"old-{number}"
        (runs / trace / "cli").mkdir(parents=True)
        (runs / trace / "cli/events.ndjson").write_text(events.replace('"first"', f'"{trace}"'))
        queue.execute("INSERT INTO accounts VALUES (?, ?)", (trace, account))
"#;

/// The bee `scout` takes tasks, and proposes nothing that would wake another.
fn colony_with_one_bee(paseka: &Path) -> Result<Colony> {
    let colony = Colony::new(paseka)?;
    colony.install_idle_agent()?;
    colony.write(
        "colony/.paseka/bees/scout.yaml",
        "adapter: cursor\nprompt_template: scout.md\n",
    )?;
    Ok(colony)
}

fn shell(colony: &Colony, paseka: &Path, code: &str) -> Command {
    let mut shell = colony.command("sh", &["-ec", code]);
    shell.arg(paseka);
    shell
}

pub fn against_runs_by_hand(paseka: &Path) -> Result<()> {
    let by_hand = colony_with_one_bee(paseka)?;
    let queued = colony_with_one_bee(paseka)?;
    queued.write("tasks.md", &"- task\n".repeat(TASKS))?;
    let commands = [
        shell(
            &by_hand,
            paseka,
            &format!(r#"for _ in $(seq {TASKS}); do "$0" bee run scout -b task; done"#),
        ),
        shell(
            &queued,
            paseka,
            r#""$0" task import ../tasks.md --bee scout --autorun; "$0" run --until-idle --concurrency 1"#,
        ),
    ];
    let [by_hand_ms, queued_ms] = medians_with_reset(QUEUE_ROUNDS, commands, || {
        by_hand.remove_runs();
        queued.remove_runs();
    })?;
    let ratio = queued_ms / by_hand_ms;
    println!(
        "queue: {TASKS} tasks take {queued_ms:.0} ms, and {TASKS} runs by hand take {by_hand_ms:.0} ms; {ratio:.2} x"
    );
    Ok(())
}

/// A colony whose reactor waits, and whose agent says through a pipe that it has started.
struct Listening<'a> {
    colony: Colony,
    paseka: &'a Path,
    reactor: Child,
}

impl<'a> Listening<'a> {
    fn with_finished_tasks(paseka: &'a Path, count: usize) -> Result<Self> {
        let colony = colony_with_one_bee(paseka)?;
        let first = r#""$0" task create --trace first --bee scout -b task --autorun; "$0" run --until-idle"#;
        run(&mut shell(&colony, paseka, first))?;
        run(&mut colony.command(
            "python3",
            &["-c", COPY_FINISHED_TASKS, &(count - 1).to_string()],
        ))?;

        let pipe = colony.path("started");
        run(command("mkfifo", &[]).arg(&pipe))?;
        colony.install_agent(
            SCOUT_PROGRAM,
            &format!("echo > '{}'; echo '{RESULT_LINE}'", pipe.display()),
        )?;
        let reactor = colony.command(paseka, &["run"]).spawn()?;
        Ok(Self {
            colony,
            paseka,
            reactor,
        })
    }

    /// The milliseconds from the start of `task start` to the agent's first line.
    fn time_a_start(&self, trace: &str) -> Result<f64> {
        let create = [
            "task", "create", "--trace", trace, "--bee", "scout", "-b", "task",
        ];
        run(&mut self.colony.command(self.paseka, &create))?;
        sleep(Duration::from_millis(100));

        let started = Instant::now();
        let mut sender = self
            .colony
            .command(self.paseka, &["task", "start", "--trace", trace])
            .spawn()?;
        fs::read(self.colony.path("started"))?;
        let elapsed = started.elapsed();
        ensure!(sender.wait()?.success(), "`task start` has failed");
        Ok(elapsed.as_secs_f64() * 1000.0)
    }
}

impl Drop for Listening<'_> {
    fn drop(&mut self) {
        let _ = self.reactor.kill();
        let _ = self.reactor.wait();
    }
}

pub fn dispatch(paseka: &Path) -> Result<()> {
    let few = Listening::with_finished_tasks(paseka, TASKS)?;
    let many = Listening::with_finished_tasks(paseka, MANY_FINISHED)?;
    run(&mut command("sync", &[]))?;

    let (mut among_few, mut among_many) = (Vec::new(), Vec::new());
    for round in 0..DISPATCH_ROUNDS {
        let trace = format!("new-{round}");
        among_few.push(few.time_a_start(&trace)?);
        among_many.push(many.time_a_start(&trace)?);
    }
    let (few_ms, many_ms) = (median(among_few), median(among_many));
    println!(
        "dispatch: a task starts in {few_ms:.1} ms among 100 finished ones, and in {many_ms:.1} ms among 100,000"
    );
    Ok(())
}

pub fn chain(paseka: &Path) -> Result<()> {
    let mut step_ms = Vec::new();
    for length in [100, 1000] {
        let colony = colony_with_one_bee(paseka)?;
        colony.write(
            "colony/.paseka/colony.yaml",
            &format!("defaults: {{energy_budget: {CHAIN_STEPS}}}\n"),
        )?;
        let mut tasks = vec![json!({"id": "0", "title": "task"})];
        for number in 1..length {
            tasks.push(json!({"id": number.to_string(), "title": "task", "dependsOn": [(number - 1).to_string()]}));
        }
        colony.write("chain.json", &json!(tasks).to_string())?;

        let mut samples = Vec::new();
        for _ in 0..CHAIN_ROUNDS {
            colony.remove_runs();
            run(&mut shell(
                &colony,
                paseka,
                r#""$0" task import ../chain.json --trace t --bee scout --autorun"#,
            ))?;
            let started = Instant::now();
            let status = colony.command(paseka, &["run", "--until-idle"]).status()?;
            samples.push(started.elapsed().as_secs_f64() * 1000.0 / CHAIN_STEPS as f64);
            ensure!(
                status.code() == Some(1),
                "the chain was to end for lack of energy"
            );
        }
        step_ms.push(median(samples));
    }
    let (short_ms, long_ms) = (step_ms[0], step_ms[1]);
    println!(
        "chain: a step takes {short_ms:.0} ms among 100 tasks, and {long_ms:.0} ms among 1,000; {:.1} x",
        long_ms / short_ms
    );
    Ok(())
}
