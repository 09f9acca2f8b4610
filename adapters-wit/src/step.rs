//! Building steps: work that the host does for an adapter.

use crate::wire::{CommandStep, HttpStep, Variable};
use crate::{Change, Pair, Payload, Step, Task, json};

const DEFAULT_TIMEOUT_MS: u32 = 15_000;

impl Step {
    /// Runs the launch's executable with these arguments, and gives its stdout.
    pub fn run(name: &str, args: &[&str]) -> Self {
        Self::new(name, Task::Run(command_step(args)))
    }

    /// As [`Step::run`], for a command that may never exit. It is ended once it has printed a line
    /// that is not blank.
    pub fn run_to_first_line(name: &str, args: &[&str]) -> Self {
        let task = Pair::new("run-to-first-line", json::to_string(&args));
        Self::new(name, Task::Extension(task))
    }

    /// Starts the launch's executable as a side server, until its list of steps ends.
    pub fn serve(name: &str, args: &[&str]) -> Self {
        Self::new(name, Task::Serve(command_step(args)))
    }

    /// Makes one request to the loopback port, and gives the response's body.
    pub fn http(name: &str, method: &str, path: &str, body: Option<Payload>) -> Self {
        let request = HttpStep {
            method: method.into(),
            path: path.into(),
            body,
            user: None,
            retry: false,
        };
        Self::new(name, Task::Http(request))
    }

    /// Gives the text of a file.
    pub fn read_file(name: &str, path: impl Into<String>) -> Self {
        Self::new(name, Task::ReadFile(path.into()))
    }

    /// Gives the names in a folder, sorted, one a line.
    pub fn list_dir(name: &str, path: impl Into<String>) -> Self {
        Self::new(name, Task::ListDir(path.into()))
    }

    /// Replaces the time limit of 15 s.
    pub fn timeout_ms(mut self, ms: u32) -> Self {
        self.timeout_ms = ms;
        self
    }

    /// For `run` and `serve`: sets a variable for this step only.
    pub fn env(mut self, name: &str, value: impl Into<String>) -> Self {
        if let Task::Run(command) | Task::Serve(command) = &mut self.task {
            command.env.push(Variable {
                name: name.into(),
                change: Change::Set(Payload::plain(value)),
            });
        }
        self
    }

    /// For `http`: sends Basic authentication with this name and the loopback password.
    pub fn user(mut self, name: &str) -> Self {
        if let Task::Http(request) = &mut self.task {
            request.user = Some(name.into());
        }
        self
    }

    /// For `http`: tries again until it succeeds or the time is up.
    pub fn retry(mut self) -> Self {
        if let Task::Http(request) = &mut self.task {
            request.retry = true;
        }
        self
    }

    fn new(name: &str, task: Task) -> Self {
        Self {
            name: name.into(),
            task,
            timeout_ms: DEFAULT_TIMEOUT_MS,
        }
    }
}

fn command_step(args: &[&str]) -> CommandStep {
    CommandStep {
        args: args.iter().map(|&arg| arg.into()).collect(),
        env: Vec::new(),
    }
}
