//! The members of the family, and what each declares.

use paseka_adapter::{Agent, Feature, OptionKind, Param, Request};

use crate::config;

/// Set by a Claude Code that runs the launcher. They would tie the new agent to that session.
pub const NESTED_SESSION: [&str; 6] = [
    "CLAUDECODE",
    "CLAUDECODE_*",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_EXECPATH",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
];
pub const SANDBOX: &str = "IS_SANDBOX";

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

    pub fn credential(self) -> &'static str {
        match self {
            Self::Claude => "ANTHROPIC_API_KEY",
            Self::CodeBuddy => "CODEBUDDY_API_KEY",
            Self::Qwen => "OPENAI_API_KEY",
        }
    }

    pub fn describe(self) -> Agent {
        let agent = Agent::new(self.id(), env!("CARGO_PKG_VERSION"))
            .binary(self.id())
            .params(&[Param::Model, Param::Yolo, Param::Plan])
            .features(&[
                Feature::Chat,
                Feature::ChatResume,
                Feature::Resume,
                Feature::Mcp,
            ])
            .features(&[Feature::Config, Feature::Raw, Feature::Usage])
            .option(
                "max_turns",
                OptionKind::Integer,
                "Fail an unattended run after this many turns",
            )
            .reserved("--output-format= --input-format= --mcp-config=")
            .reserved("-r=? --resume=? -c --continue --session-id=")
            .credential(self.credential())
            .may_set(config::folder_variable(self));
        match self {
            Self::Claude => NESTED_SESSION
                .into_iter()
                .fold(with_claude_flags(agent), Agent::may_unset)
                .alias("claude-code")
                .header("claude (stream-json)")
                .min_version("2.0.0")
                .tested_version("2.1.358")
                .features(&[Feature::Steer])
                .reserved("--bg --background")
                .may_see(SANDBOX),
            Self::CodeBuddy => with_claude_flags(agent)
                .header("codebuddy (stream-json)")
                .reserved("-y"),
            Self::Qwen => agent
                .header("qwen -p (stream-json)")
                .min_version("0.20.0")
                .tested_version("0.24.4")
                .reserved("-p= --prompt= -i= --prompt-interactive= -o= -m= --model= --acp")
                .reserved("--chat-recording=? --safe-mode -y --yolo --approval-mode= --core-tools=")
                .may_set(config::QWEN_SETTINGS),
        }
    }
}

fn with_claude_flags(agent: Agent) -> Agent {
    agent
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
        .reserved(
            "-p --print --permission-mode= --dangerously-skip-permissions --effort= --settings=",
        )
}
