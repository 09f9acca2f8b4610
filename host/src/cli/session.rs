//! `paseka session`.

use std::time::Duration;

use clap::Subcommand;
use jiff::Timestamp;
use serde::Serialize;

use super::attach::{self, DETACH_KEY, Left};
use super::cells;
use super::chat::{self, Detach};
use super::global::Global;
use super::launch_args::{Task, Unattended, age};
use super::output::{self, Fields};
use super::progress::{self, Progress};
use super::supervise;
use crate::base::problem::{Kind, Problem, Result};
use crate::base::{duration, text};
use crate::model::outcome::Outcome;
use crate::ops::sessions::{self, Session};
use crate::plan::Request;
use crate::store::documents::State;
use crate::store::{Filter, Summary};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List runs and chats, newest first
    #[command(
        after_help = "Outside a colony it lists the runs of `paseka exec`.\n\nExample:\n  paseka session list --state failed --since 1d"
    )]
    List(ListArgs),
    /// Show a session's state or outcome
    Show {
        /// An id from `paseka session list`
        id: String,
    },
    /// Print a session's messages from the first, and wait for its outcome
    Follow {
        /// An id from `paseka session list`
        id: String,
    },
    /// Give a further instruction to a run that was started with --steerable
    #[command(after_help = "Example:\n  paseka session say ID 'Leave the schema as it is'")]
    Say {
        /// An id from `paseka session list`
        id: String,
        /// What to tell the agent
        #[arg(allow_hyphen_values = true)]
        text: String,
    },
    /// End a session and all its processes
    Stop {
        /// An id from `paseka session list`
        id: String,
    },
    /// Continue a run or a chat in its workspace, as a new session
    #[command(after_help = "Example:\n  paseka session resume ID -b 'Now add tests'")]
    Resume {
        /// An id from `paseka session list`
        id: String,
        #[command(flatten)]
        task: Task,
        #[command(flatten)]
        unattended: Box<Unattended>,
        #[command(flatten)]
        detach: Detach,
    },
    /// Join a chat; Ctrl-] leaves it running
    Attach {
        /// An id from `paseka session list`
        id: String,
    },
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only this bee's
    #[arg(long, value_name = "ROLE")]
    bee: Option<String>,
    /// Only this trace's
    #[arg(long, value_name = "ID")]
    trace: Option<String>,
    /// Only those in this state
    #[arg(long, alias = "status")]
    state: Option<State>,
    /// Only those started within this time, such as 2h or 7d
    #[arg(long, value_name = "DURATION", value_parser = age)]
    since: Option<Duration>,
    /// At most this many; 0 lists all
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    let json = global.json;
    match command {
        Command::List(args) => list(args, global),
        Command::Show { id } => show(find(&id, global)?, json),
        Command::Follow { id } => follow(&find(&id, global)?, json),
        Command::Say { id, text } => say(&find(&id, global)?, text, json),
        Command::Stop { id } => stop(&find(&id, global)?, json),
        Command::Attach { id } => attach(&find(&id, global)?),
        Command::Resume {
            id,
            task,
            unattended,
            detach,
        } => resume(&find(&id, global)?, task, *unattended, &detach, global),
    }
}

fn list(args: ListArgs, global: &Global) -> Result<u8> {
    let now = Timestamp::now();
    let limit = args.limit;
    let filter = Filter {
        bee: args.bee,
        trace: args.trace,
        state: args.state,
        since: args.since.and_then(|age| now.checked_sub(age).ok()),
        limit: (limit > 0).then_some(limit),
    };
    let sessions = sessions::list(&global.records()?, filter);
    if global.json {
        output::json(&sessions);
        return Ok(0);
    }

    let header = [
        "ID", "BEE", "ADAPTER", "KIND", "STATE", "STARTED", "TOOK", "TRACE", "COST", "CAUSE",
        "TASK",
    ];
    output::table(header, sessions.iter().map(|session| row(session, now)));
    if limit > 0 && sessions.len() == limit {
        output::aside(format!(
            "These are the newest {limit}; `--limit 0` lists all."
        ));
    }
    Ok(0)
}

fn row(session: &Summary, now: Timestamp) -> [String; 11] {
    let kind = if session.interactive { "chat" } else { "run" };

    [
        session.agent_id.clone(),
        session.bee.clone(),
        session.adapter.clone(),
        kind.into(),
        cells::result(session),
        session
            .started_at
            .strftime("%Y-%m-%d %H:%M:%SZ")
            .to_string(),
        duration::rounded(session.duration(now)),
        session.trace_id.clone(),
        cells::cost(&session.usage, session.cost_unknown),
        cells::cause(session),
        cells::task(session),
    ]
}

