//! Background tasks. Claude outlives its `result` while one runs, and takes another turn when it
//! ends.

use paseka_adapter::{Output, json};
use serde::Deserialize;

const MAX_TRACKED_TASKS: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    task_id: String,
    /// The tool call that started the task. A listing does not name it.
    tool_use_id: Option<String>,
    description: Option<String>,
    is_backgrounded: Option<bool>,
}

impl Task {
    /// The name under which the host knows the task.
    fn call_id(&self) -> &str {
        self.tool_use_id.as_deref().unwrap_or(&self.task_id)
    }
}

#[derive(Deserialize)]
struct TaskListing {
    tasks: Vec<Task>,
}

/// The background tasks that are running. The host is told of each, for its tool watchdog.
#[derive(Default)]
pub struct BackgroundTasks {
    running: Vec<Task>,
}

impl BackgroundTasks {
    /// Reads a `system` line about tasks. Older versions send no listing, only starts and ends.
    pub fn update(&mut self, subtype: &str, line: &str, out: &mut Output) {
        if let Some(listing) = json::parse::<TaskListing>(line) {
            self.follow_listing(listing.tasks, out);
        } else if let Some(task) = json::parse::<Task>(line) {
            self.end_where(|known| known.task_id == task.task_id, out);

            let in_background = task.is_backgrounded.unwrap_or(true);
            if subtype == "task_started" && in_background {
                self.start(task, out);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Forgets the tasks, and warns the user about each.
    pub fn abandon(&mut self, out: &mut Output) {
        for task in self.running.drain(..) {
            out.background_ended(task.call_id());
            let name = task.description.unwrap_or(task.task_id);
            out.warn(format!("a background task did not finish: {name}"));
        }
    }

    fn follow_listing(&mut self, mut listed: Vec<Task>, out: &mut Output) {
        listed.truncate(MAX_TRACKED_TASKS);
        self.end_where(|known| !contains(&listed, known), out);

        for task in listed {
            if !contains(&self.running, &task) {
                self.start(task, out);
            }
        }
    }

    fn start(&mut self, task: Task, out: &mut Output) {
        if self.running.len() < MAX_TRACKED_TASKS {
            out.background_started(task.call_id());
            self.running.push(task);
        }
    }

    fn end_where(&mut self, has_ended: impl Fn(&Task) -> bool, out: &mut Output) {
        for task in self.running.extract_if(.., |task| has_ended(task)) {
            out.background_ended(task.call_id());
        }
    }
}

fn contains(tasks: &[Task], wanted: &Task) -> bool {
    tasks.iter().any(|task| task.task_id == wanted.task_id)
}
