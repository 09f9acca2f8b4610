//! From a [`Request`] to a [`Spec`], and from that to an [`Invocation`]. Nothing here writes in
//! the colony or starts an agent.

pub use self::site::default_branch;

mod answer_schema;
pub mod attribution;
mod briefing;
mod chores;
mod colony;
mod command_line;
pub mod confinement;
mod executable;
mod extra_args;
mod fallback;
mod invocation;
mod mcp;
pub mod merge;
mod preview;
mod prompts;
mod proof;
mod request;
mod resolve;
mod resume;
mod set_up;
mod settings;
mod site;

pub mod skills;
mod spec;
pub mod spending;
mod subject;
mod validate;
mod variables;
mod version;
pub mod view;

pub use answer_schema::AnswerSchema;
pub use briefing::HOOK_COMMAND;
pub use colony::Colony;
pub use executable::locate;
pub use invocation::{Invocation, SessionChoice, Situation};
pub use preview::Plan;
pub use prompts::BODY_LIMIT;
pub use proof::Protection;
pub use request::{Request, Target};
pub use resume::provider_session_busy;
pub use settings::Settings;
pub use site::{Site, Worktree};
pub use spec::{Agent, Form, Resumed, Spec};
pub use variables::TOKEN_VARIABLE;
