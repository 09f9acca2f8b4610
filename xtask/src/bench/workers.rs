//! A colony in three clones, on one NATS server. It needs `nats-server` and curl.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::colony::Colony;
use super::timing::median;
use crate::process::{command, output, run};
use crate::tools;

const TASKS: usize = 12;
const ROUNDS: usize = 3;
const BEE: &str = "adapter: script\ncommand: [sh, -c, 'sleep 4; touch done']\nworktree: true\n";

struct Server {
    process: Child,
    port: u16,
    monitor_port: u16,
}

/// From the server's `/varz` and `/jsz`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Counts {
    in_msgs: f64,
    messages: f64,
    bytes: f64,
}

struct Night {
    seconds: f64,
    /// For each task: the messages that the server was sent, and those that it keeps with their bytes.
    sent: f64,
    kept: f64,
    kept_bytes: f64,
}

pub fn one_against_three(paseka: &Path) -> Result<()> {
    let (mut alone, mut together) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        alone.push(night(paseka, 1)?);
        together.push(night(paseka, 3)?);
    }
    let middle =
        |nights: &[Night], figure: fn(&Night) -> f64| median(nights.iter().map(figure).collect());
    let (one, three) = (
        middle(&alone, |night| night.seconds),
        middle(&together, |night| night.seconds),
    );
    println!(
        "workers: {TASKS} tasks take {one:.1} s with one worker, and {three:.1} s with three; {:.2} x",
        one / three
    );
    println!(
        "workers: for each task the server gets {:.0} messages with one worker and {:.0} with three, and keeps {:.1} of {:.0} bytes in all",
        middle(&alone, |night| night.sent),
        middle(&together, |night| night.sent),
        middle(&together, |night| night.kept),
        middle(&together, |night| night.kept_bytes),
    );
    Ok(())
}

fn night(paseka: &Path, workers: usize) -> Result<Night> {
    let colony = Colony::new(paseka)?;
    let server = Server::start(&colony)?;
    run(&mut colony.command("sh", &["-c", "rm -r .paseka/bees"]))?;
    colony.write(
        "colony/.paseka/colony.yaml",
        "slug: bench\nnats: {git_remote: origin}\n",
    )?;
    colony.write("colony/.paseka/bees/builder.yaml", BEE)?;
    colony.write("tasks.md", &"- task\n".repeat(TASKS))?;
    colony.commit_all()?;
    run(&mut colony.command("git", &["clone", "-q", "--bare", ".", "../remote"]))?;
    let in_clone = |number: usize, args: &[&str]| -> Command {
        let mut paseka = colony.command(paseka, args);
        paseka.current_dir(colony.path(&format!("clone{number}")));
        paseka.env(
            "PASEKA_NATS_URL",
            format!("nats://127.0.0.1:{}", server.port),
        );
        paseka
    };
    for number in 0..workers {
        run(&mut colony.command(
            "git",
            &["clone", "-q", "../remote", &format!("../clone{number}")],
        ))?;
    }
    // This also compiles the adapter.
    run(&mut in_clone(0, &["doctor"]))?;
    run(&mut in_clone(
        0,
        &["task", "import", "../tasks.md", "--autorun"],
    ))?;

    let started = Instant::now();
    let mut reactors = Vec::new();
    for number in 0..workers {
        reactors.push(in_clone(number, &["run", "--until-idle", "--concurrency", "1"]).spawn()?);
    }
    for mut reactor in reactors {
        ensure!(reactor.wait()?.success(), "a reactor has failed");
    }
    let seconds = started.elapsed().as_secs_f64();

    let (traffic, stored) = (server.counts("varz")?, server.counts("jsz")?);
    let branches = output(
        colony
            .command("git", &["-C", "../remote", "branch", "--list", "paseka/*"])
            .stdout(Stdio::piped()),
    )?;
    ensure!(
        branches.lines().count() == TASKS,
        "not every task was pushed"
    );
    let tasks = TASKS as f64;
    Ok(Night {
        seconds,
        sent: traffic.in_msgs / tasks,
        kept: stored.messages / tasks,
        kept_bytes: stored.bytes / tasks,
    })
}

impl Server {
    fn start(colony: &Colony) -> Result<Self> {
        let free_port =
            || Ok::<_, std::io::Error>(TcpListener::bind("127.0.0.1:0")?.local_addr()?.port());
        let (port, monitor_port) = (free_port()?, free_port()?);
        let mut nats = command(
            "nats-server",
            &[
                "-js",
                "-a",
                "127.0.0.1",
                "-p",
                &port.to_string(),
                "-m",
                &monitor_port.to_string(),
                "-sd",
            ],
        );
        nats.arg(colony.path("nats"))
            .env("PATH", tools::search_path()?)
            .stderr(Stdio::null());
        let process = nats
            .spawn()
            .context("cannot start nats-server; `cargo xtask real` installs it")?;
        sleep(Duration::from_secs(1));
        Ok(Self {
            process,
            port,
            monitor_port,
        })
    }

    fn counts(&self, page: &str) -> Result<Counts> {
        let address = format!("http://127.0.0.1:{}/{page}", self.monitor_port);
        let json = output(&mut command(
            "curl",
            &["--silent", "--noproxy", "*", &address],
        ))?;
        Ok(serde_json::from_str(&json)?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
