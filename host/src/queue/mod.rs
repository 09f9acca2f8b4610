//! The reactor: it runs the bees that a colony's events call for.
//!
//! A [`Backend`] keeps the events, shares them out and delivers again those of a reactor that
//! died. A lock in the shared checkout keeps a trace's runs apart, because it is released exactly
//! when its holder dies.

mod account;
mod arrival;
mod dispatch;
pub mod invites;
pub mod nats;
mod route;
#[cfg(test)]
mod tests;

use self::account::Account;
use crate::base::problem::Problem;

/// The sender of the reactor's own events, and the name under which reactors take turns.
const REACTOR: &str = "reactor";

/// What dispatch needs from the place where events and accounts are kept.
trait Backend: Send + Sync + 'static {
    fn read_account(&self, trace_id: &str) -> impl Future<Output = Result<Account, String>> + Send;

    /// Only the holder of the trace's lock writes, so writing the same account again is harmless.
    fn write_account(
        &self,
        trace_id: &str,
        account: &Account,
    ) -> impl Future<Output = Result<(), String>> + Send;

    /// Takes in the events that wait in the colony's outbox.
    fn drain_outbox(&self) -> impl Future<Output = Result<(), Problem>> + Send;
}
