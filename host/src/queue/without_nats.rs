//! What stands in for `nats` in a build without that feature. No value of these types can exist.

use std::time::Duration;

use super::Backend;
use crate::base::problem::{Kind, Problem};
use crate::model::event::Event;
use crate::plan::Colony;

pub enum JetStream {}
pub enum Renewal {}
pub enum Names {}

fn left_out() -> Problem {
    Problem::of(
        Kind::Unsupported,
        "the colony has a NATS address, and this paseka was built without NATS",
    )
    .hint("build it with the feature `nats`")
}

pub fn open(_: &Colony, _address: &str) -> Result<Box<dyn Backend>, Problem> {
    Err(left_out())
}

/// The events stay in the outbox, for a paseka that can send them.
pub fn forward(colony: &Colony) -> Result<(), Problem> {
    if colony.store.is_on_nats {
        Err(left_out())
    } else {
        Ok(())
    }
}

pub fn catch_up(_: &Colony) -> Result<(), Problem> {
    Err(left_out())
}

pub fn reactors_elsewhere(_: &Colony, _most: usize) -> usize {
    0
}

impl Names {
    pub fn of(_: &Colony) -> Result<Self, Problem> {
        Err(left_out())
    }

    pub fn subject(&self, _: &Event) -> String {
        match *self {}
    }
}

impl Renewal {
    pub fn has_lapsed(&self) -> bool {
        match *self {}
    }
}

impl JetStream {
    pub fn acquire(&self, _trace_id: &str, _length: Duration) -> Result<bool, Problem> {
        match *self {}
    }

    pub fn require_lease(&self, _trace_id: &str) -> Result<(), Problem> {
        match *self {}
    }

    pub fn keep_renewing(&self, _trace_id: &str) -> Option<Renewal> {
        match *self {}
    }

    pub fn release(&self, _trace_id: &str) -> Result<(), Problem> {
        match *self {}
    }

    pub fn flush(&self) -> Result<(), Problem> {
        match *self {}
    }
}
