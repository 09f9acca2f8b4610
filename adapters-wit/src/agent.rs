//! Building what `describe` returns.

use crate::wire::{Arity, OptionSpec, ReservedFlag};
use crate::{Agent, Pair};

/// A bee's param that an adapter may map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Param {
    /// Which model to run.
    Model,
    /// Run without asking a human.
    Yolo,
    /// Change nothing. List it only if the agent enforces that.
    Plan,
    /// The reasoning effort.
    Reasoning,
    /// Commands that may run without `yolo`. See [`Request::allow`](crate::Request::allow).
    Allow,
}

impl Param {
    fn wire_name(self) -> &'static str {
        match self {
            Self::Model => "model",
            Self::Yolo => "yolo",
            Self::Plan => "plan",
            Self::Reasoning => "reasoning",
            Self::Allow => "allow",
        }
    }
}

/// Something that an adapter can do, or needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// The interactive mode.
    Chat,
    /// Continuing a chat.
    ChatResume,
    /// Continuing an unattended run.
    Resume,
    /// Supplements to a live turn.
    Steer,
    /// MCP servers.
    Mcp,
    /// The agent's config file can be chosen.
    Config,
    /// `--raw` gives the agent's plain output.
    Raw,
    /// Token counts are reported.
    Usage,
    /// The system prompt goes before the prompt.
    JoinedPrompt,
    /// A bee must set `command`.
    NeedsCommand,
    /// A bee may have no prompt.
    OptionalPrompt,
    /// The host must find out the agent's version first.
    NeedsVersion,
    /// The agent's hooks can call the session. See
    /// [`Request::hook_command`](crate::Request::hook_command).
    Hooks,
    /// The agent itself keeps to [`Request::budget_usd`](crate::Request::budget_usd).
    Budget,
}

impl Feature {
    fn wire_name(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::ChatResume => "chat-resume",
            Self::Resume => "resume",
            Self::Steer => "steer",
            Self::Mcp => "mcp",
            Self::Config => "config",
            Self::Raw => "raw",
            Self::Usage => "usage",
            Self::JoinedPrompt => "joined-prompt",
            Self::NeedsCommand => "needs-command",
            Self::OptionalPrompt => "optional-prompt",
            Self::NeedsVersion => "needs-version",
            Self::Hooks => "hooks",
            Self::Budget => "budget",
        }
    }
}

/// The type of an option's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OptionKind {
    /// Any text.
    Text,
    /// Read it with [`Request::option_on`](crate::Request::option_on).
    Bool,
    /// A whole number, not negative.
    Integer,
    /// Arrives absolute.
    Path,
    /// Arrives in milliseconds.
    Duration,
    /// One of these words.
    OneOf(&'static [&'static str]),
}

impl OptionKind {
    fn wire_name(self) -> &'static str {
        match self {
            Self::Text | Self::OneOf(_) => "text",
            Self::Bool => "bool",
            Self::Integer => "integer",
            Self::Path => "path",
            Self::Duration => "duration",
        }
    }

    /// An empty list allows every value of the type.
    fn allowed_values(self) -> Vec<String> {
        match self {
            Self::OneOf(values) => values.iter().map(|&value| value.into()).collect(),
            _ => Vec::new(),
        }
    }
}

impl Agent {
    /// An id with the adapter's own version, and nothing else yet.
    pub fn new(id: &str, version: &str) -> Self {
        Self {
            id: id.into(),
            aliases: Vec::new(),
            version: version.into(),
            header: id.into(),
            binary: None,
            min_version: None,
            tested_version: None,
            params: Vec::new(),
            options: Vec::new(),
            features: Vec::new(),
            reserved: Vec::new(),
            powers: Vec::new(),
            extra: Vec::new(),
        }
    }

    /// Adds another name for the id.
    pub fn alias(mut self, alias: &str) -> Self {
        self.aliases.push(alias.into());
        self
    }

    /// The start of the command line as a user would know it, such as `mytool run (json)`.
    pub fn header(mut self, header: &str) -> Self {
        self.header = header.into();
        self
    }

    /// The default executable: a bare name.
    pub fn binary(mut self, name: &str) -> Self {
        self.binary = Some(name.into());
        self
    }

    /// Another name of the executable, which only this agent has. The host takes it in place of
    /// [`Agent::binary`] where it is on `PATH`.
    pub fn prefer_binary(mut self, name: &str) -> Self {
        self.extra.push(Pair::new("preferred-binary", name));
        self
    }

    /// What the agent does without asking even when `yolo` is off, as a phrase such as
    /// `edits files and runs commands`. `paseka init` and `paseka doctor` tell the user.
    pub fn acts_unasked(mut self, what: &str) -> Self {
        self.extra.push(Pair::new("acts-unasked", what));
        self
    }

    /// A boolean option without which the agent cannot run unattended. `paseka init` turns it on
    /// in the bees that it writes.
    pub fn starter_option(mut self, name: &str) -> Self {
        self.extra.push(Pair::new("starter-option", name));
        self
    }

