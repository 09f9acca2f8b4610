//! The ways in which one vendor's agent differs from the next.

use paseka_adapter::OptionKind;

use crate::sandbox::Access;

pub const SESSION_LOAD: &str = "session/load";
pub const SESSION_RESUME: &str = "session/resume";

/// One adapter id. Lists of arguments are separated by spaces.
pub struct Vendor {
    pub id: &'static str,
    pub header: &'static str,
    pub binary: Option<&'static str>,
    pub min_version: Option<&'static str>,
    /// The version of the real agent that the row was tested against.
    pub tested_version: Option<&'static str>,
    /// What the agent was seen to do without asking, with yolo off.
    pub acts_unasked: Option<&'static str>,
    pub access: Access,
    pub args: &'static str,
    /// A subcommand that must follow the user's arguments.
    pub last_arg: Option<&'static str>,
    /// The argument that shows that a bee's own command speaks ACP. With none, every command does.
    pub acp_arg: Option<&'static str>,
    pub reserved: &'static str,
    pub option: Option<VendorOption>,
    pub yolo: Yolo,
    pub model: Model,
    pub effort: Effort,
    /// The method that continues a session, for an agent that has it without advertising it.
    pub resume_method: Option<&'static str>,
    pub steer: Option<Steer>,
    pub quirks: &'static [Quirk],
}

impl Vendor {
    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }
}

/// A key of `params.options` that only this vendor takes.
pub struct VendorOption {
    pub name: &'static str,
    pub kind: OptionKind,
    pub about: &'static str,
}

/// What yolo changes, beyond the replies to permission requests.
pub enum Yolo {
    RepliesOnly,
    Flag(&'static str),
    Variable(&'static str),
    /// The agent is read-only until these config options are set.
    Settings(&'static [ConfigValue]),
}

/// A value for one of a session's config options.
pub struct ConfigValue {
    pub id: &'static str,
    pub value: &'static str,
}

/// How the model is chosen.
#[derive(PartialEq)]
pub enum Model {
    /// The agent takes its model from its own config.
    Fixed,
    Flag(&'static str),
    /// By the config option of the model category, or by `session/set_model` if there is none.
    Setting,
    /// By `session/set_model`. The spec has dropped that method, so the config option is the
    /// fallback for an agent that has dropped it too.
    LegacyMethod,
}

/// How the reasoning effort is chosen.
#[derive(PartialEq)]
pub enum Effort {
    /// The agent offers no choice.
    Fixed,
    Flag(&'static str),
    /// By a config option of the session.
    Setting,
}

/// The vendor's private method that takes a supplement, and the names of its params.
pub struct Steer {
    pub method: &'static str,
    pub text_field: &'static str,
    pub id_field: Option<&'static str>,
}

#[derive(PartialEq)]
pub enum Quirk {
    /// `session/new` takes the model, which also picks the provider.
    ModelInNewSession,
    /// Remote MCP servers work though they are not advertised.
    UnadvertisedMcp,
    /// The agent takes no MCP servers from a client.
    IgnoresMcp,
    /// A refusal with no output on a resumed turn means that the session is lost.
    RefusesLostSession,
    /// Some builds read the prompt from `content`.
    PromptAsContent,
    /// Questions for a person arrive as permission requests.
    AsksThroughPermissions,
    /// The input count includes the cache reads, with or without a total that shows it.
    InputIncludesCache,
    /// A permission request shows the whole shell command, so `allow` can be applied.
    ShowsCommands,
    /// The agent wants `authenticate` even when it is logged in.
    XaiLogin,
    /// The agent works in the folder that `_meta` names, not in `cwd`.
    ProjectDirInMeta,
    /// A process that has just exited may still hold the session's lock.
    SlowUnlock,
    /// Only the reply to `initialize` tells the agent's version.
    VersionInHandshake,
    /// Some builds have a shell only if the client runs their commands.
    NeedsClientTerminal,
    /// Token counts and failures are only in Kimi's session files.
    KimiSessionFiles,
    /// A turn that the agent gave up shows only in Hermes's lines on stderr, and in a reply without
    /// `usage`.
    GivesUpOnStderr,
}
