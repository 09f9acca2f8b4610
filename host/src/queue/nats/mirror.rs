//! Copying the stream into this machine's records, so that it sees every trace as the other machines do.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::bus::{Bus, Stored, batches};
use crate::base::bounds::Bounds;
use crate::base::problem::{Kind, Problem};
use crate::base::{block_on, files, id};
use crate::model::event::{Event, PARCEL, PURGED};
use crate::plan::Colony;
use crate::queue::projection;
use crate::store::Store;
use crate::store::parcel::{Envelope, Parcel};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Bookmark {
    /// When the stream was made. Another stream counts from 1 again.
    stream: String,
    sequence: u64,
}

/// For a command, which has no connection yet.
pub fn catch_up(colony: &Colony) -> Result<(), Problem> {
    let Some(address) = colony.config.bus_address(&colony.environ) else {
        return Ok(());
    };
    block_on(async { Bus::connect(colony, &address).await?.catch_up().await }).flatten()
}

/// Whether an event at this position was sent under a lease that had been taken over. The mirror must have got that far.
pub fn is_void(store: &Store, lease_id: Option<&str>, sequence: u64) -> bool {
    let ousted_at =
        lease_id.and_then(|lease_id| files::read_json::<u64>(&ousting_file(store, lease_id)));
    ousted_at.is_some_and(|position| position < sequence)
}

fn ousting_file(store: &Store, lease_id: &str) -> PathBuf {
    store
        .dir
        .join(".ousted")
        .join(id::derived_from(lease_id.as_bytes()))
}

impl Bus {
    pub async fn catch_up(&self) -> Result<(), Problem> {
        let store = &self.colony.store;
        let unreadable =
            |why| Problem::of(Kind::Unreachable, format!("cannot read the stream: {why}"));
        let stream = self.stream().await.map_err(unreadable)?;
        let lock = store.colony_lock_path("mirror")?;
        let turn = tokio::task::spawn_blocking(move || files::lock_dir(&lock)).await;
        let _turn = turn.map_err(|error| Problem::new(error.to_string()))??;

        let path = store.dir.join(".mirrored.json");
        let name = stream.cached_info().created.unix_timestamp().to_string();
        let mut bookmark = files::read_json::<Bookmark>(&path).unwrap_or_default();
        // The servers of a cluster may differ on that time, so a stream is new only if it is shorter too.
        if bookmark.stream != name && bookmark.sequence > stream.cached_info().state.last_sequence {
            bookmark.sequence = 0;
            let _ = fs::remove_dir_all(store.dir.join(".ousted"));
        }
        bookmark.stream = name;
        for batch in batches(&stream, bookmark.sequence) {
            bookmark.sequence = *batch.end();
            let all = Self::read(&stream, batch).await.map_err(unreadable)?;
            let colony = self.colony.clone();
            let copied = tokio::task::spawn_blocking(move || copy_all(&colony, all)).await;
            copied.map_err(|error| Problem::new(error.to_string()))??;
            files::replace_json(&path, &bookmark)?;
        }
        Ok(())
    }
}

fn copy_all(colony: &Colony, all: Vec<Stored>) -> Result<(), Problem> {
    let store = &colony.store;
    let machine = store.machine_id()?;
    // The oldest event of each trace that may have changed a task.
    let mut oldest = BTreeMap::<String, Event>::new();
    for Stored {
        sequence,
        event,
        lease_id,
    } in all
    {
        if is_void(store, lease_id.as_deref(), sequence) {
            store.withdraw(&event)?;
        } else if event.payload.kind == PARCEL {
            unpack(store, &event, sequence, &machine)?;
        } else if record(store, &event)? {
            oldest.entry(event.trace_id.clone()).or_insert(event);
        }
    }
    for (trace_id, event) in oldest {
        projection::update(colony, &event, &store.trace(&trace_id).ledger());
    }
    Ok(())
}

fn unpack(store: &Store, event: &Event, sequence: u64, own_machine: &str) -> Result<(), Problem> {
    // A later version may have parcels that this one does not know.
    let Ok(envelope) = event.payload.read::<Envelope>() else {
        return Ok(());
    };
    if let Parcel::Ousted(lease_id) = &envelope.parcel {
        files::replace_json(&ousting_file(store, lease_id), &sequence)?;
    } else if envelope.machine == own_machine || store.has_pruned(&event.trace_id, event.created_at)
    {
        return Ok(());
    }
    store.unpack(event, envelope.parcel)
}

/// Says whether it has a place here.
fn record(store: &Store, event: &Event) -> Result<bool, Problem> {
    let ends_an_unknown_trace =
        event.payload.kind == PURGED && !store.trace_dir(&event.trace_id).exists();
    if ends_an_unknown_trace || store.has_pruned(&event.trace_id, event.created_at) {
        return Ok(false);
    }
    store.record_arrival(event, &Bounds::default())?;
    Ok(true)
}
