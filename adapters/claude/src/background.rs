//! Background tasks. Claude outlives its `result` while one runs, and takes another turn when it
//! ends.

use paseka_adapter::{Output, json};
use serde::Deserialize;

const MAX_TRACKED_TASKS: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    task_id: String,
    description: Option<String>,
    is_backgrounded: Option<bool>,
}

#[derive(Deserialize)]
struct TaskListing {
    tasks: Vec<Task>,
}

/// The background tasks that are running.
#[derive(Default)]
pub struct BackgroundTasks {
    running: Vec<Task>,
}

impl BackgroundTasks {
    /// Reads a `system` line about tasks. Older versions send no listing, only starts and ends.
    pub fn update(&mut self, subtype: &str, line: &str) {
        if let Some(listing) = json::parse::<TaskListing>(line) {
            self.running = listing.tasks;
        } else if let Some(task) = json::parse::<Task>(line) {
            self.running.retain(|known| known.task_id != task.task_id);

            let in_background = task.is_backgrounded.unwrap_or(true);
            if subtype == "task_started" && in_background {
                self.running.push(task);
            }
        }
        self.running.truncate(MAX_TRACKED_TASKS);
    }

    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    /// Forgets the tasks, and warns the user about each.
    pub fn abandon(&mut self, out: &mut Output) {
        for task in self.running.drain(..) {
            let name = task.description.unwrap_or(task.task_id);
            out.warn(format!("a background task did not finish: {name}"));
        }
    }
}
