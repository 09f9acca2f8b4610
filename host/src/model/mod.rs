//! The data that runs produce and exchange. Nothing here does I/O.

pub mod event;
pub mod event_input;
pub mod ledger;
pub mod message;
pub mod outcome;
pub mod proof;
pub mod task;
pub mod usage;
