//! The queue on a NATS server with JetStream.

mod bus;
mod consumer;
mod ledger;

use std::sync::Arc;
use std::time::Duration;

pub use bus::{Names, forward};
use tokio::runtime::Runtime;

use self::bus::{Bus, without_login};
use self::consumer::Consumer;
use self::ledger::Ledger;
use super::account::Account;
use super::{Backend, Delivery};
use crate::base::problem::{Kind, Problem};
use crate::model::event::Event;
use crate::plan::Colony;
use crate::store::Store;
use crate::store::bell::Bell;

pub struct JetStream {
    bus: Bus,
    ledger: Ledger,
    store: Store,
    /// Without its login.
    address: String,
    consumer: Option<Consumer>,
    /// It keeps the connection and the claims alive while the callers' threads do other work.
    runtime: Runtime,
}

impl JetStream {
    pub fn connect(colony: &Colony, address: &str) -> Result<Self, Problem> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| Problem::system("start a thread", &error))?;
        let bus = runtime.block_on(Bus::connect(colony, address))?;
        let address = without_login(address);
        let ledger = runtime
            .block_on(Ledger::open(&bus))
            .map_err(|error| unusable(&address, &error))?;
        Ok(Self {
            bus,
            ledger,
            store: colony.store.clone(),
            address,
            consumer: None,
            runtime,
        })
    }

    fn call<T>(&self, request: impl Future<Output = Result<T, String>>) -> Result<T, Problem> {
        self.runtime
            .block_on(request)
            .map_err(|error| unusable(&self.address, &error))
    }

    fn consumer(&self) -> Result<&Consumer, Problem> {
        self.consumer
            .as_ref()
            .ok_or_else(|| Problem::new("this process is no reactor"))
    }
}

fn unusable(address: &str, error: &str) -> Problem {
    Problem::of(
        Kind::Unreachable,
        format!("cannot use JetStream at {address}: {error}"),
    )
}

impl Backend for JetStream {
    fn address(&self) -> String {
        self.address.clone()
    }

    fn listen(&mut self, bell: Arc<Bell>, ack_wait: Duration) -> Result<(), Problem> {
        self.consumer = Some(self.call(Consumer::start(&self.bus, &self.store, bell, ack_wait))?);
        Ok(())
    }

    fn take(&self, patience: Duration) -> Result<Option<Delivery>, Problem> {
        self.call(self.consumer()?.take(patience))
    }

    fn backlog(&self) -> Result<usize, Problem> {
        self.runtime.block_on(self.bus.drain())?;
        let stored = self.call(self.consumer()?.backlog())?;
        Ok(stored + self.store.outbox().waiting().len())
    }

    fn unanswered(&self) -> Result<Vec<Event>, Problem> {
        self.runtime.block_on(self.bus.drain())?;
        self.call(consumer::unanswered(&self.bus))
    }

    fn account(&self, trace_id: &str) -> Result<Account, Problem> {
        self.call(self.ledger.read(trace_id))
    }

    fn save_account(&self, trace_id: &str, account: &Account) -> Result<(), Problem> {
        self.call(self.ledger.write(trace_id, account))
    }

    fn forget(&self, trace_id: &str) -> Result<(), Problem> {
        self.call(self.ledger.remove(&self.bus, trace_id))
    }
}
