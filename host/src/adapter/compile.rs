//! From bytes to a linked component, through a cache of compiled code.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use wasmtime::Engine;
use wasmtime::component::Linker;

use super::sandbox::{Fault, Guest, engine};
use super::{Descriptor, sha256, v1, wasi};
use crate::base::environ::Environ;
use crate::base::{duration, files, lock, text};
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
    cache: Option<PathBuf>,
    uid: u32,
    runner: Runner,
    timeout: Option<Duration>,
}

type Slot = Arc<Mutex<Option<Arc<Component>>>>;

impl Loader {
    pub fn new(environ: &Environ, runner: &Runner) -> Self {
        Self {
            cache: environ.cache_dir().map(|dir| dir.join("compiled")),
            uid: environ.uid,
            runner: runner.clone(),
            timeout: environ.get(TIMEOUT_VARIABLE).and_then(|limit| duration::parse(limit).ok()),
        }
    }

    /// Loads a stranger's bytes. They are compiled in another process, which can be ended.
    pub fn load(&self, bytes: &[u8], name: &str) -> Result<Arc<Component>, Fault> {
        self.load_hashed(bytes, sha256(bytes), name, false)
    }

    /// `digest` must be that of `bytes`.
    pub(super) fn load_hashed(
        &self,
        bytes: &[u8],
        digest: String,
        name: &str,
        built_in: bool,
    ) -> Result<Arc<Component>, Fault> {
        static LOADED: Mutex<BTreeMap<String, Slot>> = Mutex::new(BTreeMap::new());
        let slot = lock(&LOADED).entry(digest.clone()).or_default().clone();
        let mut slot = lock(&slot);
        if let Some(component) = &*slot {
            return Ok(component.clone());
        }
        check_header(bytes)?;
        let engine = engine()?;
        let path = self.cache.as_ref().map(|dir| dir.join(format!("{digest}.{}", engine_tag(engine))));
        let compiled = match path.as_deref().and_then(|path| self.cached(engine, path)) {
            Some(compiled) => compiled,
            None => {
                tracing::debug!("compiling the adapter {name}");
                let code = if built_in { precompile(engine, bytes) } else { self.precompile_apart(bytes) }
                    .map_err(Fault)?;
                path.iter().for_each(|path| store(path, &code));
                deserialize(engine, &code)
                    .map_err(|error| Fault(format!("its compiled code does not load: {error}")))?
            }
        };
        let kind = compiled.component_type();
        let imports: Vec<String> = kind.imports(engine).map(|(name, _)| name.into()).collect();
        let exports: Vec<String> = kind.exports(engine).map(|(name, _)| name.into()).collect();
        let linked = link(engine, &compiled, &imports, &exports)?;
        let agents = Guest::new(&linked, name)?.describe()?;
        let names: Vec<_> =
            agents.iter().flat_map(|agent| std::iter::once(&agent.id).chain(&agent.aliases)).collect();
        if agents.is_empty()
            || names.len() > MOST_IDS
            || (1..names.len()).any(|at| names[..at].contains(&names[at]))
        {
            return Err(Fault(format!("it must describe from 1 to {MOST_IDS} ids, each once")));
        }
        Ok(slot.insert(Arc::new(Component { sha256: digest, agents, imports, exports, linked })).clone())
    }

    /// Any doubt about a cached file is a miss, which costs only time.
    fn cached(&self, engine: &Engine, path: &Path) -> Option<wasmtime::component::Component> {
        let (mut file, metadata) = files::open_regular(path).ok()?;
        if metadata.uid() != self.uid || metadata.mode() & 0o022 != 0 {
            return None;
        }
        let mut stored = Vec::with_capacity(usize::try_from(metadata.len()).ok()? + 1);
        file.read_to_end(&mut stored).ok()?;
        let (code, sum) = stored.split_last_chunk()?;
        (checksum(path, code) == *sum).then(|| deserialize(engine, code).ok())?
    }

