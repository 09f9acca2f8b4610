//! One row for each adapter id.

use paseka_adapter::{OptionKind, Request};

use crate::sandbox;
use crate::vendor::{
    ConfigValue, Effort, Model, Quirk, SESSION_LOAD, SESSION_RESUME, Steer, Vendor, VendorOption,
    Yolo,
};

pub fn vendor_of(request: &Request) -> &'static Vendor {
    VENDORS
        .iter()
        .find(|vendor| vendor.id == request.adapter)
        .unwrap_or(&GENERIC)
}

/// The id for any agent that has no row of its own. The bee gives the command.
const GENERIC: Vendor = Vendor {
    id: "acp",
    header: "any ACP agent",
    binary: None,
    min_version: None,
    tested_version: None,
    acts_unasked: None,
    access: sandbox::UNKNOWN,
    args: "",
    last_arg: None,
    acp_arg: None,
    reserved: "",
    option: Some(VendorOption {
        name: "plan_mode",
        kind: OptionKind::Text,
        about: "The id of a mode that you know to be read-only, for plan",
    }),
    yolo: Yolo::RepliesOnly,
    model: Model::Setting,
    effort: Effort::Setting,
    resume_method: None,
    steer: None,
    quirks: &[],
};

/// What most vendors share: an `acp` subcommand, `session/set_model`, and no choice of effort.
const fn common(id: &'static str, binary: &'static str, header: &'static str) -> Vendor {
    Vendor {
        id,
        header,
        binary: Some(binary),
        args: "acp",
        acp_arg: Some("acp"),
        reserved: "acp",
        option: None,
        model: Model::LegacyMethod,
        effort: Effort::Fixed,
        ..GENERIC
    }
}

const fn qoder(id: &'static str, binary: &'static str, header: &'static str) -> Vendor {
    Vendor {
        args: "--acp",
        acp_arg: Some("--acp"),
        reserved: "--acp acp --yolo",
        yolo: Yolo::Flag("--yolo"),
        resume_method: Some(SESSION_RESUME),
        ..common(id, binary, header)
    }
}

