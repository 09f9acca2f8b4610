//! Plays a case through the same attempt as a real run, with no process, file or real clock.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::case::{Case, HookCall, Recording, State, StepAnswer, Turn};
use super::expect;
use crate::adapter::attempt::{Attempt, Effect, Terms, Watchdogs};
use crate::adapter::check::{Checked, Rules, is_session_id};
use crate::adapter::contract::{Input, Mode, Refusal, StepResult, Verdict};
use crate::adapter::{Adapter, SIZE_LIMIT};
use crate::base::bounds::Deadline;
use crate::base::{duration, files, text};
use crate::model::message::Message;
use crate::model::usage::ModelUsage;
use crate::process::Exit;
use crate::secret::{MARKER, Secrets};

/// In one `wait`. An adapter that sets a short timer again and again would pass any number.
const MOST_WAKES: usize = 100_000;

/// All that an adapter did in one case.
#[derive(Debug, PartialEq)]
pub struct Trace {
    pub launch: Checked,
    pub messages: Vec<Message>,
    pub warnings: Vec<String>,
    pub sent: String,
    pub session_id: String,
    pub memo: BTreeMap<String, String>,
    pub usage: Vec<ModelUsage>,
    pub verdict: Option<Verdict>,
}

pub type Played = Result<Trace, Refusal>;

/// Plans, and runs the session with at most `batch` lines in each input. A fault or a broken
/// exchange is an error.
pub fn play(adapter: &Adapter, case: &Case, folder: &Path, batch: usize) -> Result<Played, String> {
    let request = case
        .given
        .request(adapter.about())
        .map_err(|problem| problem.to_string())?;
    let planned = adapter
        .instantiate()
        .and_then(|mut guest| guest.plan(&request));
    let launch = match planned.map_err(|fault| fault.to_string())? {
        Ok(launch) => launch,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let secrets = Secrets::default();
    let rules = adapter.rules(&request, &secrets);
    let launch = rules.launch(launch).map_err(|problem| problem.message)?;
    if launch.args.iter().any(|arg| arg.contains(MARKER)) {
        return Err("it puts a secret reference on the command line".into());
    }

    let mut driver = Driver::start(adapter, rules, launch, batch)?;
    if let Some(recording) = &case.recording {
        driver.replay(recording, folder)?;
    }
    for (index, turn) in case.exchange.iter().flatten().enumerate() {
        driver
            .turn(turn)
            .map_err(|failure| format!("exchange entry {}: {failure}", index + 1))?;
    }
    let trace = driver.finish()?;
    Ok(Ok(trace))
}

struct Driver<'a> {
    attempt: Attempt<'a>,
    /// It moves only in a `wait`.
    now: Instant,
    batch: usize,
    trace: Trace,
    /// How much of `trace.sent` the exchange has looked at.
    seen: usize,
    unanswered_steps: VecDeque<String>,
    supplements_said: u32,
    supplements_delivered: u32,
    hooks_called: u32,
    last_hook_reply: Option<String>,
    stdin_closed: bool,
    stopped: bool,
}

impl<'a> Driver<'a> {
    fn start(
        adapter: &Adapter,
        rules: Rules<'a>,
        launch: Checked,
        batch: usize,
    ) -> Result<Self, String> {
        let now = Instant::now();
        let request = rules.request;
        let is_watched = launch.structured && request.mode == Mode::Afk;
        let terms = Terms {
            rules,
            watchdogs: Watchdogs::new(&launch.limits, is_watched),
            deadline: request.timeout.map(|limit| Deadline::after(now, limit)),
            structured: launch.structured,
            steps_taken: 0,
        };
        let trace = Trace {
            warnings: launch.warnings.clone(),
            launch,
            messages: Vec::new(),
            sent: String::new(),
            session_id: String::new(),
            memo: BTreeMap::new(),
            usage: Vec::new(),
            verdict: None,
        };
        let mut driver = Self {
            attempt: Attempt::start(adapter.instantiate(), terms, now),
            now,
            batch,
            trace,
            seen: 0,
            unanswered_steps: VecDeque::new(),
            supplements_said: 0,
            supplements_delivered: 0,
            hooks_called: 0,
            last_hook_reply: None,
            stdin_closed: false,
            stopped: false,
        };
        driver.note_effects()?;
        Ok(driver)
    }

