//! Version 1 of the contract. Its generated types go no further than this module.

mod extensions;
mod inbound;
mod outbound;

use wasmtime::Store;
use wasmtime::component::{HasSelf, InstancePre, Linker};

use super::Descriptor;
use super::contract::{Action, Input, Launch, Refusal, Request, Verdict};
use super::wasm::State;

mod bindings {
    wasmtime::component::bindgen!({ path: "wit", world: "adapter" });
}

use bindings::paseka::adapter::types as wit;

/// The start of the names of this version's interfaces, and of any version's.
pub const PACKAGE: &str = "paseka:adapter/";
pub const MAJOR: &str = "@1.";

impl bindings::paseka::adapter::host::Host for State {
    fn log(&mut self, level: String, text: String) {
        self.note(&level, &text);
    }
}

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    bindings::paseka::adapter::host::add_to_linker::<State, HasSelf<State>>(linker, |state| state)
}

/// A component that is linked and known to have the contract's exports.
pub struct Linked(bindings::AdapterPre<State>);

impl Linked {
    pub fn new(instance: InstancePre<State>) -> wasmtime::Result<Self> {
        bindings::AdapterPre::new(instance).map(Self)
    }

    pub fn instantiate(&self, store: &mut Store<State>) -> wasmtime::Result<Exports> {
        self.0.instantiate(store).map(Exports)
    }
}

pub struct Exports(bindings::Adapter);

impl Exports {
    pub fn describe(&self, store: &mut Store<State>) -> wasmtime::Result<Vec<Descriptor>> {
        let agents = self.0.paseka_adapter_guest().call_describe(store)?;
        agents
            .into_iter()
            .map(inbound::descriptor)
            .collect::<Result<_, _>>()
            .map_err(wasmtime::Error::msg)
    }

    pub fn plan(
        &self,
        store: &mut Store<State>,
        request: &Request,
    ) -> wasmtime::Result<Result<Launch, Refusal>> {
        let request = outbound::request(request);
        let answer = match self.0.paseka_adapter_guest().call_plan(store, &request)? {
            Ok(launch) => Ok(inbound::launch(launch).map_err(wasmtime::Error::msg)?),
            Err(refusal) => Err(Refusal {
                reason: refusal.reason,
                hint: refusal.hint,
            }),
        };
        Ok(answer)
    }

    pub fn start(
        &self,
        store: &mut Store<State>,
        request: &Request,
    ) -> wasmtime::Result<Vec<Action>> {
        let request = outbound::request(request);
        let actions = self.0.paseka_adapter_guest().call_start(store, &request)?;
        inbound::actions(actions)
    }

    pub fn feed(&self, store: &mut Store<State>, input: Input) -> wasmtime::Result<Vec<Action>> {
        let input = outbound::input(input);
        let actions = self.0.paseka_adapter_guest().call_feed(store, &input)?;
        inbound::actions(actions)
    }

    pub fn finish(&self, store: &mut Store<State>) -> wasmtime::Result<Verdict> {
        self.0
            .paseka_adapter_guest()
            .call_finish(store)
            .map(inbound::verdict)
    }
}