pub static VENDORS: &[Vendor] = &[
    Vendor {
        acts_unasked: Some("may edit files and run commands (it depends on the agent)"),
        ..GENERIC
    },
    Vendor {
        tested_version: Some("0.19.0"),
        acts_unasked: Some("runs commands that it does not take for dangerous"),
        access: sandbox::HERMES,
        yolo: Yolo::Variable("HERMES_YOLO_MODE"),
        effort: Effort::Setting,
        resume_method: Some(SESSION_RESUME),
        quirks: &[
            Quirk::ModelInNewSession,
            Quirk::UnadvertisedMcp,
            Quirk::RefusesLostSession,
            Quirk::GivesUpOnStderr,
            Quirk::ShowsCommands,
        ],
        ..common("hermes", "hermes", "hermes acp")
    },
    Vendor {
        tested_version: Some("2.1.0"),
        acts_unasked: Some("edits files in a git repository"),
        access: sandbox::KIMI,
        effort: Effort::Setting,
        resume_method: Some(SESSION_RESUME),
        quirks: &[Quirk::NeedsClientTerminal, Quirk::KimiSessionFiles],
        ..common("kimi", "kimi", "kimi acp")
    },
    Vendor {
        args: "acp --profile balanced --planner auto --sandbox-network auto \
               --sandbox-bash auto --workspace-only",
        reserved: "acp --model= --profile= --planner= --sandbox-network= \
                   --sandbox-bash= --workspace-only",
        effort: Effort::Setting,
        resume_method: Some(SESSION_RESUME),
        quirks: &[Quirk::AsksThroughPermissions],
        ..common("reasonix", "reasonix", "reasonix acp")
    },
    Vendor {
        access: sandbox::KIRO,
        reserved: "acp -a --trust-all-tools --trust-tools=",
        yolo: Yolo::Flag("--trust-all-tools"),
        resume_method: Some(SESSION_LOAD),
        steer: Some(Steer {
            method: "_session/steer",
            text_field: "message",
            id_field: None,
        }),
        quirks: &[Quirk::PromptAsContent],
        ..common("kiro", "kiro-cli", "kiro-cli acp")
    },
    Vendor {
        access: sandbox::QODER,
        ..qoder("qoder", "qodercli", "qodercli --acp")
    },
    Vendor {
        access: sandbox::QODER_CN,
        ..qoder("qoderclicn", "qoderclicn", "qoderclicn --acp")
    },
    Vendor {
        args: "acp serve",
        reserved: "acp serve -y --yolo -p --print --output-format= --permission-mode=",
        yolo: Yolo::Flag("--yolo"),
        resume_method: Some(SESSION_LOAD),
        ..common("traecli", "traecli", "traecli acp serve")
    },
    Vendor {
        min_version: Some("0.2.89"),
        tested_version: Some("1.0.41"),
        access: sandbox::GROK,
        args: "--no-auto-update agent",
        last_arg: Some("stdio"),
        acp_arg: Some("stdio"),
        reserved: "agent stdio headless serve leader --always-approve --yolo --no-auto-update \
                   --no-alt-screen -p --print --single= --output-format= --permission-mode= \
                   -m= --model= --reasoning-effort= --effort= -r= --resume= -c --continue \
                   -s= --session-id= --system-prompt-override= --cwd= -w=? --worktree=? --ref= \
                   --fork-session",
        yolo: Yolo::Flag("--always-approve"),
        effort: Effort::Flag("--effort"),
        resume_method: Some(SESSION_LOAD),
        steer: Some(Steer {
            method: "_x.ai/interject",
            text_field: "text",
            id_field: Some("interjectionId"),
        }),
        quirks: &[
            Quirk::XaiLogin,
            Quirk::InputIncludesCache,
            Quirk::ShowsCommands,
        ],
        ..common("grok", "grok", "grok agent stdio")
    },
    Vendor {
        min_version: Some("2.0.1"),
        reserved: "acp --workspace=",
        option: Some(VendorOption {
            name: "workspace",
            kind: OptionKind::Path,
            about: "QwenPaw's own workspace: its skills, memory and config",
        }),
        // Its `session/set_model` rewrites the user's saved config.
        model: Model::Fixed,
        resume_method: Some(SESSION_LOAD),
        quirks: &[Quirk::ProjectDirInMeta],
        ..common("qwenpaw", "qwenpaw", "qwenpaw acp")
    },
    Vendor {
        min_version: Some("0.1.2"),
        reserved: "acp login --region= -h --help",
        model: Model::Fixed,
        ..common("mcode", "mcode", "mcode acp")
    },
    Vendor {
        min_version: Some("0.3.10"),
        reserved: "acp --auth-setup --remote -h --help",
        yolo: Yolo::Settings(&[
            ConfigValue {
                id: "permission",
                value: "full-access",
            },
            ConfigValue {
                id: "mode",
                value: "agent",
            },
        ]),
        effort: Effort::Setting,
        resume_method: Some(SESSION_LOAD),
        quirks: &[Quirk::SlowUnlock, Quirk::VersionInHandshake],
        ..common("dim", "dim", "dim acp")
    },
    Vendor {
        min_version: Some("3000.3.22"),
        reserved: "acp --yolo --permission-mode= --auto-approve --approval-mode= -p --print \
                   --mode= --output-format= --model=",
        model: Model::Flag("--model"),
        resume_method: Some(SESSION_LOAD),
        ..common("devin", "devin", "devin acp")
    },
    Vendor {
        min_version: Some("0.8.0"),
        reserved: "acp login auth --login --auth -h --help --agent= --agent-alias=",
        option: Some(VendorOption {
            name: "agent_alias",
            kind: OptionKind::Text,
            about: "Which of the agents in ZeroClaw's config to run",
        }),
        model: Model::Fixed,
        quirks: &[Quirk::IgnoresMcp, Quirk::AsksThroughPermissions],
        ..common("zeroclaw", "zeroclaw", "zeroclaw acp")
    },
];
