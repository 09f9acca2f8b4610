//! Each real agent as a bee, pointed at the mock model in `tests/mock`.

use serde_json::Value;

use super::free_port;
use crate::support::*;

#[derive(Clone, Copy)]
pub struct Vendor {
    /// Its name in `agent_env.sh`.
    pub cli: &'static str,
    /// The start of a bee, up to the inside of `params`.
    pub bee: &'static str,
    /// Input, output, cache read and cache write, as served over two steps and as this agent reports them.
    pub tokens: [u64; 4],
}

const ANTHROPIC_WIRE: [u64; 4] = [154, 56, 3008, 518];
const OTHER_WIRES: [u64; 4] = [154, 56, 3008, 0];
pub const CLAUDE: Vendor = Vendor {
    cli: "claude",
    bee: "adapter: claude\nparams:\n  model: claude-sonnet-4-6",
    tokens: ANTHROPIC_WIRE,
};
pub const PI: Vendor = Vendor {
    cli: "pi",
    bee: "adapter: pi\nparams:\n  model: anthropic/claude-sonnet-4-6",
    tokens: ANTHROPIC_WIRE,
};
pub const OPENCODE: Vendor = Vendor {
    cli: "opencode",
    bee: "adapter: opencode\nparams:\n  model: anthropic/claude-sonnet-4-6",
    tokens: ANTHROPIC_WIRE,
};
pub const CODEX: Vendor = Vendor {
    cli: "codex",
    bee: "adapter: codex\nparams:\n  model: gpt-5.5",
    tokens: OTHER_WIRES,
};
pub const GEMINI: Vendor = Vendor {
    cli: "gemini",
    bee: "adapter: gemini\nparams:\n  model: gemini-2.5-pro",
    tokens: OTHER_WIRES,
};
pub const QWEN: Vendor = Vendor {
    cli: "qwen",
    bee: "adapter: qwen\nparams:\n  model: mock-model",
    tokens: OTHER_WIRES,
};
pub const COPILOT: Vendor = Vendor {
    cli: "copilot",
    bee: "adapter: copilot\nparams:\n  model: mock-model",
    tokens: OTHER_WIRES,
};
/// Over ACP, opencode reports only its last request.
pub const OPENCODE_ACP: Vendor = Vendor {
    cli: "opencode",
    bee: "adapter: acp\nextra_args: [acp]\nparams:\n  binary: opencode\n  model: anthropic/claude-sonnet-4-6",
    tokens: [53, 19, 2005, 307],
};
pub const GEMINI_ACP: Vendor = Vendor {
    cli: "gemini",
    bee: "adapter: acp\nextra_args: [--acp, --skip-trust]\nparams:\n  binary: gemini\n  model: gemini-2.5-pro",
    tokens: OTHER_WIRES,
};

pub const OPENCODE_2: Vendor = Vendor {
    cli: "opencode2",
    bee: "adapter: opencodev2\nparams:\n  model: anthropic/claude-sonnet-4-6",
    tokens: ANTHROPIC_WIRE,
};
pub const OMP: Vendor = Vendor {
    cli: "omp",
    bee: "adapter: omp\nparams:\n  model: anthropic/claude-sonnet-4-6",
    tokens: ANTHROPIC_WIRE,
};
pub const KIMI: Vendor = Vendor {
    cli: "kimi",
    bee: "adapter: kimi",
    tokens: OTHER_WIRES,
};
pub const GROK: Vendor = Vendor {
    cli: "grok",
    bee: "adapter: grok",
    tokens: OTHER_WIRES,
};
pub const HERMES: Vendor = Vendor {
    cli: "hermes",
    bee: "adapter: hermes",
    tokens: OTHER_WIRES,
};
pub const OPENCLAW: Vendor = Vendor {
    cli: "openclaw",
    bee: "adapter: openclaw\nparams:\n  model: mock/mock-model",
    tokens: OTHER_WIRES,
};
pub struct Setup {
    pub colony: Colony,
    _model: Running,
}

impl Setup {
    pub fn new(vendor: Vendor, scenario: &str, command: &str) -> Self {
        Self::with_mock(vendor, &["--scenario", scenario, "--command", command])
    }

    pub fn with_mock(vendor: Vendor, mock_args: &[&str]) -> Self {
        let (colony, port, mock) = (
            Colony::new().bee("b", vendor.bee).committed().with_tools(),
            free_port(),
            repository().join("tests/mock"),
        );
        let (script, log) = (mock.join("mock_model.py"), colony.outside("requests"));
        let args = [
            script.to_str().unwrap(),
            "--port",
            &port.to_string(),
            "--log",
            log.to_str().unwrap(),
        ];
        let model = colony.serve("python3", &[&args, mock_args].concat(), port);
        let settings = colony
            .sh(&format!(
                ". '{}/agent_env.sh'; agent_env {} {port}; env",
                mock.display(),
                vendor.cli
            ))
            .ok()
            .stdout;
        let colony = settings
            .lines()
            .filter_map(|line| line.split_once('='))
            .fold(colony, |colony, (name, value)| colony.env(name, value));
        // claude refuses to skip permissions as root, unless it is told that this is a sandbox.
        Self {
            colony: colony.env("IS_SANDBOX", "1"),
            _model: model,
        }
    }

    pub fn requests(&self) -> Vec<Value> {
        ndjson(&std::fs::read_to_string(self.colony.outside("requests")).unwrap_or_default())
    }

    /// Whether one request to the model had all of these.
    pub fn model_saw(&self, parts: &[&str]) -> bool {
        self.requests().iter().any(|request| {
            parts
                .iter()
                .all(|part| request["body"].to_string().contains(part))
        })
    }

    #[track_caller]
    pub fn assert_no_survivor(&self) {
        assert_eq!(
            Vec::from_iter(
                self.colony
                    .survivors()
                    .into_iter()
                    .filter(|process| !process.contains("mock_model.py"))
            ),
            [""; 0]
        );
    }
}
