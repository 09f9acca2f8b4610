//! The queue on a NATS server with JetStream.

mod bus;
mod checkout;
mod consumer;
mod lease;
mod ledger;
mod login;
mod machines;
mod mirror;
mod outgoing;
mod roll_call;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::runtime::Runtime;

use self::bus::Bus;
pub use self::bus::Names;
use self::consumer::Consumer;
use self::ledger::{Ledger, account_key};
pub use self::machines::Renewal;
pub use self::mirror::catch_up;
pub use self::outgoing::forward;
pub use self::roll_call::reactors_elsewhere;
use super::account::Account;
use super::reactor::Options;
use super::{Backend, Delivery};
use crate::base::problem::{Kind, Problem};
use crate::model::event::Event;
use crate::plan::Colony;
use crate::store::bell::Bell;

pub struct JetStream {
    bus: Bus,
    ledger: Ledger,
    /// Without its login.
    address: String,
    consumer: Option<Consumer>,
    /// It keeps the connection and the claims alive while the callers' threads do other work.
    runtime: Runtime,
}

pub fn open(colony: &Colony, address: &str) -> Result<Box<dyn Backend>, Problem> {
    Ok(Box::new(JetStream::connect(colony, address)?))
}

impl JetStream {
    fn connect(colony: &Colony, address: &str) -> Result<Self, Problem> {
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        let runtime = builder
            .worker_threads(1)
            .enable_all()
            .build()
            .map_err(|error| Problem::system("start a thread", &error))?;
        let bus = runtime.block_on(Bus::connect(colony, address))?;
        let ledger = runtime
            .block_on(Ledger::provide(&bus))
            .map_err(|why| login::unreachable(address, &why))?;
        Ok(Self {
            bus,
            ledger,
            address: login::without_login(address),
            consumer: None,
            runtime,
        })
    }

    fn call<T>(&self, request: impl Future<Output = Result<T, String>>) -> Result<T, Problem> {
        let unusable = |why| {
            Problem::of(
                Kind::Unreachable,
                format!("cannot use JetStream at {}: {why}", self.address),
            )
        };
        self.runtime.block_on(request).map_err(unusable)
    }

    fn consumer(&self) -> Result<&Consumer, Problem> {
        self.consumer
            .as_ref()
            .ok_or_else(|| Problem::new("this process is no reactor"))
    }

    fn is_shared(&self) -> bool {
        self.bus.colony.store.is_shared
    }
}

impl Backend for JetStream {
    fn address(&self) -> String {
        self.address.clone()
    }

    fn listen(&mut self, bell: Arc<Bell>, options: &Options) -> Result<(), Problem> {
        if self.is_shared() {
            self.answer_roll_calls()?;
        } else {
            self.claim_the_colony(options)?;
        }
        self.consumer = Some(self.call(Consumer::start(&self.bus, bell, options.ack_wait))?);
        Ok(())
    }

    fn take(&self, patience: Duration) -> Result<Option<Delivery>, Problem> {
        self.call(self.consumer()?.take(&self.bus, patience))
    }

    fn backlog(&self) -> Result<usize, Problem> {
        self.flush()?;
        let stored = self.call(self.consumer()?.backlog())?;
        Ok(stored + self.bus.colony.store.outbox().waiting().len())
    }

    fn unanswered(&self) -> Result<Vec<Event>, Problem> {
        self.flush()?;
        self.call(consumer::unanswered(&self.bus))
    }

    fn account(&self, trace_id: &str) -> Result<Account, Problem> {
        self.call(self.ledger.account(trace_id))
    }

    fn save_account(&self, trace_id: &str, account: &Account) -> Result<(), Problem> {
        let key = account_key(trace_id);
        if !self.is_shared() {
            return self.call(self.ledger.put(&key, account));
        }
        // The next holder goes by the account, so the events that it speaks of must be in the stream first.
        self.flush()?;
        self.require_lease(trace_id)?;
        if self.call(self.ledger.replace(&key, account.revision, account))? {
            return Ok(());
        }
        Err(Problem::new(
            "another machine has changed the trace's account",
        ))
    }

    fn forget(&self, trace_id: &str) -> Result<(), Problem> {
        let lease_key = lease::key_of(trace_id);
        if self.is_shared() && self.call(self.ledger.holder(&lease_key))?.is_none() {
            self.call(self.ledger.remove(&self.bus, &lease_key))?;
        }
        self.call(self.ledger.remove(&self.bus, &account_key(trace_id)))
    }

    fn erase(&self, trace_id: &str) -> Result<(), Problem> {
        self.flush()?;
        self.call(self.bus.erase(trace_id))?;
        self.forget(trace_id)
    }

    fn time_of(&self, name: &str) -> Result<Option<Timestamp>, Problem> {
        Ok(self
            .call(self.ledger.get(name))?
            .and_then(|entry| entry.value))
    }

    fn move_time(
        &self,
        name: &str,
        from: Option<Timestamp>,
        to: Timestamp,
    ) -> Result<bool, Problem> {
        let entry = self.call(self.ledger.get::<Option<Timestamp>>(name))?;
        let (present, revision) = entry.map_or((None, 0), |entry| (entry.value, entry.revision));
        Ok(present == from && self.call(self.ledger.replace(name, revision, &to))?)
    }

    fn machines(&self) -> Option<&JetStream> {
        self.is_shared().then_some(self)
    }
}

impl Drop for JetStream {
    fn drop(&mut self) {
        if self.consumer.is_some() && !self.is_shared() {
            self.leave_the_colony();
        }
    }
}
