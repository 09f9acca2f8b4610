//! Publishing what waits in the outbox. What a worker sends goes only while it has its trace's lease.

use std::collections::HashMap;

use async_nats::{HeaderMap, header};

use super::bus::{Bus, LEASE_HEADER};
use super::lease;
use super::ledger::Ledger;
use crate::base::problem::{Kind, Problem};
use crate::base::{block_on, text};
use crate::model::event::Event;
use crate::plan::Colony;
use crate::store::outbox::Outbox;
use crate::store::tenure::{Standing, Tenure};

enum Clearance {
    /// With the lease that it is sent under, if any.
    Go(Option<String>),
    Wait,
    Void,
}

/// Publishes the colony's waiting events now, if there are any.
pub fn forward(colony: &Colony) -> Result<(), Problem> {
    let Some(address) = colony.bus_address() else {
        return Ok(());
    };
    if colony.store.outbox().waiting().is_empty() {
        return Ok(());
    }
    let sent = block_on(async { Bus::connect(colony, &address).await?.drain().await });
    sent.flatten().map_err(|mut problem| {
        let nothing_is_lost = "nothing is lost: the events are recorded, and go out with the next command or reactor that reaches the bus";
        let own_hint = problem.hint.take().map_or(String::new(), |hint| format!("; {hint}"));
        problem.hint(format!("{nothing_is_lost}{own_hint}"))
    })
}

impl Bus {
    /// Publishes what waits in the outbox, in order. A file goes only once the server has stored its event.
    pub async fn drain(&self) -> Result<(), Problem> {
        let store = &self.colony.store;
        let outbox = store.outbox();
        if outbox.waiting().is_empty() {
            return Ok(());
        }
        let turn = tokio::task::spawn_blocking(move || outbox.turn()).await;
        let _turn = turn.map_err(|error| Problem::new(error.to_string()))??;

        // By trace, so that a run's events all wait or all go.
        let mut tenures = HashMap::new();
        for path in store.outbox().waiting() {
            let mut stays = false;
            for event in Outbox::read(&path)? {
                match self.clearance(&event, &mut tenures).await? {
                    Clearance::Go(lease_id) => self.publish_or_set_aside(&event, lease_id).await?,
                    Clearance::Wait => stays = true,
                    Clearance::Void => store.withdraw(&event)?,
                }
            }
            if !stays {
                let _ = std::fs::remove_file(path);
            }
        }
        Ok(())
    }

    /// The look at the lease only saves a message. One that is lost a moment later is caught by each reader.
    async fn clearance(
        &self,
        event: &Event,
        tenures: &mut HashMap<String, Option<Tenure>>,
    ) -> Result<Clearance, Problem> {
        let (store, trace_id) = (&self.colony.store, &event.trace_id);
        let standing = if store.is_shared {
            store.standing_of(event)
        } else {
            Standing::Free
        };
        if standing == Standing::Free {
            return Ok(Clearance::Go(None));
        }
        if !tenures.contains_key(trace_id) {
            tenures.insert(trace_id.clone(), self.checked_tenure(trace_id).await?);
        }
        Ok(match &tenures[trace_id] {
            None => Clearance::Go(None),
            Some(tenure) if tenure.is_lost => Clearance::Void,
            Some(tenure) if tenure.is_unpushed && standing == Standing::OfItsRun => Clearance::Wait,
            Some(tenure) => Clearance::Go(Some(tenure.lease_id.clone())),
        })
    }

    async fn checked_tenure(&self, trace_id: &str) -> Result<Option<Tenure>, Problem> {
        let store = &self.colony.store;
        let Some(mut tenure) = store.tenure(trace_id) else {
            return Ok(None);
        };
        let ledger = Ledger::of(self).await.map_err(|error| refused(&error))?;
        let holder = ledger
            .holder(&lease::key_of(trace_id))
            .await
            .map_err(|error| refused(&error))?;
        if holder.is_none_or(|holder| holder.lease.id != tenure.lease_id) {
            store.change_tenure(trace_id, &tenure.lease_id, |tenure| tenure.is_lost = true)?;
            tenure.is_lost = true;
        }
        Ok(Some(tenure))
    }

    /// An event that is too large for this server would otherwise hold up all that follow it.
    async fn publish_or_set_aside(
        &self,
        event: &Event,
        lease_id: Option<String>,
    ) -> Result<(), Problem> {
        const ROOM_FOR_HEADERS: usize = 256;
        let line = text::json(event).into_bytes();
        let limit = self.context.client().server_info().max_payload;
        if limit > 0 && line.len() + ROOM_FOR_HEADERS > limit {
            let path = self.colony.store.outbox().set_aside(event)?;
            tracing::warn!(
                "an event is over the server's `max_payload` of {limit} bytes, so it wakes nobody; it is in its log, and in {}",
                path.display()
            );
            return Ok(());
        }

        let mut headers = HeaderMap::new();
        // The next holder may send an event of the same id, which a void one must not shadow.
        headers.insert(
            header::NATS_MESSAGE_ID,
            format!("{}{}", event.id, lease_id.as_deref().unwrap_or_default()),
        );
        if let Some(lease_id) = lease_id {
            headers.insert(LEASE_HEADER, lease_id);
        }
        let sent = self
            .context
            .publish_with_headers(self.names.subject(event), headers, line.into())
            .await;
        let stored = sent.map_err(|error| refused(&error))?.await;
        stored.map(drop).map_err(|error| refused(&error))
    }
}

fn refused(error: &impl std::fmt::Display) -> Problem {
    Problem::of(
        Kind::Unreachable,
        format!("the bus did not take an event: {error}"),
    )
}
