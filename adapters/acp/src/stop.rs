//! Explaining a turn that stopped short.

use paseka_adapter::Outcome;
use paseka_jsonrpc::excerpt;

use crate::grok::Cancellation;
use crate::permission::{Denial, DenialReason};

pub const STREAM_CUT: &str = "the model's stream was cut off before the end of the answer";
pub const OUTPUT_LIMIT: &str = "the answer was cut off at the model's output limit";

const YOLO_HINT: &str = "set `yolo: true` in the bee's params, or pass --yolo, to allow it";

/// What may explain the stop reason `cancelled`.
#[derive(Default)]
pub struct CancelCauses {
    /// The host asked for it, so nothing else is to blame.
    pub asked_for: bool,
    /// The last denied permission, unless the agent has gone on working since.
    pub denial: Option<Denial>,
    pub given_by_agent: Option<Cancellation>,
}

impl CancelCauses {
    pub fn outcome(&self) -> Outcome {
        if self.asked_for {
            return Outcome::aborted("the turn was cancelled");
        }

        match &self.given_by_agent {
            Some(given) if given.is_for_permission() => {
                self.permission_failure(given.context.tool_name.as_deref())
            }
            Some(given) => {
                let cause = given.context.reason.as_ref().unwrap_or(&given.category);
                Outcome::aborted(format!("the turn was cancelled: {}", excerpt(cause)))
            }
            None if self.denial.is_some() => self.permission_failure(None),
            None => Outcome::aborted("the turn was cancelled"),
        }
    }

    fn permission_failure(&self, tool_name: Option<&str>) -> Outcome {
        let mut error = match tool_name {
            Some(name) => format!("the agent stopped for lack of permission to use `{name}`"),
            None => "the agent stopped for lack of a permission".into(),
        };
        let Some(denial) = &self.denial else {
            let hint = "turn `yolo` on; if it is on, look at the agent's own permission rules";
            return Outcome::failed(error).hint(hint);
        };

        error.push_str(&format!(": {denial}"));
        let failure = Outcome::failed(error);
        if denial.reason == DenialReason::YoloIsOff {
            failure.hint(YOLO_HINT)
        } else {
            failure
        }
    }
}
