//! Finding the reactors of other machines. Each answers a call, so none is counted after it has died.

use std::time::Duration;

use futures_util::StreamExt;

use super::JetStream;
use super::bus::Bus;
use crate::base::block_on;
use crate::base::problem::Problem;
use crate::plan::Colony;

/// A server says at once that nobody listens. Otherwise the call lasts until nobody has answered for this long.
const PATIENCE: Duration = Duration::from_millis(300);

impl JetStream {
    pub(super) fn answer_roll_calls(&self) -> Result<(), Problem> {
        let machine = self.bus.colony.store.machine_id()?;
        let client = self.bus.context.client();
        let subject = self.bus.names.roll_call();
        self.runtime.spawn(async move {
            let Ok(mut calls) = client.subscribe(subject).await else {
                return;
            };
            while let Some(call) = calls.next().await {
                if let Some(caller) = call.reply {
                    let _ = client.publish(caller, machine.clone().into()).await;
                }
            }
        });
        Ok(())
    }
}

/// It stops counting at `most`. With a server that cannot be reached there are none.
pub fn reactors_elsewhere(colony: &Colony, most: usize) -> usize {
    let address = colony.config.bus_address(&colony.environ);
    let Some(address) = address.filter(|_| colony.store.is_shared) else {
        return 0;
    };
    block_on(count_answers(colony, &address, most))
        .ok()
        .flatten()
        .unwrap_or(0)
}

async fn count_answers(colony: &Colony, address: &str, most: usize) -> Option<usize> {
    let own_machine = colony.store.machine_id().ok()?;
    let bus = Bus::connect(colony, address).await.ok()?;
    let client = bus.context.client();
    let inbox = client.new_inbox();
    let mut answers = client.subscribe(inbox.clone()).await.ok()?;
    client
        .publish_with_reply(bus.names.roll_call(), inbox, Default::default())
        .await
        .ok()?;

    let mut count = 0;
    while count < most
        && let Ok(Some(answer)) = tokio::time::timeout(PATIENCE, answers.next()).await
        && answer.status.is_none()
    {
        count += usize::from(answer.payload != own_machine.as_bytes());
    }
    Some(count)
}
