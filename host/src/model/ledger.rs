//! The state of a trace's tasks. It is a fold of the trace's events, and is stored nowhere else.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::event::{Event, EventType, KILL, Proposal};
use super::task::{Review, Task, TaskPlan, TaskStatus};

pub const PLAN: &str = "task.plan";
pub const READY: &str = "task.ready";
pub const STATUS: &str = "task.status";
pub const COMPLETED: &str = "task.completed";
pub const FEEDBACK: &str = "human.feedback";
pub const ENERGY_ADD: &str = "energy.add";

/// Gives a new trace another budget than the colony's.
pub const ENERGY_SEEDED: &str = "energy.seeded";
/// Sets what a standing trace has left.
pub const ENERGY_STIPEND: &str = "energy.stipend";
/// How the id of a closing round starts.
pub const CLOSING_PREFIX: &str = "closing-";

/// The sender of what commands such as `task create` send.
pub const CLI: &str = "cli";
/// The sender of a person's verdicts.
pub const HUMAN: &str = "human";
/// The sender of the `task.ready` and `task.completed` that follow from other events.
pub const REACTOR: &str = "reactor";
/// The sender of the rest of what paseka says in its own name.
pub const RUNTIME: &str = "runtime";

/// Scripts look for these words.
pub const NO_ENERGY: &str = "Honey reserve exhausted";
const KILLED: &str = "Trace killed by operator";

/// The payload of a `task.status` or a `task.completed`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Change {
    pub task_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<TaskStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    /// As its plan and its announcements have it. The announcements win.
    pub task: Task,
    pub status: TaskStatus,
    pub summary: Option<String>,
    pub commit: Option<String>,
    pub proposal: Option<Proposal>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// A person has completed it.
    pub is_approved: bool,
    /// A confined run had a say in it.
    pub is_confined: bool,

    /// It is a closing round, which only the runtime plans.
    pub is_closing: bool,
    /// The number of the plan that first named it.
    plan: Option<usize>,
    announced: Task,
    /// It starts in its turn, with no `task.ready` of its own.
    goes_on: bool,
    /// It was announced, and waits for another task.
    is_asked_for: bool,
    before_block: TaskStatus,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ledger {
    /// In the order in which they became known.
    entries: Vec<Entry>,
    positions: HashMap<String, usize>,
    plans: usize,
    pub is_killed: bool,
}

impl Entry {
    pub fn id(&self) -> &str {
        &self.task.task_id
    }

    pub fn is_a_gate(&self) -> bool {
        self.task.review() == Review::Final
    }

    pub fn is_planned(&self) -> bool {
        self.plan.is_some()
    }

    pub fn lacks_energy(&self) -> bool {
        self.status == TaskStatus::Blocked && self.summary.as_deref() == Some(NO_ENERGY)
    }

    fn set(&mut self, status: TaskStatus, summary: Option<String>) {
        if status == TaskStatus::Blocked && self.status != TaskStatus::Blocked {
            self.before_block = self.status;
        }
        self.status = status;
        self.summary = summary;
        self.is_asked_for = false;
        self.is_approved = false;
    }
}

impl Ledger {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn get(&self, task_id: &str) -> Option<&Entry> {
        self.entries.get(*self.positions.get(task_id.trim())?)
    }

    pub fn is_completed(&self, task_id: &str) -> bool {
        self.get(task_id)
            .is_some_and(|entry| entry.status == TaskStatus::Completed)
    }

