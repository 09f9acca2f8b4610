//! Invites: events that ask a person to chat with a bee. An invite's state is its newest `session.invite`.

pub mod auto;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::problem::Problem;
use crate::base::{id, text};
use crate::model::event::{Event, EventType, Pattern, Payload};
use crate::store::documents::State;
use crate::store::trace::Trace;
use crate::{Colony, Request};

const KIND: &str = "session.invite";
/// The sender of the events that change an invite.
const SENDER: &str = "invites";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Pending,
    Accepted,
    Rejected,
    Completed,
    /// Its chat failed, or its closing event names a file that is missing.
    Incomplete,
}

/// The payload of a `session.invite`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Invite {
    pub invite_id: String,
    pub bee: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub intent: String,
    pub task: String,
    pub status: Status,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub artifact_ref: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub done_when: Option<DoneWhen>,
    /// The chat that accepting it started.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_id: Option<String>,
}

/// The event that completes an accepted invite.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DoneWhen {
    pub when: Pattern,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub r#match: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub require_file: Option<FromField>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_artifact_ref: Option<FromField>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FromField {
    pub from: String,
}

/// An invite, and where and when it was made.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listed {
    #[serde(flatten)]
    pub invite: Invite,
    pub trace_id: String,
    pub created_at: Timestamp,
}

fn of_trace(colony: &Colony, trace: &Trace) -> Vec<Listed> {
    let mut invites = Vec::<Listed>::new();
    for (event, invite) in trace
        .events
        .iter()
        .filter(|event| event.payload.kind == KIND)
        .filter_map(|event| Some((event, event.payload.read::<Invite>().ok()?)))
    {
        match invites
            .iter_mut()
            .find(|known| known.invite.invite_id == invite.invite_id)
        {
            Some(known) => known.invite = invite,
            None => invites.push(Listed {
                invite,
                trace_id: event.trace_id.clone(),
                created_at: event.created_at,
            }),
        }
    }
    for Listed {
        invite, trace_id, ..
    } in invites
        .iter_mut()
        .filter(|listed| listed.invite.status == Status::Accepted)
    {
        let chat = invite
            .session_id
            .as_ref()
            .filter(|id| id::check_name("id", id).is_ok())
            .and_then(|id| colony.store.run(trace_id, id).status());
        if chat.is_some_and(|chat| matches!(chat.state, State::Failed | State::Cancelled)) {
            invite.status = Status::Incomplete;
        }
    }
    invites
}

/// Every invite of the colony, newest first.
pub fn all(colony: &Colony) -> Vec<Listed> {
    let mut invites: Vec<Listed> = colony
        .store
        .traces()
        .iter()
        .flat_map(|trace_id| of_trace(colony, &colony.store.trace(trace_id)))
        .collect();
    invites.sort_by_key(|listed| std::cmp::Reverse(listed.created_at));
    invites
}

/// An invite that can be answered: a pending one, or one whose chat did not finish the work.
pub fn open(colony: &Colony, invite_id: &str) -> Result<Listed, Problem> {
    let unknown = || {
        Problem::new(format!("there is no invite `{invite_id}`"))
            .hint("`paseka invite list` shows them")
    };
    // Two traces may use one id.
    let mut answers: Vec<_> = all(colony)
        .into_iter()
        .filter(|listed| listed.invite.invite_id == invite_id)
        .map(Listed::if_open)
        .collect();
    answers.sort_by_key(Result::is_err);
    answers.into_iter().next().ok_or_else(unknown)?
}

impl Listed {
    /// The chat that accepting it starts.
    pub fn chat(&self) -> Request {
        let Invite {
            bee,
            intent,
            task,
            artifact_ref,
            ..
        } = &self.invite;
        let body = if task.contains(artifact_ref) {
            task.clone()
        } else {
            format!("{task}\n\nSee {artifact_ref}.")
        };
        Request {
            chat: true,
            ..Request::bee(bee)
        }
        .trace(&self.trace_id)
        .intent(intent)
        .body(body)
    }

    /// Records an answer, unless someone else was first.
    pub fn answer(
        &self,
        colony: &Colony,
        status: Status,
        session_id: Option<&str>,
    ) -> Result<(), Problem> {
        let _turn = colony.store.take_turn(&self.trace_id, SENDER)?;
        let current = of_trace(colony, &colony.store.trace(&self.trace_id))
            .into_iter()
            .find(|current| current.invite.invite_id == self.invite.invite_id);
        let current = current.unwrap_or_else(|| self.clone()).if_open()?;
        record(
            colony,
            &self.trace_id,
            &Invite {
                status,
                session_id: session_id.map(String::from),
                ..current.invite
            },
        )
    }

    fn if_open(self) -> Result<Self, Problem> {
        if matches!(self.invite.status, Status::Pending | Status::Incomplete) {
            return Ok(self);
        }
        let hint = self
            .invite
            .session_id
            .as_ref()
            .map_or("`paseka invite list` shows the open ones".into(), |id| {
                format!("its chat is the session {id}")
            });
        Err(Problem::new(format!(
            "the invite {} is already {}",
            self.invite.invite_id,
            text::name_of(&self.invite.status)
        ))
        .hint(hint))
    }
}

fn record(colony: &Colony, trace_id: &str, invite: &Invite) -> Result<(), Problem> {
    let log = colony
        .store
        .log(trace_id, SENDER, colony.bus_address().is_some())?;
    log.publish(Event::new(
        trace_id,
        SENDER,
        EventType::Signal,
        Payload::new(KIND, invite),
    ))
}
