//! Which bee a task or an event goes to, and what that bee is asked.

use crate::base::problem::{Kind, Problem};
use crate::base::text;
use crate::config::bee::{Bee, Dispatch};
use crate::model::event::{Event, EventType, Proposal, is_control};
use crate::model::ledger::{Entry, Ledger, READY, RUNTIME};
use crate::model::task::{Review, Task};
use crate::plan::{Colony, Request};
use crate::store::RunDir;
use crate::store::documents;

const DEFAULT_BEE: &str = "builder";
pub const REJECTION: &str = "verification.failed";
/// How the id starts of a task that is to apply a person's comments.
pub const COMMENTS_TASK_PREFIX: &str = "task-comments-";
/// How much of the end of a check's output a bee gets that is to rework it.
const OUTPUT_LIMIT: usize = 8 << 10;

/// One run that is to be.
pub struct Job {
    /// The event's id, a slash and the bee.
    pub key: String,
    pub bee: String,
    pub request: Request,
    /// The task that it is about, if any.
    pub task_id: Option<String>,
    /// Its outcome decides that task's state, as that of the task's own run or of a rework does.
    pub decides: bool,
}

pub fn default_bee(colony: &Colony) -> &str {
    colony
        .config
        .manifest
        .defaults
        .default_bee
        .as_deref()
        .unwrap_or(DEFAULT_BEE)
}

/// A gate has none.
pub fn bee_name<'a>(colony: &'a Colony, entry: &'a Entry) -> &'a str {
    let default = if entry.is_a_gate() {
        ""
    } else {
        default_bee(colony)
    };
    entry.task.bee.as_deref().unwrap_or(default)
}

pub fn phase(entry: &Entry) -> &'static str {
    if entry.is_a_gate() {
        "merge"
    } else if entry.is_closing {
        "closing"
    } else {
        "work"
    }
}

/// Says why a task could never run. `bees` are all of the colony's.
pub fn check_task(colony: &Colony, bees: &[Bee], task: &Task) -> Result<(), Problem> {
    if let Some(sector) = task.sector.as_deref().and_then(text::non_blank) {
        colony.config.manifest.sector(sector)?;
    }
    if task.review() != Review::Final {
        return bee_for(colony, bees, task).map(drop);
    }
    let named = bees
        .iter()
        .find(|bee| Some(bee.name.as_str()) == task.bee.as_deref());
    match (named, &task.bee) {
        (None, Some(name)) => Err(Problem::not_found("bee", name, bees.iter().map(|bee| &bee.name))),
        (Some(bee), _) if bee.publishes(EventType::Mutation, Proposal::Root.kind()) && bee.worktree().is_none_or(|on| !on.value) => {
            Err(Problem::new(format!("the bee `{}` proposes in the root, so there is no branch for a final gate to merge", bee.name)).hint("use the review `required`"))
        }
        _ => Ok(()),
    }
}

pub fn bee_for<'a>(colony: &Colony, bees: &'a [Bee], task: &Task) -> Result<&'a Bee, Problem> {
    let role = task
        .bee
        .as_deref()
        .and_then(text::non_blank)
        .unwrap_or(default_bee(colony));
    let Some(bee) = bees
        .iter()
        .find(|bee| bee.name == role)
        .or(bees.iter().find(|bee| bee.role() == role))
    else {
        return Err(Problem::not_found(
            "bee",
            role,
            bees.iter().map(|bee| &bee.name),
        ));
    };
    if !bee.subscribes.is_empty() && !bee.subscribes(EventType::Signal, READY) {
        let problem = Problem::of(
            Kind::Unsupported,
            format!("the bee `{role}` does not subscribe to {READY}"),
        );
        return Err(problem.hint("add that to its `subscribes`, or choose another bee"));
    }
    Ok(bee)
}

