//! The library's public types. Each is a thin wrapper, so that the stages behind it can change.

mod colony;
mod session;
mod settings;

pub use colony::{Colony, LaunchPlan};
pub use session::{Messages, Session};
pub use settings::Settings;
