//! The figures of `docs/performance.md`. Each yardstick is measured in turn with what it measures.

mod colony;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::Result;

use self::colony::{Colony, RESULT};
use crate::{cargo, command, output, paseka, target_dir};

const PARSE: &str = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)";
/// Prints the largest resident size, in KiB, of a command or any process that it waited for.
const PEAK: &str = "import os, subprocess, sys\nchild = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)\n\
    _, status, usage = os.wait4(child.pid, 0)\nassert status == 0\nprint(usage.ru_maxrss)";

type Benchmark = fn(&Path) -> Result<()>;

pub fn run(filter: &str) -> Result<()> {
    let all: [(&str, Benchmark); 6] = [
        ("warm", warm),
        ("cold", cold),
        ("stream", stream),
        ("doctor", doctor),
        ("history", history),
        ("sessions", sessions),
    ];
    let paseka = paseka(true)?;
    all.iter()
        .filter(|(name, _)| name.contains(filter))
        .try_for_each(|(_, benchmark)| benchmark(&paseka))
}

/// The median milliseconds of each command, over rounds that run them in turn. `before` is not timed.
fn medians<const N: usize>(
    rounds: usize,
    mut commands: [Command; N],
    before: impl Fn(),
) -> Result<[f64; N]> {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..=rounds {
        before();
        for (command, times) in commands.iter_mut().zip(&mut times) {
            let start = Instant::now();
            crate::run(command)?;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
        }
    }
    // The first round only warms the caches.
    Ok(times.map(|mut times| {
        times[1..].sort_by(f64::total_cmp);
        times[1 + rounds / 2]
    }))
}

/// A colony whose agent does nothing, that agent, and the yardstick.
fn idle(paseka: &Path) -> Result<(Colony, Command, Command)> {
    let colony = Colony::new(paseka)?;
    let agent = colony.command(colony.agent("agent", &format!("echo '{RESULT}'"))?, &[]);
    let git = colony.command(
        output(&mut command("sh", &["-c", "command -v git"]))?,
        &["rev-parse", "HEAD"],
    );
    Ok((colony, agent, git))
}

fn warm(paseka: &Path) -> Result<()> {
    let (colony, agent, git) = idle(paseka)?;
    let [run, agent, git] = medians(301, [colony.run_bee("scout"), agent, git], || ())?;
    println!(
        "warm: a run adds {:.2} ms to an agent of {agent:.2} ms; git takes {git:.2} ms; {:.1} x git",
        run - agent,
        (run - agent) / git
    );
    Ok(())
}

fn cold(paseka: &Path) -> Result<()> {
    let (colony, _, git) = idle(paseka)?;
    let [run, git] = medians(15, [colony.run_bee("scout"), git], || {
        drop(fs::remove_dir_all(colony.path("home")))
    })?;
    println!(
        "cold: the first run takes {run:.0} ms; git takes {git:.2} ms; {:.0} x git",
        run / git
    );
    Ok(())
}

fn stream(paseka: &Path) -> Result<()> {
    let colony = Colony::new(paseka)?;
    let (file, python) = (
        colony.stream()?.display().to_string(),
        output(&mut command(
            "python3",
            &["-c", "import sys; print(sys.executable)"],
        ))?,
    );
    colony.write("colony/.paseka/bees/flood.yaml", "adapter: claude\n")?;
    let repeat = |times: usize| {
        colony.agent(
            "claude",
            &format!(
                "cat {}; echo '{RESULT}'",
                vec![file.as_str(); times].join(" ")
            ),
        )
    };
    let forget = || drop(fs::remove_dir_all(colony.path("colony/.paseka/runs")));
    repeat(1)?;
    let [run, parse] = medians(
        7,
        [
            colony.run_bee("flood"),
            colony.command(&python, &["-c", PARSE, &file]),
        ],
        forget,
    )?;
    println!(
        "stream: 100 MB take {run:.0} ms; Python takes {parse:.0} ms; {:.2} x Python",
        run / parse
    );
    for times in [1, 10] {
        repeat(times)?;
        let mut peak = colony.command(&python, &["-c", PEAK]);
        let kibibytes: f64 = output(
            peak.arg(paseka)
                .args(["bee", "run", "flood", "-b", "task", "--json"])
                .stdout(Stdio::piped()),
        )?
        .parse()?;
        println!(
            "stream: the peak on {} MB is {:.1} MiB",
            100 * times,
            kibibytes / 1024.0
        );
        forget();
    }
    Ok(())
}

fn doctor(paseka: &Path) -> Result<()> {
    let [few, many] = [Colony::new(paseka)?, Colony::new(paseka)?];
    for (colony, bees) in [(&few, 100), (&many, 1000)] {
        let present = fs::read_dir(colony.path("colony/.paseka/bees"))?
            .flatten()
            .filter(|bee| !bee.file_name().to_string_lossy().starts_with("copy"));
        colony.add_bees(bees - present.count())?;
    }
    let [few, many] = medians(
        5,
        [&few, &many].map(|colony| colony.command(paseka, &["doctor"])),
        || (),
    )?;
    println!(
        "doctor: 100 bees take {few:.0} ms, and 1,000 take {many:.0} ms; {:.1} x",
        many / few
    );
    Ok(())
}

fn history(paseka: &Path) -> Result<()> {
    let ((fresh, ..), (old, ..)) = (idle(paseka)?, idle(paseka)?);
    for _ in 0..10_000 {
        crate::run(&mut old.run_bee("scout"))?;
    }
    crate::run(&mut command("sync", &[]))?;
    let [fresh, old] = medians(201, [fresh.run_bee("scout"), old.run_bee("scout")], || ())?;
    println!(
        "history: a run takes {old:.2} ms among 10,000 old ones, and {fresh:.2} ms in a new colony"
    );
    Ok(())
}

fn sessions(paseka: &Path) -> Result<()> {
    crate::run(&mut cargo(&[
        "build",
        "--release",
        "--package",
        "paseka",
        "--example",
        "sessions",
    ]))?;
    let colony = Colony::new(paseka)?;
    colony.agent("agent", r#"echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Working."}]}}'; exec sleep 600"#)?;
    let mut hold = colony.command(target_dir().join("release/examples/sessions"), &[]);
    let kibibytes: f64 = output(
        hold.arg(paseka)
            .args([".", "scout", "100"])
            .stdout(Stdio::piped()),
    )?
    .parse()?;
    println!(
        "sessions: each of 100 adds {:.2} MiB, its keeper included",
        kibibytes / 1024.0
    );
    Ok(())
}
