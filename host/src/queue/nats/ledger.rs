//! The JetStream bucket, with an entry for each trace's account, each lease and each cue's time.

use async_nats::jetstream::{kv, stream};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::bus::Bus;
use crate::base::id::sha256;
use crate::base::text;
use crate::queue::account::Account;

#[derive(Clone)]
pub struct Ledger(kv::Store);

pub struct Entry<T> {
    pub value: T,
    pub revision: u64,
    /// By the server's clock, in Unix nanoseconds.
    pub written_at: i128,
}

impl Ledger {
    /// A bucket is a stream of this shape. The client's own way to make one fails on servers before 2.10.
    pub async fn provide(bus: &Bus) -> Result<Self, String> {
        let bucket = bus.names.of_store("LEDGER");
        let config = stream::Config {
            name: format!("KV_{bucket}"),
            subjects: vec![format!("$KV.{bucket}.>")],
            max_messages_per_subject: 1,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            ..stream::Config::default()
        };
        bus.provide(config, &bus.colony.config.manifest.nats.bucket)
            .await?;
        Self::of(bus).await
    }

    /// For a bucket that is there.
    pub async fn of(bus: &Bus) -> Result<Self, String> {
        let bucket = bus
            .context
            .get_key_value(bus.names.of_store("LEDGER"))
            .await;
        bucket.map(Self).map_err(|error| error.to_string())
    }

    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<Entry<T>>, String> {
        let Some(entry) = self.0.entry(key).await.map_err(|error| error.to_string())? else {
            return Ok(None);
        };
        // Someone may have deleted it with another tool, which leaves an empty entry.
        let json = if entry.value.is_empty() {
            b"null"
        } else {
            &entry.value[..]
        };
        let value = serde_json::from_slice(json)
            .map_err(|error| format!("the entry {key} is damaged: {error}"))?;
        Ok(Some(Entry {
            value,
            revision: entry.revision,
            written_at: entry.created.unix_timestamp_nanos(),
        }))
    }

    pub async fn put(&self, key: &str, value: &impl Serialize) -> Result<(), String> {
        self.0
            .put(key, text::json(value).into())
            .await
            .map(drop)
            .map_err(|error| error.to_string())
    }

    /// Writes an entry if it is still at this revision, and says whether it was. Zero stands for no entry.
    pub async fn replace(
        &self,
        key: &str,
        revision: u64,
        value: &impl Serialize,
    ) -> Result<bool, String> {
        match self.0.update(key, text::json(value).into(), revision).await {
            Ok(_) => Ok(true),
            Err(error) if error.kind() == kv::UpdateErrorKind::WrongLastRevision => Ok(false),
            Err(error) => Err(error.to_string()),
        }
    }

    /// The bucket's own way to delete would leave a marker for each trace.
    pub async fn remove(&self, bus: &Bus, key: &str) -> Result<(), String> {
        let bucket = bus.names.of_store("LEDGER");
        let stream = bus
            .context
            .get_stream(format!("KV_{bucket}"))
            .await
            .map_err(|error| error.to_string())?;
        let purged = stream.purge().filter(format!("$KV.{bucket}.{key}")).await;
        purged.map(drop).map_err(|error| error.to_string())
    }

    pub async fn account(&self, trace_id: &str) -> Result<Account, String> {
        let Some(entry) = self.get::<Option<Account>>(&account_key(trace_id)).await? else {
            return Ok(Account::default());
        };
        Ok(Account {
            revision: entry.revision,
            ..entry.value.unwrap_or_default()
        })
    }
}

/// A trace id may have characters that a key may not.
pub fn account_key(trace_id: &str) -> String {
    sha256(trace_id.as_bytes())
}
