//! One start of the agent, from its spawn until its whole tree is gone.
//!
//! [`Attempt`] decides what is to happen. This file connects it to processes, pipes and the clock.

use std::os::fd::{AsFd, OwnedFd};
use std::sync::mpsc::Sender;
use std::thread::{self, Scope};
use std::time::Duration;
use std::time::Instant;

use super::Run;
use super::files::AdapterFiles;
use super::limit_watch::LimitWatch;
use super::meter::Meter;
use super::pipes::{Got, Pipes, Stream};
use super::recorder::Recorder;
use super::report::AttemptReport;
use super::requests::Waiting;
use super::shared::{Inbox, Note, Reply};
use super::steps::Steps;
use super::venue::Venue;
use crate::adapter::Fault;
use crate::adapter::attempt::{Attempt, Background, Effect, Terms};
use crate::adapter::contract::{Input, Payload, Stdin, Step, StepResult};
use crate::adapter::powers::Confined;
use crate::base::bounds::Bounds;
use crate::base::problem::Problem;
use crate::base::text;
use crate::model::message::Message;
use crate::plan::Invocation;
use crate::plan::spending::Scope as BudgetScope;
use crate::process::{self, Child, Event, Exit, Poll, Program, Role};
use crate::store::documents::StepTime;

/// Once the tree is gone a pipe holds at most 1 MiB. More than this comes from outside the tree.
const DRAIN_READS: usize = 64;

/// How often a run looks at what others have spent, at what its proxy has seen, and for a write that has failed.
const LOOK_AROUND: Duration = Duration::from_secs(1);

/// Runs the agent to its end. An error means that it was not started.
pub(super) fn run(
    run: &Run,
    venue: &Venue,
    invocation: &Invocation,
    inbox: &Inbox,
    recorder: &mut Recorder,
    meter: &mut Meter,
) -> Result<AttemptReport, Problem> {
    let spec = &run.spec;
    let files = AdapterFiles::write(spec, venue, invocation, recorder)?;
    let program = program(run, invocation, &files)?;
    let (pipes, stdio) = open_streams(run, recorder)?;
    recorder.flush();
    let child = Child::start(&venue.runner, &program, stdio.each_ref().map(AsFd::as_fd))?;
    drop(stdio);

    let terms = Terms {
        rules: spec.agent.adapter.rules(&invocation.request, &spec.secrets),
        watchdogs: invocation.watchdogs,
        deadline: run.bounds.deadline,
        structured: invocation.launch.structured,
        steps_taken: invocation.situation.steps.len() + invocation.launch.beside.len(),
    };
    let attempt = Attempt::start(spec.agent.adapter.instantiate(), terms, Instant::now());
    // The attempt says when its steps must end, since a step may be how the agent is cancelled.
    let steps = Steps::new(run, venue, invocation, Bounds::default());

    let report = thread::scope(|scope| {
        let driver = Driver {
            run,
            invocation,
            program: &program,
            inbox,
            recorder,
            meter,
            limit_watch: LimitWatch::default(),
            steps: &steps,
            scope,
            attempt,
            child,
            pipes,
            exit: None,
            clean: false,
            steps_running: 0,
            supplements: Waiting::new(),
            hooks: Waiting::new(),
        };
        driver.drive()
    });
    Ok(report)
}

fn program(run: &Run, invocation: &Invocation, files: &AdapterFiles) -> Result<Program, Problem> {
    let site = &run.spec.site;
    if tracing::enabled!(tracing::Level::DEBUG) {
        let argv = invocation.masked_argv(&run.spec);
        let words: Vec<_> = argv.iter().map(|word| text::clip(word, 120)).collect();
        tracing::debug!("starting {}", text::printable(&text::shell_line(&words)));
    }
    let mut litter = files.paths();
    litter.push(site.private.clone());
    Ok(Program {
        path: invocation.executable.clone()?,
        args: invocation.argv.iter().skip(1).cloned().collect(),
        env: invocation.environment.variables.clone(),
        dir: site.workspace.clone(),
        role: if run.terminal.is_some() {
            Role::OnTerminal
        } else {
            Role::Plain
        },
        litter,
    })
}

