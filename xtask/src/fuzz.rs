//! Fuzzing the parsers written here, each for a bounded time.

use std::fs;

use anyhow::Result;
use walkdir::WalkDir;

use crate::{cargo, target_dir, tools};

pub fn run(seconds: &str) -> Result<()> {
    if !tools::has("cargo-fuzz") {
        crate::run(
            cargo(&["install", "cargo-fuzz", "--locked", "--debug", "--root"])
                .arg(tools::dir().join("cargo")),
        )?;
    }
    let work = target_dir().join("fuzz");
    for target in ["text", "masking", "lock", "stream"] {
        let corpus = work.join("corpus").join(target);
        fs::create_dir_all(&corpus)?;
        seed(target, &corpus)?;
        // The code under test has no `unsafe`, so no sanitizer, and so no nightly compiler, is needed.
        let mut fuzz = cargo(&["fuzz", "run", "--sanitizer", "none", "--dev", target, "--target-dir"]);
        fuzz.arg(&work).arg(&corpus).args([
            "--",
            "-timeout=10",
            "-max_len=16384",
            "-verbosity=0",
            "-print_final_stats=1",
            &format!("-max_total_time={seconds}"),
        ]);
        println!("fuzzing {target}");
        crate::run(fuzz.env("PATH", tools::path()?))?;
    }
    Ok(())
}

/// Real files get the fuzzer past the syntax at once.
fn seed(target: &str, corpus: &std::path::Path) -> Result<()> {
    let (dir, ending) = if target == "stream" { ("adapters", "jsonl") } else { ("tests/fixtures", "lock") };
    for file in WalkDir::new(dir)
        .into_iter()
        .flatten()
        .filter(|file| file.path().extension().is_some_and(|own| own == ending))
    {
        fs::copy(file.path(), corpus.join(file.path().to_string_lossy().replace('/', "-")))?;
    }
    Ok(())
}
