//! A run's control socket, by which other processes of the same user reach it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::shared::Shared;
use super::terminal::{Size, Terminal};
use crate::base::problem::Problem;
use crate::base::{lock, text};
use crate::model::event::{Event, KILL};
use crate::store::Store;
use crate::store::live::Entry;

const CALL_LIMIT: u64 = 8 << 20;
/// How long `say` waits for an agent that is still starting.
const READY_LIMIT: Duration = Duration::from_secs(120);
/// How long a launcher may take over a call that needs nothing from the agent.
const ANSWER_LIMIT: Duration = Duration::from_secs(10);

/// One line from a client. The answer is one line too.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Stop,
    Say(String),
    /// Masks the run's secrets in a line of JSON, for `event emit`.
    Hide(String),
    /// After the answer the connection carries the terminal.
    Attach(Size),
}

type Answer = Result<String, String>;

/// Listens until it is dropped. The socket is in a folder that only this user can enter.
pub(super) struct Server {
    socket: PathBuf,
    closed: Arc<AtomicBool>,
}

impl Server {
    pub fn start(
        socket: &Path,
        shared: Arc<Shared>,
        terminal: Option<Arc<Terminal>>,
    ) -> io::Result<Self> {
        let (listener, closed) = (
            UnixListener::bind(socket)?,
            Arc::new(AtomicBool::new(false)),
        );
        let server = Self {
            socket: socket.into(),
            closed: closed.clone(),
        };
        let listen = move || {
            for stream in listener
                .incoming()
                .take_while(|_| !closed.load(Ordering::SeqCst))
            {
                let (shared, terminal) = (shared.clone(), terminal.clone());
                let served = stream.and_then(|stream| {
                    thread::Builder::new()
                        .spawn(move || serve(stream, &shared, terminal.as_deref()))
                });
                if served.is_err() {
                    // Out of descriptors or threads, and the same client is still waiting.
                    thread::sleep(Duration::from_millis(50));
                }
            }
        };
        thread::Builder::new()
            .name("paseka-control".into())
            .spawn(listen)
            .map(|_| server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        let _ = UnixStream::connect(&self.socket);
    }
}

fn serve(stream: UnixStream, shared: &Shared, terminal: Option<&Terminal>) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::new(stream.try_clone()?), String::new());
    reader.by_ref().take(CALL_LIMIT).read_line(&mut line)?;
    let answer = |answer: Answer| (&stream).write_all((text::json(&answer) + "\n").as_bytes());
    match (serde_json::from_str(&line), terminal) {
        (Ok(Call::Stop), _) => answer(Ok(String::new())).map(|()| shared.cancel()),
        (Ok(Call::Hide(line)), _) => {
            answer(Ok(lock(&shared.secrets).hide_lines(&line).into_owned()))
        }
        (Ok(Call::Say(text)), _) => {
            let deadline = Instant::now() + READY_LIMIT;
            while shared.steerable
                && !shared.is_ready()
                && !shared.has_ended()
                && Instant::now() < deadline
            {
                thread::sleep(Duration::from_millis(20));
            }
            answer(shared.supplement(&text).map(|()| String::new()))
        }
        (Ok(Call::Attach(size)), Some(terminal)) => {
            answer(Ok(String::new())).and_then(|()| terminal.attach(stream, reader, size))
        }
        (Ok(Call::Attach(_)), None) => {
            answer(Err("it is not a chat; use `paseka session follow`".into()))
        }
        (Err(_), _) => answer(Err(
            "the launcher does not know this call, or it is over 8 MiB".into(),
        )),
    }
}

/// Makes a call to a live run. It gives the answer and the connection.
pub fn call(entry: &Entry, call: &Call) -> Result<(String, BufReader<UnixStream>), Problem> {
    let exchange = || {
        let mut stream = UnixStream::connect(&entry.socket)?;
        stream.set_read_timeout(Some(ANSWER_LIMIT).filter(|_| !matches!(call, Call::Say(_))))?;
        stream.write_all((text::json(call) + "\n").as_bytes())?;
        let (mut reader, mut line) = (BufReader::new(stream), String::new());
        reader.read_line(&mut line)?;
        reader.get_ref().set_read_timeout(None)?;
        io::Result::Ok((
            serde_json::from_str(&line).unwrap_or(Answer::Err("the run ended first".into())),
            reader,
        ))
    };
    let unreachable = |error| {
        Problem::new(format!(
            "cannot reach the session {}: {error}",
            entry.agent_id
        ))
        .hint("only the user who started it can, on the same machine")
    };
    let (answer, reader) = exchange().map_err(unreachable)?;
    answer
        .map(|answer| (answer, reader))
        .map_err(|reason| Problem::new(format!("the session {} refuses: {reason}", entry.agent_id)))
}

/// If the event is a kill, cancels the live runs of its trace.
pub fn obey_kill(store: &Store, event: &Event) {
    let live = (event.payload.kind == KILL)
        .then(|| store.all_live())
        .into_iter()
        .flatten();
    live.filter(|entry| entry.trace_id == event.trace_id)
        .for_each(|entry| drop(call(&entry, &Call::Stop)));
}
