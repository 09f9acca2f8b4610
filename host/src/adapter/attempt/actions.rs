//! The one interpreter of what an adapter's session asks for.

use std::time::{Duration, Instant};

use super::watchdog::MOST_TOOLS;
use super::{Attempt, Effect, Phase, Reader};
use crate::adapter::Fault;
use crate::adapter::check::MOST_STEPS;
use crate::adapter::contract::{Action, Mode, Step};
use crate::base::bounds::Interruption;
use crate::model::message::Message;

const MOST_TIMERS: usize = 64;
const MOST_MODELS: usize = 256;
const LONGEST_LINGER: Duration = Duration::from_secs(30);
/// A timer that is set again and again must not keep a core busy.
const SHORTEST_TIMER: Duration = Duration::from_millis(1);

impl<R: Reader> Attempt<'_, R> {
    pub(super) fn apply(&mut self, actions: Vec<Action>, now: Instant) {
        for action in actions {
            if let Err(fault) = self.act(action, now) {
                return self.fault(Fault::Guest(fault), now);
            }
        }
    }

    fn act(&mut self, action: Action, now: Instant) -> Result<(), String> {
        match action {
            Action::Message(message) => self.message(message, now),
            Action::Progress(call_id) => self.progress(call_id, now),
            Action::Handshake(awaited) => self.watch.handshake(awaited, now),
            Action::Write(payload) => self.effects.push(Effect::Write(payload)),
            Action::CloseStdin => self.effects.push(Effect::CloseStdin),
            Action::SetTimer(name, wait) => self.set_timer(name, now + wait.max(SHORTEST_TIMER))?,
            Action::ClearTimer(name) => {
                self.timers.remove(&name);
            }
            Action::SessionId(id) => self.effects.push(Effect::SessionId(id)),
            Action::Remember(key, value) => self.effects.push(Effect::Remember { key, value }),
            Action::Usage(mut rows) => {
                rows.truncate(MOST_MODELS);
                self.conclusion.usage = rows;
            }
            Action::Warning(warning) => self.effects.push(Effect::Warning(warning)),
            Action::SupplementReady(ready) => self.turn.takes_supplements = ready,
            Action::SupplementDone(id, result) => {
                self.effects.push(Effect::SupplementDone { id, result })
            }
            Action::BackgroundStarted(call_id) => self.watch.background_started(call_id, now),
            Action::BackgroundEnded(call_id) => self.watch.background_ended(&call_id, now),
            Action::HookReply(id, output) => self.effects.push(Effect::HookReply { id, output }),
            Action::NewParagraph => self.effects.push(Effect::NewParagraph),
            Action::Step(step) => self.step(step)?,
            Action::Settle(linger) => self.settle(now + linger.min(LONGEST_LINGER)),
            Action::Unsettle => self.unsettle(now),
        }
        Ok(())
    }

    fn message(&mut self, mut message: Message, now: Instant) {
        match &mut message {
            Message::Text { .. } | Message::Thinking { .. } => self.watch.progress(now),
            Message::ToolUse { tool, call_id, .. } => {
                self.progress(Some(call_id.clone()), now);
                if self.tool_names.len() < MOST_TOOLS {
                    self.tool_names.insert(call_id.clone(), tool.clone());
                }
            }
            Message::ToolResult { tool, call_id, .. } => {
                self.watch.progress(now);
                self.watch.tool_ended(call_id);
                let known_name = self.tool_names.remove(call_id);
                if tool.is_empty() {
                    *tool = known_name.unwrap_or_default();
                }
            }
            Message::Status { .. } | Message::Error { .. } | Message::Log { .. } => {}
        }
        // What an agent says while it is being ended is no cause of that.
        if self.conclusion.stop.is_none() {
            self.evidence.note_message(&message);
        }
        self.effects.push(Effect::Message(message));
    }

    /// With a call id, the progress is that of a tool.
    fn progress(&mut self, call_id: Option<String>, now: Instant) {
        self.watch.progress(now);
        if let Some(call_id) = call_id {
            self.watch.tool_started(&call_id, now);
            self.conclusion.tool_used = true;
        }
    }

    fn set_timer(&mut self, name: String, at: Instant) -> Result<(), String> {
        self.timers.insert(name, at);
        if self.timers.len() > MOST_TIMERS {
            return Err(format!("it set more than {MOST_TIMERS} timers"));
        }
        Ok(())
    }

    fn step(&mut self, step: Step) -> Result<(), String> {
        let step = self.rules.step(step)?;
        self.steps_taken += 1;
        if self.steps_taken > MOST_STEPS {
            return Err(format!("it asked for more than {MOST_STEPS} steps"));
        }
        self.effects.push(Effect::Step(step));
        Ok(())
    }

    fn settle(&mut self, stop_at: Instant) {
        self.turn.is_over = true;
        // A person ends a chat.
        if self.rules.request.mode == Mode::Afk {
            self.phase = self.phase.settled(stop_at);
        }
    }

    fn unsettle(&mut self, now: Instant) {
        self.turn.is_over = false;
        if !matches!(self.phase, Phase::Settled { .. }) {
            return;
        }
        match self.deadline {
            // The same batch may settle again, and the clock would then never find the agent at work.
            Some(deadline) if deadline.at <= now => {
                self.fail(Interruption::TimedOut(deadline.limit).into(), now)
            }
            _ => self.phase = Phase::Working,
        }
    }
}
