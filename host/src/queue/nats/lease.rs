//! Leases in the bucket. One lapses when it has not been renewed for its length, by the server's clock.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ledger::{Ledger, account_key};

/// Two threads of one machine may renew at once.
const MOST_TRIES: usize = 5;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Lease {
    pub id: String,
    pub length: Duration,
    /// The folder of its holder's records.
    pub store: PathBuf,
}

pub struct Holder {
    pub lease: Lease,
    pub revision: u64,
    renewed_at: i128,
}

pub enum Taken {
    /// With the id of the lease that had lapsed, if there was one.
    Yes(Option<String>),
    No,
}

pub fn key_of(trace_id: &str) -> String {
    format!("lease.{}", account_key(trace_id))
}

impl Ledger {
    pub async fn holder(&self, key: &str) -> Result<Option<Holder>, String> {
        Ok(self.look(key).await?.1)
    }

    /// The entry's revision, and who has it. A lease that was given back leaves an entry with no holder.
    async fn look(&self, key: &str) -> Result<(u64, Option<Holder>), String> {
        let Some(entry) = self.get::<Option<Lease>>(key).await? else {
            return Ok((0, None));
        };
        let holder = entry.value.map(|lease| Holder {
            lease,
            revision: entry.revision,
            renewed_at: entry.written_at,
        });
        Ok((entry.revision, holder))
    }

    /// Only a write shows the server's time.
    pub async fn has_lapsed(&self, holder: &Holder) -> Result<bool, String> {
        self.put("clock", &()).await?;
        let now = self
            .get::<()>("clock")
            .await?
            .map_or(0, |entry| entry.written_at);
        Ok(now - holder.renewed_at >= holder.lease.length.as_nanos() as i128)
    }

    pub async fn take(&self, key: &str, lease: &Lease) -> Result<Taken, String> {
        let (revision, holder) = self.look(key).await?;
        if let Some(holder) = &holder
            && !self.has_lapsed(holder).await?
        {
            return Ok(Taken::No);
        }
        if !self.replace(key, revision, lease).await? {
            return Ok(Taken::No);
        }
        Ok(Taken::Yes(holder.map(|holder| holder.lease.id)))
    }

    /// Says whether the lease is still this one. One that has lapsed and that nobody has taken still is.
    pub async fn renew(&self, key: &str, lease_id: &str) -> Result<bool, String> {
        self.change(key, lease_id, Some).await
    }

    /// Does nothing to another's lease.
    pub async fn change(
        &self,
        key: &str,
        lease_id: &str,
        change: impl Fn(Lease) -> Option<Lease>,
    ) -> Result<bool, String> {
        for _ in 0..MOST_TRIES {
            let Some(holder) = self
                .holder(key)
                .await?
                .filter(|holder| holder.lease.id == lease_id)
            else {
                return Ok(false);
            };
            if self
                .replace(key, holder.revision, &change(holder.lease))
                .await?
            {
                return Ok(true);
            }
        }
        Err("a lease keeps changing".into())
    }
}
