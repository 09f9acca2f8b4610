//! From bytes to a linked component.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::{Component as Compiled, Linker};

use super::builtin::Builtin;
use super::cache::Cache;
use super::wasm::{Fault, Guest, engine};
use super::{Descriptor, sha256, v1, wasi};
use crate::base::environ::Environ;
use crate::base::{duration, lock, text};
use crate::process::Runner;

/// The hidden subcommand that compiles stdin to stdout.
pub const COMMAND: &str = "__compile";
const TIMEOUT_VARIABLE: &str = "PASEKA_COMPILE_TIMEOUT";
const MOST_IDS: usize = 256;

/// A component that is ready to instantiate.
pub struct Component {
    pub sha256: String,
    pub agents: Vec<Descriptor>,
    /// The names of the interfaces, which a registry lists.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    linked: v1::Linked,
}

impl Component {
    pub fn instantiate(&self, name: &str) -> Result<Guest, Fault> {
        Guest::new(&self.linked, name)
    }
}

/// Loads components, each at most once in a process.
#[derive(Clone)]
pub struct Loader {
    cache: Option<Cache>,
    runner: Runner,
    timeout: Option<Duration>,
}

type Slot = Arc<Mutex<Option<Arc<Component>>>>;

impl Loader {
    pub fn new(environ: &Environ, runner: &Runner) -> Self {
        Self {
            cache: Cache::new(environ),
            runner: runner.clone(),
            timeout: environ
                .get(TIMEOUT_VARIABLE)
                .and_then(|limit| duration::parse(limit).ok()),
        }
    }

    /// Loads a stranger's bytes. They are compiled in another process, which can be ended.
    pub fn load(&self, bytes: &[u8], name: &str) -> Result<Arc<Component>, Fault> {
        self.load_hashed(bytes, sha256(bytes), name, None)
    }

    /// A built-in's index has its digest and its description. A test holds it to both.
    pub(super) fn load_builtin(&self, builtin: &Builtin) -> Result<Arc<Component>, Fault> {
        self.load_hashed(
            builtin.bytes,
            builtin.sha256.into(),
            builtin.name,
            Some(builtin),
        )
    }

    /// `digest` must be that of `bytes`.
    pub(super) fn load_hashed(
        &self,
        bytes: &[u8],
        digest: String,
        name: &str,
        builtin: Option<&Builtin>,
    ) -> Result<Arc<Component>, Fault> {
        static LOADED: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());
        let slot = lock(&LOADED).entry(digest.clone()).or_default().clone();
        let mut slot = lock(&slot);
        if let Some(component) = &*slot {
            return Ok(component.clone());
        }
        check_header(bytes)?;
        let engine = engine()?;
        let cached = self
            .cache
            .as_ref()
            .and_then(|cache| cache.load(engine, &digest));
        let compiled = cached.map_or_else(
            || {
                tracing::debug!("compiling the adapter {name}");
                let (compiled, code) = self
                    .compile(engine, bytes, builtin.is_some())
                    .map_err(Fault)?;
                self.cache
                    .iter()
                    .for_each(|cache| cache.store(engine, &digest, &code));
                Ok(compiled)
            },
            Ok,
        )?;
        let kind = compiled.component_type();
        let imports: Vec<String> = kind.imports(engine).map(|(name, _)| name.into()).collect();
        let exports: Vec<String> = kind.exports(engine).map(|(name, _)| name.into()).collect();
        let linked = link(engine, &compiled, &imports, &exports)?;
        let agents = match builtin {
            Some(builtin) => builtin.agents(),
            None => Guest::new(&linked, name)?.describe()?,
        };
        let names: Vec<_> = agents
            .iter()
            .flat_map(|agent| std::iter::once(&agent.id).chain(&agent.aliases))
            .collect();
        if agents.is_empty()
            || names.len() > MOST_IDS
            || (1..names.len()).any(|at| names[..at].contains(&names[at]))
        {
            return Err(Fault(format!(
                "it must describe from 1 to {MOST_IDS} ids, each once"
            )));
        }
        Ok(slot
            .insert(Arc::new(Component {
                sha256: digest,
                agents,
                imports,
                exports,
                linked,
            }))
            .clone())
    }

    /// Gives the code twice: loaded, and as the cache keeps it.
    fn compile(
        &self,
        engine: &Engine,
        bytes: &[u8],
        trusted: bool,
    ) -> Result<(Compiled, Vec<u8>), String> {
        // SAFETY: paseka has just compiled the code, and wasmtime refuses that of another engine.
        let load = |code: Vec<u8>| {
            unsafe { Compiled::deserialize(engine, &code) }.map(|loaded| (loaded, code))
        };
        if !trusted && let Ok(loaded) = load(self.precompile_apart(bytes)?) {
            return Ok(loaded);
        }
        // An embedder's `paseka` may be of another release. It has still shown that compiling these bytes ends.
        load(precompile(engine, bytes)?)
            .map_err(|error| format!("its compiled code does not load: {error}"))
    }

    fn precompile_apart(&self, bytes: &[u8]) -> Result<Vec<u8>, String> {
        // About six times what an honest component of this size needs.
        let limit = self
            .timeout
            .unwrap_or(Duration::from_secs(10 + 4 * (bytes.len() as u64 >> 20)));
        let (finished, mut output) = self
            .runner
            .run_self(COMMAND, bytes, limit)
            .map_err(|problem| problem.to_string())?;
        if finished.timed_out {
            let limit = duration::format(limit);
            return Err(format!(
                "it takes more than {limit} to compile; on a slow machine, raise {TIMEOUT_VARIABLE}"
            ));
        }
        if let Err(how) = finished.output() {
            return Err(text::one_line(
                how.strip_prefix("exit code 1: ").unwrap_or(&how),
                500,
            ));
        }
        let mut code = Vec::new();
        output
            .read_to_end(&mut code)
            .map(|_| code)
            .map_err(|error| error.to_string())
    }

    /// Compiled code that this build of paseka cannot use, or that is older than `age`.
    pub fn stale(&self, age: Duration) -> Vec<PathBuf> {
        self.cache
            .as_ref()
            .zip(engine().ok())
            .map(|(cache, engine)| cache.stale(engine, age))
            .unwrap_or_default()
    }
}

