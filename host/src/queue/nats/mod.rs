//! The queue on a NATS server with JetStream.

mod bus;
mod consumer;
mod ledger;

pub use bus::{Names, forward};
pub use consumer::{Options, run};
