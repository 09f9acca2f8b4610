//! What an adapter knows about a launch.

use crate::pair::lookup;
use crate::wire::{self, StepResult};
use crate::{Loopback, McpServer, Mode, Pair, Resume, SystemPrompt, uuid_v4};

/// All that an adapter knows about a launch. Paths are absolute.
///
/// In a native test, start from `Request::default()` and set the fields that matter.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// Which of the component's ids is asked.
    pub adapter: String,
    /// A person drives the agent on a terminal. Otherwise it is one unattended task.
    pub chat: bool,
    /// The bee's own command line. The host then runs that and ignores the launch's arguments.
    pub command: Option<Vec<String>>,
    /// The task.
    pub prompt: String,
    /// The system prompt, unless it is empty.
    pub system_prompt: Option<SystemPrompt>,
    /// The model id, with aliases resolved.
    pub model: Option<String>,
    /// The reasoning effort, as the user wrote it.
    pub reasoning: Option<String>,
    /// Run without asking a human. Never on together with `plan`.
    pub yolo: bool,
    /// Change nothing.
    pub plan: bool,
    /// Commands that may run without asking, such as `npm test`. Each also allows further
    /// arguments, and never a second command. There are none with `yolo` or `plan`.
    pub allow: Vec<String>,
    /// A JSON Schema for the last answer. The prompt asks for it already, and the host checks it.
    /// Give it to an agent that has a flag for that, and make the JSON the outcome's text.
    pub output_schema: Option<String>,
    /// The US dollars that this launch may still spend.
    pub budget_usd: Option<f64>,
    /// The folder of the skills that the system prompt offers. It is outside the workspace, so an
    /// agent that asks before it reads there needs a rule for it.
    pub skills_dir: Option<String>,
    /// The host can wait or fall back. So do not sit out a used-up plan or a wait of over a
    /// minute: settle at once, and fail with the cause.
    pub stop_at_limit: bool,
    /// The declared options that are set. See [`Request::option`].
    pub options: Vec<Pair>,
    /// The user's further arguments, without reserved flags. The adapter must place them.
    pub extra_args: Vec<String>,
    /// `None` leaves the agent its own MCP servers; an empty list means no servers.
    pub mcp_servers: Option<Vec<McpServer>>,
    /// The session to continue.
    pub resume: Option<Resume>,
    /// What to tell an agent whose history was lost in the middle of a resume.
    pub continuity_notice: Option<String>,
    /// The agent's working directory.
    pub workspace: String,
    /// The run's record. It outlives the run.
    pub run_dir: String,
    /// A folder for files that may hold secrets. It is deleted after the run.
    pub private_dir: String,
    /// The user's home folder.
    pub home: Option<String>,
    /// The config file that the user chose for the agent.
    pub config_file: Option<String>,
    /// A port and a password, for an adapter with the loopback power.
    pub loopback: Option<Loopback>,
    /// A shell command for the agent's hooks, if the adapter has the hooks feature. What it reads
    /// on stdin comes to [`Session::hook`](crate::Session::hook), and it prints the reply.
    pub hook_command: Option<String>,
    /// The host's id for this run.
    pub run_id: String,
    /// A title for the agent's session. It is the run's id unless the caller chose one.
    pub thread_name: String,
    /// The user asked for the agent's plain output.
    pub raw: bool,
    /// The user may send supplements.
    pub steerable: bool,
    /// The agent will run as uid 0.
    pub root: bool,
    /// The agent will run in the host's sandbox, with a private home. It should then turn off a
    /// sandbox of its own, and tools that reach the web through its provider.
    pub confined: bool,
    /// The executable is a wrapper, not the vendor's own.
    pub wrapped: bool,
    /// The agent's version, where the host knows it.
    pub agent_version: Option<[u64; 3]>,
    /// The run's time limit.
    pub timeout_ms: Option<u64>,
    /// Unix time when the launch was planned.
    pub now_ms: u64,
    /// Random bits, the same throughout one launch.
    pub seed: u128,
    /// `linux` or `macos`.
    pub os: String,
    /// Those of the variables named in the adapter's powers that are set.
    variables: Vec<String>,
    /// The results of the `before` steps that the host has done.
    steps: Vec<StepResult>,
}

