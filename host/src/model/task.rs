//! The tasks that events describe.

use serde::Deserialize;
use serde::Serialize;

/// A task of a `task.plan`, or the payload of a `task.ready`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Task {
    pub task_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bee: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sector: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on: Option<Vec<String>>,
    /// `none`, or how a person is to review it. A release stored any value here.
    #[serde(skip_serializing_if = "serde_json::Value::is_null")]
    pub review: serde_json::Value,
}

/// Who decides that a task is done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Review {
    /// Its run, or a bee that reviews it.
    #[default]
    None,
    /// A person.
    Required,
    /// It never runs. It is the gate at which a person merges the trace.
    Final,
}

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[clap(rename_all = "snake_case")]
pub enum TaskStatus {
    #[default]
    Planned,
    Ready,
    Running,
    WaitingReview,
    Completed,
    Failed,
    Blocked,
    Cancelled,
    Skipped,
}

impl TaskStatus {
    /// Whether nothing more is to come of the task.
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled | Self::Skipped)
    }
}

impl Task {
    pub fn named(task_id: &str) -> Self {
        Self {
            task_id: task_id.into(),
            ..Self::default()
        }
    }

    /// A word that is not known asks for a person.
    pub fn review(&self) -> Review {
        match self
            .review
            .as_str()
            .unwrap_or_default()
            .trim()
            .to_ascii_lowercase()
            .as_str()
        {
            "final" => Review::Final,
            "" | "none" if self.review != true => Review::None,
            _ => Review::Required,
        }
    }

    pub fn needs_a_person(&self) -> bool {
        self.review() != Review::None
    }

    pub fn dependencies(&self) -> &[String] {
        self.depends_on.as_deref().unwrap_or_default()
    }

    /// This task, with what it leaves out taken from `earlier`.
    pub fn over(self, earlier: &Self) -> Self {
        let has_words = |text: &String| !text.trim().is_empty();
        let either = |own: Option<String>, other: &Option<String>| {
            own.filter(has_words).or(other.clone().filter(has_words))
        };
        Self {
            task_id: self.task_id,
            title: either(self.title, &earlier.title),
            body: either(self.body, &earlier.body),
            bee: either(self.bee, &earlier.bee),
            sector: either(self.sector, &earlier.sector),
            intent: either(self.intent, &earlier.intent),
            depends_on: self.depends_on.or(earlier.depends_on.clone()),
            review: if self.review.is_null() {
                earlier.review.clone()
            } else {
                self.review
            },
        }
    }

    /// What its bee is told.
    pub fn text(&self) -> String {
        match (&self.title, &self.body) {
            (Some(title), Some(body)) if !body.trim_start().starts_with(title.as_str()) => {
                format!("{title}\n\n{body}")
            }
            (_, Some(text)) | (Some(text), None) => text.clone(),
            (None, None) => self.task_id.clone(),
        }
    }

    /// Its title, or else the start of its body.
    pub fn heading(&self) -> String {
        let words = self
            .title
            .as_deref()
            .or(self.body.as_deref())
            .unwrap_or_default();
        let first_line = words
            .lines()
            .find_map(crate::base::text::non_blank)
            .unwrap_or_default();
        first_line[..first_line.floor_char_boundary(TITLE_LIMIT)].into()
    }
}

const TITLE_LIMIT: usize = 120;

/// The id of a task that depends on itself, by whatever way, if there is one.
pub fn task_in_a_circle(tasks: &[Task]) -> Option<&str> {
    use std::collections::HashMap;
    let by_id: HashMap<&str, &Task> = tasks
        .iter()
        .map(|task| (task.task_id.as_str(), task))
        .collect();
    // It is false for a task whose dependencies are still being followed.
    let mut is_done: HashMap<&str, bool> = HashMap::new();
    for start in tasks {
        let mut path = vec![(start.task_id.as_str(), 0)];
        while let Some((task_id, followed)) = path.pop() {
            match is_done.get(task_id) {
                Some(true) => continue,
                Some(false) if followed == 0 => return Some(task_id),
                _ => {}
            }
            let next = by_id
                .get(task_id)
                .and_then(|task| task.dependencies().get(followed));
            is_done.insert(task_id, next.is_none());
            if let Some(next) = next {
                path.extend([(task_id, followed + 1), (next.as_str(), 0)]);
            }
        }
    }
    None
}

#[derive(Deserialize, Serialize)]
pub struct TaskPlan {
    pub tasks: Vec<Task>,
}
