//! WASI 0.2 with nothing in it, so that what ordinary toolchains build can load.

use std::time::Duration;

use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::{Deterministic, HostWallClock, WasiCtx, WasiCtxView, WasiView};

use super::wasm::State;
use crate::base::text;

/// The packages that are linked.
const PACKAGES: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];
const MONOTONIC_CLOCK: &str = "wasi:clocks/monotonic-clock@0.2.12";

pub struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    stderr: MemoryOutputPipe,
}

impl Wasi {
    fn new() -> Self {
        let stderr = MemoryOutputPipe::new(1 << 20);
        let not_random = || Deterministic::new((1..=251).collect());
        let context = WasiCtx::builder()
            .stderr(stderr.clone())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .wall_clock(Stopped)
            .secure_random(not_random())
            .insecure_random(not_random())
            .insecure_random_seed(0)
            .max_random_size(1 << 20)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(10_000);
        Self {
            context,
            table,
            stderr,
        }
    }

    /// The end of the guest's stderr, where other languages explain a trap.
    pub fn last_words(&self) -> Option<String> {
        let bytes = self.stderr.contents();
        let stderr = String::from_utf8_lossy(&bytes);
        text::non_empty(text::one_line(text::tail(&stderr, 1024), 2048))
    }
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(|| Box::new(Wasi::new()));
        WasiCtxView {
            ctx: &mut wasi.context,
            table: &mut wasi.table,
        }
    }
}

struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

pub fn provides(import: &str) -> bool {
    let Some(name) = import.strip_prefix("wasi:") else {
        return false;
    };
    let Some((package, interface)) = name.split_once('/') else {
        return false;
    };
    PACKAGES.contains(&package) && interface.contains("@0.2.")
}

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // The deadline of a call cannot interrupt a wait in the host, so there must be no way to wait.
    let mut clock = linker.allow_shadowing(true).instance(MONOTONIC_CLOCK)?;
    clock.func_wrap("now", |_, (): ()| Ok((0_u64,)))?;
    clock.func_wrap("resolution", |_, (): ()| Ok((1_u64,)))?;
    for name in ["subscribe-instant", "subscribe-duration"] {
        clock.func_wrap(
            name,
            |_, (_,): (u64,)| -> wasmtime::Result<(Resource<DynPollable>,)> {
                wasmtime::bail!("it tried to sleep, which an adapter may not do")
            },
        )?;
    }
    Ok(())
}
