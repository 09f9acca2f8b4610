//! The members of the family, and what each declares.

use paseka_adapter::{Agent, Feature, OptionKind, Param, Request};

use crate::confinement;

/// Set by a Claude Code that runs the launcher. They would tie the new agent to that session.
pub const NESTED_SESSION_VARIABLES: [&str; 6] = [
    "CLAUDECODE",
    "CLAUDECODE_*",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
];
/// Claude allows yolo as root only where this is set.
pub const SANDBOX_VARIABLE: &str = "IS_SANDBOX";
pub const QWEN_SETTINGS_VARIABLE: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";

#[derive(Clone, Copy, PartialEq)]
pub enum Vendor {
    Claude,
    CodeBuddy,
    Qwen,
}

impl Vendor {
    pub const ALL: [Self; 3] = [Self::Claude, Self::CodeBuddy, Self::Qwen];

    pub fn of(request: &Request) -> Self {
        Self::ALL
            .into_iter()
            .find(|vendor| vendor.id() == request.adapter)
            .unwrap_or(Self::Claude)
    }

    pub fn id(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::CodeBuddy => "codebuddy",
            Self::Qwen => "qwen",
        }
    }

    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Claude => "ANTHROPIC_API_KEY",
            Self::CodeBuddy => "CODEBUDDY_API_KEY",
            Self::Qwen => "OPENAI_API_KEY",
        }
    }

    pub fn config_folder_variable(self) -> &'static str {
        match self {
            Self::Claude => "CLAUDE_CONFIG_DIR",
            Self::CodeBuddy => "CODEBUDDY_CONFIG_DIR",
            Self::Qwen => "QWEN_HOME",
        }
    }

    /// The file that the agent reads in its config folder.
    pub fn config_file_name(self) -> &'static str {
        match self {
            Self::Claude => ".claude.json",
            Self::CodeBuddy | Self::Qwen => "settings.json",
        }
    }

    pub fn describe(self) -> Agent {
        let agent = match self {
            Self::Claude => describe_claude(),
            Self::CodeBuddy => describe_codebuddy(),
            Self::Qwen => describe_qwen(),
        };
        confinement::declare(self, agent)
    }
}

fn describe_claude() -> Agent {
    let mut agent = with_claude_flags(common_agent(Vendor::Claude));
    for name in NESTED_SESSION_VARIABLES {
        agent = agent.may_unset(name);
    }

    agent
        .alias("claude-code")
        .header("claude (stream-json)")
        .min_version("2.0.0")
        .tested_version("2.1.358")
        .features(&[Feature::Steer, Feature::Budget])
        .reserved("--bg --background")
}

fn describe_codebuddy() -> Agent {
    with_claude_flags(common_agent(Vendor::CodeBuddy))
        .header("codebuddy (stream-json)")
        .reserved("-y")
}

fn describe_qwen() -> Agent {
    common_agent(Vendor::Qwen)
        .header("qwen -p (stream-json)")
        .min_version("0.20.0")
        .tested_version("0.24.4")
        .reserved("-p= --prompt= -i= --prompt-interactive= -o= -m= --model= --acp")
        .reserved("--chat-recording=? --safe-mode -y --yolo --approval-mode= --core-tools=")
        .may_set(QWEN_SETTINGS_VARIABLE)
}

/// What every member of the family declares.
fn common_agent(vendor: Vendor) -> Agent {
    Agent::new(vendor.id(), env!("CARGO_PKG_VERSION"))
        .binary(vendor.id())
        .params(&[Param::Model, Param::Yolo, Param::Plan, Param::Allow])
        .features(&[
            Feature::Chat,
            Feature::ChatResume,
            Feature::Resume,
            Feature::Mcp,
            Feature::Config,
            Feature::Raw,
            Feature::Usage,
        ])
        .option(
            "max_turns",
            OptionKind::Integer,
            "Fail an unattended run after this many turns",
        )
        .reserved("--output-format= --input-format= --mcp-config=")
        .reserved("-r=? --resume=? -c --continue --session-id=")
        .may_set(vendor.config_folder_variable())
}

/// Adds what CodeBuddy shares with Claude, and Qwen does not.
fn with_claude_flags(agent: Agent) -> Agent {
    agent
        .acts_unasked("edits files in the workspace")
        .params(&[Param::Reasoning])
        .option(
            "settings",
            OptionKind::Path,
            "A settings file to load over the agent's own",
        )
        .option(
            "background_wait",
            OptionKind::Duration,
            "How long to wait for silent background tasks (5m)",
        )
        .reserved("-p --print --permission-mode= --dangerously-skip-permissions")
        .reserved("--effort= --settings=")
}