impl Request {
    /// The value of an option.
    pub fn option(&self, name: &str) -> Option<&str> {
        lookup(&self.options, name)
    }

    /// Whether a boolean option is on.
    pub fn option_on(&self, name: &str) -> bool {
        is_on(&self.options, name)
    }

    /// The agent's id for the session to continue.
    pub fn resume_id(&self) -> Option<&str> {
        let resume = self.resume.as_ref()?;
        Some(&resume.session_id)
    }

    /// The session's id, for an agent that lets its launcher choose one: the id to resume, or a new
    /// UUID. A bee's own command has an id only if it gives one to any of `flags`.
    pub fn chosen_session_id(&self, flags: &[&str]) -> Option<String> {
        if self.command.is_some() {
            let id = self.first_command_flag(flags)?;
            // A flag such as `--resume` may stand without a value, just before the next flag.
            if id.starts_with('-') {
                return None;
            }
            return Some(id.into());
        }

        match self.resume_id() {
            Some(id) => Some(id.into()),
            None => Some(uuid_v4(self.seed)),
        }
    }

    /// What an earlier run of this session stored with
    /// [`Output::remember`](crate::Output::remember).
    pub fn memo(&self, key: &str) -> Option<&str> {
        let resume = self.resume.as_ref()?;
        lookup(&resume.memo, key)
    }

    /// The file that holds the system prompt, if there is one.
    pub fn system_file(&self) -> Option<&str> {
        let system = self.system_prompt.as_ref()?;
        Some(&system.path)
    }

    /// The system prompt, a newline and the task, for an agent that takes only one text.
    pub fn joined_prompt(&self) -> String {
        self.joined_with("\n")
    }

    /// As [`Request::joined_prompt`], with another separator. A resumed session has the system
    /// prompt in its history already, and gets only the task.
    pub fn joined_with(&self, separator: &str) -> String {
        let Some(system) = &self.system_prompt else {
            return self.prompt.clone();
        };

        if self.resume.is_some() {
            self.prompt.clone()
        } else if self.prompt.is_empty() {
            system.text.clone()
        } else {
            [&system.text, separator, &self.prompt].concat()
        }
    }

    /// Whether `allow` covers a shell command that the agent asks to run. A command with anything in
    /// it that a shell would act on, beyond quotes, is never covered.
    pub fn allows(&self, command: &str) -> bool {
        crate::allow::covers(&self.allow, command)
    }
    /// Whether a variable named in the adapter's powers is set.
    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|variable| variable == name)
    }

    /// The output of a `before` step, or why it failed. `None` until the host has done the step.
    pub fn step(&self, name: &str) -> Option<Result<&str, &str>> {
        let step = self.steps.iter().rfind(|step| step.name == name)?;
        Some(step.output.as_deref().map_err(String::as_str))
    }

    /// The value of a flag in the bee's own command line, given as `--flag v` or `--flag=v`.
    pub fn command_flag(&self, flag: &str) -> Option<&str> {
        let mut words = self.command.as_deref()?.iter();
        while let Some(word) = words.next() {
            let Some(rest) = word.strip_prefix(flag) else {
                continue;
            };
            if rest.is_empty() {
                return words.next().map(String::as_str);
            }
            if let Some(value) = rest.strip_prefix('=') {
                return Some(value);
            }
        }
        None
    }

    /// As [`Request::command_flag`], for the first of `flags` that has a value.
    pub(crate) fn first_command_flag(&self, flags: &[&str]) -> Option<&str> {
        flags.iter().find_map(|flag| self.command_flag(flag))
    }
}

