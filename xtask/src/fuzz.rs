//! Fuzzing the parsers written here, each for a bounded time.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::Value;
use walkdir::WalkDir;

use crate::{cargo, target_dir, tools};

/// Fuzzes the named targets, or all of them.
pub fn run(seconds: &str, named: &[String]) -> Result<()> {
    if !tools::has("cargo-fuzz") {
        crate::run(
            cargo(&["install", "cargo-fuzz", "--locked", "--debug", "--root"])
                .arg(tools::dir().join("cargo")),
        )?;
    }
    let all = String::from_utf8(
        cargo(&["fuzz", "list"])
            .env("PATH", tools::path()?)
            .output()?
            .stdout,
    )?;
    let targets: Vec<_> = if named.is_empty() {
        all.lines().map(String::from).collect()
    } else {
        named.into()
    };
    anyhow::ensure!(!targets.is_empty(), "`cargo fuzz list` names no target");
    let work = target_dir().join("fuzz");
    for target in targets {
        let corpus = work.join("corpus").join(&target);
        fs::create_dir_all(&corpus)?;
        seed(&target, &corpus)?;
        // The code under test has no `unsafe`, so no sanitizer, and so no nightly compiler, is needed.
        let mut fuzz = cargo(&[
            "fuzz",
            "run",
            "--sanitizer",
            "none",
            "--debug-assertions",
            &target,
            "--target-dir",
        ]);
        fuzz.arg(&work).arg(&corpus).args([
            "--",
            "-timeout=10",
            "-max_len=16384",
            "-verbosity=0",
            "-print_funcs=0",
            "-print_final_stats=1",
            &format!("-max_total_time={seconds}"),
        ]);
        println!("fuzzing {target}");
        crate::run(fuzz.env("PATH", tools::path()?))?;
    }
    Ok(())
}

/// Real files, and the output that cases script, get the fuzzer past the syntax at once.
fn seed(target: &str, corpus: &Path) -> Result<()> {
    let dir = if target == "lock" {
        "tests/fixtures".into()
    } else {
        format!("adapters/{target}/cases")
    };
    for file in WalkDir::new(dir).into_iter().flatten() {
        let path = file.path();
        // An adapter's input starts with a byte that picks the request.
        let seeds = match (target, path.extension().and_then(|ending| ending.to_str())) {
            ("lock", Some("lock")) => vec![fs::read_to_string(path)?],
            ("lock", _) => continue,
            (_, Some("jsonl")) => vec![format!("\0{}", fs::read_to_string(path)?)],
            (_, Some("yaml")) => {
                let cases: Vec<Value> = serde_yaml::from_str(&fs::read_to_string(path)?)?;
                cases
                    .iter()
                    .map(|case| format!("\0{}", stdout_of(case)))
                    .collect()
            }
            _ => continue,
        };
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(
                corpus.join(format!(
                    "{}-{number}",
                    path.to_string_lossy().replace('/', "-")
                )),
                seed,
            )?;
        }
    }
    Ok(())
}

fn stdout_of(case: &Value) -> String {
    let turns = case["exchange"]
        .as_array()
        .into_iter()
        .flatten()
        .chain([case]);
    let lines = turns
        .filter_map(|turn| turn.get("stdout"))
        .flat_map(|said| match said {
            Value::Array(lines) => lines.as_slice(),
            line => std::slice::from_ref(line),
        });
    lines
        .map(|line| line.as_str().map_or_else(|| line.to_string(), String::from) + "\n")
        .collect()
}