/// The launcher's ends, and the agent's. A chat's output goes to its terminal instead.
fn open_streams(run: &Run, recorder: &Recorder) -> Result<(Pipes, [OwnedFd; 3]), Problem> {
    let Some(terminal) = &run.terminal else {
        return Pipes::open().map_err(|error| Problem::system("open the agent's streams", &error));
    };
    let stdio = terminal.connect(recorder.logs.stdout(), run.spec.secrets.clone())?;
    Ok((Pipes::default(), stdio))
}

/// How the agent's own process ended.
#[derive(Clone, Copy)]
struct Exited {
    exit: Exit,
    /// The launcher had begun to end it.
    was_stopped: bool,
}

struct Driver<'scope, 'a> {
    run: &'a Run,
    invocation: &'a Invocation,
    program: &'a Program,
    inbox: &'a Inbox,
    recorder: &'a mut Recorder,
    meter: &'a mut Meter,
    limit_watch: LimitWatch,
    steps: &'a Steps<'a>,
    scope: &'scope Scope<'scope, 'a>,
    attempt: Attempt<'a>,
    child: Child,
    pipes: Pipes,
    exit: Option<Exited>,
    clean: bool,
    steps_running: usize,
    supplements: Waiting<Result<(), String>>,
    hooks: Waiting<String>,
}

impl Driver<'_, '_> {
    fn drive(mut self) -> AttemptReport {
        let stdin = &self.invocation.launch.stdin;
        if let Stdin::Text(prompt) = stdin {
            self.write(prompt);
        }
        if *stdin != Stdin::Open {
            self.pipes.close_stdin();
        }
        while !self.child.is_gone() {
            self.turn();
        }

        self.drain(Stream::Stdout);
        self.drain(Stream::Stderr);
        let Exited { exit, was_stopped } = self.exit.unwrap_or(Exited {
            exit: Exit::default(),
            was_stopped: true,
        });
        self.attempt.close(exit, was_stopped, Instant::now());
        self.carry_out_effects();
        while self.steps_running > 0 {
            self.turn();
        }
        self.steps.stop();
        self.report(exit)
    }

    /// Waits for something to happen, and handles it. Output is read before any limit is judged.
    fn turn(&mut self) {
        self.carry_out_effects();
        if self.pipes.flush().is_err() {
            self.feed(Input::StdinFailed);
        }
        self.recorder.pass_on();
        self.mind_the_record();
        if self.run.bounds.is_cancelled() {
            self.attempt.cancel(Instant::now());
            self.carry_out_effects();
        }

        let keeper_fd = (!self.child.is_gone()).then(|| self.child.as_fd());
        let keeper_deadline = keeper_fd.and(self.child.deadline());
        let wake = self
            .attempt
            .next_wake()
            .into_iter()
            .chain(keeper_deadline)
            .chain(self.next_look())
            .min();
        let mut poll = Poll::default();
        let keeper = poll.readable(keeper_fd);
        let stdout = poll.readable(self.pipes.output_fd(Stream::Stdout));
        let stderr = poll.readable(self.pipes.output_fd(Stream::Stderr));
        let notes = poll.readable(self.inbox.as_fd());
        poll.writable(self.pipes.stdin_fd());
        let ready = poll.wait(wake.map(|wake| wake.saturating_duration_since(Instant::now())));

        // The keeper comes first: what an agent prints once it is signalled is no success.
        for event in self.child.events(ready.has(keeper)) {
            self.on_keeper(event);
        }
        if ready.has(stdout) {
            self.read(Stream::Stdout);
        }
        if ready.has(stderr) {
            self.read(Stream::Stderr);
        }
        if ready.has(notes) {
            for note in self.inbox.take() {
                self.on_note(note);
            }
        }
        self.mind_budgets_and_limits();
        self.attempt.tick(Instant::now());
        self.carry_out_effects();
    }

    fn watches_the_proxy(&self) -> bool {
        self.invocation.situation.stops_at_limit && self.invocation.policy.is_some()
    }

    fn next_look(&self) -> Option<Instant> {
        let shares_a_budget = self
            .run
            .spec
            .spending
            .budgets
            .iter()
            .any(|budget| budget.scope != BudgetScope::Run);
        let has_reason =
            shares_a_budget || self.watches_the_proxy() || self.recorder.logs.may_lag();
        has_reason.then(|| Instant::now() + LOOK_AROUND)
    }

