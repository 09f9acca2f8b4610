//! `paseka invite`.

use clap::Subcommand;

use super::chat::Detach;
use super::global::Global;
use super::output;
use crate::Colony;
use crate::base::problem::Result;
use crate::base::text;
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
        Command::List { all } => {
            let colony = global.colony_as_it_is()?;
            if let Some(rule) = colony
                .config
                .manifest
                .auto_invites
                .first()
                .filter(|_| colony.bus_address().is_none())
            {
                let problem = crate::Problem::new(
                    "the reactor applies `auto_invites`, and no bus is configured",
                )
                .at(&rule.at);
                output::warnings([&problem.hint("`paseka run` says how to start one")]);
            }
            let mut invites = invites::all(&colony);
            invites.retain(|listed| {
                all || matches!(listed.invite.status, Status::Pending | Status::Incomplete)
            });
            let row = |Listed {
                           invite, trace_id, ..
                       }: &Listed| {
                [
                    invite.invite_id.clone(),
                    text::name_of(&invite.status),
                    invite.bee.clone(),
                    invite.intent.clone(),
                    trace_id.clone(),
                    text::one_line(&invite.task, 80),
                ]
            };
            if global.json {
                output::json(&invites)
            } else {
                output::table(
                    ["ID", "STATUS", "BEE", "INTENT", "TRACE", "TASK"],
                    invites.iter().map(row),
                )
            }
            Ok(0)
        }
        Command::Accept { id, detach } => detach.or_else(|| {
            let colony = global.colony()?;
            let invite = invites::open(&colony, &id)?;
            detach.hold(
                &colony,
                colony.plan(invite.chat())?,
                global.json,
                |session| answer(&colony, &invite, Status::Accepted, Some(session.agent_id())),
            )
        }),
        Command::Reject { id } => {
            let colony = global.colony_as_it_is()?;
            answer(
                &colony,
                &invites::open(&colony, &id)?,
                Status::Rejected,
                None,
            )?;
            if global.json {
                output::json(&serde_json::json!({"inviteId": id, "status": Status::Rejected}))
            } else {
                output::plain(format!("{id} rejected"))
            }
            Ok(0)
        }
    }
}

fn answer(
    colony: &Colony,
    invite: &Listed,
    status: Status,
    session_id: Option<&str>,
) -> Result<()> {
    invite.answer(colony, status, session_id)?;
    output::warnings(crate::queue::nats::bus::forward(colony).err().iter());
    Ok(())
}