impl From<wire::Request> for Request {
    fn from(wire: wire::Request) -> Self {
        let params = &wire.params;
        let facts = &wire.facts;

        Self {
            chat: wire.mode == Mode::Chat,
            model: text(params, "model"),
            reasoning: text(params, "reasoning"),
            yolo: is_on(params, "yolo"),
            plan: is_on(params, "plan"),
            allow: params
                .iter()
                .filter(|pair| pair.key == "allow")
                .map(|pair| pair.value.clone())
                .collect(),
            output_schema: text(facts, "output-schema"),
            skills_dir: text(facts, "skills-dir"),
            budget_usd: lookup(facts, "budget-usd").and_then(|dollars| dollars.parse().ok()),
            stop_at_limit: is_on(facts, "stop-at-limit"),
            continuity_notice: text(facts, "continuity-notice"),
            home: text(facts, "home"),
            config_file: text(facts, "config-file"),
            hook_command: text(facts, "hook-command"),
            run_id: text(facts, "run-id").unwrap_or_default(),
            thread_name: text(facts, "thread-name").unwrap_or_default(),
            os: text(facts, "os").unwrap_or_default(),
            raw: is_on(facts, "raw"),
            steerable: is_on(facts, "steerable"),
            root: is_on(facts, "root"),
            confined: is_on(facts, "confined"),
            wrapped: is_on(facts, "wrapped"),
            agent_version: version(facts, "agent-version"),
            timeout_ms: number(facts, "timeout-ms"),
            now_ms: number(facts, "now-ms").unwrap_or(0),
            seed: hex_number(facts, "seed").unwrap_or(0),
            adapter: wire.adapter,
            command: wire.command,
            prompt: wire.prompt,
            system_prompt: wire.system_prompt,
            options: wire.options,
            extra_args: wire.extra_args,
            mcp_servers: wire.mcp_servers,
            resume: wire.resume,
            workspace: wire.workspace,
            run_dir: wire.run_dir,
            private_dir: wire.private_dir,
            loopback: wire.loopback,
            variables: wire.variables,
            steps: wire.steps,
        }
    }
}

fn text(pairs: &[Pair], key: &str) -> Option<String> {
    lookup(pairs, key).map(String::from)
}

fn is_on(pairs: &[Pair], key: &str) -> bool {
    lookup(pairs, key) == Some("true")
}

fn number(pairs: &[Pair], key: &str) -> Option<u64> {
    lookup(pairs, key)?.parse().ok()
}

fn hex_number(pairs: &[Pair], key: &str) -> Option<u128> {
    let digits = lookup(pairs, key)?;
    u128::from_str_radix(digits, 16).ok()
}

fn version(pairs: &[Pair], key: &str) -> Option<[u64; 3]> {
    let mut parts = lookup(pairs, key)?.split('.');
    let major = parts.next()?.parse().ok()?;
    let minor = parts.next()?.parse().ok()?;
    let patch = parts.next()?.parse().ok()?;
    Some([major, minor, patch])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resumed_session_is_not_given_the_system_prompt_again() {
        let system = SystemPrompt {
            text: "system".into(),
            path: "/system.txt".into(),
        };
        let mut request = Request {
            prompt: "task".into(),
            system_prompt: Some(system),
            ..Request::default()
        };
        assert_eq!(request.joined_prompt(), "system\ntask");

        request.resume = Some(Resume {
            session_id: "s".into(),
            memo: Vec::new(),
        });
        assert_eq!(request.joined_prompt(), "task");
    }

    #[test]
    fn a_flag_of_a_custom_command_is_found_in_both_spellings() {
        let command =
            ["x", "--mode-other", "a", "--mode", "json", "--format=text"].map(String::from);
        let request = Request {
            command: Some(command.into()),
            ..Request::default()
        };
        assert_eq!(request.command_flag("--mode"), Some("json"));
        assert_eq!(request.command_flag("--format"), Some("text"));
        assert_eq!(request.command_flag("--form"), None);
    }
}
