//! What differs from one agent to the next.

use paseka_adapter::{OptionKind, Request};

pub const LOAD: &str = "session/load";
pub const RESUME: &str = "session/resume";

/// One adapter id. Lists of arguments are separated by spaces.
pub struct Vendor {
    pub id: &'static str,
    pub header: &'static str,
    pub binary: Option<&'static str>,
    pub min_version: Option<&'static str>,
    pub credential: Option<&'static str>,
    pub args: &'static str,
    /// A subcommand that must follow the user's arguments.
    pub last_arg: Option<&'static str>,
    /// The word that shows that a bee's own command speaks ACP. With none, every command does.
    pub acp_word: Option<&'static str>,
    pub reserved: &'static str,
    pub option: Option<(&'static str, OptionKind, &'static str)>,
    pub yolo: Yolo,
    pub model: Model,
    pub effort: Effort,
    /// The method that continues a session, for an agent that has it without advertising it.
    pub reopen: Option<&'static str>,
    pub steer: Option<Steer>,
    pub quirks: &'static [Quirk],
}

/// What yolo changes, beyond the replies to permission requests.
pub enum Yolo {
    RepliesOnly,
    Flag(&'static str),
    Variable(&'static str),
    /// Config options and their values. The agent is read-only without them.
    Settings(&'static [(&'static str, &'static str)]),
}

#[derive(PartialEq)]
pub enum Model {
    /// The agent takes its model from its own config.
    Fixed,
    Flag(&'static str),
    /// The config option of the model category, or `session/set_model` if there is none.
    Setting,
    /// `session/set_model`, which the spec has dropped, or the config option if the agent has too.
    Legacy,
}

#[derive(PartialEq)]
pub enum Effort {
    Fixed,
    Flag(&'static str),
    Setting,
}

/// The private method that takes a supplement.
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
    IgnoresMcp,
    /// A refusal with no output on a resumed turn means that the session is lost.
    RefusesLostSession,
    /// Some builds read the prompt from `content`.
    PromptAsContent,
    /// Questions for a person arrive as permission requests.
    AsksThroughPermissions,
    /// The prompt count holds the cache reads, with or without a total that shows it.
    InputHoldsCache,
    /// Wants `authenticate` even when it is logged in.
    XaiLogin,
    /// Codes in the folder named in `_meta`, not in `cwd`.
    ProjectDirInMeta,
    /// A process that has just left may still hold the session.
    SlowUnlock,
    /// Only `initialize` tells its version.
    VersionInHandshake,
    /// Some builds have a shell only if the client runs their commands.
    NeedsClientTerminal,
    UsageInKimiFiles,
}

impl Vendor {
    pub fn of(request: &Request) -> &'static Self {
        VENDORS
            .iter()
            .find(|vendor| vendor.id == request.adapter)
            .unwrap_or(&GENERIC)
    }

    pub fn has(&self, quirk: Quirk) -> bool {
        self.quirks.contains(&quirk)
    }
}

const GENERIC: Vendor = Vendor {
    id: "acp",
    header: "any ACP agent",
    binary: None,
    min_version: None,
    credential: None,
    args: "",
    last_arg: None,
    acp_word: None,
    reserved: "",
    option: Some((
        "plan_mode",
        OptionKind::Text,
        "The id of a mode that you know to be read-only, for plan",
    )),
    yolo: Yolo::RepliesOnly,
    model: Model::Setting,
    effort: Effort::Setting,
    reopen: None,
    steer: None,
    quirks: &[],
};

/// What most vendors share: an `acp` subcommand, `session/set_model`, and no choice of effort.
const fn vendor(id: &'static str, binary: &'static str, header: &'static str) -> Vendor {
    Vendor {
        id,
        header,
        binary: Some(binary),
        args: "acp",
        acp_word: Some("acp"),
        reserved: "acp",
        option: None,
        model: Model::Legacy,
        effort: Effort::Fixed,
        ..GENERIC
    }
}

const fn qoder(id: &'static str, binary: &'static str, header: &'static str) -> Vendor {
    Vendor {
        args: "--acp",
        acp_word: Some("--acp"),
        reserved: "--acp acp --yolo",
        yolo: Yolo::Flag("--yolo"),
        reopen: Some(RESUME),
        ..vendor(id, binary, header)
    }
}

pub static VENDORS: &[Vendor] = &[
    GENERIC,
    Vendor {
        yolo: Yolo::Variable("HERMES_YOLO_MODE"),
        effort: Effort::Setting,
        reopen: Some(RESUME),
        quirks: &[
            Quirk::ModelInNewSession,
            Quirk::UnadvertisedMcp,
            Quirk::RefusesLostSession,
        ],
        ..vendor("hermes", "hermes", "hermes acp")
    },
    Vendor {
        effort: Effort::Setting,
        reopen: Some(RESUME),
        quirks: &[Quirk::NeedsClientTerminal, Quirk::UsageInKimiFiles],
        ..vendor("kimi", "kimi", "kimi acp")
    },
    Vendor {
        args: "acp --profile balanced --planner auto --sandbox-network auto --sandbox-bash auto --workspace-only",
        reserved: "acp --model= --profile= --planner= --sandbox-network= --sandbox-bash= --workspace-only",
        effort: Effort::Setting,
        reopen: Some(RESUME),
        quirks: &[Quirk::AsksThroughPermissions],
        ..vendor("reasonix", "reasonix", "reasonix acp")
    },
    Vendor {
        credential: Some("KIRO_API_KEY"),
        reserved: "acp -a --trust-all-tools --trust-tools=",
        yolo: Yolo::Flag("--trust-all-tools"),
        reopen: Some(LOAD),
        steer: Some(Steer {
            method: "_session/steer",
            text_field: "message",
            id_field: None,
        }),
        quirks: &[Quirk::PromptAsContent],
        ..vendor("kiro", "kiro-cli", "kiro-cli acp")
    },
    Vendor {
        credential: Some("QODER_PERSONAL_ACCESS_TOKEN"),
        ..qoder("qoder", "qodercli", "qodercli --acp")
    },
    qoder("qoderclicn", "qoderclicn", "qoderclicn --acp"),
    Vendor {
        args: "acp serve",
        reserved: "acp serve -y --yolo -p --print --output-format= --permission-mode=",
        yolo: Yolo::Flag("--yolo"),
        reopen: Some(LOAD),
        ..vendor("traecli", "traecli", "traecli acp serve")
    },
    Vendor {
        min_version: Some("0.2.89"),
        credential: Some("XAI_API_KEY"),
        args: "--no-auto-update agent",
        last_arg: Some("stdio"),
        acp_word: Some("stdio"),
        reserved: "agent stdio headless serve leader --always-approve --yolo --no-auto-update --no-alt-screen \
                   -p --print --single= --output-format= --permission-mode= -m= --model= --reasoning-effort= \
                   --effort= -r= --resume= -c --continue -s= --session-id= --system-prompt-override= --cwd= \
                   -w=? --worktree=? --ref= --fork-session",
        yolo: Yolo::Flag("--always-approve"),
        effort: Effort::Flag("--effort"),
        reopen: Some(LOAD),
        steer: Some(Steer {
            method: "_x.ai/interject",
            text_field: "text",
            id_field: Some("interjectionId"),
        }),
        quirks: &[Quirk::XaiLogin, Quirk::InputHoldsCache],
        ..vendor("grok", "grok", "grok agent stdio")
    },
    Vendor {
        min_version: Some("2.0.1"),
        reserved: "acp --workspace=",
        option: Some((
            "workspace",
            OptionKind::Path,
            "QwenPaw's own workspace: its skills, memory and config",
        )),
        // Its `session/set_model` rewrites the user's saved config.
        model: Model::Fixed,
        reopen: Some(LOAD),
        quirks: &[Quirk::ProjectDirInMeta],
        ..vendor("qwenpaw", "qwenpaw", "qwenpaw acp")
    },
    Vendor {
        min_version: Some("0.1.2"),
        reserved: "acp login --region= -h --help",
        model: Model::Fixed,
        ..vendor("mcode", "mcode", "mcode acp")
    },
    Vendor {
        min_version: Some("0.3.10"),
        reserved: "acp --auth-setup --remote -h --help",
        yolo: Yolo::Settings(&[("permission", "full-access"), ("mode", "agent")]),
        effort: Effort::Setting,
        reopen: Some(LOAD),
        quirks: &[Quirk::SlowUnlock, Quirk::VersionInHandshake],
        ..vendor("dim", "dim", "dim acp")
    },
    Vendor {
        min_version: Some("3000.3.22"),
        reserved: "acp --yolo --permission-mode= --auto-approve --approval-mode= -p --print --mode= \
                   --output-format= --model=",
        model: Model::Flag("--model"),
        reopen: Some(LOAD),
        ..vendor("devin", "devin", "devin acp")
    },
    Vendor {
        min_version: Some("0.8.0"),
        reserved: "acp login auth --login --auth -h --help --agent= --agent-alias=",
        option: Some((
            "agent_alias",
            OptionKind::Text,
            "Which of the agents in ZeroClaw's config to run",
        )),
        model: Model::Fixed,
        quirks: &[Quirk::IgnoresMcp, Quirk::AsksThroughPermissions],
        ..vendor("zeroclaw", "zeroclaw", "zeroclaw acp")
    },
];