    fn mind_budgets_and_limits(&mut self) {
        let now = Instant::now();
        if let Some(overrun) = self.meter.watch(self.attempt.usage(), self.recorder) {
            self.attempt.stop_work(overrun, now);
        }
        if self.watches_the_proxy()
            && let Some(problem) = self.limit_watch.look(self.run.ledger.rebuff(), now)
        {
            self.attempt.stop_work(problem.into(), now);
        }
    }

    fn on_keeper(&mut self, event: Event) {
        let now = Instant::now();
        match event {
            Event::Started(pid) => {
                self.recorder.running(pid);
                self.start_side_steps();
            }
            Event::NotStarted(reason) => {
                let problem = process::not_started(&self.program.path, &reason);
                self.attempt.fail(problem.into(), now);
            }
            Event::Signalled => self.attempt.cancel(now),
            Event::Exited(exit) => {
                let was_stopped = self.attempt.agent_exited(now);
                self.exit = Some(Exited { exit, was_stopped });
            }
            Event::Gone { clean } => {
                self.clean = clean;
                if self.exit.is_none() {
                    let problem = Problem::new("the run's keeper died or stopped answering")
                        .hint("look for processes that the agent left running");
                    self.attempt.fail(problem.into(), now);
                }
            }
        }
    }

    fn on_note(&mut self, note: Note) {
        match note {
            Note::Warning(warning) => self.recorder.warn(&warning),
            Note::Step(result) => {
                self.steps_running -= 1;
                self.feed(Input::Step(result));
            }
            Note::Supplement(text, reply) => self.supplement(&text, reply),
            Note::Hook(input, reply) => self.hook(&input, reply),
        }
    }

    fn supplement(&mut self, text: &str, reply: Reply) {
        if !self.attempt.takes_supplements() {
            let _ = reply.send(Err("there is no live turn to take it".into()));
            return;
        }
        let id = self.supplements.add(reply);
        self.recorder.message(Message::Log {
            level: "info".into(),
            content: format!("supplement: {text}"),
        });
        let text = self.run.spec.secrets.refer(text).into_owned();
        self.feed(Input::Supplement { id, text });
    }

    fn hook(&mut self, input: &str, reply: Sender<String>) {
        let is_expected = self.invocation.request.hook_command.is_some();
        if !is_expected || self.attempt.phase().tree_is_gone() {
            return;
        }
        // The agent printed these lines before it ran the hook, so the adapter sees them first.
        self.read_waiting(Stream::Stdout);
        let id = self.hooks.add(reply);
        let text = self.run.spec.secrets.refer_lines(input).into_owned();
        self.feed(Input::Hook { id, text });
    }

    fn stop_background(&mut self, background: Background) {
        let stopped = self
            .child
            .stop_background(background.first_tool, background.reported);
        if !stopped.is_empty() {
            self.recorder.warn(&format!(
                "background tools reached `watchdog.tool` and were stopped: {}",
                stopped.join(", ")
            ));
        }
        self.attempt
            .background_stopped(background, stopped.len(), Instant::now());
    }

    /// Reads once, and says whether there was anything.
    fn read(&mut self, stream: Stream) -> bool {
        let got = self.pipes.read(stream, &self.run.spec.secrets);
        let was_anything = !matches!(got, Got::Nothing);
        self.on_output(stream, got);
        was_anything
    }

    fn read_waiting(&mut self, stream: Stream) {
        for _ in 0..DRAIN_READS {
            if !self.read(stream) {
                break;
            }
        }
    }

    fn drain(&mut self, stream: Stream) {
        self.read_waiting(stream);
        let last_line = self.pipes.close(stream);
        self.on_output(stream, last_line);
    }

    fn on_output(&mut self, stream: Stream, got: Got) {
        match got {
            Got::Nothing | Got::Part => {}
            Got::Lines(bytes) => {
                let lines = self.recorder.output(stream, bytes);
                match stream {
                    Stream::Stdout => self.feed(Input::Stdout(lines)),
                    Stream::Stderr => self.feed(Input::Stderr(lines)),
                }
            }
            Got::Overflow(start) => {
                self.recorder.output(stream, start);
                self.attempt.overflow(Instant::now());
                self.carry_out_effects();
            }
        }
    }

    fn feed(&mut self, input: Input) {
        self.attempt.feed(input, Instant::now());
        self.carry_out_effects();
    }

