//! Shipping the binary, and checking the ways to install it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::{cargo, command, output, paseka, root, run, target_dir};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// `dist/paseka-VERSION-TARGET.tar.gz`, with its checksum beside it.
pub fn archive() -> Result<()> {
    let name = format!(
        "paseka-{VERSION}-{}",
        output(&mut command("rustc", &["--print", "host-tuple"]))?
    );
    let (binary, stage) = (paseka(true)?, tempfile::tempdir()?);
    let dir = stage.path().join(&name);
    fs::create_dir_all(dir.join("completions"))?;
    fs::copy(&binary, dir.join("paseka"))?;
    run(command("strip", &[]).arg(dir.join("paseka")))?;
    run(command("cp", &["-R", "README.md", "LICENSE", "docs"]).arg(&dir))?;
    for (shell, file) in [
        ("bash", "paseka.bash"),
        ("zsh", "_paseka"),
        ("fish", "paseka.fish"),
    ] {
        fs::write(
            dir.join("completions").join(file),
            output(&mut command(dir.join("paseka"), &["completions", shell]))? + "\n",
        )?;
    }
    fs::create_dir_all("dist")?;
    let archive = format!("{name}.tar.gz");
    run(command("tar", &["-czf", &format!("dist/{archive}"), "-C"])
        .arg(stage.path())
        .arg(&name))?;
    let digest = hex::encode(Sha256::digest(fs::read(format!("dist/{archive}"))?));
    fs::write(
        format!("dist/{archive}.sha256"),
        format!("{digest}  {archive}\n"),
    )?;
    println!("dist/{archive}");
    Ok(())
}

/// Installs the last commit both ways, and runs the tutorial with the binary from the packaged crate.
pub fn check_install() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let from_git = install(
        &scratch.path().join("from-git"),
        &["--git", &format!("file://{}", root().display()), "paseka"],
    )?;
    try_out(&from_git, &scratch.path().join("git-colony"))?;

    run(&mut cargo(&[
        "package",
        "--package",
        "paseka",
        "--locked",
        "--no-verify",
        "--allow-dirty",
    ]))?;
    run(command("tar", &["-xzf"])
        .arg(target_dir().join(format!("package/paseka-{VERSION}.crate")))
        .arg("-C")
        .arg(scratch.path()))?;
    let unpacked = scratch.path().join(format!("paseka-{VERSION}"));
    let from_crate = install(
        &scratch.path().join("from-crate"),
        &[
            "--path",
            unpacked.to_str().context("the path is not UTF-8")?,
        ],
    )?;
    fs::remove_dir_all(unpacked)?;
    try_out(&from_crate, &scratch.path().join("crate-colony"))?;
    crate::real::run_with(&["real::authoring::the_tutorial".into()], Some(&from_crate))
}

fn install(prefix: &Path, source: &[&str]) -> Result<PathBuf> {
    // The target folder is shared for wasmtime's sake. Cargo cannot tell a git checkout of paseka from
    // the working tree there, and would take either one's build for the other's.
    let forget = || run(&mut cargo(&["clean", "--release", "--package", "paseka"]));
    forget()?;
    run(cargo(&["install", "--locked"])
        .args(source)
        .arg("--root")
        .arg(prefix)
        .arg("--target-dir")
        .arg(target_dir()))?;
    forget()?;
    Ok(prefix.join("bin/paseka"))
}

/// With no Rust on `PATH`, so that no wasm target can be in use either.
fn try_out(binary: &Path, dir: &Path) -> Result<()> {
    fs::create_dir_all(dir)?;
    let paseka = |args: &[&str]| {
        output(
            command(binary, args)
                .current_dir(dir)
                .env_clear()
                .env("PATH", "/usr/bin:/bin")
                .env("HOME", dir),
        )
    };
    paseka(&["init"])?;
    ensure!(
        paseka(&["bee", "run", "hello"])?.starts_with("Hello from hello"),
        "the bee did not greet"
    );
    paseka(&["adapter", "new", "mine"])?;
    for (own, written) in [
        ("wit/adapter.wit", "mine/wit/adapter.wit"),
        ("adapters-wit/src/lib.rs", "mine/sdk/src/lib.rs"),
    ] {
        ensure!(
            fs::read(own)? == fs::read(dir.join(written))?,
            "{written} differs from {own}"
        );
    }
    println!("{} works", binary.display());
    Ok(())
}
