//! Whoever chooses arguments chooses what runs, so nothing that a guest returns is used unchecked.

use std::ops::Deref;
use std::path::Path;
use std::time::Duration;

use super::contract::{Change, Command, Launch, Request, Stdin, Step, Task, Variable};
use super::powers::{self, Confined, Power};
use super::{Descriptor, Fault};
use crate::base::problem::Problem;
use crate::base::text::clip;
use crate::secret::Secrets;

/// Linux refuses one argument or variable of 128 KiB or more.
const WORD_LIMIT: usize = (128 << 10) - 1;
/// macOS has room for 1 MiB of arguments and variables together.
const ARGV_LIMIT: usize = 768 << 10;
pub const MOST_STEPS: usize = 64;
const LONGEST_STEP: Duration = Duration::from_secs(60);
const MOST_FILES: usize = 32;
const FILE_LIMIT: usize = 64 << 20;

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
        self.rest(launch)
            .map(Checked)
            .map_err(|fault| Fault(self.secrets.hide(&fault).into_owned()).of(&self.agent.id))
    }

    /// These faults may well be the user's: a long prompt, or a secret in one.
    fn argv(&self, args: &[String]) -> Result<(), Problem> {
        let id = &self.agent.id;
        if let Some(name) = args.iter().find_map(|arg| self.secrets.find(arg)) {
            return Err(Problem::new(format!(
                "the adapter `{id}` would put the secret {name} on the command line"
            ))
            .hint("take the secret out of the prompt, the params and the extra arguments"));
        }
        fits(args).map_err(|fault| {
            Problem::new(format!("the command line from the adapter `{id}` {fault}"))
                .hint("if this agent takes its prompt as an argument, put the text in a file and name the file in the prompt")
        })
    }

    fn rest(&self, launch: Launch) -> Result<Launch<Confined>, String> {
        self.variables(&launch.env)?;
        let mut declared = self.agent.credentials();
        let credential = match launch.credential {
            Some(name) if declared.any(|declared| declared == name) => Some(name),
            Some(name) => {
                return Err(format!(
                    "it asks for the credential `{}`, which it did not declare",
                    clip(&name, 80)
                ));
            }
            None => declared
                .next()
                .filter(|_| declared.next().is_none())
                .map(String::from),
        };
        if launch.before.len() + launch.beside.len() > MOST_STEPS || launch.files.len() > MOST_FILES
        {
            return Err(format!(
                "it asks for more than {MOST_STEPS} steps or {MOST_FILES} files"
            ));
        }
        let mut files = Vec::new();
        for (path, content) in launch.files {
            let private = Confined::below(&self.request.private_dir, &path);
            if content.text.len() > FILE_LIMIT
                || (private.is_none() && self.secrets.find(&content.text).is_some())
            {
                return Err(format!(
                    "the file {} is too large, or holds a secret outside the private folder",
                    clip(&path.to_string_lossy(), 200)
                ));
            }
            files.push((
                private.map_or_else(|| self.declared_path(&path, true), Ok)?,
                content,
            ));
        }
        let steps = |steps: Vec<Step>| {
            steps
                .into_iter()
                .map(|step| self.step(step))
                .collect::<Result<Vec<_>, _>>()
        };
        let warning = |warning: &String| clip(&self.secrets.hide(warning), 1024).into_owned();
        Ok(Launch {
            args: launch.args,
            env: launch.env,
            credential,
            files,
            stdin: if self.request.mode == super::contract::Mode::Afk {
                launch.stdin
            } else {
                Stdin::Empty
            },
            structured: launch.structured,
            can_emit_events: launch.can_emit_events,
            limits: launch.limits,
            before: steps(launch.before)?,
            beside: steps(launch.beside)?,
            warnings: launch.warnings.iter().take(32).map(warning).collect(),
        })
    }

    pub fn step(&self, step: Step) -> Result<Step<Confined>, String> {
        let name = clip(&self.secrets.hide(&step.name), 80).into_owned();
        let needs = |power: Power| match self.request.command {
            Some(_) => Err(format!(
                "its step `{name}` is not allowed beside a bee's own command"
            )),
            None if self.agent.powers.contains(&power) => Ok(()),
            None => Err(format!(
                "its step `{name}` needs the power `{power}`, which it did not declare"
            )),
        };
        let command = |command: Command| {
            needs(Power::RunSteps)?;
            self.argv(&command.args)
                .map_err(|problem| problem.message)?;
            self.variables(&command.env).map(|()| command)
        };
        let readable = |path: &Path| {
            let own = [&self.request.private_dir, &self.request.run_dir]
                .into_iter()
                .find_map(|dir| Confined::below(dir, path));
            own.map_or_else(|| self.declared_path(path, false), Ok)
        };
        let task = match step.task {
            Task::Run(run) => Task::Run(command(run)?),
            Task::Serve(serve) => Task::Serve(command(serve)?),
            Task::Http(http) => {
                needs(Power::Loopback)?;
                let plain = |text: &str| {
                    text.len() < 2048 && text.bytes().all(|byte| byte.is_ascii_graphic())
                };
                if !http.path.starts_with('/') || !plain(&http.path) || !plain(&http.method) {
                    return Err(format!("its step `{name}` has a malformed method or path"));
                }
                Task::Http(http)
            }
            Task::ReadFile(path) => Task::ReadFile(readable(&path)?),
            Task::ListDir(path) => Task::ListDir(readable(&path)?),
            Task::Unknown(reason) => Task::Unknown(reason),
        };
        Ok(Step {
            name,
            task,
            timeout: step.timeout.min(LONGEST_STEP),
        })
    }

    fn variables(&self, variables: &[Variable]) -> Result<(), String> {
        if variables.len() > 256 {
            return Err("it changes more than 256 variables".into());
        }
        for Variable { name, change } in variables {
            let unset = *change == Change::Unset;
            powers::check_variable(name.strip_suffix('*').filter(|_| unset).unwrap_or(name))?;
            let allows = |power: &Power| match power {
                Power::Set(pattern) => !unset && powers::covers(pattern, name),
                Power::Unset(pattern) => unset && powers::covers(pattern, name),
                _ => false,
            };
            if !self.agent.powers.iter().any(allows) {
                return Err(format!(
                    "it changes the variable `{}`, which it did not declare",
                    clip(name, 80)
                ));
            }
            if let Change::Set(value) | Change::MergeJson(value) = change {
                fits(&[format!("{name}={}", value.text)])
                    .map_err(|fault| format!("its variable `{name}` {fault}"))?;
            }
        }
        Ok(())
    }

    fn declared_path(&self, path: &Path, write: bool) -> Result<Confined, String> {
        let covered = self
            .agent
            .powers
            .iter()
            .find_map(|power| match (power, write) {
                (Power::Write(declared), true) | (Power::Read(declared), false) => {
                    Confined::declared(
                        declared,
                        path,
                        &self.request.workspace,
                        self.request.home.as_deref(),
                    )
                }
                _ => None,
            });
        let verb = if write { "write" } else { "read" };
        covered.ok_or_else(|| {
            format!(
                "it would {verb} {}, which is outside the paths that it declared",
                clip(&path.to_string_lossy(), 200)
            )
        })
    }
}

/// Whether the kernel would take these words.
pub fn fits(words: &[String]) -> Result<(), String> {
    if words.iter().any(|word| word.contains('\0')) {
        Err("has a NUL character".into())
    } else if let Some(long) = words.iter().find(|word| word.len() > WORD_LIMIT) {
        Err(format!(
            "has a word of {} bytes, and the system allows 128 KiB",
            long.len()
        ))
    } else if words.iter().map(|word| word.len() + 9).sum::<usize>() > ARGV_LIMIT {
        Err(format!("is over {} KiB in all", ARGV_LIMIT >> 10))
    } else {
        Ok(())
    }
}

/// A session id comes from the agent, and later goes on a command line.
pub fn is_session_id(id: &str) -> bool {
    !id.is_empty() && id.len() <= 1024 && !id.starts_with('-') && !id.contains(char::is_control)
}