    fn carry_out_effects(&mut self) {
        for effect in self.attempt.take_effects() {
            match effect {
                Effect::Message(message) => self.recorder.message(message),
                Effect::NewParagraph => self.recorder.end_paragraph(),
                Effect::Warning(warning) => self.recorder.warn_for_adapter(&warning),
                Effect::SessionId(id) => self.recorder.session_id(id),
                Effect::Remember { key, value } => self.recorder.remember(key, value),
                Effect::Write(payload) => self.write(&payload),
                Effect::CloseStdin => self.pipes.close_stdin(),
                Effect::SupplementDone { id, result } => self.answer_supplement(id, result),
                Effect::HookReply { id, output } => {
                    let text = self.run.spec.secrets.expand(&output.text, output.json);
                    self.hooks.answer(id, text);
                }
                Effect::Step(step) => self.start_step(step),
                Effect::StopBackground(background) => self.stop_background(background),
                Effect::StopTree => {
                    let _ = self.pipes.flush();
                    self.pipes.drop_stdin();
                    self.child.stop();
                }
                Effect::StopSteps => self.steps.stop(),
            }
        }
        self.run
            .shared
            .set_takes_supplements(self.attempt.takes_supplements());
    }

    fn write(&mut self, payload: &Payload) {
        let text = self.run.spec.secrets.expand(&payload.text, payload.json);
        if !self.pipes.write(text.as_bytes()) {
            let fault = Fault::guest("it wrote more than 256 MiB that the agent has not read");
            self.attempt.fault(fault, Instant::now());
        }
    }

    fn answer_supplement(&mut self, id: u32, mut result: Result<(), String>) {
        if let Err(reason) = &mut result {
            self.run.spec.secrets.hide_in(reason);
        }
        self.supplements.answer(id, result);
    }

    /// Its result comes back as a note.
    fn start_step(&mut self, step: Step<Confined>) {
        let steps = self.steps;
        let shared = &self.run.shared;
        let name = step.name.clone();
        self.steps_running += 1;
        let started = self.in_background(move || {
            for result in steps.perform(&[step], StepTime::Session) {
                shared.send(Note::Step(result));
            }
        });
        if let Err(problem) = started {
            let output = Err(problem.to_string());
            shared.send(Note::Step(StepResult { name, output }));
        }
    }

    /// The steps that go beside the agent. The first that fails is a warning.
    fn start_side_steps(&mut self) {
        let steps = self.steps;
        let shared = &self.run.shared;
        let beside = &self.invocation.launch.beside;
        if beside.is_empty() {
            return;
        }
        let started = self.in_background(move || {
            for StepResult { name, output } in steps.perform(beside, StepTime::Beside) {
                if let Err(reason) = output {
                    return shared
                        .send(Note::Warning(format!("the step `{name}` failed: {reason}")));
                }
            }
        });
        if let Err(problem) = started {
            self.recorder.warn(&problem.to_string());
        }
    }

    /// The run cannot go on without its record.
    fn mind_the_record(&mut self) {
        if let Some(problem) = &self.recorder.failure {
            self.attempt.fail(problem.clone().into(), Instant::now());
        }
    }

    fn report(mut self, exit: Exit) -> AttemptReport {
        self.recorder.release_fragment();
        self.recorder.flush();
        self.mind_the_record();
        let conclusion = self.attempt.finish(Instant::now());

        let mut session_id = self.recorder.meta.provider_session_id.clone();
        if conclusion
            .verdict
            .as_ref()
            .is_some_and(|verdict| verdict.forget_session)
        {
            session_id = None;
        }
        AttemptReport {
            verdict: conclusion.verdict,
            stop: conclusion.stop,
            exit,
            clean: self.clean,
            usage: conclusion.usage,
            tool_used: conclusion.tool_used,
            model_answered: conclusion.model_answered,
            session_named: self.recorder.session_named,
            session_id,
            was_started: true,
            ..AttemptReport::default()
        }
    }
}

impl<'scope> Driver<'scope, '_> {
    fn in_background(&self, work: impl FnOnce() + Send + 'scope) -> Result<(), Problem> {
        match thread::Builder::new().spawn_scoped(self.scope, work) {
            Ok(_) => Ok(()),
            Err(error) => Err(Problem::system("start a thread", &error)),
        }
    }
}
