//! Closing rounds: a bee reviews the whole trace before a person does.

use serde_json::json;

use super::desk::Desk;
use super::route;
use crate::base::problem::Problem;
use crate::base::text;
use crate::config::closing::Policy;
use crate::model::event::{EventType, Proposal};
use crate::model::ledger::{CLOSING_PREFIX, Entry, Ledger, PLAN, READY, RUNTIME};
use crate::model::task::{Task, TaskPlan, TaskStatus};
use crate::plan::Colony;
use crate::yaml;

const DEFAULT_TITLE: &str = "Review the whole trace";
const DEFAULT_BODY: &str = "All of this trace's tasks are done. Review their work as a whole: look for what is missing, what does not fit together, \
and what was left behind. If more work is needed, plan it with a `task.plan` event.";
const MOST_LISTED: usize = 200;

#[derive(Debug, PartialEq)]
enum Verdict {
    Due,
    /// There has been no work since the last round, or closing is off.
    Needless,
    Skipped(String),
}

/// Says why the colony's closing rounds could never run.
pub fn check(colony: &Colony) -> Result<(), Problem> {
    let closing = &colony.config.manifest.closing;
    if !closing.is_enabled() {
        return Ok(());
    }
    let at = yaml::place_of(&closing.task.bee).or(yaml::place_of(&closing.enabled));
    let checked = route::check_task(
        colony,
        &colony.config.bees_as_they_are(),
        &closing.policy().task,
    );
    checked.map_err(|problem| problem.at_some(at))
}

/// For a trace with no open work. It says whether a round has been started.
pub(super) fn start_if_due(desk: &mut Desk<'_>, policy: &Policy) -> Result<bool, Problem> {
    match verdict(&desk.ledger, policy) {
        Verdict::Needless => Ok(false),
        Verdict::Skipped(why) => {
            let note = json!({"summary": format!("The closing round is skipped: {why}")});
            desk.send_once(
                desk.event(RUNTIME, EventType::Insight, "context.note", note),
                &why,
            )?;
            Ok(false)
        }
        Verdict::Due => {
            let task = round(&desk.ledger, policy);
            let is_confined = desk.ledger.entries().iter().any(|entry| entry.is_confined)
                || desk
                    .colony
                    .store
                    .confined_worktree_mark(&desk.trace_id)
                    .exists();
            let mut ready = desk.event(RUNTIME, EventType::Signal, READY, &task);
            ready.confined = is_confined;
            desk.send(desk.event(
                RUNTIME,
                EventType::Insight,
                PLAN,
                TaskPlan { tasks: vec![task] },
            ))?;
            desk.send(ready)?;
            Ok(true)
        }
    }
}

/// For the last open task: whether a round follows once it completes.
pub(super) fn is_certain(ledger: &Ledger, policy: &Policy) -> bool {
    let work = ledger
        .work()
        .filter(|entry| !entry.is_closing && entry.status != TaskStatus::Cancelled);
    rounds(ledger).count() < policy.max_rounds && obstacle(&Vec::from_iter(work), policy).is_none()
}

fn rounds(ledger: &Ledger) -> impl Iterator<Item = &Entry> {
    ledger.work().filter(|entry| entry.is_closing)
}

fn verdict(ledger: &Ledger, policy: &Policy) -> Verdict {
    let work: Vec<&Entry> = ledger
        .work()
        .filter(|entry| !entry.is_closing && entry.status == TaskStatus::Completed)
        .collect();
    let last_round = rounds(ledger).last();
    let is_new =
        |entry: &&Entry| last_round.is_none_or(|round| entry.created_at > round.created_at);
    if policy.max_rounds == 0 || !work.iter().any(is_new) {
        return Verdict::Needless;
    }
    if rounds(ledger).count() >= policy.max_rounds {
        return Verdict::Skipped(format!(
            "the trace has had its {}",
            text::count(policy.max_rounds, "round")
        ));
    }
    obstacle(&work, policy).map_or(Verdict::Due, Verdict::Skipped)
}

fn obstacle(work: &[&Entry], policy: &Policy) -> Option<String> {
    if work.len() < policy.min_work_tasks {
        return Some(format!(
            "`min_work_tasks` asks for {}",
            text::count(policy.min_work_tasks, "task")
        ));
    }
    let has_a_proposal = work
        .iter()
        .any(|entry| entry.proposal == Some(Proposal::Isolated));
    (policy.needs_a_proposal && !has_a_proposal)
        .then(|| "no task has made an isolated proposal".into())
}

fn round(ledger: &Ledger, policy: &Policy) -> Task {
    let mut task_id = format!("{CLOSING_PREFIX}{}", rounds(ledger).count() + 1);
    while ledger.get(&task_id).is_some() {
        task_id.push('+');
    }
    let mut body = format!(
        "{}\n\nThe tasks were:\n",
        policy.task.body.as_deref().unwrap_or(DEFAULT_BODY)
    );
    for entry in ledger.work().take(MOST_LISTED) {
        body += &format!(
            "\n- {} ({}): {}",
            entry.id(),
            text::name_of(&entry.status),
            entry.task.heading()
        );
    }
    Task {
        task_id,
        title: policy.task.title.clone().or(Some(DEFAULT_TITLE.into())),
        body: Some(body),
        ..policy.task.clone()
    }
}
