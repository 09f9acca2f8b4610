//! One start of an agent, as a state machine with no process, file or clock of its own.
//!
//! Its driver tells it what happened and at what time. It feeds the adapter's session, interprets
//! the actions that come back, and leaves [`Effect`]s for the driver to carry out. A real run and
//! the test kit drive the same one.

mod actions;
mod evidence;
mod phase;
#[cfg(test)]
mod tests;
mod watchdog;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

pub use phase::Phase;
pub use watchdog::{Background, Watchdogs};

use self::evidence::Evidence;
use self::watchdog::Watch;
use super::check::Rules;
use super::contract::{Action, Ending, Input, Mode, Payload, Request, Step, Verdict};
use super::powers::Confined;
use super::{Fault, Feature, Guest};
use crate::base::bounds::{Deadline, Interruption};
use crate::base::problem::Problem;
use crate::base::text;
use crate::model::message::Message;
use crate::model::outcome::{Failure, Reason, Status};
use crate::model::usage::{ModelUsage, Usage};
use crate::process::Exit;

/// How long other processes may stay after the agent has exited.
const LINGER: Duration = Duration::from_secs(2);
/// How long the adapter's last steps may go on after the deadline or a cancel.
const LAST_STEPS_GRACE: Duration = Duration::from_secs(2);

/// The adapter's side of an attempt.
pub trait Reader {
    fn start(&mut self, request: &Request) -> Result<Vec<Action>, Fault>;
    fn feed(&mut self, input: Input) -> Result<Vec<Action>, Fault>;
    fn finish(&mut self) -> Result<Verdict, Fault>;
}

impl Reader for Guest {
    fn start(&mut self, request: &Request) -> Result<Vec<Action>, Fault> {
        Guest::start(self, request)
    }

    fn feed(&mut self, input: Input) -> Result<Vec<Action>, Fault> {
        Guest::feed(self, input)
    }

    fn finish(&mut self) -> Result<Verdict, Fault> {
        Guest::finish(self)
    }
}

/// What the driver must do.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Message(Message),
    /// The next text starts another message.
    NewParagraph,
    Warning(String),
    SessionId(String),
    Remember {
        key: String,
        value: String,
    },
    Write(Payload),
    CloseStdin,
    SupplementDone {
        id: u32,
        result: Result<(), String>,
    },
    /// Perform it, and give its result to [`Attempt::feed`].
    Step(Step<Confined>),
    /// What the hook call with this id is to print.
    HookReply {
        id: u32,
        output: Payload,
    },
    /// End the background tools' processes, and tell [`Attempt::background_stopped`] how many.
    StopBackground(Background),
    /// Signal the agent's tree.
    StopTree,
    /// End the steps that are under way, and fail any later ones.
    StopSteps,
}

/// What is fixed when an attempt starts.
pub struct Terms<'a> {
    pub rules: Rules<'a>,
    pub watchdogs: Watchdogs,
    pub deadline: Option<Deadline>,
    /// The launch prints a protocol.
    pub structured: bool,
    /// How many of the launch's steps are used up already.
    pub steps_taken: usize,
}

/// What the adapter last said about the agent's turn.
#[derive(Clone, Copy, Debug, Default)]
pub struct Turn {
    pub is_over: bool,
    pub takes_supplements: bool,
}

/// What an attempt has found out by its end.
#[derive(Debug, Default)]
pub struct Conclusion {
    /// `None` after a fault.
    pub verdict: Option<Verdict>,
    /// Why the launcher ended the agent. It stands above the verdict.
    pub stop: Option<Failure>,
    pub fault: Option<Fault>,
    pub usage: Vec<ModelUsage>,
    pub tool_used: bool,
    /// The model has answered in some way, so the attempt cannot have been free.
    pub model_answered: bool,
}

pub struct Attempt<'a, R = Guest> {
    rules: Rules<'a>,
    deadline: Option<Deadline>,
    /// `None` after a fault.
    reader: Option<R>,
    phase: Phase,
    turn: Turn,
    watch: Watch,
    evidence: Evidence,
    structured: bool,
    timers: BTreeMap<String, Instant>,
    /// By call id, for results that do not name their tool.
    tool_names: HashMap<String, String>,
    steps_taken: usize,
    effects: Vec<Effect>,
    conclusion: Conclusion,
}