    fn replay(&mut self, recording: &Recording, folder: &Path) -> Result<(), String> {
        if let Some(file) = &recording.stdout {
            self.print(&read_recording(&folder.join(file))?, Input::Stdout)?;
        }
        if let Some(file) = &recording.stderr {
            self.print(&read_recording(&folder.join(file))?, Input::Stderr)?;
        }
        let mut exit = Exit {
            code: recording.exit,
            signal: recording.signal,
        };
        if exit == Exit::default() {
            exit.code = Some(0);
        }
        let mut answers = VecDeque::from_iter(&recording.steps);
        self.answer_recorded_steps(&mut answers)?;
        self.exit(exit, recording.stopped)?;
        self.answer_recorded_steps(&mut answers)
    }

    /// Gives the next results, for as long as the session has asked for them.
    fn answer_recorded_steps(&mut self, answers: &mut VecDeque<&StepAnswer>) -> Result<(), String> {
        while let Some(answer) =
            answers.pop_front_if(|answer| self.unanswered_steps.contains(&answer.name))
        {
            self.answer_step(answer)?;
        }
        Ok(())
    }

    fn turn(&mut self, turn: &Turn) -> Result<(), String> {
        match turn {
            Turn::Sent(expected) => self.expect_sent(expected),
            Turn::Stdout(Value::String(line)) => self.print(&format!("{line}\n"), Input::Stdout),
            Turn::Stdout(frame) => self.print(&format!("{frame}\n"), Input::Stdout),
            Turn::Stderr(line) => self.print(&format!("{line}\n"), Input::Stderr),
            Turn::Timer(name) => self.fire_timer(name),
            Turn::Wait(text) => {
                let duration = duration::parse(text).map_err(|problem| problem.to_string())?;
                self.wait(duration)
            }
            Turn::Cancel(reason) => self.feed(Input::Cancel(reason.clone())),
            Turn::Say(text) => self.say(text),
            Turn::Hook(call) => self.call_hook(call),
            Turn::Step(answer) => self.answer_step(answer),
            Turn::Check(state) if self.is(*state) => Ok(()),
            Turn::Check(state) => Err(format!(
                "the check `{}` does not hold",
                text::name_of(state)
            )),
            Turn::Exit(code) => self.exit(
                Exit {
                    code: Some(*code),
                    signal: None,
                },
                self.stopped,
            ),
            Turn::Signal(signal) => self.exit(
                Exit {
                    code: None,
                    signal: Some(*signal),
                },
                true,
            ),
        }
    }

    fn is(&self, state: State) -> bool {
        let turn = self.attempt.turn();
        match state {
            State::Settled => turn.is_over,
            State::Unsettled => !turn.is_over,
            State::StdinClosed => self.stdin_closed,
            State::Ready => turn.takes_supplements,
            State::NotReady => !turn.takes_supplements,
            State::NothingSent => self.seen == self.trace.sent.len(),
            State::Delivered => self.supplements_delivered == self.supplements_said,
            State::Stopped => self.stopped,
            State::Running => !self.stopped,
        }
    }

    fn expect_sent(&mut self, expected: &Value) -> Result<(), String> {
        let mut unseen = self.trace.sent[self.seen..].split_inclusive('\n');
        let line = unseen.next().ok_or("nothing more was sent")?;
        self.seen += line.len();
        if !expect::holds(line, expected) {
            let line = text::clip(line.trim_end(), 2000);
            return Err(format!("expected {expected}, but it sent {line}"));
        }
        Ok(())
    }

    fn fire_timer(&mut self, name: &str) -> Result<(), String> {
        if !self.attempt.fire_timer(name, self.now) {
            return Err(format!("the timer `{name}` is not set"));
        }
        self.note_effects()
    }

    /// Moves the clock on, and lets each timer and limit on the way take effect at its time.
    fn wait(&mut self, duration: Duration) -> Result<(), String> {
        let end = self.now + duration;
        for _ in 0..MOST_WAKES {
            match self.attempt.next_wake() {
                Some(wake) if wake <= end => self.now = self.now.max(wake),
                _ => {
                    self.now = end;
                    return Ok(());
                }
            }
            self.attempt.tick(self.now);
            self.note_effects()?;
        }
        Err(format!("more than {MOST_WAKES} timers fire in that time"))
    }

