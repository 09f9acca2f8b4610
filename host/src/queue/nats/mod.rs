//! The queue on a NATS server.

pub mod bus;
pub mod consumer;
pub mod ledger;
