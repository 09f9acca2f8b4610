//! Calls to a run's control socket, by which other processes of the same user reach it.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::confined_events::Emission;
use super::terminal::Size;
use crate::base::problem::{Kind, Problem};
use crate::base::text;
use crate::model::event::{Event, KILL};
use crate::store::Store;
use crate::store::live::Entry;

/// How long a launcher may take over a call that needs nothing from the agent.
const ANSWER_LIMIT: Duration = Duration::from_secs(10);

/// One line from a client. The answer is one line too.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    /// A person's request. Repeating it also ends what follows the agent.
    Stop,
    /// The trace was killed. That may be said many times, and counts once.
    Kill,
    Say(String),
    /// The answer is a [`Standing`](super::Standing), as JSON.
    Standing,
    /// Masks the run's secrets in a line of JSON, for `event emit`.
    Hide(String),
    /// What one of the agent's hooks read on its stdin. The answer is what it is to print.
    Hook(String),
    /// After the answer the connection carries the terminal.
    Attach(Size),
    /// From inside a sandbox: checks, masks and records an event.
    Emit(Box<Emission>),
    /// From inside a sandbox: the kinds of the run's deferred events, as JSON.
    Pending,
    /// From inside a sandbox: the skill of this name, as JSON.
    Skill(String),
}

pub(super) type Answer = Result<String, String>;

pub(super) fn send_line(mut stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
    stream.write_all((text::json(value) + "\n").as_bytes())
}

/// What a launcher answered, and the connection, which stays open.
pub struct Reply {
    pub text: String,
    pub connection: BufReader<UnixStream>,
}

/// Makes a call to a live run.
pub fn call(entry: &Entry, call: &Call) -> Result<Reply, Problem> {
    let id = &entry.agent_id;
    match call_socket(&entry.socket, call) {
        Ok(Ok(reply)) => Ok(reply),
        Ok(Err(reason)) => Err(Problem::new(format!("the session {id} refuses: {reason}"))),
        Err(error) => {
            let message = format!("cannot reach the session {id}: {error}");
            let hint = "only the user who started it can, on the same machine";
            Err(Problem::of(Kind::Unreachable, message).hint(hint))
        }
    }
}

/// The inner error is the launcher's reason to refuse.
pub fn call_socket(socket: &Path, call: &Call) -> io::Result<Result<Reply, String>> {
    // macOS refuses to set a timeout once the launcher has closed its end, which it does only
    // after it has read a call. So the limit is set first, and cleared only if the line stays open.
    let stream = UnixStream::connect(socket)?;
    if !matches!(call, Call::Say(_)) {
        stream.set_read_timeout(Some(ANSWER_LIMIT))?;
    }
    send_line(&stream, call)?;
    let mut connection = BufReader::new(stream);
    let mut line = String::new();
    connection.read_line(&mut line)?;

    let text = match serde_json::from_str::<Answer>(&line) {
        Ok(Ok(text)) => text,
        Ok(Err(reason)) => return Ok(Err(reason)),
        Err(_) => return Ok(Err("the run ended first".into())),
    };
    if matches!(call, Call::Attach(_)) {
        // This fails only if the chat has just ended, which the next read shows.
        let _ = connection.get_ref().set_read_timeout(None);
    }
    Ok(Ok(Reply { text, connection }))
}

/// If the event is a kill, cancels the live runs of its trace.
pub fn obey_kill(store: &Store, event: &Event) {
    if event.payload.kind != KILL {
        return;
    }
    for entry in store.all_live() {
        // A launcher of version 1.0 knows only `Stop`.
        if entry.trace_id == event.trace_id && call(&entry, &Call::Kill).is_err() {
            let _ = call(&entry, &Call::Stop);
        }
    }
}