    fn say(&mut self, text: &str) -> Result<(), String> {
        if !self.is(State::Ready) {
            return Err("the session is not ready for a supplement".into());
        }
        self.supplements_said += 1;
        self.feed(Input::Supplement {
            id: self.supplements_said,
            text: text.into(),
        })
    }

    fn call_hook(&mut self, call: &HookCall) -> Result<(), String> {
        let text = match &call.stdin {
            Value::String(text) => text.clone(),
            frame => frame.to_string(),
        };
        self.hooks_called += 1;
        let id = self.hooks_called;
        self.feed(Input::Hook { id, text })?;

        let reply = self.last_hook_reply.take().ok_or("the hook got no reply")?;
        if !expect::holds(&reply, &call.prints) {
            let reply = text::clip(&reply, 2000);
            return Err(format!(
                "expected {}, but the hook prints {reply}",
                call.prints
            ));
        }
        Ok(())
    }

    fn answer_step(&mut self, answer: &StepAnswer) -> Result<(), String> {
        let name = &answer.name;
        let Some(index) = self.unanswered_steps.iter().position(|asked| asked == name) else {
            return Err(format!("the step `{name}` was not asked for"));
        };
        self.unanswered_steps.remove(index);
        self.feed(Input::Step(answer.result()))
    }

    fn print(&mut self, output: &str, input: fn(String) -> Input) -> Result<(), String> {
        let lines: Vec<&str> = output.split_inclusive('\n').collect();
        for batch in lines.chunks(self.batch) {
            self.feed(input(batch.concat()))?;
        }
        Ok(())
    }

    fn exit(&mut self, exit: Exit, stopped: bool) -> Result<(), String> {
        if !self.attempt.phase().tree_is_gone() {
            self.attempt.close(exit, stopped, self.now);
        }
        self.note_effects()
    }

    /// Steps that the case does not answer fail, as if their file were missing.
    fn finish(mut self) -> Result<Trace, String> {
        self.turn(&Turn::Exit(0))?;
        while let Some(name) = self.unanswered_steps.pop_front() {
            let output = Err("it does not exist".into());
            self.feed(Input::Step(StepResult { name, output }))?;
        }

        let conclusion = self.attempt.finish(self.now);
        if let Some(fault) = conclusion.fault {
            return Err(fault.to_string());
        }
        let mut trace = self.trace;
        if let Some(verdict) = &conclusion.verdict
            && verdict.forget_session
        {
            trace.session_id.clear();
        }
        trace.usage = conclusion.usage;
        trace.verdict = conclusion.verdict;
        Ok(trace)
    }

    fn feed(&mut self, input: Input) -> Result<(), String> {
        self.attempt.feed(input, self.now);
        self.note_effects()
    }

    fn note_effects(&mut self) -> Result<(), String> {
        for effect in self.attempt.take_effects() {
            match effect {
                Effect::Message(message) => super::fold(&mut self.trace.messages, message),
                Effect::Warning(warning) => self.trace.warnings.push(warning),
                Effect::SessionId(id) if is_session_id(&id) => self.trace.session_id = id,
                Effect::Remember { key, value } => {
                    self.trace.memo.insert(key, value);
                }
                Effect::Write(payload) => self.trace.sent += &payload.text,
                Effect::CloseStdin => self.stdin_closed = true,
                Effect::SupplementDone { result: Ok(()), .. } => self.supplements_delivered += 1,
                Effect::Step(step) => self.unanswered_steps.push_back(step.name),
                Effect::StopTree => self.stopped = true,
                Effect::HookReply { output, .. } => self.last_hook_reply = Some(output.text),
                Effect::StopBackground(background) => {
                    self.attempt.background_stopped(background, 0, self.now);
                }
                Effect::SessionId(_)
                | Effect::NewParagraph
                | Effect::SupplementDone { .. }
                | Effect::StopSteps => {}
            }
        }
        match self.attempt.fault_so_far() {
            Some(fault) => Err(fault.to_string()),
            None => Ok(()),
        }
    }
}

fn read_recording(path: &Path) -> Result<String, String> {
    match files::read(path, SIZE_LIMIT) {
        Ok(Some(bytes)) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
        Ok(None) => Err(format!("the recording {} does not exist", path.display())),
        Err(problem) => Err(problem.to_string()),
    }
}