    /// The oldest version of the agent that works.
    pub fn min_version(mut self, version: &str) -> Self {
        self.min_version = Some(version.into());
        self
    }

    /// The newest version of the real agent that the adapter was tested against.
    pub fn tested_version(mut self, version: &str) -> Self {
        self.tested_version = Some(version.into());
        self
    }

    /// For an id with no binary of its own: the real agents that it was tested against.
    pub fn tested_with(mut self, agents: &str) -> Self {
        self.extra.push(Pair::new("tested-with", agents));
        self
    }

    /// Adds params that have an effect.
    pub fn params(mut self, params: &[Param]) -> Self {
        for param in params {
            self.params.push(param.wire_name().into());
        }
        self
    }

    /// Adds features.
    pub fn features(mut self, features: &[Feature]) -> Self {
        for feature in features {
            self.features.push(feature.wire_name().into());
        }
        self
    }

    /// Adds a key that `params.options` accepts.
    pub fn option(mut self, name: &str, kind: OptionKind, about: &str) -> Self {
        self.options.push(OptionSpec {
            name: name.into(),
            kind: kind.wire_name().into(),
            about: about.into(),
            values: kind.allowed_values(),
        });
        self
    }

    /// Adds flags that users may not pass, separated by spaces. `--name=` takes a value, `--name=?`
    /// may take one, and any other word is a switch or a subcommand.
    pub fn reserved(mut self, flags: &str) -> Self {
        for flag in flags.split_whitespace() {
            self.reserved.push(parse_reserved_flag(flag));
        }
        self
    }

    /// The power to set a variable. A final `*` makes a prefix.
    pub fn may_set(self, name: &str) -> Self {
        self.add_power("set", name)
    }

    /// The power to remove a variable. A final `*` makes a prefix.
    pub fn may_unset(self, name: &str) -> Self {
        self.add_power("unset", name)
    }

    /// The power to know whether a variable is set.
    /// See [`Request::has_variable`](crate::Request::has_variable).
    pub fn may_see(self, name: &str) -> Self {
        self.add_power("see", name)
    }

    /// A variable that holds the agent's key. The host hands it on, and masks its value.
    pub fn credential(self, name: &str) -> Self {
        self.add_power("credential", name)
    }

    /// Hosts that the agent needs with a login of its own, separated by spaces. A sandbox allows
    /// them. Each is a name or `*.name`, with an optional port.
    pub fn hosts(self, hosts: &str) -> Self {
        self.add_extra_for_each("host", "", hosts)
    }

    /// The hosts to which one of its [credentials](Agent::credential) belongs. A sandbox allows them
    /// when that key is the one in use, and sends the key nowhere else.
    pub fn key_hosts(self, credential: &str, hosts: &str) -> Self {
        self.add_extra_for_each("key-host", &format!("{credential} "), hosts)
    }

    /// A variable by which a user sends the agent to another endpoint, and the credentials that go
    /// there too, separated by spaces.
    pub fn base_url(self, variable: &str, credentials: &str) -> Self {
        self.add_extra_for_each("base-url", &format!("{variable} "), credentials)
    }

    /// For an agent that ignores `HTTPS_PROXY`. A sandbox also names its proxy in this variable,
    /// whose name must end in `_PROXY`.
    pub fn proxy_variable(self, name: &str) -> Self {
        self.add_extra_for_each("proxy-variable", "", name)
    }
    /// Hosts that the agent calls and does well without, such as those for telemetry. A sandbox
    /// refuses them without alarming the user.
    pub fn needless_hosts(self, hosts: &str) -> Self {
        self.add_extra_for_each("needless-host", "", hosts)
    }
    /// The power to write a path in the workspace, or in the home folder after `~/`.
    /// A final `/` covers all below it.
    pub fn may_write(self, path: &str) -> Self {
        self.add_power("write", path)
    }

    /// The power to read a path, spelt as for [`Agent::may_write`].
    pub fn may_read(self, path: &str) -> Self {
        self.add_power("read", path)
    }

    /// The power to run the same executable again, as a step.
    pub fn may_run_steps(self) -> Self {
        self.add_power("steps", "run")
    }

    /// The power to be given a loopback port, and to make HTTP requests to it.
    pub fn may_use_loopback(self) -> Self {
        self.add_power("steps", "loopback")
    }

    fn add_extra_for_each(mut self, key: &str, start: &str, words: &str) -> Self {
        for word in words.split_whitespace() {
            self.extra.push(Pair::new(key, format!("{start}{word}")));
        }
        self
    }
    fn add_power(mut self, kind: &str, value: &str) -> Self {
        self.powers.push(Pair::new(kind, value));
        self
    }
}

fn parse_reserved_flag(flag: &str) -> ReservedFlag {
    let (name, arity) = match flag.split_once('=') {
        Some((name, "?")) => (name, Arity::Optional),
        Some((name, _)) => (name, Arity::Required),
        None => (flag, Arity::None),
    };
    ReservedFlag {
        name: name.into(),
        arity,
    }
}
