//! The tasks that events describe.

use serde::Deserialize;

/// A task of a `task.plan`, or the payload of a `task.ready`.
#[derive(Clone, Debug, Default, Deserialize, serde::Serialize)]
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

impl Task {
    pub fn needs_a_person(&self) -> bool {
        let review = self.review.as_str().unwrap_or_default().trim();
        self.review == true || !(review.is_empty() || review.eq_ignore_ascii_case("none"))
    }
}

#[derive(Deserialize)]
pub struct TaskPlan {
    pub tasks: Vec<Task>,
}
