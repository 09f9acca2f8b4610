//! Whoever chooses arguments chooses what runs, so nothing that a guest returns is used unchecked.

use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use super::contract::{
    Change, Command, File, Http, Launch, Mode, Request, Stdin, Step, Task, Variable,
};
use super::powers::{self, Confined, Power};
use super::{Descriptor, Fault};
use crate::base::problem::{Kind, Problem};
use crate::base::text::clip;
use crate::secret::Secrets;

/// Linux refuses one argument or variable of 128 KiB or more.
pub const WORD_LIMIT: usize = (128 << 10) - 1;
/// macOS has room for 1 MiB of arguments and variables together.
const ARGV_LIMIT: usize = 768 << 10;
pub const MOST_STEPS: usize = 64;
const LONGEST_STEP: Duration = Duration::from_secs(60);
const MOST_FILES: usize = 32;
const FILE_LIMIT: usize = 64 << 20;
const MOST_VARIABLES: usize = 256;
const MOST_WARNINGS: usize = 32;

/// The host holds text back from this file while it could be the start of a secret. A guest that
/// could read it, in any run's folder, could guess a secret byte by byte.
const TRANSCRIPT: &str = "messages.ndjson";
/// The other files of its own run in which the host stores what the guest gave it.
const MADE_FROM_GUEST_OUTPUT: [&str; 6] = [
    "meta.json",
    "plan.json",
    "result.json",
    "session.json",
    "status.json",
    "transcript.ndjson",
];

/// A launch that passed the checks. Only this can be started.
#[derive(Clone, Debug, PartialEq)]
pub struct Checked(Launch<Confined>);

impl Deref for Checked {
    type Target = Launch<Confined>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// What one launch's adapter may do.
pub struct Rules<'a> {
    pub agent: &'a Descriptor,
    pub request: &'a Request,
    pub secrets: &'a Secrets,
}