/// Looks in the colony, and then among the runs of `paseka exec`.
pub fn find(id: &str, global: &Global) -> Result<Session> {
    if let Some(session) = Session::find(&global.records()?, id) {
        return Ok(session);
    }
    if let Ok(folder) = global.standalone()
        && let Some(session) = Session::find(&folder, id)
    {
        return Ok(session);
    }
    let problem = Problem::of(Kind::NotFound, format!("there is no session `{id}`"));
    Err(problem
        .hint("`paseka session list` shows them; name its colony with `-C DIR`")
        .into())
}

fn show(session: Session, json: bool) -> Result<u8> {
    #[derive(Serialize)]
    struct Shown {
        #[serde(flatten)]
        summary: Option<Summary>,
        outcome: Option<Outcome>,
    }

    let summary = session.run.summary();
    let outcome = session.run.outcome();
    if json {
        output::json(&Shown { summary, outcome });
        return Ok(0);
    }

    let meta = session.meta;
    let mut fields = Fields::default();
    fields.add("bee", meta.bee);
    fields.add(
        "adapter",
        format!(
            "{} {} {}",
            meta.adapter, meta.adapter_version, meta.adapter_sha256
        ),
    );
    fields.add_some(
        "state",
        summary.map(|summary| text::name_of(&summary.state)),
    );
    fields.add("started", meta.started_at);
    fields.add("workspace", meta.workspace.display());
    fields.add_some("agent's id", meta.provider_session_id);
    fields.add_some("resumes", meta.resumed_from);
    // An outcome shows where the record is by itself.
    if outcome.is_none() {
        fields.add("record", output::path(&session.run.path));
    }
    fields.print();
    if let Some(outcome) = outcome {
        output::line("");
        Progress::transcript().finish(&outcome);
    }
    Ok(0)
}

fn follow(session: &Session, json: bool) -> Result<u8> {
    if json {
        let outcome = session.follow(output::raw)?;
        output::json_line(&outcome);
        return Ok(progress::exit_code(&outcome));
    }
    let mut progress = Progress::transcript();
    let outcome = session.follow(|line| {
        if let Ok(message) = serde_json::from_slice(line) {
            progress.show(&message);
        }
    })?;
    progress.finish(&outcome);
    Ok(progress::exit_code(&outcome))
}

fn say(session: &Session, text: String, json: bool) -> Result<u8> {
    session.say(text)?;
    if json {
        output::json_line(&serde_json::json!({"delivered": true}));
    } else {
        output::note("delivered");
    }
    Ok(0)
}

fn stop(session: &Session, json: bool) -> Result<u8> {
    let outcome = session.stop()?;
    if json {
        output::json_line(&outcome);
    } else {
        output::plain(format!("{} {}", session.id, text::name_of(&outcome.status)));
    }
    Ok(0)
}

fn attach(session: &Session) -> Result<u8> {
    // That it has ended matters more than that there is no terminal.
    session.entry()?;
    let chat = session.attach(attach::size("run this in a terminal")?)?;
    output::aside(format!("{DETACH_KEY} detaches."));

    let left = attach::relay(chat, true);
    if left == Left::Ended {
        let outcome = session.await_outcome()?;
        Progress::quiet().finish(&outcome);
        return Ok(progress::chat_exit_code(&outcome));
    }
    output::aside(format!(
        "Detached. The chat goes on: paseka session attach {}",
        session.id
    ));
    Ok(if left == Left::Detached {
        0
    } else {
        super::CANCELLED
    })
}

fn resume(
    session: &Session,
    task: Task,
    unattended: Unattended,
    detach: &Detach,
    global: &Global,
) -> Result<u8> {
    let is_chat = session.meta.interactive;
    if detach.detach && !is_chat {
        let problem = Problem::of(
            Kind::Usage,
            "`--detach` is for chats, and this session is a run",
        );
        return Err(problem.hint("leave it out").into());
    }
    if detach.must_hand_over() {
        return chat::hand_over();
    }

    let colony = if session.is_standalone {
        global.standalone()?
    } else {
        global.colony()?
    };
    let request = unattended.apply(Request::resume(&session.id));
    let plan = colony.plan(task.apply(request)?)?;
    if is_chat {
        detach.hold(&colony, plan, global.json, |_| Ok(()))
    } else {
        supervise::run(&colony, plan, global.json)
    }
}
