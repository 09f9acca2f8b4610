//! The known behaviour of agents that run under the generic id. They have no row in the vendor
//! table, so they are told apart by the name that they give in the reply to `initialize`.

#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// A mode that stops both edits and shell writes. ACP promises nothing about a mode:
    /// OpenCode's `plan` lets the shell write without asking.
    pub read_only_mode: Option<&'static str>,
    /// Thoughts are in neither the output count nor the total, so the counts cannot show it.
    pub thoughts_apart: bool,
    /// When the model's stream is cut off, the agent starts the message again, with no pause and
    /// no limit.
    pub restarts_for_ever: bool,
    /// A pending tool call has only a part of its input.
    pub partial_input: bool,
    /// A tool call's first update has all that will be said of its input, and may be its last.
    pub describes_calls_once: bool,
    /// As `Quirk::GivesUpOnStderr`.
    pub gives_up_on_stderr: bool,
}

impl Habits {
    pub fn of(agent_name: &str) -> Self {
        match agent_name {
            "gemini-cli" => Self {
                read_only_mode: Some("plan"),
                thoughts_apart: true,
                ..Self::default()
            },
            "OpenCode" => Self {
                restarts_for_ever: true,
                partial_input: true,
                ..Self::default()
            },
            "hermes-agent" => Self {
                describes_calls_once: true,
                gives_up_on_stderr: true,
                ..Self::default()
            },
            _ => Self::default(),
        }
    }
}
