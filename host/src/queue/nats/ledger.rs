//! The traces' accounts, in a JetStream bucket with one entry for each.

use async_nats::jetstream::{kv, stream};

use super::bus::Bus;
use crate::base::id::sha256;
use crate::base::text;
use crate::queue::account::Account;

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
        match self.0.get(key(trace_id)).await {
            Ok(Some(json)) => serde_json::from_slice(&json).map_err(|error| error.to_string()),
            Ok(None) => Ok(Account::default()),
            Err(error) => Err(error.to_string()),
        }
    }

    /// The bucket's own way to delete would leave a marker for each trace.
    pub async fn remove(&self, bus: &Bus, trace_id: &str) -> Result<(), String> {
        let bucket = bus.names.of_store("LEDGER");
        let stream = bus
            .context
            .get_stream(format!("KV_{bucket}"))
            .await
            .map_err(|error| error.to_string())?;
        let purged = stream
            .purge()
            .filter(format!("$KV.{bucket}.{}", key(trace_id)))
            .await;
        purged.map_err(|error| error.to_string())?;
        Ok(())
    }
    pub async fn write(&self, trace_id: &str, account: &Account) -> Result<(), String> {
        let written = self.0.put(key(trace_id), text::json(account).into()).await;
        written.map_err(|error| error.to_string())?;
        Ok(())
    }
}

/// A trace id may have characters that a key may not.
fn key(trace_id: &str) -> String {
    sha256(trace_id.as_bytes())
}
