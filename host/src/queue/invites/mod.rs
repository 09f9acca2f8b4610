//! Invites: events that ask a person to chat with a bee. An invite's state is its newest `session.invite`.

pub mod auto;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::problem::{Kind, Problem};
use crate::base::{id, text};
use crate::model::event::{Event, EventType, INVITE, Pattern, Payload};
use crate::plan::{Colony, Request};
use crate::store::documents::State;
use crate::store::trace::Trace;

/// The sender of the events that change an invite.
pub const SENDER: &str = "invites";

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

impl Status {
    /// Whether the invite can be answered: it is pending, or its chat did not finish the work.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Pending | Self::Incomplete)
    }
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
    /// A confined run had a say in it, so its chat is confined.
    #[serde(skip)]
    pub confined: bool,
}

fn of_trace(colony: &Colony, trace: &Trace) -> Vec<Listed> {
    let mut invites = Vec::<Listed>::new();
    for event in trace.of_kind(INVITE) {
        let Ok(invite) = event.payload.read::<Invite>() else {
            continue;
        };
        match invites
            .iter_mut()
            .find(|known| known.invite.invite_id == invite.invite_id)
        {
            Some(known) => {
                known.invite = invite;
                known.confined |= event.confined;
            }
            None => invites.push(Listed {
                invite,
                trace_id: event.trace_id.clone(),
                created_at: event.created_at,
                confined: event.confined,
            }),
        }
    }
    for listed in &mut invites {
        if listed.invite.status == Status::Accepted && listed.has_failed_chat(colony) {
            listed.invite.status = Status::Incomplete;
        }
    }
    invites
}

/// Every invite of the colony, newest first.
pub fn all(colony: &Colony) -> Vec<Listed> {
    let mut invites = Vec::new();
    for trace_id in colony.store.traces() {
        invites.extend(of_trace(colony, &colony.store.trace(&trace_id)));
    }
    invites.sort_by_key(|listed| std::cmp::Reverse(listed.created_at));
    invites
}

/// The invite with this id, if it can be answered.
pub fn open(colony: &Colony, invite_id: &str) -> Result<Listed, Problem> {
    let mut invites = all(colony);
    invites.retain(|listed| listed.invite.invite_id == invite_id);
    // Two traces may use one id.
    let open = invites.iter().find(|listed| listed.invite.status.is_open());
    match open.or(invites.first()) {
        Some(listed) => listed.clone().if_open(),
        None => Err(
            Problem::of(Kind::NotFound, format!("there is no invite `{invite_id}`"))
                .hint("`paseka invite list` shows them"),
        ),
    }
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
        let mut body = task.clone();
        if !task.contains(artifact_ref) {
            body += &format!("\n\nSee {artifact_ref}.");
        }
        let mut request = Request::bee(bee)
            .trace(&self.trace_id)
            .intent(intent)
            .body(body);
        request.chat = true;
        request.caused_by_confined = self.confined;
        request
    }

    /// Records an answer, unless someone else was first.
    pub fn answer(
        &self,
        colony: &Colony,
        status: Status,
        session_id: Option<&str>,
    ) -> Result<(), Problem> {
        let _turn = colony.store.take_turn(&self.trace_id, SENDER)?;
        let invites = of_trace(colony, &colony.store.trace(&self.trace_id));
        let current = invites
            .iter()
            .find(|current| current.invite.invite_id == self.invite.invite_id);
        let mut invite = current.unwrap_or(self).clone().if_open()?.invite;
        invite.status = status;
        invite.session_id = session_id.map(String::from);
        record(colony, &self.trace_id, &invite, self.confined)
    }

    fn has_failed_chat(&self, colony: &Colony) -> bool {
        let Some(session_id) = &self.invite.session_id else {
            return false;
        };
        if !id::is_name(session_id) {
            return false;
        }
        let chat = colony.store.run(&self.trace_id, session_id).status();
        chat.is_some_and(|chat| matches!(chat.state, State::Failed | State::Cancelled))
    }

    fn if_open(self) -> Result<Self, Problem> {
        let invite = &self.invite;
        if invite.status.is_open() {
            return Ok(self);
        }
        let hint = match &invite.session_id {
            Some(id) => format!("its chat is the session {id}"),
            None => "`paseka invite list` shows the open ones".into(),
        };
        let status = text::name_of(&invite.status);
        Err(Problem::new(format!(
            "the invite {} is already {status}",
            invite.invite_id
        ))
        .hint(hint))
    }
}

fn record(colony: &Colony, trace_id: &str, invite: &Invite, confined: bool) -> Result<(), Problem> {
    let log = colony.store.log(trace_id, SENDER, colony.is_on_bus())?;
    let mut event = Event::new(
        trace_id,
        SENDER,
        EventType::Signal,
        Payload::new(INVITE, invite),
    );
    event.confined = confined;
    log.publish(event)
}
