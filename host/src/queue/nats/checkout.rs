//! Without a git remote, all of a colony's reactors must be in one checkout. A lease says which.

use std::path::Path;
use std::time::Duration;

use super::JetStream;
use super::lease::Lease;
use crate::base::problem::{Kind, Problem};
use crate::queue::reactor::Options;
use crate::store::tenure::machine_at;

const KEY: &str = "checkout";

impl JetStream {
    /// Another checkout keeps the colony while it has a reactor. On this machine it keeps it for as long as it exists.
    pub(super) fn claim_the_colony(&self, options: &Options) -> Result<(), Problem> {
        let store = &self.bus.colony.store;
        let own = Lease {
            id: store.machine_id()?,
            length: options.ack_wait,
            store: store.dir.clone(),
        };
        loop {
            let holder = self.call(self.ledger.holder(KEY))?;
            if let Some(other) = holder.as_ref().filter(|holder| holder.lease.id != own.id) {
                if !self.call(self.ledger.has_lapsed(other))? {
                    return Err(refusal(
                        &other.lease.store,
                        "has a reactor",
                        "stop that one",
                    ));
                }
                if !options.takes_over
                    && machine_at(&other.lease.store).as_ref() == Some(&other.lease.id)
                {
                    return Err(refusal(
                        &other.lease.store,
                        "has the colony's tasks and worktrees",
                        "add `--take-over` to leave those behind",
                    ));
                }
            }
            let is_written = match holder {
                Some(holder) => self.call(self.ledger.replace(KEY, holder.revision, &own))?,
                None => matches!(
                    self.call(self.ledger.take(KEY, &own))?,
                    super::lease::Taken::Yes(_)
                ),
            };
            if is_written {
                break;
            }
        }

        let ledger = self.ledger.clone();
        self.runtime.spawn(async move {
            loop {
                tokio::time::sleep(own.length / 3).await;
                let _ = ledger.change(KEY, &own.id, |_| Some(own.clone())).await;
            }
        });
        Ok(())
    }

    /// The last reactor of a checkout says that it has ended, so that another need not wait for the lease to lapse.
    pub(super) fn leave_the_colony(&self) {
        let store = &self.bus.colony.store;
        let Some(id) = machine_at(&store.dir).filter(|_| store.bells().alive().len() <= 1) else {
            return;
        };
        let leave = self.ledger.change(KEY, &id, |lease| {
            Some(Lease {
                length: Duration::ZERO,
                ..lease
            })
        });
        let _ = self
            .runtime
            .block_on(async { tokio::time::timeout(Duration::from_secs(1), leave).await });
    }
}

fn refusal(other_store: &Path, what: &str, remedy: &str) -> Problem {
    let root = other_store.ancestors().nth(2).unwrap_or(other_store);
    let message = format!(
        "another checkout of this colony, at {}, {what}; a reactor here would run tasks against the wrong files",
        root.display()
    );
    let hint = format!(
        "to share the work between clones, set `nats.git_remote` in colony.yaml; otherwise {remedy}, or give this colony another `slug`"
    );
    Problem::of(Kind::StillActive, message).hint(hint)
}
