//! Plays a case against a real instance, with no process, clock or file behind it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use serde_json::Value;

use super::case::{Case, Recording, State, Turn};
use super::expect;
use crate::adapter::check::{Checked, Rules, is_session_id};
use crate::adapter::contract::{Action, Input, Refusal, Request, StepResult, Verdict};
use crate::adapter::{Adapter, Guest, SIZE_LIMIT};
use crate::base::{files, text};
use crate::model::message::{Message, Usage};
use crate::process::Exit;
use crate::secret::Secrets;

/// All that an adapter did in one case.
#[derive(Debug, PartialEq)]
pub struct Trace {
    pub launch: Checked,
    pub messages: Vec<Message>,
    pub warnings: Vec<String>,
    pub sent: String,
    pub session_id: String,
    pub memo: BTreeMap<String, String>,
    pub usage: Vec<(String, Usage)>,
    pub verdict: Option<Verdict>,
}

impl Trace {
    pub fn sent_lines(&self) -> Vec<String> {
        self.sent.lines().map(String::from).collect()
    }
}

pub type Played = Result<Trace, Refusal>;

/// Plans, and runs the session with at most `batch` lines in each input. A fault or a broken exchange is an error.
pub fn play(adapter: &Adapter, case: &Case, folder: &Path, batch: usize) -> Result<Played, String> {
    let request = case
        .given
        .request(adapter.about())
        .map_err(|problem| problem.to_string())?;
    let mut guest = adapter.instantiate().map_err(|fault| fault.0)?;
    let launch = match guest.plan(&request).map_err(|fault| fault.0)? {
        Ok(launch) => launch,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let rules = Rules {
        agent: adapter.about(),
        request: &request,
        secrets: &Secrets::default(),
    };
    let launch = rules.launch(launch).map_err(|problem| problem.message)?;
    if launch.args.iter().any(|arg| arg.contains("[secret:")) {
        return Err("it puts a secret reference on the command line".into());
    }
    let mut driver = Driver::new(adapter, &request, launch, batch)?;
    if let Some(recording) = &case.recording {
        driver.replay(recording, folder)?;
    }
    for (index, turn) in case.exchange.iter().flatten().enumerate() {
        driver
            .turn(turn)
            .map_err(|failure| format!("exchange entry {}: {failure}", index + 1))?;
    }
    driver.finish().map(Ok)
}

struct Driver<'a> {
    adapter: &'a Adapter,
    request: &'a Request,
    guest: Guest,
    batch: usize,
    trace: Trace,
    /// How much of `trace.sent` the exchange has looked at.
    seen: usize,
    tools: BTreeMap<String, String>,
    timers: BTreeSet<String>,
    steps: VecDeque<String>,
    said: u32,
    delivered: u32,
    ready: bool,
    settled: bool,
    stdin_closed: bool,
    exited: bool,
}

impl<'a> Driver<'a> {
    fn new(
        adapter: &'a Adapter,
        request: &'a Request,
        launch: Checked,
        batch: usize,
    ) -> Result<Self, String> {
        // As in a real run, the session gets an instance that did not plan.
        let mut guest = adapter.instantiate().map_err(|fault| fault.0)?;
        let actions = guest.start(request).map_err(|fault| fault.0)?;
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
        let (tools, timers, steps) = Default::default();
        let [ready, settled, stdin_closed, exited] = [false; 4];
        let mut driver = Self {
            adapter,
            request,
            guest,
            batch,
            trace,
            seen: 0,
            tools,
            timers,
            steps,
            said: 0,
            delivered: 0,
            ready,
            settled,
            stdin_closed,
            exited,
        };
        driver.apply(actions).map(|()| driver)
    }

    fn replay(&mut self, recording: &Recording, folder: &Path) -> Result<(), String> {
        for (file, input) in [
            (&recording.stdout, Input::Stdout as fn(String) -> Input),
            (&recording.stderr, Input::Stderr),
        ] {
            let Some(path) = file.as_ref().map(|file| folder.join(file)) else {
                continue;
            };
            let bytes = files::read(&path, SIZE_LIMIT).map_err(|problem| problem.to_string())?;
            let bytes =
                bytes.ok_or_else(|| format!("the recording {} does not exist", path.display()))?;
            self.print(&String::from_utf8_lossy(&bytes), input)?;
        }
        let code = recording.exit.or(recording.signal.is_none().then_some(0));
        self.exit(
            Exit {
                code,
                signal: recording.signal,
            },
            recording.stopped,
        )
    }