impl<'a, R: Reader> Attempt<'a, R> {
    /// `reader` must be a fresh instance, and not the one that planned.
    pub fn start(reader: Result<R, Fault>, terms: Terms<'a>, now: Instant) -> Self {
        let mut attempt = Self {
            rules: terms.rules,
            deadline: terms.deadline,
            reader: None,
            phase: Phase::Working,
            turn: Turn::default(),
            watch: Watch::new(terms.watchdogs, now),
            evidence: Evidence::default(),
            structured: terms.structured,
            timers: BTreeMap::new(),
            tool_names: HashMap::new(),
            steps_taken: terms.steps_taken,
            effects: Vec::new(),
            conclusion: Conclusion::default(),
        };
        match reader {
            Ok(reader) => attempt.reader = Some(reader),
            Err(fault) => attempt.fault(fault, now),
        }
        let request = attempt.rules.request;
        let actions = attempt.call(now, |reader| reader.start(request));
        attempt.apply(actions.unwrap_or_default(), now);
        attempt
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    pub fn turn(&self) -> Turn {
        self.turn
    }

    /// What the agent has reported so far.
    pub fn usage(&self) -> &[ModelUsage] {
        &self.conclusion.usage
    }

    /// Ends the agent, unless its turn is over or it is being ended already.
    pub fn stop_work(&mut self, failure: Failure, now: Instant) {
        if self.phase == Phase::Working {
            self.interrupt(failure, now);
        }
    }

    /// The adapter's fault, if it has had one.
    pub fn fault_so_far(&self) -> Option<&Fault> {
        self.conclusion.fault.as_ref()
    }

    /// Whether a further instruction would reach a live turn now.
    pub fn takes_supplements(&self) -> bool {
        self.rules.request.steerable && self.turn.takes_supplements && self.phase == Phase::Working
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    /// When [`Attempt::tick`] next has something to do.
    pub fn next_wake(&self) -> Option<Instant> {
        let mut times = Vec::new();
        times.extend(self.phase.stop_at());
        if !self.phase.tree_is_gone() {
            times.extend(self.timers.values());
        }
        if self.phase == Phase::Working {
            times.extend(self.deadline.map(|deadline| deadline.at));
            times.extend(self.watch.next().map(|due| due.at));
        }
        times.into_iter().min()
    }

    /// Gives the adapter output, or the result of something that it asked for.
    pub fn feed(&mut self, input: Input, now: Instant) {
        if let Input::Stderr(lines) = &input
            && self.conclusion.stop.is_none()
        {
            self.evidence.note_stderr(lines);
        }
        let actions = self.call(now, |reader| reader.feed(input));
        self.apply(actions.unwrap_or_default(), now);
    }

    /// The agent printed a line that is too long. After its last word that does no harm.
    pub fn overflow(&mut self, now: Instant) {
        self.feed(Input::Overflow, now);
        if !self.turn.is_over {
            let problem = Problem::new("the agent printed a line of more than 32 MiB");
            self.fail(problem.hint("stdout.log has its start").into(), now);
        }
    }

    /// Does what the clock calls for. Output that has come must be fed first.
    pub fn tick(&mut self, now: Instant) {
        if !self.phase.tree_is_gone() {
            let due = self.timers.iter().filter(|(_, at)| **at <= now);
            let names: Vec<String> = due.map(|(name, _)| name.clone()).collect();
            for name in names {
                self.fire_timer(&name, now);
            }
        }
        if self.phase == Phase::Working
            && let Some(failure) = self.expired_limit(now)
        {
            match self.background_to_stop(now) {
                Some(background) => self.effects.push(Effect::StopBackground(background)),
                None => self.interrupt(failure, now),
            }
        }

        if self.phase.stop_at().is_none_or(|stop_at| stop_at > now) {
            return;
        }
        if self.phase.tree_is_gone() {
            self.phase = Phase::Closed;
            self.effects.push(Effect::StopSteps);
        } else {
            self.phase = Phase::Signalled;
            self.effects.push(Effect::StopTree);
        }
    }

    /// If there was anything to stop, the agent gets a fresh limit. If not, the next tick ends it.
    pub fn background_stopped(&mut self, background: Background, processes: usize, now: Instant) {
        if processes > 0 || background.reported.is_some() {
            self.watch.renew(now);
        }
    }

    /// Fires a timer whatever the time, and says whether it was set.
    pub fn fire_timer(&mut self, name: &str, now: Instant) -> bool {
        let was_set = self.timers.remove(name).is_some();
        if was_set {
            self.feed(Input::Timer(name.into()), now);
        }
        was_set
    }

    /// The run is cancelled. Saying so again changes nothing.
    pub fn cancel(&mut self, now: Instant) {
        let stop = self.conclusion.stop.as_ref();
        let is_being_cancelled = stop.is_some_and(|stop| stop.reason == Some(Reason::Signal));
        match self.phase {
            Phase::Working => self.interrupt(Interruption::Cancelled.into(), now),
            Phase::Closing { .. } => self.phase = self.phase.ending_by(now + LAST_STEPS_GRACE),
            // The agent has its time to answer the protocol's cancel.
            _ if is_being_cancelled => {}
            _ => self.phase = self.phase.ending_by(now),
        }
    }

    /// Ends the attempt at once. The first cause stands.
    pub fn fail(&mut self, failure: Failure, now: Instant) {
        self.conclusion.stop.get_or_insert(failure);
        self.phase = self.phase.ending_by(now);
    }

    /// The adapter is not called again, and the agent is ended.
    pub fn fault(&mut self, fault: Fault, now: Instant) {
        self.reader = None;
        self.timers.clear();
        let problem = fault.of(&self.rules.agent.id);
        let failure = match fault {
            Fault::Guest(_) => Failure::new(Reason::AdapterFault, problem),
            Fault::Host(_) => problem.into(),
        };
        self.conclusion.fault.get_or_insert(fault);
        self.fail(failure, now);
    }

    /// The agent's own process has ended. Says whether the launcher had begun to end it.
    pub fn agent_exited(&mut self, now: Instant) -> bool {
        let was_stopped = self.phase == Phase::Signalled || self.conclusion.stop.is_some();
        self.phase = self.phase.ending_by(now + LINGER);
        was_stopped
    }

    /// The whole tree is gone, and all of its output has been fed.
    pub fn close(&mut self, exit: Exit, stopped: bool, now: Instant) {
        let stop_at = self
            .deadline
            .map(|deadline| deadline.at.max(now) + LAST_STEPS_GRACE);
        self.phase = Phase::Closing { stop_at };
        self.feed(Input::Exit { exit, stopped }, now);
    }

    /// Takes the adapter's verdict, once its last steps are done.
    pub fn finish(mut self, now: Instant) -> Conclusion {
        self.conclusion.verdict = self.call(now, Reader::finish);
        self.conclusion.model_answered = self.conclusion.tool_used || self.watch.has_progressed();
        if self.rules.request.mode == Mode::Afk {
            self.correct_verdict();
            self.correct_stop();
        }
        self.conclusion
    }

    fn correct_verdict(&mut self) {
        let usage = &self.conclusion.usage;
        let used_tokens = usage.iter().any(|row| row.usage != Usage::default());
        let did_no_work = self.would_show_work() && !self.conclusion.tool_used && !used_tokens;
        let Some(verdict) = &mut self.conclusion.verdict else {
            return;
        };
        if did_no_work {
            self.evidence.refuse_silence(verdict);
        }
        self.evidence.explain_verdict(verdict);
    }

    /// Plain output shows neither tools nor tokens, so a silent script may well have worked.
    fn would_show_work(&self) -> bool {
        let request = self.rules.request;
        let is_plain = request.raw || request.command.is_some();
        let is_a_protocol = self.structured || self.evidence.has_seen_a_protocol;
        is_a_protocol || (self.rules.agent.has(Feature::Usage) && !is_plain)
    }

    fn correct_stop(&mut self) {
        // An agent that only dies with its background tools has still met the tool's limit.
        let verdict = self.conclusion.verdict.as_ref();
        let has_completed = verdict.is_some_and(|verdict| verdict.ending == Ending::Completed);
        if let Some(due) = self.watch.unanswered()
            && !has_completed
            && !self.turn.is_over
        {
            self.conclusion.stop.get_or_insert(self.watch.explain(due));
        }

        if let Some(stop) = &mut self.conclusion.stop
            && stop.status() == Status::Timeout
        {
            self.evidence.explain_timeout(&mut stop.problem);
        }
    }

    /// At a tool's limit, background tools are stopped before the agent is.
    fn background_to_stop(&mut self, now: Instant) -> Option<Background> {
        let is_out_of_time = self.deadline.is_some_and(|deadline| deadline.at <= now);
        let due = self.watch.next()?;
        if is_out_of_time || !due.is_for_a_tool() {
            return None;
        }
        self.watch.release_background(due)
    }

    fn expired_limit(&self, now: Instant) -> Option<Failure> {
        let watchdog = self.watch.next().filter(|due| due.at <= now);
        let deadline = self.deadline.filter(|deadline| deadline.at <= now);
        match (watchdog, deadline) {
            (Some(due), Some(deadline)) if due.at < deadline.at => Some(self.watch.explain(due)),
            (_, Some(deadline)) => Some(Interruption::TimedOut(deadline.limit).into()),
            (Some(due), None) => Some(self.watch.explain(due)),
            (None, None) => None,
        }
    }

    /// Ends a working agent for a reason of the launcher's, by the agent's own protocol first.
    fn interrupt(&mut self, failure: Failure, now: Instant) {
        let input = Input::Cancel(
            failure
                .reason
                .as_ref()
                .map_or("limit".into(), text::name_of),
        );
        self.conclusion.stop = Some(failure);
        let actions = self
            .call(now, |reader| reader.feed(input))
            .unwrap_or_default();

        let asks_the_agent = |action: &Action| matches!(action, Action::Write(_) | Action::Step(_));
        let wait = if actions.iter().any(asks_the_agent) {
            self.watch.limits.interrupt
        } else {
            Duration::ZERO
        };
        self.phase = self.phase.ending_by(now + wait);
        self.apply(actions, now);
    }

    /// `None` if the adapter has a fault, now or from before.
    fn call<T>(
        &mut self,
        now: Instant,
        call: impl FnOnce(&mut R) -> Result<T, Fault>,
    ) -> Option<T> {
        match call(self.reader.as_mut()?) {
            Ok(answer) => Some(answer),
            Err(fault) => {
                self.fault(fault, now);
                None
            }
        }
    }
}