    fn precompile_apart(&self, bytes: &[u8]) -> Result<Vec<u8>, String> {
        // About six times what an honest component of this size needs.
        let limit = self.timeout.unwrap_or(Duration::from_secs(10 + 4 * (bytes.len() as u64 >> 20)));
        let (finished, mut output) =
            self.runner.run_self(COMMAND, bytes, limit).map_err(|problem| problem.to_string())?;
        if finished.timed_out {
            let limit = duration::format(limit);
            return Err(format!(
                "it takes more than {limit} to compile; on a slow machine, raise {TIMEOUT_VARIABLE}"
            ));
        }
        if let Err(how) = finished.output() {
            return Err(text::one_line(how.strip_prefix("exit code 1: ").unwrap_or(&how), 500));
        }
        let mut code = Vec::new();
        output.read_to_end(&mut code).map(|_| code).map_err(|error| error.to_string())
    }

    /// Compiled code that this build of paseka cannot use, or that is older than `age`.
    pub fn stale(&self, age: Duration) -> Vec<PathBuf> {
        let (Some(dir), Ok(engine)) = (&self.cache, engine()) else { return Vec::new() };
        let last_used =
            |path: &Path| path.metadata().and_then(|file| Ok(file.accessed()?.max(file.modified()?))).ok();
        let old = |path: &Path| {
            last_used(path).and_then(|time| time.elapsed().ok()).is_some_and(|unused| unused > age)
        };
        let paths = files::names(dir).into_iter().map(|name| dir.join(name));
        paths
            .filter(|path| path.extension().is_none_or(|tag| tag != engine_tag(engine)) || old(path))
            .collect()
    }
}

/// The body of [`COMMAND`].
pub fn main() -> ExitCode {
    let compile = || {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map_err(|error| error.to_string())?;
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
        [0, b'a', b's', b'm', _, _, 0, 0, ..] => {
            Err(Fault("it is a core module, not a component; build it with `paseka adapter build`".into()))
        }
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

fn deserialize(engine: &Engine, code: &[u8]) -> wasmtime::Result<wasmtime::component::Component> {
    // SAFETY: the code was just compiled by this program, or comes from a file that only this user
    // can write and whose checksum shows it whole.
    unsafe { wasmtime::component::Component::deserialize(engine, code) }
}

fn link(
    engine: &Engine,
    compiled: &wasmtime::component::Component,
    imports: &[String],
    exports: &[String],
) -> Result<v1::Linked, Fault> {
    if let Some(other) =
        exports.iter().chain(imports).find(|name| name.starts_with(v1::PACKAGE) && !name.contains(v1::MAJOR))
    {
        return Err(Fault(format!(
            "it was built for `{}`, and this paseka speaks version 1 of the contract",
            text::clip(other, 80)
        )));
    }
    if let Some(import) = imports.iter().find(|name| !name.starts_with(v1::PACKAGE) && !wasi::provides(name))
    {
        return Err(Fault(format!("it imports `{}`, which no adapter is given", text::clip(import, 80))));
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
        Fault(format!("it does not fit the adapter contract: {}", text::one_line(&format!("{error:#}"), 500)))
    })
}

fn engine_tag(engine: &Engine) -> &'static str {
    static TAG: OnceLock<String> = OnceLock::new();
    TAG.get_or_init(|| {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        format!("{:016x}", hasher.finish())
    })
}

/// It covers the file's name, so that code cannot end up standing for another component.
fn checksum(path: &Path, code: &[u8]) -> [u8; 4] {
    let mut sum = crc32fast::Hasher::new();
    sum.update(path.file_name().unwrap_or_default().as_encoded_bytes());
    sum.update(code);
    sum.finalize().to_le_bytes()
}

fn store(path: &Path, code: &[u8]) {
    let dir = path.parent().map_or(Ok(()), files::private_dir);
    if let Err(problem) =
        dir.and_then(|()| files::replace(path, &[code, &checksum(path, code)].concat(), 0o600))
    {
        tracing::debug!("compiled code is not cached: {problem}");
    }
}