/// The bees that an event wakes by itself. No bee is woken by its own event.
pub fn subscribers<'a>(colony: &Colony, bees: &'a [Bee], event: &Event) -> Vec<&'a Bee> {
    if is_control(&event.payload.kind) || event.payload.kind == READY {
        return Vec::new();
    }
    let mut woken: Vec<&Bee> = bees
        .iter()
        .filter(|bee| subscribes_directly(bee, event.r#type, &event.payload.kind))
        .collect();
    if !woken.is_empty()
        && let Some(sender) = colony.store.run(&event.trace_id, &event.agent_id).meta()
    {
        woken.retain(|bee| bee.role() != sender.bee);
    }
    woken
}

pub fn subscribes_directly(bee: &Bee, r#type: EventType, kind: &str) -> bool {
    let mut subscriptions = bee.subscribes.iter().map(|declared| &declared.value);
    subscriptions.any(|subscription| {
        subscription.dispatch() == Dispatch::Direct && subscription.pattern().matches(r#type, kind)
    })
}

pub fn task_job(
    colony: &Colony,
    bees: &[Bee],
    ledger: &Ledger,
    entry: &Entry,
    event: &Event,
) -> Result<Job, Problem> {
    let task = &entry.task;
    let bee = bee_for(colony, bees, task)?;
    let mut request = Request::bee(&bee.name)
        .body(task.text())
        .intent(task.intent.clone().unwrap_or_default());
    request.sector = task.sector.clone();
    request.last_task = ledger.open_work().all(|other| other.id() == entry.id());
    request.caused_by_confined = entry.is_confined;

    request.is_closing = entry.is_closing;
    request.worktree = worktree_for(colony, bee, entry, &event.trace_id);
    Ok(job(
        &bee.name,
        event,
        request,
        Some(entry.id()),
        Cause::Task,
    ))
}

/// A closing round and a reviewer's comments go on with the work where it was done, unless their bee says where it works.
fn worktree_for(colony: &Colony, bee: &Bee, entry: &Entry, trace_id: &str) -> Option<bool> {
    let follows_the_work = entry.is_closing || entry.id().starts_with(COMMENTS_TASK_PREFIX);
    if !follows_the_work || bee.worktree().is_some() {
        return None;
    }
    Some(has_a_branch(colony, trace_id))
}

/// Whether the trace has a worktree here, or has been pushed from another machine.
pub fn has_a_branch(colony: &Colony, trace_id: &str) -> bool {
    colony.worktree(trace_id).exists() || colony.store.worktree_note(trace_id).pushed.is_some()
}

pub fn direct_job(colony: &Colony, bees: &[Bee], bee: &str, ledger: &Ledger, event: &Event) -> Job {
    let field = |name| event.payload.text(name);
    let entry = field("taskId").and_then(|task_id| ledger.get(task_id));
    if let Some(entry) = entry
        && event.is(EventType::Verification, REJECTION)
        && event.agent_id == RUNTIME
    {
        let mut request = Request::bee(bee).body(rework_text(colony, entry, event));
        request.sector = entry.task.sector.clone();
        if let Some(reworker) = bees.iter().find(|known| known.name == bee) {
            request.worktree = worktree_for(colony, reworker, entry, &event.trace_id);
        }
        return job(bee, event, request, Some(entry.id()), Cause::Rework);
    }
    let body =
        joined(field("title"), field("body")).or_else(|| joined(field("summary"), field("diff")));
    let mut request = Request::bee(bee).body(body.unwrap_or_else(|| text::json(&event.payload)));
    // A proposal is reviewed where it was made.
    if let Some(proposal) = event.proposal() {
        request.worktree = Some(proposal == Proposal::Isolated);
        request.sector = field("sector").map(String::from);
    }
    job(bee, event, request, field("taskId"), Cause::Subscription)
}

#[derive(PartialEq)]
enum Cause {
    Task,
    Rework,
    Subscription,
}

fn job(bee: &str, event: &Event, request: Request, task_id: Option<&str>, cause: Cause) -> Job {
    let key = format!("{}/{bee}", event.id);
    let mut request = request.trace(&event.trace_id);
    request.task_id = task_id.unwrap_or_default().into();
    request.caused_by_confined |= event.confined;
    request.dispatch = Some(documents::Dispatch {
        key: key.clone(),
        is_of_the_task: cause == Cause::Task,
        is_a_rework: cause == Cause::Rework,
    });
    Job {
        key,
        bee: bee.into(),
        request,
        task_id: task_id.map(String::from),
        decides: cause != Cause::Subscription,
    }
}

/// A confined bee cannot read another run's log, so it gets the end of that too.
fn rework_text(colony: &Colony, entry: &Entry, event: &Event) -> String {
    let summary = event.payload.text("summary").unwrap_or_default();
    let details = event.payload.text("details").unwrap_or_default();
    let mut words = format!(
        "Address the failed verification: {summary}\nFull details: {details}\n\nThe task is:\n\n{}",
        entry.task.text()
    );
    let mut runs = colony.store.folders(&event.trace_id).into_iter();
    if let Some(run) = runs.find(|run| run.file(RunDir::CHECKS) == colony.root().join(details)) {
        words += &format!(
            "\n\nThe check's output ends with:\n\n{}",
            text::tail(&run.text(RunDir::CHECKS), OUTPUT_LIMIT).replace('\0', "")
        );
    }
    words
}

fn joined(first: Option<&str>, second: Option<&str>) -> Option<String> {
    match (first, second) {
        (Some(first), Some(second)) => Some(format!("{first}\n\n{second}")),
        (one, other) => one.or(other).map(String::from),
    }
}