    fn turn(&mut self, turn: &Turn) -> Result<(), String> {
        let ensure = |holds: bool, failure: &str| {
            if holds {
                Ok(())
            } else {
                Err(failure.to_owned())
            }
        };
        match turn {
            Turn::Sent(expected) => {
                let line = self.trace.sent[self.seen..]
                    .split_inclusive('\n')
                    .next()
                    .ok_or("nothing more was sent")?;
                self.seen += line.len();
                ensure(
                    expect::holds(line, expected),
                    &format!(
                        "expected {expected}, but it sent {}",
                        text::clip(line.trim_end(), 2000)
                    ),
                )
            }
            Turn::Stdout(Value::String(line)) => self.print(&format!("{line}\n"), Input::Stdout),
            Turn::Stdout(frame) => self.print(&format!("{frame}\n"), Input::Stdout),
            Turn::Stderr(line) => self.print(&format!("{line}\n"), Input::Stderr),
            Turn::Timer(name) => {
                ensure(
                    self.timers.remove(name),
                    &format!("the timer `{name}` is not set"),
                )?;
                self.feed(Input::Timer(name.clone()))
            }
            Turn::Cancel(reason) => self.feed(Input::Cancel(reason.clone())),
            Turn::Say(text) => {
                ensure(self.ready, "the session is not ready for a supplement")?;
                self.said += 1;
                self.feed(Input::Supplement {
                    id: self.said,
                    text: text.clone(),
                })
            }
            Turn::Step(answer) => {
                let asked = self.steps.iter().position(|name| *name == answer.name);
                self.steps.remove(
                    asked.ok_or_else(|| format!("the step `{}` was not asked for", answer.name))?,
                );
                self.feed(Input::Step(answer.result()))
            }
            Turn::Check(state) => ensure(
                self.is(*state),
                &format!("the check `{}` does not hold", text::name_of(state)),
            ),
            Turn::Exit(code) => self.exit(
                Exit {
                    code: Some(*code),
                    signal: None,
                },
                false,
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
        match state {
            State::Settled => self.settled,
            State::Unsettled => !self.settled,
            State::StdinClosed => self.stdin_closed,
            State::Ready => self.ready,
            State::NotReady => !self.ready,
            State::NothingSent => self.seen == self.trace.sent.len(),
            State::Delivered => self.delivered == self.said,
        }
    }

    fn print(&mut self, output: &str, input: fn(String) -> Input) -> Result<(), String> {
        let lines: Vec<&str> = output.split_inclusive('\n').collect();
        lines
            .chunks(self.batch)
            .try_for_each(|batch| self.feed(input(batch.concat())))
    }

    fn exit(&mut self, exit: Exit, stopped: bool) -> Result<(), String> {
        if std::mem::replace(&mut self.exited, true) {
            Ok(())
        } else {
            self.feed(Input::Exit { exit, stopped })
        }
    }

    /// Steps that the case does not answer fail, as if their file were missing.
    fn finish(mut self) -> Result<Trace, String> {
        self.exit(
            Exit {
                code: Some(0),
                signal: None,
            },
            false,
        )?;
        for _ in 0..crate::adapter::check::MOST_STEPS {
            let Some(name) = self.steps.pop_front() else {
                break;
            };
            self.feed(Input::Step(StepResult {
                name,
                output: Err("it does not exist".into()),
            }))?;
        }
        if !self.steps.is_empty() {
            return Err("it keeps asking for steps".into());
        }
        let verdict = self.guest.finish().map_err(|fault| fault.0)?;
        if verdict.forget_session {
            self.trace.session_id.clear();
        }
        Ok(Trace {
            verdict: Some(verdict),
            ..self.trace
        })
    }

    fn feed(&mut self, input: Input) -> Result<(), String> {
        let actions = self.guest.feed(input).map_err(|fault| fault.0)?;
        self.apply(actions)
    }

    fn apply(&mut self, actions: Vec<Action>) -> Result<(), String> {
        for action in actions {
            match action {
                Action::Message(message) => self.message(message),
                Action::Write(payload) => self.trace.sent += &payload.text,
                Action::CloseStdin => self.stdin_closed = true,
                Action::SetTimer(name, _) => drop(self.timers.insert(name)),
                Action::ClearTimer(name) => drop(self.timers.remove(&name)),
                Action::SessionId(id) if is_session_id(&id) => self.trace.session_id = id,
                Action::Remember(key, value) => drop(self.trace.memo.insert(key, value)),
                Action::Usage(usage) => self.trace.usage = usage,
                Action::Warning(warning) => self.trace.warnings.push(warning),
                Action::SupplementReady(ready) => self.ready = ready,
                Action::SupplementDone(_, result) => self.delivered += u32::from(result.is_ok()),
                Action::Step(step) => {
                    let rules = Rules {
                        agent: self.adapter.about(),
                        request: self.request,
                        secrets: &Secrets::default(),
                    };
                    self.steps.push_back(rules.step(step)?.name);
                }
                Action::Settle(_) => self.settled = true,
                Action::Unsettle => self.settled = false,
                Action::SessionId(_) | Action::Progress(_) | Action::Handshake(_) => {}
            }
        }
        Ok(())
    }

    fn message(&mut self, mut message: Message) {
        match &mut message {
            Message::ToolUse { tool, call_id, .. } => {
                drop(self.tools.insert(call_id.clone(), tool.clone()))
            }
            Message::ToolResult { tool, call_id, .. } if tool.is_empty() => {
                *tool = self.tools.remove(call_id).unwrap_or_default()
            }
            _ => {}
        }
        super::fold(&mut self.trace.messages, message);
    }
}
