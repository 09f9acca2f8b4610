//! One instance of a component, under limits of time, memory and output.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::{Config, Engine, ResourceLimiter, Store, Trap};

use super::contract::{Action, Input, Launch, Refusal, Request, Verdict};
use super::wasi::Wasi;
use super::{Descriptor, v1};
use crate::base::problem::Problem;
use crate::base::text;

const TICK: Duration = Duration::from_millis(100);
/// Five seconds for each call, and for instantiation.
const CALL_TICKS: u64 = 50;
/// Summed over all memories and tables. A 32 MiB line is held several times while it is parsed.
const MEMORY_LIMIT: usize = 512 << 20;
/// What one call may return.
const RETURN_LIMIT: usize = 128 << 20;
const LOG_LINES: usize = 1000;

/// The one engine of this process.
pub fn engine() -> Result<&'static Engine, Fault> {
    static ENGINE: OnceLock<Result<Engine, Fault>> = OnceLock::new();
    let create = || {
        let mut config = Config::new();
        // A guest's data is small, so copying it in is quicker than preparing a mapping of it.
        config
            .epoch_interruption(true)
            .memory_init_cow(false)
            .generate_address_map(false);
        // Only native debuggers and profilers read these tables.
        config.native_unwind_info(false);
        config
            .cranelift_nan_canonicalization(true)
            .relaxed_simd_deterministic(true);
        Engine::new(&config)
            .map_err(|error| Fault(format!("cannot start the WebAssembly engine: {error}")))
    };
    ENGINE.get_or_init(create).as_ref().map_err(Fault::clone)
}

/// Keeps the engine's clock running for as long as it lives.
struct Ticking;

static CALLS: AtomicUsize = AtomicUsize::new(0);

impl Ticking {
    fn new(engine: &'static Engine) -> Self {
        static TICKER: OnceLock<Thread> = OnceLock::new();
        let tick = || {
            loop {
                thread::sleep(TICK);
                engine.increment_epoch();
                if CALLS.load(Ordering::SeqCst) == 0 {
                    thread::park();
                }
            }
        };
        CALLS.fetch_add(1, Ordering::SeqCst);
        TICKER
            .get_or_init(|| thread::spawn(tick).thread().clone())
            .unpark();
        Self
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        CALLS.fetch_sub(1, Ordering::SeqCst);
    }
}

/// What an adapter did wrong, as the end of a sentence about it.
#[derive(Clone, Debug)]
pub struct Fault(pub String);

impl Fault {
    pub fn of(&self, adapter: &str) -> Problem {
        Problem::new(format!("the adapter `{adapter}` failed: {}", self.0)).hint(
            "the fault is in the adapter's file, not in the bee: check that it is the right one, or tell its author",
        )
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a store holds.
#[derive(Default)]
pub struct State {
    name: Arc<str>,
    memory: usize,
    logged: usize,
    panic: Option<String>,
    pub(super) wasi: Option<Box<Wasi>>,
}

impl State {
    /// Takes a line of the guest's log. A guest has no secret to put in it.
    pub(super) fn note(&mut self, level: &str, line: &str) {
        self.logged += 1;
        let line = || text::one_line(line, 2048);
        match level {
            "panic" => self.panic = Some(line()),
            _ if self.logged > LOG_LINES => {}
            "warn" => tracing::warn!("adapter {}: {}", self.name, line()),
            "info" => tracing::info!("adapter {}: {}", self.name, line()),
            _ => tracing::debug!("adapter {}: {}", self.name, line()),
        }
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(bytes);
        wasmtime::ensure!(
            self.memory <= MEMORY_LIMIT,
            "it asked for more than {} MiB of memory",
            MEMORY_LIMIT >> 20
        );
        Ok(true)
    }
}

impl ResourceLimiter for State {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(
            desired
                .saturating_sub(current)
                .saturating_mul(size_of::<usize>()),
        )
    }

    // Each memory reserves address space even when it is empty.
    fn memories(&self) -> usize {
        16
    }

    fn instances(&self) -> usize {
        1000
    }
}

/// A fresh instance. After a fault it must not be called again.
pub struct Guest {
    store: Store<State>,
    exports: v1::Exports,
}

impl Guest {
    pub(super) fn new(linked: &v1::Linked, name: &str) -> Result<Self, Fault> {
        let mut store = Store::new(
            engine()?,
            State {
                name: name.into(),
                ..State::default()
            },
        );
        store.limiter(|state| state);
        store.set_hostcall_fuel(RETURN_LIMIT);
        let exports = limited(&mut store, "starting up", |store| linked.instantiate(store))?;
        Ok(Self { store, exports })
    }

    pub(super) fn describe(&mut self) -> Result<Vec<Descriptor>, Fault> {
        limited(&mut self.store, "`describe`", |store| {
            self.exports.describe(store)
        })
    }

    pub fn plan(&mut self, request: &Request) -> Result<Result<Launch, Refusal>, Fault> {
        limited(&mut self.store, "`plan`", |store| {
            self.exports.plan(store, request)
        })
    }

    pub fn start(&mut self, request: &Request) -> Result<Vec<Action>, Fault> {
        limited(&mut self.store, "`start`", |store| {
            self.exports.start(store, request)
        })
    }

    pub fn feed(&mut self, input: Input) -> Result<Vec<Action>, Fault> {
        limited(&mut self.store, "`feed`", |store| {
            self.exports.feed(store, input)
        })
    }

    pub fn finish(&mut self) -> Result<Verdict, Fault> {
        limited(&mut self.store, "`finish`", |store| {
            self.exports.finish(store)
        })
    }
}

fn limited<T>(
    store: &mut Store<State>,
    during: &str,
    call: impl FnOnce(&mut Store<State>) -> wasmtime::Result<T>,
) -> Result<T, Fault> {
    let _ticking = Ticking::new(engine()?);
    store.set_epoch_deadline(CALL_TICKS);
    call(store).map_err(|error| {
        let state = store.data_mut();
        let last_words = state
            .panic
            .take()
            .or_else(|| state.wasi.as_ref()?.last_words());
        let cause = error.root_cause().to_string();
        let cause = match (error.downcast_ref::<Trap>(), last_words) {
            (Some(Trap::Interrupt), _) => {
                format!(
                    "it ran for more than {} s",
                    TICK.as_millis() * u128::from(CALL_TICKS) / 1000
                )
            }
            (Some(Trap::StackOverflow), _) => "it ran out of stack".into(),
            (Some(_), Some(words)) => words,
            _ if cause.contains("fuel") => {
                format!("it returned more than {} MiB", RETURN_LIMIT >> 20)
            }
            _ => text::one_line(&cause, 2048),
        };
        Fault(format!("in {during}, {cause}"))
    })
}
