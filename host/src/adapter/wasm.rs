//! One instance of a component, under limits of time, memory and output.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use wasmtime::{Config, Engine, ResourceLimiter, Store, Trap};

use super::contract::{Action, Input, Launch, Refusal, Request, Verdict};
use super::wasi::Wasi;
use super::{Descriptor, Fault, v1};
use crate::base::problem::Problem;
use crate::base::{lock, text, threads};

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
    ENGINE
        .get_or_init(new_engine)
        .as_ref()
        .map_err(Fault::clone)
}

fn new_engine() -> Result<Engine, Fault> {
    let mut config = Config::new();
    config.epoch_interruption(true);
    // A guest's data is small, so copying it in is quicker than preparing a mapping of it.
    config.memory_init_cow(false);
    // Only native debuggers and profilers read these tables.
    config.generate_address_map(false);
    config.native_unwind_info(false);
    // The same input gives the same output on every processor.
    config.cranelift_nan_canonicalization(true);
    config.relaxed_simd_deterministic(true);
    // Reserving 4 GiB of addresses for each memory spares the checks of its bounds, but does not
    // fit under `ulimit -v`.
    if getrlimit(Resource::As).current.is_some() {
        config.memory_reservation(0);
        config.memory_reservation_for_growth(16 << 20);
        config.memory_guard_size(64 << 10);
    }
    Engine::new(&config).map_err(|error| {
        Problem::new(format!("cannot start the WebAssembly engine: {error}")).into()
    })
}

/// Keeps the engine's clock running for as long as it lives.
struct Ticking;

static CALLS: AtomicUsize = AtomicUsize::new(0);

impl Ticking {
    fn new(engine: &'static Engine) -> Result<Self, Problem> {
        static TICKER: Mutex<Option<Thread>> = Mutex::new(None);
        CALLS.fetch_add(1, Ordering::SeqCst);
        let ticking = Self;

        let mut ticker = lock(&TICKER);
        match &*ticker {
            Some(thread) => thread.unpark(),
            None => {
                let started = threads::spawn("paseka-ticker", || tick(engine))?;
                *ticker = Some(started.thread().clone());
            }
        }
        Ok(ticking)
    }
}

fn tick(engine: &Engine) {
    loop {
        thread::sleep(TICK);
        engine.increment_epoch();
        if CALLS.load(Ordering::SeqCst) == 0 {
            thread::park();
        }
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        CALLS.fetch_sub(1, Ordering::SeqCst);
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

    /// What the guest said about the trap that ended it.
    fn last_words(&mut self) -> Option<String> {
        self.panic
            .take()
            .or_else(|| self.wasi.as_ref()?.last_words())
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
        let state = State {
            name: name.into(),
            ..State::default()
        };
        let mut store = Store::new(engine()?, state);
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
        self.trace("plan <-", request);
        let planned = limited(&mut self.store, "`plan`", |store| {
            self.exports.plan(store, request)
        })?;
        self.trace("plan ->", &planned);
        Ok(planned)
    }

    pub fn start(&mut self, request: &Request) -> Result<Vec<Action>, Fault> {
        let actions = limited(&mut self.store, "`start`", |store| {
            self.exports.start(store, request)
        })?;
        self.trace("start ->", &actions);
        Ok(actions)
    }

    pub fn feed(&mut self, input: Input) -> Result<Vec<Action>, Fault> {
        self.trace("feed <-", &input);
        let actions = limited(&mut self.store, "`feed`", |store| {
            self.exports.feed(store, input)
        })?;
        self.trace("feed ->", &actions);
        Ok(actions)
    }

    pub fn finish(&mut self) -> Result<Verdict, Fault> {
        let verdict = limited(&mut self.store, "`finish`", |store| {
            self.exports.finish(store)
        })?;
        self.trace("finish ->", &verdict);
        Ok(verdict)
    }

    /// A guest only ever has references to secrets, so all that crosses to it can be logged.
    fn trace(&self, call: &str, value: &impl std::fmt::Debug) {
        const LOGGED_LIMIT: usize = 16 << 10;
        tracing::trace!(
            "{}: {call} {}",
            self.store.data().name,
            crate::base::text::clip(&format!("{value:?}"), LOGGED_LIMIT)
        );
    }
}

/// Makes one call into the guest, within the time limit. `during` names it in an error.
fn limited<T>(
    store: &mut Store<State>,
    during: &str,
    call: impl FnOnce(&mut Store<State>) -> wasmtime::Result<T>,
) -> Result<T, Fault> {
    let _ticking = Ticking::new(engine()?)?;
    store.set_epoch_deadline(CALL_TICKS);
    call(store).map_err(|error| explain(&error, store.data_mut(), during))
}

fn explain(error: &wasmtime::Error, state: &mut State, during: &str) -> Fault {
    let cause = text::one_line(&error.root_cause().to_string(), 2048);
    let words = match error.downcast_ref::<Trap>() {
        Some(Trap::Interrupt) => {
            let limit = TICK * CALL_TICKS as u32;
            format!("it ran for more than {} s", limit.as_secs())
        }
        Some(Trap::StackOverflow) => "it ran out of stack".into(),
        Some(_) => state.last_words().unwrap_or(cause),
        None if error.root_cause().is::<rustix::io::Errno>() => {
            return Fault::from_engine(format!("in {during}, {cause}"));
        }
        None if cause.contains("fuel") => {
            format!("it returned more than {} MiB", RETURN_LIMIT >> 20)
        }
        None => cause,
    };
    Fault::guest(format!("in {during}, {words}"))
}