impl Rules<'_> {
    pub fn launch(&self, mut launch: Launch) -> Result<Checked, Problem> {
        if self.request.command.is_some() {
            launch.args.clear();
        }
        self.argv(&launch.args)?;
        match self.beyond_argv(launch) {
            Ok(launch) => Ok(Checked(launch)),
            Err(fault) => Err(Fault::guest(self.secrets.hide(&fault)).of(&self.agent.id)),
        }
    }

    /// These faults may well be the user's: a long prompt, or a secret in one.
    fn argv(&self, args: &[String]) -> Result<(), Problem> {
        let id = &self.agent.id;
        if let Some(name) = args.iter().find_map(|arg| self.secrets.find_withheld(arg)) {
            let message =
                format!("the adapter `{id}` would put the secret {name} on the command line");
            let hint = "take the secret out of the prompt, the params and the extra arguments";
            return Err(Problem::new(message).hint(hint));
        }
        if let Err(fault) = fits(args) {
            let message = format!("the command line from the adapter `{id}` {fault}");
            let hint = "if this agent takes its prompt as an argument, put the text in a file and \
                name the file in the prompt";
            return Err(Problem::of(Kind::TooLarge, message).hint(hint));
        }
        Ok(())
    }

    fn beyond_argv(&self, launch: Launch) -> Result<Launch<Confined>, String> {
        self.variables(&launch.env)?;
        let credential = self.credential(launch.credential)?;
        let step_count = launch.before.len() + launch.beside.len();
        if step_count > MOST_STEPS || launch.files.len() > MOST_FILES {
            return Err(format!(
                "it asks for more than {MOST_STEPS} steps or {MOST_FILES} files"
            ));
        }

        let mut files = Vec::new();
        for file in launch.files {
            files.push(self.file(file)?);
        }
        let stdin = match self.request.mode {
            Mode::Afk => launch.stdin,
            Mode::Interactive => Stdin::Empty,
        };
        Ok(Launch {
            args: launch.args,
            env: launch.env,
            credential,
            files,
            stdin,
            structured: launch.structured,
            can_emit_events: launch.can_emit_events,
            limits: launch.limits,
            before: self.steps(launch.before)?,
            beside: self.steps(launch.beside)?,
            warnings: self.warnings(&launch.warnings),
        })
    }

    /// An adapter that names none gets its credential if it declares exactly one.
    fn credential(&self, asked: Option<String>) -> Result<Option<String>, String> {
        let declared: Vec<&str> = self.agent.credentials().collect();
        match (asked, declared.as_slice()) {
            (Some(name), _) if declared.contains(&name.as_str()) => Ok(Some(name)),
            (Some(name), _) => Err(format!(
                "it asks for the credential `{}`, which it did not declare",
                clip(&name, 80)
            )),
            (None, [only]) => Ok(Some(only.to_string())),
            (None, _) => Ok(None),
        }
    }

    fn file(&self, File { path, content }: File) -> Result<File<Confined>, String> {
        let private = Confined::below(&self.request.private_dir, &path);
        let exposes_a_secret =
            private.is_none() && self.secrets.find_withheld(&content.text).is_some();
        if content.text.len() > FILE_LIMIT || exposes_a_secret {
            return Err(format!(
                "the file {} is too large, or holds a secret outside the private folder",
                shown(&path)
            ));
        }
        let path = match private {
            Some(path) => path,
            None => self.declared_path(&path, Access::Write)?,
        };
        Ok(File { path, content })
    }

    fn warnings(&self, all: &[String]) -> Vec<String> {
        let mut kept = Vec::new();
        for warning in all.iter().take(MOST_WARNINGS) {
            kept.push(self.secrets.hide_and_clip(warning, 1024));
        }
        if all.len() > MOST_WARNINGS {
            let omitted = all.len() - MOST_WARNINGS;
            kept.push(format!(
                "{omitted} more warnings about the launch are left out"
            ));
        }
        kept
    }

    fn steps(&self, steps: Vec<Step>) -> Result<Vec<Step<Confined>>, String> {
        steps.into_iter().map(|step| self.step(step)).collect()
    }

    pub fn step(&self, step: Step) -> Result<Step<Confined>, String> {
        let name = self.secrets.hide_and_clip(&step.name, 80);
        let task = match step.task {
            Task::Run(command) => Task::Run(self.command(&name, command)?),
            Task::Serve(command) => Task::Serve(self.command(&name, command)?),
            Task::Http(http) => Task::Http(self.http(&name, http)?),
            Task::ReadFile(path) if self.is_hosts_own(&path) => {
                Task::Refused(format!("an adapter may not read {}", shown(&path)))
            }
            Task::ReadFile(path) => Task::ReadFile(self.readable(&path)?),
            Task::ListDir(path) => Task::ListDir(self.readable(&path)?),
            Task::Refused(reason) => Task::Refused(reason),
        };
        Ok(Step {
            name,
            task,
            timeout: step.timeout.min(LONGEST_STEP),
        })
    }

    fn require_power(&self, step: &str, power: Power) -> Result<(), String> {
        if self.request.command.is_some() {
            return Err(format!(
                "its step `{step}` is not allowed beside a bee's own command"
            ));
        }
        if !self.agent.powers.contains(&power) {
            return Err(format!(
                "its step `{step}` needs the power `{power}`, which it did not declare"
            ));
        }
        Ok(())
    }

    fn command(&self, step: &str, command: Command) -> Result<Command, String> {
        self.require_power(step, Power::RunSteps)?;
        self.argv(&command.args)
            .map_err(|problem| problem.message)?;
        self.variables(&command.env)?;
        Ok(command)
    }

    fn http(&self, step: &str, http: Http) -> Result<Http, String> {
        self.require_power(step, Power::Loopback)?;
        let is_plain =
            |text: &str| text.len() < 2048 && text.bytes().all(|byte| byte.is_ascii_graphic());
        if !http.path.starts_with('/') || !is_plain(&http.path) || !is_plain(&http.method) {
            return Err(format!("its step `{step}` has a malformed method or path"));
        }
        Ok(http)
    }

    fn is_hosts_own(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        let is_in_the_run_dir = path.parent() == Some(&self.request.run_dir);
        let is_a_record = MADE_FROM_GUEST_OUTPUT
            .iter()
            .any(|own| name.eq_ignore_ascii_case(own));
        name.eq_ignore_ascii_case(TRANSCRIPT) || (is_in_the_run_dir && is_a_record)
    }

    fn readable(&self, path: &Path) -> Result<Confined, String> {
        for own_dir in [&self.request.private_dir, &self.request.run_dir] {
            if let Some(confined) = Confined::below(own_dir, path) {
                return Ok(confined);
            }
        }
        self.declared_path(path, Access::Read)
    }

    fn variables(&self, variables: &[Variable]) -> Result<(), String> {
        if variables.len() > MOST_VARIABLES {
            return Err(format!("it changes more than {MOST_VARIABLES} variables"));
        }
        for variable in variables {
            self.variable(variable)?;
        }
        Ok(())
    }

    fn variable(&self, Variable { name, change }: &Variable) -> Result<(), String> {
        let unsets = *change == Change::Unset;
        let plain_name = match name.strip_suffix('*') {
            Some(prefix) if unsets => prefix,
            _ => name,
        };
        powers::check_variable(plain_name)?;

        let allows = |power: &Power| match power {
            Power::Set(pattern) => !unsets && powers::covers(pattern, name),
            Power::Unset(pattern) => unsets && powers::covers(pattern, name),
            _ => false,
        };
        if !self.agent.powers.iter().any(allows) {
            let name = clip(name, 80);
            return Err(format!(
                "it changes the variable `{name}`, which it did not declare"
            ));
        }
        if let Change::Set(value) | Change::MergeJson(value) = change {
            let assignment = format!("{name}={}", value.text);
            fits(&[assignment]).map_err(|fault| format!("its variable `{name}` {fault}"))?;
        }
        Ok(())
    }

    fn declared_path(&self, path: &Path, access: Access) -> Result<Confined, String> {
        let Request {
            workspace, home, ..
        } = self.request;
        for power in &self.agent.powers {
            let declared = match (power, access) {
                (Power::Write(declared), Access::Write) | (Power::Read(declared), Access::Read) => {
                    declared
                }
                _ => continue,
            };
            if let Some(confined) = Confined::declared(declared, path, workspace, home.as_deref()) {
                return Ok(confined);
            }
        }
        let verb = match access {
            Access::Read => "read",
            Access::Write => "write",
        };
        Err(format!(
            "it would {verb} {}, which is outside the paths that it declared",
            shown(path)
        ))
    }
}

#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
}

fn shown(path: &Path) -> String {
    clip(&path.to_string_lossy(), 200).into_owned()
}

/// Whether the kernel would take these words.
pub fn fits(words: &[String]) -> Result<(), String> {
    if words.iter().any(|word| word.contains('\0')) {
        return Err("has a NUL character".into());
    }
    if let Some(long) = words.iter().find(|word| word.len() > WORD_LIMIT) {
        return Err(format!(
            "has a word of {} bytes, and the system allows 128 KiB",
            long.len()
        ));
    }
    // Each word also takes a NUL and a pointer.
    let total: usize = words.iter().map(|word| word.len() + 9).sum();
    if total > ARGV_LIMIT {
        return Err(format!("is over {} KiB in all", ARGV_LIMIT >> 10));
    }
    Ok(())
}

/// A session id comes from the agent, and later goes on a command line.
pub fn is_session_id(id: &str) -> bool {
    !id.is_empty() && id.len() <= 1024 && !id.starts_with('-') && !id.contains(char::is_control)
}
