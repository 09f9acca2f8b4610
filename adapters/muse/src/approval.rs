//! Deciding what muse would put to a person. A decision travels as a command of its own.

use std::collections::VecDeque;

use paseka_adapter::{Output, Request};
use paseka_jsonrpc::{excerpt, params_of};
use serde::Deserialize;
use serde_json::{Value, json};

const MAX_REMEMBERED: usize = 64;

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
struct Subject {
    command: Option<String>,
    path: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Choice {
    choice_id: String,
    decision: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Question {
    session_id: String,
    user_input_id: String,
}

/// Each approval and question is announced twice, as a request and as a notification.
#[derive(Default)]
pub struct Approvals {
    decided: VecDeque<String>,
}

impl Approvals {
    /// The params of `approval/decide`, unless it was sent already. An error if no choice will do.
    pub fn decide(
        &mut self,
        request: &Request,
        line: &str,
        out: &mut Output,
    ) -> Result<Option<Value>, String> {
        let approval: Approval =
            params_of(line).ok_or("muse asked for an approval in an unknown form")?;
        if !self.is_new(format!(
            "{} {}",
            approval.approval_id, approval.current_requirement_id
        )) {
            return Ok(None);
        }
        // The decisions that amend the policy are saved in the user's config.
        let grants: &[&str] = if request.yolo {
            &["approved", "approvedForSession"]
        } else {
            &[]
        };
        let offered = |decision: &&str| {
            approval
                .available_choices
                .iter()
                .find(|choice| choice.decision == *decision)
        };
        let grant = grants.iter().find_map(offered);
        let Subject { command, path } = &approval.subject;
        let what = excerpt(
            command
                .as_ref()
                .or(path.as_ref())
                .or(approval.tool_name.as_ref())
                .map_or("a tool call", |what| what),
        );
        if grant.is_none() {
            let why = match request {
                Request { plan: true, .. } => "plan is on",
                Request { yolo: true, .. } => "muse offered no grant that ends with the run",
                _ => "yolo is off",
            };
            out.warn(format!("permission for `{what}` was denied, because {why}"));
        }
        let choice = grant.or_else(|| ["denied", "abort"].iter().find_map(offered));
        let choice = choice.ok_or_else(|| format!("muse offered no way to deny `{what}`"))?;
        Ok(Some(json!({
            "sessionId": approval.session_id,
            "approvalId": approval.approval_id,
            "requirementId": approval.current_requirement_id,
            "choiceId": choice.choice_id,
        })))
    }

    /// The params of `userInput/cancel`, unless it was sent already.
    pub fn decline(&mut self, line: &str, out: &mut Output) -> Option<Value> {
        let Question {
            session_id,
            user_input_id,
        } = params_of(line)?;
        out.warn("muse asked a question, which nobody can answer in an unattended run");
        let params = json!({"sessionId": session_id, "userInputId": user_input_id, "reason": "The run is unattended."});
        self.is_new(user_input_id).then_some(params)
    }

    fn is_new(&mut self, key: String) -> bool {
        if self.decided.contains(&key) {
            return false;
        }
        if self.decided.len() >= MAX_REMEMBERED {
            self.decided.pop_front();
        }
        self.decided.push_back(key);
        true
    }
}
