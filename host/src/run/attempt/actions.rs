//! Calling the adapter's session, and doing what it asks.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::Attempt;
use crate::adapter::Fault;
use crate::adapter::check::{MOST_STEPS, Rules};
use crate::adapter::contract::{Action, Input, Step};
use crate::base::text;
use crate::model::message::Message;
use crate::model::outcome::Reason;
use crate::run::shared::Note;

const MOST_TIMERS: usize = 64;
const MOST_MODELS: usize = 256;
const LONGEST_LINGER: Duration = Duration::from_secs(30);
/// A timer that is set again and again must not keep a core busy.
const SHORTEST_TIMER: Duration = Duration::from_millis(1);

impl Attempt<'_, '_> {
    pub(super) fn feed(&mut self, input: Input) {
        let actions = self.call(input);
        self.apply(actions);
    }

    pub(super) fn call(&mut self, input: Input) -> Vec<Action> {
        let answer = self
            .guest
            .as_mut()
            .map_or(Ok(Vec::new()), |guest| guest.feed(input));
        answer
            .inspect_err(|fault| self.fault(fault))
            .unwrap_or_default()
    }

    /// The adapter is not called again. The agent is ended, and its output is still logged.
    pub(super) fn fault(&mut self, fault: &Fault) {
        self.guest = None;
        self.timers.clear();
        self.fail(
            Some(Reason::AdapterFault),
            fault.of(self.parts.steps.plan.adapter.id()),
        );
    }

    pub(super) fn apply(&mut self, actions: Vec<Action>) {
        let now = Instant::now();
        if let Err(fault) = actions
            .into_iter()
            .try_for_each(|action| self.act(action, now))
        {
            self.fault(&Fault(fault));
        }
    }

    fn act(&mut self, action: Action, now: Instant) -> Result<(), String> {
        let watch = &mut self.parts.watch;
        match action {
            Action::Message(message) => {
                match &message {
                    Message::ToolUse { call_id, .. } => watch.tool_started(call_id),
                    Message::ToolResult { call_id, .. } => watch.tool_ended(call_id),
                    _ => {}
                }
                if !matches!(
                    message,
                    Message::Status { .. } | Message::Error { .. } | Message::Log { .. }
                ) {
                    watch.progress(now);
                }
                self.recorder.message(message);
            }
            Action::Progress(call_id) => {
                watch.progress(now);
                self.recorder.tool_used |= call_id
                    .inspect(|call_id| watch.tool_started(call_id))
                    .is_some();
            }
            Action::Handshake(awaited) => watch.handshake(
                awaited.map(|(request, limit)| (text::one_line(&request, 80), limit)),
                now,
            ),
            Action::Write(payload) => {
                if !self.parts.pipes.write(
                    self.recorder
                        .secrets
                        .expand(&payload.text, payload.json)
                        .as_bytes(),
                ) {
                    return Err("it wrote more than 256 MiB that the agent has not read".into());
                }
            }
            Action::CloseStdin => self.parts.pipes.close_stdin(),
            Action::SetTimer(name, wait) => {
                self.timers.insert(name, now + wait.max(SHORTEST_TIMER));
                if self.timers.len() > MOST_TIMERS {
                    return Err(format!("it set more than {MOST_TIMERS} timers"));
                }
            }
            Action::ClearTimer(name) => drop(self.timers.remove(&name)),
            Action::SessionId(id) => self.recorder.session_id(id),
            Action::Remember(key, value) => self.recorder.remember(key, value),
            Action::Usage(rows) => self.ended.usage = rows.into_iter().take(MOST_MODELS).collect(),
            Action::Warning(warning) => self.recorder.warn(&warning),
            Action::SupplementReady(ready) => {
                self.parts.shared.ready.store(
                    ready && self.parts.shared.steerable && !self.is_decided(),
                    Ordering::SeqCst,
                );
            }
            Action::SupplementDone(id, result) => {
                let result =
                    result.map_err(|reason| self.recorder.secrets.hide(&reason).into_owned());
                let _ = self.supplements.remove(&id).map(|reply| reply.send(result));
            }
            Action::Step(step) => self.start_step(step)?,
            // A person ends a chat.
            Action::Settle(_) | Action::Unsettle if self.parts.steps.plan.is_chat() => {}
            Action::Settle(linger) => {
                self.settled = true;
                self.parts.shared.ready.store(false, Ordering::SeqCst);
                self.stop_within(linger.min(LONGEST_LINGER));
            }
            Action::Unsettle => {
                self.settled = false;
                self.stop_at = self
                    .stop_at
                    .filter(|_| self.is_decided() || self.cancel_seen);
            }
        }
        Ok(())
    }

    fn start_step(&mut self, step: Step) -> Result<(), String> {
        let (steps, shared) = (self.parts.steps, self.parts.shared);
        let step = Rules {
            agent: steps.plan.adapter.about(),
            request: &steps.plan.request,
            secrets: &steps.plan.secrets,
        }
        .step(step)?;
        self.steps_started += 1;
        if self.steps_started + steps.plan.request.steps.len() + steps.plan.launch.beside.len()
            > MOST_STEPS
        {
            return Err(format!("it asked for more than {MOST_STEPS} steps"));
        }
        self.steps_running += 1;
        self.scope.spawn(move || {
            steps
                .perform(&[step])
                .into_iter()
                .for_each(|result| shared.send(Note::Step(result)))
        });
        Ok(())
    }

    pub(super) fn start_side_steps(&self) {
        let (steps, shared) = (self.parts.steps, self.parts.shared);
        let perform = move || {
            let failed = steps
                .perform(&steps.plan.launch.beside)
                .into_iter()
                .find_map(|result| Some((result.output.err()?, result.name)));
            if let Some((reason, name)) = failed {
                shared.send(Note::Warning(format!("the step `{name}` failed: {reason}")));
            }
        };
        if !steps.plan.launch.beside.is_empty() {
            self.scope.spawn(perform);
        }
    }
}
