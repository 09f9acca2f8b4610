//! What the reactors of a colony must agree on, in a JetStream bucket with one entry a trace.

use std::collections::{BTreeMap, BTreeSet};

use async_nats::jetstream::{kv, stream};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::adapter::sha256;
use crate::base::text;
use crate::queue::nats::bus::Bus;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    /// The dispatches that have been paid for, as `event id/bee`, with how often each was started.
    pub started: BTreeMap<String, u64>,
    /// Those that ran to their end, so that an event that comes again does not run again.
    pub done: BTreeSet<String>,
    /// When each task's last run ended.
    pub tasks: BTreeMap<String, Timestamp>,
}

impl Account {
    /// A dispatch that starts again after its reactor died is paid for once.
    pub fn spent(&self) -> u64 {
        self.started.len() as u64
    }
}

pub struct Ledger(kv::Store);

impl Ledger {
    /// A bucket is a stream of this shape. The client's own way to make one fails on servers before 2.10.
    pub async fn open(bus: &Bus) -> Result<Self, String> {
        let bucket = bus.names.of_store("LEDGER");
        let config = stream::Config {
            name: format!("KV_{bucket}"),
            subjects: vec![format!("$KV.{bucket}.>")],
            max_messages_per_subject: 1,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            ..stream::Config::default()
        };
        bus.context
            .get_or_create_stream(config)
            .await
            .map_err(|error| error.to_string())?;
        bus.context
            .get_key_value(bucket)
            .await
            .map(Self)
            .map_err(|error| error.to_string())
    }

    pub async fn read(&self, trace_id: &str) -> Result<Account, String> {
        let entry = self
            .0
            .get(key(trace_id))
            .await
            .map_err(|error| error.to_string())?;
        entry.map_or(Ok(Account::default()), |entry| {
            serde_json::from_slice(&entry).map_err(|error| error.to_string())
        })
    }

    /// Only the holder of the trace's lock writes, so writing the same account again is harmless.
    pub async fn write(&self, trace_id: &str, account: &Account) -> Result<(), String> {
        self.0
            .put(key(trace_id), text::json(account).into())
            .await
            .map(drop)
            .map_err(|error| error.to_string())
    }
}

/// A trace id may have characters that a key may not.
fn key(trace_id: &str) -> String {
    sha256(trace_id.as_bytes())
}
