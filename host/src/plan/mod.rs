//! From a request to a plan.

mod colony;
mod draft;
mod executable;
mod mcp;
pub mod merge;
mod prompts;
mod request;
mod resolve;
mod resume;
mod settings;
mod site;
mod spec;
mod subject;
mod validate;
mod variables;
pub mod view;

pub use colony::Colony;
pub use executable::{check_version, executable, locate};
pub use prompts::BODY_LIMIT;
pub use request::{Request, Target};
pub use settings::Settings;
pub use spec::{Form, LaunchPlan, Resumed, Site, Worktree, command_line};
pub use variables::TOKEN_VARIABLE;
