//! Doing the steps that an adapter describes. Each is bounded, and none outlives its use.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsFd;

use std::time::Duration;

use super::Run;
use super::http_step::Call;
use super::venue::Venue;
use crate::adapter::contract::{Command, Step, StepResult, Task};
use crate::adapter::powers::Confined;
use crate::base::bounds::Bounds;
use crate::base::text;
use crate::plan::{Invocation, Spec};
use crate::process::{Child, Program};
use crate::store::RunDir;
use crate::store::documents::{StepLine, StepTime};

/// How much a step may give its adapter.
pub(super) const OUTPUT_LIMIT: usize = 8 << 20;
/// How much of the end of one step's output the run's record keeps, and how much of all steps'.
const RECORDED_LIMIT: usize = 256 << 10;
const RECORD_LIMIT: u64 = 4 << 20;

/// What steps run with.
pub struct Steps<'a> {
    spec: &'a Spec,
    venue: &'a Venue,
    invocation: &'a Invocation,
    bounds: Bounds,
}

impl<'a> Steps<'a> {
    pub(super) fn new(
        run: &'a Run,
        venue: &'a Venue,
        invocation: &'a Invocation,
        bounds: Bounds,
    ) -> Self {
        Self {
            spec: &run.spec,
            venue,
            invocation,
            bounds,
        }
    }

    /// Ends the steps that are under way, and fails any later ones.
    pub fn stop(&self) {
        self.bounds.cancel.request();
    }

    /// Does the steps in order, and skips those after a failed one. Side servers end with the list.
    pub fn perform(&self, steps: &[Step<Confined>], when: StepTime) -> Vec<StepResult> {
        let mut servers = Vec::new();
        let mut results: Vec<StepResult> = Vec::new();
        for step in steps {
            let output = match results.iter().find(|result| result.output.is_err()) {
                Some(failed) => Err(format!("skipped, since `{}` failed", failed.name)),
                None if self.bounds.is_cancelled() => Err("it was stopped".into()),
                None => self.perform_one(step, &mut servers),
            };
            self.record(step, when, &output);
            results.push(self.masked_result(step, output));
        }
        results
    }

    /// It only serves `adapter test --from-run`, so a failure to write it does no harm.
    fn record(&self, step: &Step<Confined>, when: StepTime, output: &Result<String, String>) {
        let secrets = &self.spec.secrets;
        let kept =
            |words: &String| text::tail(&secrets.hide_lines(words), RECORDED_LIMIT).to_owned();
        let line = StepLine {
            name: secrets.hide(&step.name).into_owned(),
            when,
            output: output.as_ref().ok().map(kept),
            error: output.as_ref().err().map(kept),
        };
        let run_dir = &self.spec.site.run;
        if run_dir.size(RunDir::STEPS) < RECORD_LIMIT {
            let _ = run_dir.append_json(RunDir::STEPS, &line);
        }
    }

    fn masked_result(&self, step: &Step<Confined>, output: Result<String, String>) -> StepResult {
        let secrets = &self.spec.secrets;
        let output = match output {
            Ok(text) => Ok(secrets.refer_lines(&text).into_owned()),
            Err(reason) => Err(text::one_line(&secrets.hide(&reason), 500)),
        };
        let how = output.as_ref().err().map_or("done", String::as_str);
        tracing::debug!("step {}: {how}", text::printable(&step.name));
        StepResult {
            name: step.name.clone(),
            output,
        }
    }

    fn perform_one(
        &self,
        step: &Step<Confined>,
        servers: &mut Vec<Child>,
    ) -> Result<String, String> {
        match &step.task {
            Task::Run(command) => self.run(command, step.timeout),
            Task::Serve(command) => {
                servers.push(self.serve(command)?);
                Ok(String::new())
            }
            Task::Http(http) => {
                let loopback = self.invocation.request.loopback.as_ref();
                let call = Call {
                    http,
                    venue: self.venue,
                    loopback: loopback.ok_or("there is no free loopback port")?,
                    secrets: &self.spec.secrets,
                };
                call.make(&self.bounds.at_most(step.timeout), servers)
            }
            Task::ReadFile(path) => read_end(&self.reachable(path)?)
                .map_err(|error| format!("cannot read {}: {error}", path.display())),
            Task::ListDir(path) => list(&self.reachable(path)?)
                .map_err(|_| format!("{} is not a folder", path.display())),
            Task::Refused(reason) => Err(reason.clone()),
        }
    }

    /// The path as the host has it, unless a link is in the way.
    fn reachable(&self, path: &Confined) -> Result<Confined, String> {
        let on_the_host = self.venue.host_path(path);
        on_the_host.resolve()?;
        Ok(on_the_host)
    }

    fn run(&self, command: &Command, limit: Duration) -> Result<String, String> {
        let program = self.program(command)?;
        let bounds = self.bounds.at_most(limit);
        let finished = if command.ends_at_first_line {
            self.venue.runner.run_to_first_line(&program, &bounds)
        } else {
            self.venue.runner.run(&program, &bounds)
        };
        finished.map_err(|problem| problem.to_string())?.output()
    }

    fn serve(&self, command: &Command) -> Result<Child, String> {
        let program = self.program(command)?;
        let null = File::options().read(true).write(true).open("/dev/null");
        let null = null.map_err(|error| error.to_string())?;
        Child::start(&self.venue.runner, &program, [null.as_fd(); 3])
            .map_err(|problem| problem.to_string())
    }

    fn program(&self, command: &Command) -> Result<Program, String> {
        let mut environment = self.invocation.environment.clone();
        environment
            .apply(&command.env, &self.spec.secrets)
            .map_err(|problem| problem.message)?;
        let executable = self.invocation.executable.clone();
        Ok(Program {
            path: executable.map_err(|problem| problem.message)?,
            args: [self.spec.agent.prefix.as_slice(), &command.args].concat(),
            env: environment.variables,
            dir: self.spec.site.workspace.clone(),
            ..Program::default()
        })
    }
}

fn list(path: &Confined) -> io::Result<String> {
    let names = path.open_folder()?.names().join("\n");
    Ok(text::tail(&names, OUTPUT_LIMIT).into())
}

/// A file's text. Of a long one it is the end, from the start of a line, so that no secret is cut.
fn read_end(path: &Confined) -> io::Result<String> {
    let mut file = path.open_file()?;
    let skipped = file.metadata()?.len().saturating_sub(OUTPUT_LIMIT as u64);
    file.seek(SeekFrom::Start(skipped))?;
    let mut bytes = Vec::new();
    file.take(OUTPUT_LIMIT as u64).read_to_end(&mut bytes)?;

    let mut start = 0;
    if skipped > 0 {
        start = memchr::memchr(b'\n', &bytes).map_or(bytes.len(), |newline| newline + 1);
    }
    Ok(String::from_utf8_lossy(&bytes[start..]).into_owned())
}
