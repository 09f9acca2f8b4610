//! `paseka session`.

use std::time::{Duration, Instant};

use clap::Subcommand;
use jiff::Timestamp;
use serde::Serialize;

use super::attach::{self, DETACH_KEY, Left};
use super::chat::Detach;
use super::global::Global;
use super::launch_args::{Task, Unattended};
use super::output::{self, DIM, paint};
use super::progress::{self, Progress};
use super::supervise;
use crate::base::problem::{Problem, Result};
use crate::base::{duration, text};
use crate::run::control::{self, Call};
use crate::store::documents::{Meta, State};
use crate::store::live::Entry;
use crate::store::{Filter, RunDir, Summary, Tail};
use crate::{Colony, Outcome, Request};

const POLL: Duration = Duration::from_millis(40);
/// Covers the protocol's cancel and both signals. A `post_exec` can take longer.
const STOP_LIMIT: Duration = Duration::from_secs(60);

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
        unattended: Unattended,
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
    #[arg(long, value_name = "DURATION", value_parser = super::prune::age)]
    since: Option<Duration>,
    /// At most this many; 0 lists all
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: usize,
}

/// A session, and the colony or folder that has its record.
struct Found {
    colony: Colony,
    run: RunDir,
    id: String,
    is_chat: bool,
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::List(args) => list(args, global),
        Command::Show { id } => Found::new(id, global)?.show(global.json),
        Command::Follow { id } => Found::new(id, global)?.follow(global.json),
        Command::Stop { id } => Found::new(id, global)?.stop(global.json),
        Command::Attach { id } => Found::new(id, global)?.attach(),
        Command::Say { id, text } => {
            control::call(&Found::new(id, global)?.live()?, &Call::Say(text))?;
            if global.json {
                output::json_line(&serde_json::json!({"delivered": true}))
            } else {
                output::note("delivered")
            }
            Ok(0)
        }
        Command::Resume {
            id,
            task,
            unattended,
            detach,
        } => {
            let found = Found::new(id, global)?;
            if detach.detach && !found.is_chat {
                return Err(
                    Problem::new("`--detach` is for chats, and this session is a run")
                        .hint("leave it out")
                        .into(),
                );
            }
            detach.or_else(|| {
                let colony = if found.colony.standalone {
                    found.colony
                } else {
                    global.colony()?
                };
                let plan = colony.plan(task.apply(unattended.apply(Request::resume(found.id)))?)?;
                if found.is_chat {
                    detach.hold(&colony, plan, global.json, |_| Ok(()))
                } else {
                    supervise::run(&colony, plan, global.json)
                }
            })
        }
    }
}

fn list(args: ListArgs, global: &Global) -> Result<u8> {
    let colony = global.records()?;
    let (
        now,
        ListArgs {
            bee,
            trace,
            state,
            since,
            limit,
        },
    ) = (Timestamp::now(), args);
    let since = since.and_then(|since| now.checked_sub(since).ok());
    let sessions = colony.store.list(&Filter {
        bee: bee.map(|bee| colony.config.recorded_name(&bee)),
        trace,
        state,
        since,
        limit: Some(limit).filter(|limit| *limit > 0),
    });
    if global.json {
        output::json(&sessions);
        return Ok(0);
    }
    let row = |run: &Summary| {
        let took = run
            .finished_at
            .unwrap_or(now)
            .duration_since(run.started_at)
            .unsigned_abs();
        let state = [
            Some(text::name_of(&run.state)),
            run.reason
                .map(|reason| format!("({})", text::name_of(&reason))),
        ];
        let (kind, started) = (
            if run.interactive { "chat" } else { "run" },
            run.started_at.strftime("%Y-%m-%d %H:%M:%SZ").to_string(),
        );
        let state = state.into_iter().flatten().collect::<Vec<_>>().join(" ");
        [
            run.agent_id.clone(),
            run.bee.clone(),
            run.adapter.clone(),
            kind.into(),
            state,
            started,
            duration::rounded(took),
            run.trace_id.clone(),
        ]
    };
    output::table(
        [
            "ID", "BEE", "ADAPTER", "KIND", "STATE", "STARTED", "TOOK", "TRACE",
        ],
        sessions.iter().map(row),
    );
    if sessions.len() == limit && limit > 0 {
        output::note(paint(
            DIM,
            format!("These are the newest {limit}; `--limit 0` lists all."),
        ));
    }
    Ok(0)
}

/// Looks in the colony, and then among the runs of `paseka exec`.
pub fn find(id: &str, global: &Global) -> Result<(Colony, RunDir, Meta)> {
    let look = |colony: Colony| colony.store.find(id).map(|(run, meta)| (colony, run, meta));
    let unknown = || {
        Problem::new(format!("there is no session `{id}`"))
            .hint("`paseka session list` shows them; name its colony with `-C DIR`")
    };
    Ok(look(global.records()?)
        .or_else(|| global.standalone().ok().and_then(look))
        .ok_or_else(unknown)?)
}