/// The body of [`COMMAND`].
pub fn main() -> ExitCode {
    let compile = || {
        let mut bytes = Vec::new();
        io::stdin()
            .read_to_end(&mut bytes)
            .map_err(|error| error.to_string())?;
        let code = precompile(engine().map_err(|fault| fault.0)?, &bytes)?;
        io::stdout()
            .write_all(&code)
            .and_then(|()| io::stdout().flush())
            .map_err(|error| format!("cannot write its compiled code: {error}"))
    };
    compile().map_or_else(
        |error| writeln!(io::stderr(), "{error}").map_or(ExitCode::FAILURE, |()| ExitCode::FAILURE),
        |()| ExitCode::SUCCESS,
    )
}

fn check_header(bytes: &[u8]) -> Result<(), Fault> {
    match bytes {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => Ok(()),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => Err(Fault(
            "it is a core module, not a component; build it with `paseka adapter build`".into(),
        )),
        _ if bytes.starts_with(b"version https://git-lfs") => {
            Err(Fault("it is a Git LFS pointer; run `git lfs pull`".into()))
        }
        _ => Err(Fault("it is not WebAssembly".into())),
    }
}

fn precompile(engine: &Engine, bytes: &[u8]) -> Result<Vec<u8>, String> {
    engine
        .precompile_component(bytes)
        .map_err(|error| format!("it is not a valid component: {}", error.root_cause()))
}

fn link(
    engine: &Engine,
    compiled: &Compiled,
    imports: &[String],
    exports: &[String],
) -> Result<v1::Linked, Fault> {
    if let Some(other) = exports
        .iter()
        .chain(imports)
        .find(|name| name.starts_with(v1::PACKAGE) && !name.contains(v1::MAJOR))
    {
        return Err(Fault(format!(
            "it was built for `{}`, and this paseka speaks version 1 of the contract",
            text::clip(other, 80)
        )));
    }
    if let Some(import) = imports
        .iter()
        .find(|name| !name.starts_with(v1::PACKAGE) && !wasi::provides(name))
    {
        return Err(Fault(format!(
            "it imports `{}`, which no adapter is given",
            text::clip(import, 80)
        )));
    }
    let linked = || {
        let mut linker = Linker::new(engine);
        v1::link(&mut linker)?;
        if imports.iter().any(|name| wasi::provides(name)) {
            wasi::link(&mut linker)?;
        }
        v1::Linked::new(linker.instantiate_pre(compiled)?)
    };
    linked().map_err(|error| {
        Fault(format!(
            "it does not fit the adapter contract: {}",
            text::one_line(&format!("{error:#}"), 500)
        ))
    })
}