    /// The first of its dependencies that is not completed.
    pub fn awaited_by<'a>(&self, entry: &'a Entry) -> Option<&'a str> {
        entry
            .task
            .dependencies()
            .iter()
            .map(String::as_str)
            .find(|other| !self.is_completed(other))
    }

    /// The tasks that run, as opposed to gates.
    pub fn work(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.is_a_gate())
    }

    pub fn open_work(&self) -> impl Iterator<Item = &Entry> {
        self.work().filter(|entry| !entry.status.is_closed())
    }

    /// The newest one.
    pub fn gate(&self) -> Option<&Entry> {
        self.entries.iter().rfind(|entry| entry.is_a_gate())
    }

    /// The planned tasks that need nothing more: those of the oldest plan first, and then by id.
    pub fn eligible(&self) -> Vec<&Entry> {
        let is_free = |entry: &&Entry| {
            entry.status == TaskStatus::Planned && self.awaited_by(entry).is_none()
        };
        let mut eligible: Vec<&Entry> = self.work().filter(is_free).collect();
        eligible.sort_by_key(|entry| (entry.plan, entry.id()));
        eligible
    }

    /// The tasks that are to become ready now that one has completed.
    pub fn released_by(&self, completed: &str) -> Vec<&Entry> {
        let eligible = self.eligible();
        let waited_for_it = |entry: &Entry| {
            entry
                .task
                .dependencies()
                .iter()
                .any(|other| other == completed)
        };
        let mut released: Vec<&Entry> = eligible
            .iter()
            .copied()
            .filter(|entry| entry.is_asked_for || (!entry.goes_on && waited_for_it(entry)))
            .collect();
        let is_busy = self
            .work()
            .any(|entry| matches!(entry.status, TaskStatus::Ready | TaskStatus::Running));
        if released.is_empty() && !is_busy {
            released.extend(eligible.into_iter().find(|entry| entry.goes_on));
        }
        released
    }

    /// `is_from_a_run` says that the sender is a bee's run, and not a person or paseka.
    pub fn apply(&mut self, event: &Event, is_from_a_run: bool) {
        if self.is_killed {
            return;
        }
        let payload = &event.payload;
        match (event.r#type, payload.kind.as_str()) {
            (_, KILL) => self.kill(event),
            (_, ENERGY_ADD) => self.unblock(event),

            (_, ENERGY_STIPEND) => self.skip_the_starved(event),
            (EventType::Insight, PLAN) => self.plan(event, is_from_a_run),
            (EventType::Signal, READY) => self.announce(event),
            (EventType::Signal, STATUS) => self.change(event),
            (EventType::Verification, COMPLETED) => self.complete(event, is_from_a_run),
            (EventType::Insight, FEEDBACK) if payload.text("verdict") == Some("negative") => {
                self.reject(event)
            }
            (EventType::Mutation, _) => {
                if let (Some(proposal), Some(entry)) = (event.proposal(), self.named_by(event)) {
                    entry.proposal = Some(proposal);
                }
            }
            _ => {}
        }
    }

    fn kill(&mut self, event: &Event) {
        self.is_killed = true;
        let reason = event.payload.text("reason").unwrap_or(KILLED);
        for entry in &mut self.entries {
            if !entry.status.is_closed() && entry.status != TaskStatus::Failed {
                entry.set(TaskStatus::Cancelled, Some(reason.into()));
                entry.updated_at = event.created_at;
            }
        }
    }

    fn unblock(&mut self, event: &Event) {
        for entry in self.entries.iter_mut().filter(|entry| entry.lacks_energy()) {
            entry.set(entry.before_block, None);
            entry.updated_at = event.created_at;
        }
    }

    fn skip_the_starved(&mut self, event: &Event) {
        for entry in self.entries.iter_mut().filter(|entry| entry.lacks_energy()) {
            entry.set(
                TaskStatus::Skipped,
                Some("its energy ran out before the next stipend".into()),
            );
            entry.updated_at = event.created_at;
        }
    }

    fn plan(&mut self, event: &Event, is_from_a_run: bool) {
        let Ok(plan) = event.payload.read::<TaskPlan>() else {
            return;
        };
        let number = self.plans;
        self.plans += 1;
        for task in plan.tasks {
            let entry = self.entry(&task.task_id, event);
            entry.task = entry.announced.clone().over(&task);
            entry.is_confined |= event.confined;
            if entry.plan.is_none() {
                entry.plan = Some(number);

                entry.is_closing =
                    event.agent_id == RUNTIME && task.task_id.starts_with(CLOSING_PREFIX);
                entry.goes_on = is_from_a_run || [CLI, HUMAN].contains(&event.agent_id.as_str());
            }
        }
        self.close_the_gate_on_open_work();
    }

    fn announce(&mut self, event: &Event) {
        let Ok(task) = event.payload.read::<Task>() else {
            return;
        };
        let entry = self.entry(&task.task_id, event);
        let may_start = match entry.status {
            TaskStatus::Planned => true,
            TaskStatus::Running => false,
            _ if event.agent_id == REACTOR => false,
            TaskStatus::Ready | TaskStatus::Failed | TaskStatus::Blocked => true,
            // Only a person takes back a verdict, or the wait for one.
            _ => !event.confined,
        };
        if !may_start || entry.is_a_gate() {
            return;
        }
        let asks_for_a_person = entry
            .task
            .needs_a_person()
            .then(|| entry.task.review.clone());
        entry.announced = Task {
            task_id: entry.task.task_id.clone(),
            ..task
        }
        .over(&entry.announced);
        if let Some(review) = asks_for_a_person {
            entry.announced.review = review;
        }
        entry.task = entry.announced.clone().over(&entry.task);
        entry.is_confined |= event.confined;
        let snapshot = entry.clone();
        let must_wait = self.awaited_by(&snapshot).is_some() || snapshot.is_a_gate();
        let entry = self.entry(snapshot.id(), event);
        entry.set(
            if must_wait {
                TaskStatus::Planned
            } else {
                TaskStatus::Ready
            },
            None,
        );
        entry.is_asked_for = must_wait;
        self.close_the_gate_on_open_work();
    }

    fn change(&mut self, event: &Event) {
        if let (
            Ok(Change {
                status: Some(status),
                summary,
                commit,
                ..
            }),
            Some(entry),
        ) = (event.payload.read(), self.named_by(event))
        {
            entry.set(status, summary);
            entry.commit = commit.or(entry.commit.take());
        }
    }

    fn complete(&mut self, event: &Event, is_from_a_run: bool) {
        let payload = &event.payload;
        let Some(task_id) = payload.text("taskId") else {
            return;
        };
        let entry = self.entry(task_id, event);
        if is_from_a_run && entry.task.needs_a_person() {
            return;
        }
        entry.set(
            TaskStatus::Completed,
            payload.text("summary").map(String::from),
        );
        entry.commit = payload.text("commit").map(String::from);
        entry.is_approved = event.agent_id == HUMAN;
    }

    fn reject(&mut self, event: &Event) {
        if let Some(entry) = self.named_by(event)
            && entry.status == TaskStatus::WaitingReview
            && entry.task.review() == Review::Required
        {
            entry.set(TaskStatus::Ready, None);
        }
    }

    fn close_the_gate_on_open_work(&mut self) {
        if self.open_work().next().is_none() {
            return;
        }
        for entry in &mut self.entries {
            if entry.status == TaskStatus::WaitingReview && entry.is_a_gate() {
                entry.set(TaskStatus::Planned, None);
            }
        }
    }

    fn named_by(&mut self, event: &Event) -> Option<&mut Entry> {
        let task_id = event
            .payload
            .text("taskId")
            .filter(|task_id| self.positions.contains_key(*task_id))?;
        Some(self.entry(task_id, event))
    }

    /// The entry that an event is about to change. It is made if it is new.
    fn entry(&mut self, task_id: &str, event: &Event) -> &mut Entry {
        let task_id = task_id.trim();
        let position = *self
            .positions
            .entry(task_id.into())
            .or_insert(self.entries.len());
        if position == self.entries.len() {
            let task = Task::named(task_id);
            self.entries.push(Entry {
                announced: task.clone(),
                task,
                created_at: event.created_at,
                ..Entry::default()
            });
        }
        self.entries[position].updated_at = event.created_at;
        &mut self.entries[position]
    }
}

#[cfg(test)]
mod tests;
