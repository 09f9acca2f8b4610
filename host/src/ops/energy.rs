//! A trace's energy, which bounds how many runs a reactor starts for it.

use serde_json::json;

use crate::base::id;
use crate::base::problem::Problem;
use crate::model::event::EventType;
use crate::model::ledger::{CLI, ENERGY_ADD};
use crate::plan::Colony;
use crate::queue;
use crate::queue::account::{Account, Energy};
use crate::queue::desk::Desk;

pub fn show(colony: &Colony, trace_id: &str) -> Result<Energy, Problem> {
    id::check_name("trace id", trace_id)?;
    let mut account = Account::default();
    if colony.store.has_queue() {
        account = queue::open(colony)?.account(trace_id)?;
    }
    Ok(account.energy(colony, &colony.store.trace(trace_id)))
}

/// What has waited for energy then runs.
pub fn add(colony: &Colony, trace_id: &str, amount: u64) -> Result<Energy, Problem> {
    super::require_trace(colony, trace_id)?;
    // With a server that cannot be reached, a refusal must mean that nothing was added.
    let account = queue::open(colony)?.account(trace_id)?;
    let mut desk = Desk::open(colony, trace_id)?;
    desk.send(desk.event(
        CLI,
        EventType::Signal,
        ENERGY_ADD,
        json!({"amount": amount}),
    ))?;
    Ok(account.energy(colony, &desk.trace))
}
