//! Deciding what muse would put to a person. A decision travels as a command of its own.

use std::collections::VecDeque;

use paseka_adapter::{Output, Request};
use paseka_jsonrpc::{excerpt, params_of};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

const MAX_REMEMBERED: usize = 64;

/// The decisions that allow a call, the preferred one first. Those that amend the policy are left
/// out, because muse saves them in the user's config.
const GRANTS: &[&str] = &[GRANT_ONCE, "approvedForSession"];
const GRANT_ONCE: &str = "approved";
const DENIALS: &[&str] = &["denied", "abort"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Approval {
    session_id: String,
    approval_id: String,
    /// A compound command is approved in stages, each with its own requirement.
    current_requirement_id: Value,
    available_choices: Vec<Choice>,
    tool_name: Option<String>,
    #[serde(default)]
    subject: Subject,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Subject {
    kind: String,
    /// The single commands of a pipeline or a list.
    stages: Vec<IgnoredAny>,
    command: Option<String>,
    path: Option<String>,
}

impl Subject {
    fn is_allowed(&self, request: &Request) -> bool {
        let Some(command) = &self.command else {
            return false;
        };
        self.kind == "shell" && self.stages.len() <= 1 && request.allows(command)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Choice {
    choice_id: String,
    decision: String,
}

impl Approval {
    /// Under yolo or `allow` this is a grant, if muse offers one that will do. Otherwise it is a
    /// denial.
    fn choose(&self, request: &Request, out: &mut Output) -> Result<&Choice, String> {
        if request.yolo
            && let Some(grant) = self.first_offered(GRANTS)
        {
            return Ok(grant);
        }

        if self.subject.is_allowed(request)
            && let Some(grant) = self.first_offered(&[GRANT_ONCE])
        {
            return Ok(grant);
        }

        let subject = excerpt(self.subject_text());
        let reason = if request.plan {
            "plan is on"
        } else if request.yolo {
            "muse offered no grant that ends with the run"
        } else {
            "yolo is off"
        };
        out.warn(format!(
            "permission for `{subject}` was denied, because {reason}"
        ));

        self.first_offered(DENIALS)
            .ok_or_else(|| format!("muse offered no way to deny `{subject}`"))
    }

    /// The choice for the first of `decisions` that muse offers.
    fn first_offered(&self, decisions: &[&str]) -> Option<&Choice> {
        for decision in decisions {
            for choice in &self.available_choices {
                if choice.decision == *decision {
                    return Some(choice);
                }
            }
        }
        None
    }

    fn subject_text(&self) -> &str {
        let command = self.subject.command.as_deref();
        let path = self.subject.path.as_deref();
        let tool = self.tool_name.as_deref();
        command.or(path).or(tool).unwrap_or("a tool call")
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question {
    session_id: String,
    user_input_id: String,
}

/// Muse announces each approval and question twice, as a request and as a notification. This
/// remembers which have been answered.
#[derive(Default)]
pub struct Approvals {
    answered: VecDeque<String>,
}

impl Approvals {
    /// The params of `approval/decide`, unless it was sent already. An error if no choice will do.
    pub fn decide(
        &mut self,
        request: &Request,
        line: &str,
        out: &mut Output,
    ) -> Result<Option<Value>, String> {
        let Some(approval) = params_of::<Approval>(line) else {
            return Err("muse asked for an approval in an unknown form".into());
        };

        let requirement_id = &approval.current_requirement_id;
        let key = format!("{} {requirement_id}", approval.approval_id);
        if self.answered.contains(&key) {
            return Ok(None);
        }
        self.remember(key);

        let choice = approval.choose(request, out)?;
        let params = json!({
            "sessionId": approval.session_id,
            "approvalId": approval.approval_id,
            "requirementId": requirement_id,
            "choiceId": choice.choice_id,
        });
        Ok(Some(params))
    }

    /// The params of `userInput/cancel`, unless it was sent already.
    pub fn decline_question(&mut self, line: &str, out: &mut Output) -> Option<Value> {
        let question: Question = params_of(line)?;
        out.warn("muse asked a question, which nobody can answer in an unattended run");

        if self.answered.contains(&question.user_input_id) {
            return None;
        }
        self.remember(question.user_input_id.clone());

        Some(json!({
            "sessionId": question.session_id,
            "userInputId": question.user_input_id,
            "reason": "The run is unattended.",
        }))
    }

    fn remember(&mut self, key: String) {
        if self.answered.len() >= MAX_REMEMBERED {
            self.answered.pop_front();
        }
        self.answered.push_back(key);
    }
}
