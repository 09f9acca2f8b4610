//! From bytes to a linked component, by way of the cache.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::{Component as MachineCode, Linker};

use super::builtin::Builtin;
use super::cache::Cache;
use super::compile::{self, Apart, Compiled};
use super::wasm::{Guest, engine};
use super::{Descriptor, Fault, v1, wasi};
use crate::base::environ::Environ;
use crate::base::id::sha256;
use crate::base::{duration, files, lock, text};
use crate::process::Runner;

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

    pub fn ids(&self) -> Vec<&str> {
        self.agents.iter().map(|agent| agent.id.as_str()).collect()
    }
}

/// Loads components, each at most once in a process.
#[derive(Clone)]
pub struct Loader {
    cache: Option<Cache>,
    environ: Arc<Environ>,
    runner: Runner,
}

/// A component that is not loaded yet.
struct Unloaded<'a> {
    bytes: &'a [u8],
    sha256: &'a str,
    /// What errors and logs call it.
    name: &'a str,
    builtin: Option<&'a Builtin>,
}

/// Threads that want the same component wait on its slot.
type Slot = Arc<Mutex<Option<Arc<Component>>>>;

impl Loader {
    pub fn new(environ: &Arc<Environ>, runner: &Runner) -> Self {
        Self {
            cache: Cache::new(environ),
            environ: environ.clone(),
            runner: runner.clone(),
        }
    }

    /// Loads a stranger's bytes.
    pub fn load(&self, bytes: &[u8], name: &str) -> Result<Arc<Component>, Fault> {
        self.load_hashed(bytes, &sha256(bytes), name)
    }

    /// As [`Loader::load`], for a caller that has just hashed the bytes.
    pub(super) fn load_hashed(
        &self,
        bytes: &[u8],
        sha256: &str,
        name: &str,
    ) -> Result<Arc<Component>, Fault> {
        self.load_once(&Unloaded {
            bytes,
            sha256,
            name,
            builtin: None,
        })
    }

    /// A built-in's index has its digest and its description. A test holds it to both.
    pub(super) fn load_builtin(&self, builtin: &Builtin) -> Result<Arc<Component>, Fault> {
        self.load_once(&Unloaded {
            bytes: builtin.bytes,
            sha256: builtin.sha256,
            name: builtin.name,
            builtin: Some(builtin),
        })
    }

    /// Compiled code that this build of paseka cannot use, or that is older than `age`.
    pub fn stale(&self, age: Duration) -> Vec<PathBuf> {
        match (&self.cache, engine()) {
            (Some(cache), Ok(engine)) => cache.stale(engine, age),
            _ => Vec::new(),
        }
    }

    fn load_once(&self, unloaded: &Unloaded<'_>) -> Result<Arc<Component>, Fault> {
        static LOADED: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());
        let slot = lock(&LOADED)
            .entry(unloaded.sha256.into())
            .or_default()
            .clone();
        let mut slot = lock(&slot);
        if let Some(component) = &*slot {
            return Ok(component.clone());
        }
        let component = Arc::new(self.load_afresh(unloaded)?);
        *slot = Some(component.clone());
        Ok(component)
    }

    fn load_afresh(&self, unloaded: &Unloaded<'_>) -> Result<Component, Fault> {
        check_header(unloaded.bytes)?;
        let engine = engine()?;
        let code = self.machine_code(engine, unloaded)?;

        let kind = code.component_type();
        let imports: Vec<String> = kind.imports(engine).map(|(name, _)| name.into()).collect();
        let exports: Vec<String> = kind.exports(engine).map(|(name, _)| name.into()).collect();
        check_interfaces(&imports, &exports)?;
        let linked = link(engine, &code, &imports).map_err(|error| {
            let why = text::one_line(&format!("{error:#}"), 500);
            Fault::guest(format!("it does not fit the adapter contract: {why}"))
        })?;

        let agents = match unloaded.builtin {
            Some(builtin) => builtin.agents(),
            None => Guest::new(&linked, unloaded.name)?.describe()?,
        };
        check_ids(&agents)?;
        Ok(Component {
            sha256: unloaded.sha256.into(),
            agents,
            imports,
            exports,
            linked,
        })
    }

    fn machine_code(&self, engine: &Engine, unloaded: &Unloaded<'_>) -> Result<MachineCode, Fault> {
        let Some(cache) = &self.cache else {
            return Ok(self.compile(engine, unloaded)?.component);
        };
        if let Some(cached) = cache.load(engine, unloaded.sha256) {
            return Ok(cached);
        }

        // Of many runs that start at once, one compiles and the others find its result.
        let _turn = cache.take_turn(unloaded.sha256);
        if let Some(cached) = cache.load(engine, unloaded.sha256) {
            return Ok(cached);
        }
        let compiled = self.compile(engine, unloaded)?;
        if let Err(problem) = cache.store(engine, unloaded.sha256, &compiled.code) {
            tracing::debug!("compiled code is not cached: {problem}");
        }
        Ok(compiled.component)
    }

    fn compile(&self, engine: &Engine, unloaded: &Unloaded<'_>) -> Result<Compiled, Fault> {
        tracing::debug!("compiling the adapter {}", unloaded.name);
        if unloaded.builtin.is_some() {
            return compile::here(engine, unloaded.bytes);
        }
        let scratch_dir = self.environ.runtime_dir();
        files::exclusive_dir(&scratch_dir, self.environ.uid)?;
        let timeout = self.environ.get(compile::TIMEOUT_VARIABLE);
        let apart = Apart {
            runner: &self.runner,
            scratch_dir: &scratch_dir,
            timeout: timeout.and_then(|limit| duration::parse(limit).ok()),
        };
        apart.compile(engine, unloaded.bytes)
    }
}

fn check_header(bytes: &[u8]) -> Result<(), Fault> {
    let fault = match bytes {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => return Ok(()),
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => {
            "it is a core module, not a component; build it with `paseka adapter build`"
        }
        _ if bytes.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer; run `git lfs pull`"
        }
        _ => "it is not WebAssembly",
    };
    Err(Fault::guest(fault))
}

fn check_interfaces(imports: &[String], exports: &[String]) -> Result<(), Fault> {
    for name in exports.iter().chain(imports) {
        if name.starts_with(v1::PACKAGE) && !name.contains(v1::MAJOR) {
            let name = text::clip(name, 80);
            return Err(Fault::guest(format!(
                "it was built for `{name}`, and this paseka speaks version 1 of the contract"
            )));
        }
    }
    for name in imports {
        if !name.starts_with(v1::PACKAGE) && !wasi::provides(name) {
            let name = text::clip(name, 80);
            return Err(Fault::guest(format!(
                "it imports `{name}`, which no adapter is given; its author must build it without that, as jco does with `--disable all`"
            )));
        }
    }
    Ok(())
}

fn link(engine: &Engine, code: &MachineCode, imports: &[String]) -> wasmtime::Result<v1::Linked> {
    let mut linker = Linker::new(engine);
    v1::link(&mut linker)?;
    if imports.iter().any(|name| wasi::provides(name)) {
        wasi::link(&mut linker)?;
    }
    v1::Linked::new(linker.instantiate_pre(code)?)
}

fn check_ids(agents: &[Descriptor]) -> Result<(), Fault> {
    let names: Vec<&String> = agents.iter().flat_map(Descriptor::names).collect();
    let distinct: HashSet<&&String> = names.iter().collect();
    if names.is_empty() || names.len() > MOST_IDS || distinct.len() < names.len() {
        return Err(Fault::guest(format!(
            "it must describe from 1 to {MOST_IDS} ids, each once"
        )));
    }
    Ok(())
}
