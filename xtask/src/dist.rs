//! Shipping the binary, and checking the ways to install it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::process::{cargo, command, output, run};
use crate::workspace::{self, root, target_dir};
use crate::{files, real};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const TUTORIAL_TEST: &str = "real::authoring::the_tutorial";

/// `dist/paseka-VERSION-TARGET.tar.gz`, with its checksum beside it.
pub fn archive() -> Result<()> {
    let target = output(&mut command("rustc", &["--print", "host-tuple"]))?;
    let name = format!("paseka-{VERSION}-{target}");
    let binary = workspace::build_release_binary()?;
    let stage = tempfile::tempdir()?;
    write_contents(&binary, &stage.path().join(&name))?;

    fs::create_dir_all("dist")?;
    let archive_name = format!("{name}.tar.gz");
    let archive_path = format!("dist/{archive_name}");
    let mut tar = command("tar", &["-czf", &archive_path]);
    tar.arg("-C").arg(stage.path()).arg(&name);
    run(&mut tar)?;

    let digest = files::sha256(&fs::read(&archive_path)?);
    let checksum_line = format!("{digest}  {archive_name}\n");
    fs::write(format!("{archive_path}.sha256"), checksum_line)?;
    println!("{archive_path}");
    Ok(())
}

/// Fills `dir` with what the archive holds.
fn write_contents(binary: &Path, dir: &Path) -> Result<()> {
    let completions = dir.join("completions");
    fs::create_dir_all(&completions)?;

    let paseka = dir.join("paseka");
    fs::copy(binary, &paseka)?;
    run(command("strip", &[]).arg(&paseka))?;
    run(command("cp", &["-R", "README.md", "LICENSE", "docs"]).arg(dir))?;
    fs::copy("host/page/licences.txt", dir.join("LICENSE-console.txt"))?;

    write_completions(&paseka, "bash", &completions.join("paseka.bash"))?;
    write_completions(&paseka, "zsh", &completions.join("_paseka"))?;
    write_completions(&paseka, "fish", &completions.join("paseka.fish"))
}

fn write_completions(paseka: &Path, shell: &str, file: &Path) -> Result<()> {
    let script = output(&mut command(paseka, &["completions", shell]))?;
    fs::write(file, script + "\n")?;
    Ok(())
}

/// Installs the last commit both ways, and runs the tutorial with the binary from the packaged
/// crate.
pub fn check_install() -> Result<()> {
    let scratch_dir = tempfile::tempdir()?;
    let scratch = scratch_dir.path();

    let from_git = install_from_git(scratch)?;
    try_out(&from_git, &scratch.join("git-colony"))?;

    let from_crate = install_from_crate(scratch)?;
    try_out(&from_crate, &scratch.join("crate-colony"))?;
    real::run_tests(&[TUTORIAL_TEST.to_owned()], Some(&from_crate))
}

fn install_from_git(scratch: &Path) -> Result<PathBuf> {
    let url = format!("file://{}", root().display());
    install(&scratch.join("from-git"), &["--git", &url, "paseka"])
}

fn install_from_crate(scratch: &Path) -> Result<PathBuf> {
    let mut package = cargo(&["package", "--package", "paseka"]);
    package.args(["--locked", "--no-verify", "--allow-dirty"]);
    run(&mut package)?;

    let crate_file = target_dir().join(format!("package/paseka-{VERSION}.crate"));
    let mut unpack = command("tar", &["-xzf"]);
    unpack.arg(crate_file).arg("-C").arg(scratch);
    run(&mut unpack)?;

    let unpacked = scratch.join(format!("paseka-{VERSION}"));
    let unpacked = unpacked.to_str().context("the path is not UTF-8")?;
    let binary = install(&scratch.join("from-crate"), &["--path", unpacked])?;
    fs::remove_dir_all(unpacked)?;
    Ok(binary)
}

/// Runs `cargo install`, and gives the binary's path. It is a debug build, which reuses the tests' build of wasmtime.
fn install(prefix: &Path, source_args: &[&str]) -> Result<PathBuf> {
    let mut install = cargo(&["install", "--locked", "--debug"]);
    install.args(source_args);
    install.arg("--config").arg(write_profiles(prefix)?);
    install.arg("--root").arg(prefix);
    install.arg("--target-dir").arg(target_dir());
    install.env("CARGO_INCREMENTAL", "0");

    // Cargo cannot tell a git checkout of paseka from the working tree in one target folder, and
    // would take either one's build for the other's.
    clean_own_build()?;
    run(&mut install)?;
    clean_own_build()?;
    Ok(prefix.join("bin/paseka"))
}

/// A packaged crate lacks the workspace's profiles, and would build every dependency anew. They end its manifest.
fn write_profiles(dir: &Path) -> Result<PathBuf> {
    let manifest = files::read_with_lf(&root().join("Cargo.toml"))?;
    let start = manifest
        .find("[profile.")
        .context("the workspace has no profiles")?;
    let path = dir.join("profiles.toml");
    fs::create_dir_all(dir)?;
    fs::write(&path, &manifest[start..])?;
    Ok(path)
}

fn clean_own_build() -> Result<()> {
    run(&mut cargo(&["clean", "--package", "paseka"]))
}

fn try_out(binary: &Path, dir: &Path) -> Result<()> {
    fs::create_dir_all(dir)?;
    run_without_rust(binary, dir, &["init"])?;

    let greeting = run_without_rust(binary, dir, &["bee", "run", "hello"])?;
    ensure!(
        greeting.starts_with("Hello from hello"),
        "the bee did not greet"
    );

    run_without_rust(binary, dir, &["adapter", "new", "mine"])?;
    check_copy("wit/adapter.wit", dir, "mine/wit/adapter.wit")?;
    check_copy("adapters-wit/src/lib.rs", dir, "mine/sdk/src/lib.rs")?;

    println!("{} works", binary.display());
    Ok(())
}

/// With no Rust on `PATH`, so that no wasm target can be in use either.
fn run_without_rust(binary: &Path, dir: &Path, args: &[&str]) -> Result<String> {
    let mut paseka = command(binary, args);
    paseka.current_dir(dir);
    paseka.env_clear();
    paseka.env("PATH", "/usr/bin:/bin");
    paseka.env("HOME", dir);
    output(&mut paseka)
}

/// `copy`, in `dir`, must have the same bytes as the workspace's `original`.
fn check_copy(original: &str, dir: &Path, copy: &str) -> Result<()> {
    let expected = fs::read(original)?;
    let found = fs::read(dir.join(copy))?;
    ensure!(found == expected, "{copy} differs from {original}");
    Ok(())
}