impl Found {
    fn new(id: String, global: &Global) -> Result<Self> {
        find(&id, global).map(|(colony, run, meta)| Self {
            colony,
            run,
            id,
            is_chat: meta.interactive,
        })
    }

    fn live(&self) -> Result<Entry, Problem> {
        let ended = || {
            Problem::new(format!("the session {} has ended", self.id))
                .hint(format!("`paseka session resume {}` continues it", self.id))
        };
        self.colony.store.live(&self.id).ok_or_else(ended)
    }

    fn outcome(&self) -> Result<Outcome, Problem> {
        self.colony.store.sweep();
        self.run.outcome().ok_or_else(|| {
            Problem::new(format!(
                "the session {} has no result, and no launcher on this machine",
                self.id
            ))
        })
    }

    fn show(&self, json: bool) -> Result<u8> {
        #[derive(Serialize)]
        struct Shown {
            #[serde(flatten)]
            summary: Option<Summary>,
            outcome: Option<Outcome>,
        }
        let shown = Shown {
            summary: self.run.summary(),
            outcome: self.run.outcome(),
        };
        if json {
            output::json(&shown);
            return Ok(0);
        }
        let meta = self.run.meta().unwrap_or_default();
        let rows = [
            ("bee", Some(meta.bee)),
            (
                "adapter",
                Some(format!(
                    "{} {} {}",
                    meta.adapter, meta.adapter_version, meta.adapter_sha256
                )),
            ),
            (
                "state",
                shown.summary.map(|summary| text::name_of(&summary.state)),
            ),
            ("started", Some(meta.started_at.to_string())),
            ("workspace", Some(meta.workspace.display().to_string())),
            ("agent's id", meta.provider_session_id),
            ("resumes", meta.resumed_from),
            (
                "record",
                shown.outcome.is_none().then(|| output::path(&self.run.0)),
            ),
        ];
        output::table(
            [""; 2],
            rows.into_iter()
                .filter_map(|(label, value)| Some([label.into(), value?])),
        );
        if let Some(outcome) = shown.outcome {
            output::line("");
            Progress::transcript().finish(&outcome);
        }
        Ok(0)
    }

    fn follow(&self, json: bool) -> Result<u8> {
        let (mut tail, mut progress) = (
            Tail::new(self.run.file(RunDir::MESSAGES), 0),
            Progress::transcript(),
        );
        loop {
            let ended = self.live().is_err();
            while let Some(line) = tail.next_line() {
                if json {
                    output::raw(line)
                } else {
                    serde_json::from_slice(line)
                        .iter()
                        .for_each(|message| progress.show(message))
                }
            }
            if ended {
                break;
            }
            std::thread::sleep(POLL);
        }
        let outcome = self.outcome()?;
        if json {
            output::json_line(&outcome)
        } else {
            progress.finish(&outcome)
        }
        Ok(progress::exit_code(&outcome))
    }

    /// Returns once the session's processes are gone. Stopping one that has ended is no error.
    fn stop(&self, json: bool) -> Result<u8> {
        if let Ok(entry) = self.live() {
            control::call(&entry, &Call::Stop)
                .map(drop)
                .or_else(|problem| {
                    if self.live().is_ok() {
                        Err(problem)
                    } else {
                        Ok(())
                    }
                })?;
        }
        self.await_end()?;
        let outcome = self.outcome()?;
        if json {
            output::json_line(&outcome)
        } else {
            output::plain(format!("{} {}", self.id, text::name_of(&outcome.status)))
        }
        Ok(0)
    }

    fn await_end(&self) -> Result<(), Problem> {
        let deadline = Instant::now() + STOP_LIMIT;
        while self.live().is_ok() {
            if Instant::now() > deadline {
                return Err(
                    Problem::new(format!("the session {} is still closing", self.id))
                        .hint("`paseka session stop` once more ends its `post_exec` too"),
                );
            }
            std::thread::sleep(POLL);
        }
        Ok(())
    }

    fn attach(&self) -> Result<u8> {
        let entry = self.live()?;
        let (_, chat) = control::call(
            &entry,
            &Call::Attach(attach::size("run this in a terminal")?),
        )?;
        output::note(paint(DIM, format!("{DETACH_KEY} detaches.")));
        match attach::relay(chat, true) {
            Left::Ended => {
                let outcome = self.await_end().and_then(|()| self.outcome())?;
                Progress::new("", false).finish(&outcome);
                Ok(progress::chat_exit_code(&outcome))
            }
            left => {
                output::note(paint(
                    DIM,
                    format!(
                        "Detached. The chat goes on: paseka session attach {}",
                        self.id
                    ),
                ));
                Ok(if left == Left::Detached {
                    0
                } else {
                    super::CANCELLED
                })
            }
        }
    }
}
