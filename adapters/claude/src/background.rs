//! Background tasks. Claude outlives its `result` while one runs, and takes another turn when it ends.

use paseka_adapter::json;
use serde::Deserialize;

const MOST_TRACKED: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    task_id: String,
    description: Option<String>,
    is_backgrounded: Option<bool>,
}

#[derive(Deserialize)]
struct Listing {
    tasks: Vec<Task>,
}

#[derive(Default)]
pub struct Tasks(Vec<Task>);

impl Tasks {
    /// Reads a `system` line about tasks. Older versions send no listing, only starts and ends.
    pub fn update(&mut self, subtype: &str, line: &str) {
        if let Some(Listing { tasks }) = json::parse(line) {
            self.0 = tasks;
        } else if let Some(task) = json::parse::<Task>(line) {
            self.0.retain(|known| known.task_id != task.task_id);
            if subtype == "task_started" && task.is_backgrounded != Some(false) {
                self.0.push(task);
            }
        }
        self.0.truncate(MOST_TRACKED);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Forgets the tasks, and names them for the user.
    pub fn abandon(&mut self) -> impl Iterator<Item = String> {
        self.0
            .drain(..)
            .map(|task| task.description.unwrap_or(task.task_id))
    }
}
