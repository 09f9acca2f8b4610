//! Each vendor's keys and hosts, and what changes when its agent is confined.

use paseka_adapter::{Agent, Launch, Request};

/// Lists of hosts are separated by spaces.
pub struct Access {
    /// What a login of the agent's own needs.
    hosts: &'static str,
    needless_hosts: &'static str,
    keys: &'static [Key],
    /// The variables that a confined agent is given, with their values.
    confined_variables: &'static [(&'static str, &'static str)],
    /// The flags that it is given, before any subcommand.
    pub confined_flags: &'static [&'static str],
}

pub struct Key {
    variable: &'static str,
    hosts: &'static str,
    /// The variables that can send the key elsewhere.
    base_urls: &'static [&'static str],
}

pub const UNKNOWN: Access = Access {
    hosts: "",
    needless_hosts: "",
    keys: &[],
    confined_variables: &[],
    confined_flags: &[],
};

pub const HERMES: Access = Access {
    hosts: "portal.nousresearch.com inference-api.nousresearch.com",
    needless_hosts: "models.dev hermes-agent.nousresearch.com",
    keys: &[
        Key {
            variable: "OPENROUTER_API_KEY",
            hosts: "openrouter.ai",
            base_urls: &["OPENROUTER_BASE_URL"],
        },
        Key {
            variable: "ANTHROPIC_API_KEY",
            hosts: "api.anthropic.com",
            base_urls: &["ANTHROPIC_BASE_URL"],
        },
    ],
    ..UNKNOWN
};

pub const KIMI: Access = Access {
    hosts: "api.kimi.com auth.kimi.com api.kimi.ai auth.kimi.ai",
    needless_hosts: "telemetry-logs.kimi.com code.kimi.com code.kimi.ai",
    keys: &[Key {
        variable: "KIMI_MODEL_API_KEY",
        hosts: "api.moonshot.ai",
        base_urls: &["KIMI_MODEL_BASE_URL"],
    }],
    confined_variables: &[
        ("KIMI_DISABLE_TELEMETRY", "1"),
        ("KIMI_CODE_NO_AUTO_UPDATE", "1"),
    ],
    ..UNKNOWN
};

pub const GROK: Access = Access {
    hosts: "cli-chat-proxy.grok.com auth.x.ai",
    needless_hosts: "api.mixpanel.com",
    keys: &[Key {
        variable: "XAI_API_KEY",
        hosts: "api.x.ai",
        base_urls: &["GROK_XAI_API_BASE_URL", "GROK_MODELS_BASE_URL"],
    }],
    confined_variables: &[
        ("GROK_SANDBOX", "off"),
        ("GROK_BACKEND_SEARCH", "0"),
        ("GROK_MANAGED_MCPS_ENABLED", "0"),
        ("GROK_MANAGED_MCP_GATEWAY_TOOLS_ENABLED", "0"),
        ("GROK_TELEMETRY_ENABLED", "0"),
        ("GROK_TELEMETRY_TRACE_UPLOAD", "0"),
    ],
    confined_flags: &["--disable-web-search"],
};

pub const KIRO: Access = Access {
    hosts: "prod.us-east-1.auth.desktop.kiro.dev oidc.us-east-1.amazonaws.com",
    needless_hosts: "telemetry.us-east-1.kiro.dev telemetry.eu-central-1.kiro.dev \
                     client-telemetry.us-east-1.amazonaws.com prod.download.cli.kiro.dev \
                     desktop-release.q.us-east-1.amazonaws.com",
    keys: &[Key {
        variable: "KIRO_API_KEY",
        hosts: "runtime.us-east-1.kiro.dev runtime.eu-central-1.kiro.dev \
                management.us-east-1.kiro.dev management.eu-central-1.kiro.dev \
                q.us-east-1.amazonaws.com q.eu-central-1.amazonaws.com",
        base_urls: &[],
    }],
    ..UNKNOWN
};

pub const QODER: Access = Access {
    hosts: "*.qoder.sh",
    keys: &[Key {
        variable: "QODER_PERSONAL_ACCESS_TOKEN",
        hosts: "openapi.qoder.sh",
        base_urls: &[],
    }],
    ..UNKNOWN
};

pub const QODER_CN: Access = Access {
    hosts: "openapi.qoder.com.cn gateway.qoder.com.cn",
    ..UNKNOWN
};

impl Access {
    pub fn declare(&self, mut agent: Agent) -> Agent {
        agent = agent.hosts(self.hosts).needless_hosts(self.needless_hosts);
        for key in self.keys {
            agent = agent.credential(key.variable);
            agent = agent.key_hosts(key.variable, key.hosts);
            for base_url in key.base_urls {
                agent = agent.base_url(base_url, key.variable);
            }
        }
        for (variable, _) in self.confined_variables {
            agent = agent.may_set(variable);
        }
        agent
    }

    pub fn apply(&self, request: &Request, launch: &mut Launch) {
        if !request.confined {
            return;
        }
        for &(variable, value) in self.confined_variables {
            launch.set_env(variable, value);
        }

        // Naming the key in use keeps the other providers' hosts closed.
        let is_set = |key: &&Key| request.has_variable(key.variable);
        let set_keys: Vec<&Key> = self.keys.iter().filter(is_set).collect();
        if let [only] = set_keys.as_slice() {
            launch.credential = Some(only.variable.into());
        }
    }

    /// The variable of the agent's key, if it has just one.
    pub fn only_credential(&self) -> Option<&'static str> {
        match self.keys {
            [only] => Some(only.variable),
            _ => None,
        }
    }
}
