//! `paseka invite`.

use clap::Subcommand;

use super::chat::{self, Detach};
use super::global::Global;
use super::output;
use crate::base::problem::{Problem, Result};
use crate::base::text;
use crate::plan::Colony;
use crate::queue::invites::{self, Listed, Status};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the open invites, newest first
    List {
        /// Also those that are answered
        #[arg(long)]
        all: bool,
    },
    /// Start the chat that an invite asks for
    Accept {
        /// An id from `paseka invite list`
        id: String,
        #[command(flatten)]
        detach: Detach,
    },
    /// Turn an invite down
    Reject {
        /// An id from `paseka invite list`
        id: String,
    },
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::List { all } => list(all, global),
        Command::Accept { id, detach } => accept(&id, &detach, global),
        Command::Reject { id } => reject(&id, global),
    }
}

fn list(with_answered: bool, global: &Global) -> Result<u8> {
    let colony = global.colony_as_it_is()?;
    if let Some(rule) = colony.config.manifest.auto_invites.first()
        && !colony.store.has_queue()
    {
        let problem = Problem::new("the reactor applies `auto_invites`, and none has run here yet");
        output::warn(problem.at(&rule.at).hint("start one with `paseka run`"));
    }
    let mut invites = invites::all(&colony);
    invites.retain(|listed| with_answered || listed.invite.status.is_open());
    if global.json {
        output::json(&invites);
    } else {
        output::table(
            ["ID", "STATUS", "BEE", "INTENT", "TRACE", "TASK"],
            invites.iter().map(row),
        );
    }
    Ok(0)
}

fn row(listed: &Listed) -> [String; 6] {
    let invite = &listed.invite;
    [
        invite.invite_id.clone(),
        text::name_of(&invite.status),
        invite.bee.clone(),
        invite.intent.clone(),
        listed.trace_id.clone(),
        text::one_line(&invite.task, 80),
    ]
}

fn accept(id: &str, detach: &Detach, global: &Global) -> Result<u8> {
    if detach.must_hand_over() {
        return chat::hand_over();
    }
    let colony = global.colony()?;
    let invite = invites::open(&colony, id)?;
    let plan = colony.plan(invite.chat())?;
    let on_start = |chat_id: &str| answer(&colony, &invite, Status::Accepted, Some(chat_id));
    detach.hold(&colony, plan, global.json, on_start)
}

fn reject(id: &str, global: &Global) -> Result<u8> {
    let colony = global.colony_as_it_is()?;
    let invite = invites::open(&colony, id)?;
    answer(&colony, &invite, Status::Rejected, None)?;
    if global.json {
        output::json(&serde_json::json!({"inviteId": id, "status": Status::Rejected}));
    } else {
        output::plain(format!("{id} rejected"));
    }
    Ok(0)
}

fn answer(
    colony: &Colony,
    invite: &Listed,
    status: Status,
    session_id: Option<&str>,
) -> Result<()> {
    invite.answer(colony, status, session_id)?;
    super::supervise::forward_events(colony);
    Ok(())
}
