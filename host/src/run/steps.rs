//! Doing the steps that an adapter describes. Each is bounded, and none outlives its use.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use crate::adapter::contract::{Command, Http, Loopback, Step, StepResult, Task};
use crate::adapter::powers::Confined;
use crate::base::{duration, files, text};
use crate::plan::LaunchPlan;
use crate::plan::merge::environment::Environment;
use crate::process::{Child, Event, Program, poll};

/// How much a step may give its adapter.
const OUTPUT_LIMIT: u64 = 8 << 20;
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// A server that is still starting may accept a request and never answer it.
const TRY_LIMIT: Duration = Duration::from_secs(3);

/// What steps run with.
pub struct Steps<'a> {
    pub plan: &'a LaunchPlan,
    pub executable: &'a PathBuf,
    pub environment: &'a Environment,
    /// Set when the results are no longer wanted.
    pub unwanted: &'a AtomicBool,
    /// No step runs past this.
    pub deadline: Option<Instant>,
}

impl Steps<'_> {
    /// Does the steps in order, and skips those after a failed one. Side servers end with the list.
    pub fn perform(&self, steps: &[Step<Confined>]) -> Vec<StepResult> {
        let (mut servers, mut results) = (Vec::new(), Vec::<StepResult>::new());
        for step in steps {
            let output = match results.iter().find(|result| result.output.is_err()) {
                Some(failed) => Err(format!("skipped, since `{}` failed", failed.name)),
                None if self.unwanted.load(Ordering::SeqCst) => Err("it was stopped".into()),
                None => self.one(step, &mut servers),
            };
            let secrets = &self.plan.secrets;
            let output = output
                .map(|text| secrets.refer_lines(&text).into_owned())
                .map_err(|reason| text::one_line(&secrets.hide(&reason), 500));
            tracing::debug!(
                "step {}: {}",
                text::printable(&step.name),
                output.as_ref().map_or_else(String::as_str, |_| "done")
            );
            results.push(StepResult {
                name: step.name.clone(),
                output,
            });
        }
        results
    }

    fn one(&self, step: &Step<Confined>, servers: &mut Vec<Child>) -> Result<String, String> {
        let limit = self.deadline.map_or(step.timeout, |deadline| {
            step.timeout
                .min(deadline.saturating_duration_since(Instant::now()))
        });
        match &step.task {
            Task::Run(command) => {
                let finished = self.plan.runner.run_with(
                    &self.program(command)?,
                    limit,
                    self.unwanted,
                    None,
                    None,
                );
                finished.map_err(|problem| problem.to_string())?.output()
            }
            Task::Serve(command) => {
                let mut server =
                    Child::new(&self.plan.runner).map_err(|problem| problem.to_string())?;
                let null = File::options()
                    .read(true)
                    .write(true)
                    .open("/dev/null")
                    .map_err(|error| error.to_string())?;
                server
                    .start(&self.program(command)?, [null.as_fd(); 3])
                    .map_err(|error| error.to_string())?;
                servers.push(server);
                Ok(String::new())
            }
            Task::Http(http) => self.http(
                http,
                self.plan
                    .request
                    .loopback
                    .as_ref()
                    .ok_or("there is no free loopback port")?,
                limit,
                servers,
            ),
            Task::ReadFile(path) => read_end(&path.resolve()?)
                .map_err(|error| format!("cannot read {}: {error}", path.display())),
            Task::ListDir(path) => {
                let dir = Some(path.resolve()?)
                    .filter(|dir| dir.is_dir())
                    .ok_or_else(|| format!("{} is not a folder", path.display()))?;
                Ok(text::tail(&files::names(&dir).join("\n"), OUTPUT_LIMIT as usize).into())
            }
            Task::Unknown(reason) => Err(reason.clone()),
        }
    }

    fn program(&self, command: &Command) -> Result<Program, String> {
        let mut environment = self.environment.clone();
        environment
            .apply(&command.env, &self.plan.secrets)
            .map_err(|problem| problem.message)?;
        let args = self
            .plan
            .prefix
            .iter()
            .chain(&command.args)
            .cloned()
            .collect();
        Ok(Program {
            path: self.executable.clone(),
            args,
            env: environment.variables,
            dir: self.plan.site.workspace.clone(),
            ..Program::default()
        })
    }

    fn http(
        &self,
        http: &Http,
        loopback: &Loopback,
        limit: Duration,
        servers: &mut [Child],
    ) -> Result<String, String> {
        // The request must reach that port and nothing else: no proxy, no redirect, and so no TLS.
        crate::base::tls::install();
        let client = reqwest::blocking::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .tls_certs_only([]);
        let (client, secrets) = (
            client.build().map_err(|error| error.to_string())?,
            &self.plan.secrets,
        );
        let method = reqwest::Method::from_bytes(http.method.as_bytes())
            .map_err(|error| error.to_string())?;
        let deadline = Instant::now() + limit;
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let mut request = client.request(
                method.clone(),
                format!("http://127.0.0.1:{}{}", loopback.port, http.path),
            );
            request = request.timeout(if http.retry {
                left.min(TRY_LIMIT)
            } else {
                left
            });
            if let Some(user) = &http.user {
                request = request.basic_auth(user, Some(secrets.expand(&loopback.password, false)));
            }
            if let Some(body) = &http.body {
                request = request
                    .header("content-type", "application/json")
                    .body(secrets.expand(&body.text, body.json));
            }
            let failure = match request.send() {
                Ok(response) if response.status().is_success() => {
                    let mut body = Vec::new();
                    response
                        .take(OUTPUT_LIMIT)
                        .read_to_end(&mut body)
                        .map_err(|error| error.to_string())?;
                    return Ok(String::from_utf8_lossy(&body).into_owned());
                }
                Ok(response) => format!("HTTP {}", response.status()),
                Err(error) if error.is_timeout() => "no answer".into(),
                Err(_) => "no connection".into(),
            };
            if let Some(reason) = servers.iter_mut().find_map(ended) {
                return Err(format!("the side server ended: {reason}"));
            }
            if !http.retry || self.unwanted.load(Ordering::SeqCst) {
                return Err(failure);
            }
            if Instant::now() + RETRY_PAUSE > deadline {
                return Err(format!("{failure} within {}", duration::format(limit)));
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }
}

/// Why a side server is no longer there, if it is not.
fn ended(server: &mut Child) -> Option<String> {
    let events = poll(&[(server.as_fd(), PollFlags::IN)], Some(Duration::ZERO))[0]
        .then(|| server.events())?;
    events.into_iter().find_map(|event| match event {
        Event::Started(_) => None,
        Event::NotStarted(reason) => Some(reason),
        Event::Exited(exit) => Some(exit.to_string()),
        Event::Gone { .. } => Some("it is gone".into()),
    })
}

/// A file's text. Of a long one it is the end, from the start of a line, so that no secret is cut.
fn read_end(path: &std::path::Path) -> std::io::Result<String> {
    let (mut file, metadata) = files::open_regular(path)?;
    let (skipped, mut bytes) = (metadata.len().saturating_sub(OUTPUT_LIMIT), Vec::new());
    file.seek(SeekFrom::Start(skipped))?;
    file.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    let start = if skipped > 0 {
        memchr::memchr(b'\n', &bytes).map_or(bytes.len(), |end| end + 1)
    } else {
        0
    };
    Ok(String::from_utf8_lossy(&bytes[start..]).into_owned())
}
