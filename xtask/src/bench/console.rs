//! How the Console's answers grow with the number of runs. It needs curl.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};

use super::colony::Colony;
use super::timing::median;
use crate::process::{command, output, run};

const ROUNDS: usize = 101;
const ROUTES: [&str; 3] = [
    "runs?limit=50",
    "runs?limit=50&q=scout",
    "overview?since=24h",
];

struct Console {
    process: Child,
    address: String,
    token: String,
    start_ms: f64,
    _colony: Colony,
}

pub fn lists(paseka: &Path) -> Result<()> {
    let few = Console::with_runs(paseka, 100)?;
    let many = Console::with_runs(paseka, 10_000)?;
    println!(
        "console: it starts in {:.0} ms with 100 runs, and in {:.0} ms with 10,000",
        few.start_ms, many.start_ms
    );
    for route in ROUTES {
        let (mut among_few, mut among_many) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            among_few.push(few.time(route)?);
            among_many.push(many.time(route)?);
        }
        let (few_ms, many_ms) = (median(among_few), median(among_many));
        println!(
            "console: {route} takes {few_ms:.1} ms with 100 runs, and {many_ms:.1} ms with 10,000"
        );
    }
    Ok(())
}

impl Console {
    fn with_runs(paseka: &Path, runs: usize) -> Result<Self> {
        let colony = Colony::new(paseka)?;
        colony.install_idle_agent()?;
        run(&mut colony.bee_run_command("scout"))?;
        colony.copy_its_trace(runs - 1)?;
        run(&mut command("sync", &[]))?;

        let started = Instant::now();
        let mut process = colony
            .command(paseka, &["console"])
            .stdout(Stdio::piped())
            .spawn()?;
        let mut url = String::new();
        BufReader::new(process.stdout.take().context("no stdout")?).read_line(&mut url)?;
        let (address, token) = url
            .trim()
            .split_once("/?token=")
            .context("the Console has printed no address")?;
        Ok(Self {
            process,
            address: address.into(),
            token: token.into(),
            start_ms: started.elapsed().as_secs_f64() * 1000.0,
            _colony: colony,
        })
    }

    /// The milliseconds of one request, as curl counts them.
    fn time(&self, route: &str) -> Result<f64> {
        let mut curl = Command::new("curl");
        curl.args([
            "--silent",
            "--fail",
            "--noproxy",
            "*",
            "--output",
            "/dev/null",
        ]);
        curl.args([
            "--write-out",
            "%{time_total}",
            "--oauth2-bearer",
            &self.token,
        ]);
        curl.arg(format!("{}/api/{route}", self.address));
        let seconds: f64 = output(&mut curl)?.parse()?;
        Ok(seconds * 1000.0)
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
