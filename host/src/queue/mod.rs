//! Running bees on events.

mod dispatch;
pub mod invites;
pub mod nats;
mod route;
