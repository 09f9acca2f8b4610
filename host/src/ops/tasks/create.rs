//! Making tasks: all of them, or none.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use super::TaskRow;
use super::advice::advice;
use super::composed;
use crate::base::problem::{Findings, Kind, Place, Problem, Result};
use crate::base::{id, text};
use crate::config::bee::Bee;
use crate::model::event::{Event, EventType, Payload};
use crate::model::ledger::{CLI, Ledger, PLAN, READY};
use crate::model::task::{Review, Task, TaskPlan, TaskStatus, task_in_a_circle};
use crate::plan::Colony;
use crate::queue::desk::Desk;
use crate::queue::route;
use crate::store::events::SIZE_LIMIT;

/// A task that is still to be made.
#[derive(Clone, Default)]
pub struct Draft {
    /// If it is empty, the task gets a trace of its own.
    pub trace_id: String,
    /// An empty id is generated.
    pub task: Task,
    /// Where a file has it.
    pub at: Option<Place>,
}

#[derive(Serialize)]
pub struct Made {
    #[serde(flatten)]
    pub row: TaskRow,
    /// It is false for a task that an earlier import has made.
    pub created: bool,
}

pub fn create(
    colony: &Colony,
    mut draft: Draft,
    autorun: bool,
    warnings: &mut Vec<Problem>,
) -> Result<Made> {
    if draft.trace_id.is_empty() {
        draft.trace_id = id::new_trace();
    }
    if draft.task.task_id.is_empty() {
        draft.task.task_id = format!("task-{}", id::new());
    }
    let mut made = make_all(colony, vec![draft], autorun, Existing::IsRefused, warnings)?;
    made.pop()
        .ok_or_else(|| Problem::new("the task was not recorded").into())
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Existing {
    IsRefused,
    IsKept,
}

pub(super) fn make_all(
    colony: &Colony,
    mut drafts: Vec<Draft>,
    autorun: bool,
    existing: Existing,
    warnings: &mut Vec<Problem>,
) -> Result<Vec<Made>> {
    let bees = colony.config.bees_as_they_are();
    warnings.extend(advice(colony, &bees, &drafts));
    let mut findings = Findings::default();
    for draft in &mut drafts {
        findings.take(
            complete(colony, &bees, draft).map_err(|problem| problem.or_at(draft.at.as_ref())),
        );
    }
    findings.into_result()?;

    // No reactor sees any of them before all are recorded, and two imports of one file take turns.
    colony.store.prepare()?;
    let outbox = colony.store.outbox();
    let _turn = outbox.turn()?;
    let ledgers = check_together(colony, &drafts, existing)?;
    let mut events = Vec::new();
    for draft in &drafts {
        let known = ledgers[&draft.trace_id].get(&draft.task.task_id);
        if known.is_none() {
            events.push(event(
                draft,
                EventType::Insight,
                Payload::new(
                    PLAN,
                    TaskPlan {
                        tasks: vec![draft.task.clone()],
                    },
                ),
            ));
        }
    }
    for draft in drafts
        .iter()
        .filter(|draft| autorun && draft.task.review() != Review::Final)
    {
        if ledgers[&draft.trace_id]
            .get(&draft.task.task_id)
            .is_none_or(|known| known.status == TaskStatus::Planned)
        {
            events.push(event(
                draft,
                EventType::Signal,
                Payload::new(READY, &draft.task),
            ));
        }
    }
    colony.store.start_queue()?;
    queue_and_record(colony, &events)?;

    let mut made = Vec::new();
    let mut newest = BTreeMap::new();
    for draft in &drafts {
        let ledger = newest
            .entry(&draft.trace_id)
            .or_insert_with(|| colony.store.trace(&draft.trace_id).ledger());
        let created = ledgers[&draft.trace_id].get(&draft.task.task_id).is_none();
        made.extend(ledger.get(&draft.task.task_id).map(|entry| Made {
            row: TaskRow::new(colony, &draft.trace_id, ledger, entry),
            created,
        }));
    }
    Ok(made)
}

fn event(draft: &Draft, r#type: EventType, payload: Payload) -> Event {
    Event::new(&draft.trace_id, CLI, r#type, payload)
}

/// Queueing them is one step. If the rest is cut short, a reactor records what is missing.
fn queue_and_record(colony: &Colony, events: &[Event]) -> Result<(), Problem> {
    let outbox = colony.store.outbox();
    if events.is_empty() {
        return Ok(());
    }
    outbox.put(&events.iter().map(text::json).collect::<Vec<_>>().join("\n"))?;
    let mut by_trace = BTreeMap::<&str, Vec<&Event>>::new();
    for event in events {
        by_trace.entry(&event.trace_id).or_default().push(event);
    }
    let recorded = by_trace.into_iter().try_for_each(|(trace_id, own)| {
        let _no_pruning = colony
            .store
            .hold_off_pruning(trace_id, &Default::default())?;
        let log = colony.store.log(trace_id, CLI, false)?;
        own.iter()
            .try_for_each(|event| log.publish((*event).clone()))?;
        Desk::open(colony, trace_id).map(|desk| desk.project(own[0]))
    });
    outbox.bells.ring();
    recorded.map_err(|problem: Problem| {
        problem.followed_by("; all of the tasks are queued, and a reactor will record them")
    })
}

/// Checks a draft by itself, and gives it its title and its bee.
fn complete(colony: &Colony, bees: &[Bee], draft: &mut Draft) -> Result<(), Problem> {
    let task = &mut draft.task;
    id::check_name("trace id", &draft.trace_id)?;
    id::check_name("task id", &task.task_id)?;
    *task = Task {
        task_id: task.task_id.trim().into(),
        ..task.clone()
    }
    .over(&Task::default());
    if task.title.is_none() && task.body.is_none() {
        return Err(Problem::new("the task has no text").hint("give it a title or a body"));
    }
    if task.text().contains('\0') {
        return Err(Problem::new("the task has a NUL in it, so it is no text")
            .hint("check the file's encoding"));
    }
    task.title = task.title.take().or_else(|| Some(task.heading()));
    if text::json(task).len() > SIZE_LIMIT {
        let problem = Problem::of(
            Kind::TooLarge,
            format!("the task is over {} KiB", SIZE_LIMIT >> 10),
        );
        return Err(problem.hint("put the text in a file, and name the file in the task"));
    }
    if task.review() != Review::Final {
        task.bee
            .get_or_insert_with(|| route::default_bee(colony).into());
    }
    route::check_task(colony, bees, task)
}

/// Gives the ledger of each trace, as it is before.
fn check_together(
    colony: &Colony,
    drafts: &[Draft],
    existing: Existing,
) -> Result<BTreeMap<String, Ledger>, Problem> {
    let mut by_trace = BTreeMap::<&String, Vec<&Draft>>::new();
    for draft in drafts {
        by_trace.entry(&draft.trace_id).or_default().push(draft);
    }
    let mut ledgers = BTreeMap::new();
    for (trace_id, own) in by_trace {
        let ledger = colony.store.trace(trace_id).ledger();
        let tasks: Vec<Task> = own.iter().map(|draft| draft.task.clone()).collect();
        let mut seen = HashSet::new();
        for draft in &own {
            let (task_id, at) = (&draft.task.task_id, draft.at.as_ref());
            let is_known = ledger.get(task_id).is_some();
            if !seen.insert(task_id) || (is_known && existing == Existing::IsRefused) {
                return Err(Problem::new(format!(
                    "the trace `{trace_id}` has a task `{task_id}` already"
                ))
                .at_some(at)
                .hint("give it another id"));
            }
            if ledger
                .get(task_id)
                .is_some_and(|known| composed(&known.task.text()) != composed(&draft.task.text()))
            {
                let problem = Problem::new(format!(
                    "the trace `{trace_id}` has a task `{task_id}` already, with another text"
                ));
                return Err(problem
                    .at_some(at)
                    .hint("give this one another id, and cancel the old one if it is not wanted"));
            }

            if !is_known {
                super::require_alive(trace_id, &ledger).map_err(|problem| problem.at_some(at))?;
            }
            if let Some(problem) = unknown_dependency(&draft.task, &tasks, &ledger) {
                return Err(problem.at_some(at));
            }
        }
        check_order(&tasks, &ledger).map_err(|problem| problem.at_some(own[0].at.as_ref()))?;
        ledgers.insert(trace_id.clone(), ledger);
    }
    Ok(ledgers)
}

/// Refuses tasks that would go in a circle with each other or with those that the trace has.
pub fn check_order(tasks: &[Task], ledger: &Ledger) -> Result<(), Problem> {
    let mut all: Vec<Task> = ledger
        .entries()
        .iter()
        .map(|entry| entry.task.clone())
        .collect();
    all.extend(
        tasks
            .iter()
            .filter(|task| task.depends_on.is_some())
            .cloned(),
    );
    match task_in_a_circle(&all) {
        Some(task_id) => Err(Problem::new(format!(
            "the task `{task_id}` depends on itself, so it could never run"
        ))
        .hint("remove one dependency of the circle")),
        None => Ok(()),
    }
}

pub fn check_dependencies(tasks: &[Task], ledger: &Ledger) -> Result<(), Problem> {
    tasks
        .iter()
        .find_map(|task| unknown_dependency(task, tasks, ledger))
        .map_or(Ok(()), Err)
}

fn unknown_dependency(task: &Task, others: &[Task], ledger: &Ledger) -> Option<Problem> {
    let is_known = |task_id: &&String| {
        ledger.get(task_id).is_some() || others.iter().any(|other| other.task_id == **task_id)
    };
    let unknown = task
        .dependencies()
        .iter()
        .find(|task_id| !is_known(task_id))?;
    let message = format!(
        "the task `{}` depends on `{unknown}`, and its trace has no such task",
        task.task_id
    );
    Some(
        Problem::of(Kind::NotFound, message).hint(
            "a task can depend only on tasks of its own trace, so give them the same `--trace`",
        ),
    )
}
