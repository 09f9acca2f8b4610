//! Fuzzing the parsers written here, each for a bounded time.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;
use walkdir::WalkDir;

use crate::process::{cargo, run};
use crate::workspace::target_dir;
use crate::{files, tools};

pub const DEFAULT_SECONDS: &str = "20";

const LIBFUZZER_FLAGS: [&str; 5] = [
    "-timeout=10",
    "-max_len=16384",
    "-verbosity=0",
    "-print_funcs=0",
    "-print_final_stats=1",
];

/// An adapter's input starts with a byte that picks the request.
const PLAIN_REQUEST: char = '\0';

/// Fuzzes the named targets, or all of them.
pub fn run_targets(seconds: &str, named: &[String]) -> Result<()> {
    install_cargo_fuzz()?;
    let mut targets = all_targets()?;
    if !named.is_empty() {
        targets = named.to_vec();
    }
    ensure!(!targets.is_empty(), "`cargo fuzz list` names no target");

    for target in &targets {
        run_target(target, seconds)?;
    }
    Ok(())
}

fn install_cargo_fuzz() -> Result<()> {
    if tools::has("cargo-fuzz") {
        return Ok(());
    }
    let mut install = cargo(&["install", "cargo-fuzz", "--locked", "--debug"]);
    install.arg("--root").arg(tools::dir().join("cargo"));
    run(&mut install)
}

fn all_targets() -> Result<Vec<String>> {
    let mut list = cargo(&["fuzz", "list"]);
    list.env("PATH", tools::search_path()?);
    let listing = String::from_utf8(list.output()?.stdout)?;
    Ok(listing.lines().map(String::from).collect())
}

fn run_target(target: &str, seconds: &str) -> Result<()> {
    let build_dir = target_dir().join("fuzz");
    let corpus = build_dir.join("corpus").join(target);
    fs::create_dir_all(&corpus)?;
    seed_corpus(target, &corpus)?;

    // The code under test has no `unsafe`, so no sanitizer, and so no nightly compiler, is needed.
    let mut fuzz = cargo(&["fuzz", "run", "--sanitizer", "none"]);
    fuzz.args(["--debug-assertions", target]);
    fuzz.arg("--target-dir").arg(&build_dir);
    fuzz.arg(&corpus);
    fuzz.arg("--").args(LIBFUZZER_FLAGS);
    fuzz.arg(format!("-max_total_time={seconds}"));
    fuzz.env("PATH", tools::search_path()?);

    println!("fuzzing {target}");
    run(&mut fuzz)
}

/// Real files, and the output that cases script, get the fuzzer past the syntax at once.
fn seed_corpus(target: &str, corpus: &Path) -> Result<()> {
    if target == "lock" {
        write_seeds("tests/fixtures", lock_seeds, corpus)
    } else {
        write_seeds(&format!("adapters/{target}/cases"), adapter_seeds, corpus)
    }
}

fn write_seeds(
    source_dir: &str,
    seeds_in_file: fn(&Path) -> Result<Vec<String>>,
    corpus: &Path,
) -> Result<()> {
    for entry in WalkDir::new(source_dir).into_iter().flatten() {
        let seeds = seeds_in_file(entry.path())?;
        let name = entry.path().to_string_lossy().replace('/', "-");
        for (number, seed) in seeds.iter().enumerate() {
            fs::write(corpus.join(format!("{name}-{number}")), seed)?;
        }
    }
    Ok(())
}

fn lock_seeds(file: &Path) -> Result<Vec<String>> {
    let mut seeds = Vec::new();
    if files::has_extension(file, "lock") {
        seeds.push(fs::read_to_string(file)?);
    }
    Ok(seeds)
}

fn adapter_seeds(file: &Path) -> Result<Vec<String>> {
    let mut seeds = Vec::new();
    if files::has_extension(file, "jsonl") {
        let stdout = fs::read_to_string(file)?;
        seeds.push(format!("{PLAIN_REQUEST}{stdout}"));
    } else if files::has_extension(file, "yaml") {
        let text = fs::read_to_string(file)?;
        let cases: Vec<Value> = serde_yaml::from_str(&text)?;
        for case in &cases {
            let stdout = scripted_stdout(case);
            seeds.push(format!("{PLAIN_REQUEST}{stdout}"));
        }
    }
    Ok(seeds)
}

/// What a case has the agent print: first in each turn of its exchange, then at the end.
fn scripted_stdout(case: &Value) -> String {
    let mut stdout = String::new();
    if let Some(turns) = case["exchange"].as_array() {
        for turn in turns {
            push_stdout_of(turn, &mut stdout);
        }
    }
    push_stdout_of(case, &mut stdout);
    stdout
}

fn push_stdout_of(turn: &Value, stdout: &mut String) {
    let lines = match turn.get("stdout") {
        None => return,
        Some(Value::Array(lines)) => lines.as_slice(),
        Some(line) => std::slice::from_ref(line),
    };
    for line in lines {
        match line {
            Value::String(text) => stdout.push_str(text),
            json => stdout.push_str(&json.to_string()),
        }
        stdout.push('\n');
    }
}
