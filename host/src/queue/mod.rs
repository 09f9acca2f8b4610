//! The queue, and the reactor that runs the bees which its events call for.
//!
//! A [`Backend`] keeps the events, and delivers again those of a reactor that died. [`intake`] turns
//! each into entries of its trace's account. A trace has at most one [`worker`], which runs those in
//! order. The worker keeps one event unanswered until it is done, so that the trace is never
//! forgotten. Every other event of the trace is answered at once, so that it holds no other trace up.

pub mod account;
mod agenda;
mod arrival;
pub mod board;
mod hold;
mod lookahead;

pub mod closing;
pub mod conclusion;
pub mod desk;
mod gate;
pub mod handover;
pub mod intake;
pub mod invites;
#[cfg_attr(not(feature = "nats"), path = "without_nats.rs")]
pub mod nats;
mod projection;
pub mod reactor;
pub mod route;
pub mod shift;
mod sqlite;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use self::account::Account;
use crate::base::problem::Problem;
use crate::model::event::Event;
use crate::plan::Colony;
use crate::store::bell::Bell;

/// Where events and accounts are kept. Every call blocks.
pub trait Backend: Send + Sync {
    /// Where it is, for people.
    fn address(&self) -> String;

    /// Makes this process a reactor.
    fn listen(&mut self, bell: Arc<Bell>, options: &reactor::Options) -> Result<(), Problem>;

    /// The oldest event that no reactor has, if one comes within about this long. It needs [`Backend::listen`].
    fn take(&self, patience: Duration) -> Result<Option<Delivery>, Problem>;

    /// How many events have not been answered, by any reactor. It needs [`Backend::listen`].
    fn backlog(&self) -> Result<usize, Problem>;

    /// The events that have not been answered, and perhaps some that have.
    fn unanswered(&self) -> Result<Vec<Event>, Problem>;

    fn account(&self, trace_id: &str) -> Result<Account, Problem>;

    /// Only the holder of the trace's [`desk::Desk`] calls this.
    fn save_account(&self, trace_id: &str, account: &Account) -> Result<(), Problem>;

    /// For a trace that is pruned.
    fn forget(&self, trace_id: &str) -> Result<(), Problem>;

    /// As [`Backend::forget`], and the trace's events go too.
    fn erase(&self, trace_id: &str) -> Result<(), Problem>;

    /// A time that all reactors share.
    fn time_of(&self, name: &str) -> Result<Option<Timestamp>, Problem>;

    /// Changes such a time if it is still `from`, and says whether it was.
    fn move_time(
        &self,
        name: &str,
        from: Option<Timestamp>,
        to: Timestamp,
    ) -> Result<bool, Problem>;

    /// For a colony on many machines.
    fn machines(&self) -> Option<&nats::JetStream> {
        None
    }
}

pub struct Delivery {
    pub event: Event,
    pub receipt: Box<dyn Receipt>,
}

/// A reactor's claim on an event. It ends with the reactor.
pub trait Receipt: Send {
    fn done(self: Box<Self>);

    /// The event comes again, after this long.
    fn put_back(self: Box<Self>, pause: Duration);
}

/// On this machine, or on any other that shares the colony.
pub fn has_reactor(colony: &Colony) -> bool {
    !colony.store.bells().alive().is_empty() || nats::reactors_elsewhere(colony, 1) > 0
}

/// JetStream if the colony has a NATS address, and else the embedded queue.
pub fn open(colony: &Colony) -> Result<Box<dyn Backend>, Problem> {
    match colony.config.bus_address(&colony.environ) {
        Some(address) => nats::open(colony, &address),
        None => Ok(Box::new(sqlite::Sqlite::open(&colony.store)?)),
    }
}
