//! From a component's bytes to machine code.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::Component;

use super::Fault;
use super::wasm::engine;
use crate::base::bounds::{Bounds, Interruption};
use crate::base::problem::Doing;
use crate::base::{duration, files, text, threads};
use crate::process::{Runner, Streams};

/// The hidden subcommand that compiles stdin to stdout.
pub const COMMAND: &str = "__compile";
pub(super) const TIMEOUT_VARIABLE: &str = "PASEKA_COMPILE_TIMEOUT";

/// Machine code, twice: loaded, and as the cache keeps it.
pub(super) struct Compiled {
    pub component: Component,
    pub code: Vec<u8>,
}

/// Compiles in this process, which is only for bytes that are known to compile in good time.
pub(super) fn here(engine: &Engine, bytes: &[u8]) -> Result<Compiled, Fault> {
    load(engine, precompile(engine, bytes)?)
}

/// Compiles a stranger's bytes in another process, which can be ended.
pub(super) struct Apart<'a> {
    pub runner: &'a Runner,
    pub scratch_dir: &'a Path,
    pub timeout: Option<Duration>,
}

impl Apart<'_> {
    pub fn compile(&self, engine: &Engine, bytes: &[u8]) -> Result<Compiled, Fault> {
        let code = self.precompile(bytes)?;
        // An embedder's `paseka` may be of another release, whose code does not load. It has still
        // shown that compiling these bytes ends.
        load(engine, code).or_else(|_| here(engine, bytes))
    }

    fn precompile(&self, bytes: &[u8]) -> Result<Vec<u8>, Fault> {
        // About six times what an honest component of this size needs.
        let default_limit = Duration::from_secs(10 + 4 * (bytes.len() as u64 >> 20));
        let bounds = Bounds::within(self.timeout.unwrap_or(default_limit));
        let input = files::scratch_file(self.scratch_dir, bytes)?;
        let mut output = files::scratch_file(self.scratch_dir, b"")?;
        let streams = Streams {
            stdin: Some(&input),
            stdout: Some(&output),
        };
        let program = self.runner.subcommand(COMMAND);
        let finished = self.runner.run_with(&program, &bounds, streams)?;

        if let Some(Interruption::TimedOut(limit)) = finished.interruption {
            let limit = duration::format(limit);
            return Err(Fault::guest(format!(
                "it takes more than {limit} to compile; on a slow machine, raise {TIMEOUT_VARIABLE}"
            )));
        }
        if let Err(how) = finished.output() {
            let words = how.strip_prefix("exit code 1: ").unwrap_or(&how);
            return Err(Fault::from_engine(text::one_line(words, 500)));
        }

        let mut code = Vec::new();
        output.rewind().doing("read a file in", self.scratch_dir)?;
        output
            .read_to_end(&mut code)
            .doing("read a file in", self.scratch_dir)?;
        Ok(code)
    }
}

/// The body of [`COMMAND`].
pub fn main() -> ExitCode {
    match compile_stdin() {
        Ok(()) => ExitCode::SUCCESS,
        Err(words) => {
            let _ = writeln!(io::stderr(), "{words}");
            ExitCode::FAILURE
        }
    }
}

fn compile_stdin() -> Result<(), String> {
    let mut bytes = Vec::new();
    io::stdin()
        .read_to_end(&mut bytes)
        .map_err(|error| error.to_string())?;
    let compiled = engine().and_then(|engine| precompile(engine, &bytes));
    let code = compiled.map_err(|fault| match fault {
        Fault::Guest(words) => words,
        Fault::Host(problem) => problem.message,
    })?;

    let unwritten = |error| format!("cannot write its compiled code: {error}");
    io::stdout().write_all(&code).map_err(unwritten)?;
    io::stdout().flush().map_err(unwritten)
}

fn precompile(engine: &Engine, bytes: &[u8]) -> Result<Vec<u8>, Fault> {
    let code = threads::calling_library(|| engine.precompile_component(bytes))?;
    code.map_err(|error| {
        Fault::guest(format!(
            "it is not a valid component: {}",
            error.root_cause()
        ))
    })
}

fn load(engine: &Engine, code: Vec<u8>) -> Result<Compiled, Fault> {
    // SAFETY: paseka has just compiled the code, and wasmtime refuses that of another engine.
    match unsafe { Component::deserialize(engine, &code) } {
        Ok(component) => Ok(Compiled { component, code }),
        Err(error) => Err(Fault::from_engine(format!(
            "its compiled code does not load: {error:#}"
        ))),
    }
}
