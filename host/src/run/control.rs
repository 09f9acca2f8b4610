//! A run's control socket, by which other processes of the same user reach it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::confined_events::{self, Emission};
use super::shared::{Note, Shared};
use super::terminal::{Size, Terminal};
use super::{Run, relay};
use crate::base::bounds::TICK;
use crate::base::problem::{Doing, Kind, Problem};
use crate::base::{text, threads};
use crate::model::event::{Event, KILL};
use crate::plan::Spec;
use crate::process::is_readable;
use crate::store::Store;
use crate::store::live::Entry;

const CALL_LIMIT: u64 = 8 << 20;
/// How long `say` waits for an agent that is still starting.
const READY_LIMIT: Duration = Duration::from_secs(120);
/// How long a launcher may take over a call that needs nothing from the agent.
const ANSWER_LIMIT: Duration = Duration::from_secs(10);
/// How often to look for events that could not come through the socket.
const RELAY_PAUSE: Duration = Duration::from_millis(250);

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

/// Who can reach a socket.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Audience {
    User,
    /// A confined agent. It may not steer its run, or ask what is a secret.
    Agent,
}

impl Call {
    fn is_for(&self, audience: Audience) -> bool {
        match self {
            Self::Hook(_) => true,
            Self::Emit(_) | Self::Pending | Self::Skill(_) => audience == Audience::Agent,
            _ => audience == Audience::User,
        }
    }
}

type Answer = Result<String, String>;

/// Listens until it is dropped. The socket is in a folder that only this user can enter.
pub(super) struct Server {
    socket: PathBuf,
    closed: Arc<AtomicBool>,
}

/// What calls are answered from.
#[derive(Clone)]
struct Service {
    audience: Audience,
    spec: Arc<Spec>,
    shared: Arc<Shared>,
    terminal: Option<Arc<Terminal>>,
}

impl Server {
    pub fn start(run: &Run, socket: &Path, audience: Audience) -> Result<Self, Problem> {
        let listener = UnixListener::bind(socket).doing("listen on", socket)?;
        let closed = Arc::new(AtomicBool::new(false));
        let server = Self {
            socket: socket.into(),
            closed: closed.clone(),
        };
        let service = Service {
            audience,
            spec: run.spec.clone(),
            shared: run.shared.clone(),
            terminal: run.terminal.clone(),
        };
        threads::spawn("paseka-control", move || service.listen(&listener, &closed))?;
        Ok(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        // This wakes the listener.
        let _ = UnixStream::connect(&self.socket);
    }
}

impl Service {
    fn listen(&self, listener: &UnixListener, closed: &AtomicBool) {
        loop {
            let has_client = is_readable(listener, Some(RELAY_PAUSE));
            if closed.load(Ordering::SeqCst) {
                return;
            }
            for warning in relay::publish_waiting(&self.spec, &self.shared) {
                self.shared.send(Note::Warning(warning));
            }
            if has_client && self.accept(listener).is_err() {
                // Out of descriptors or threads, and the same client may still be waiting.
                thread::sleep(TICK);
            }
        }
    }

    fn accept(&self, listener: &UnixListener) -> io::Result<()> {
        let (stream, _) = listener.accept()?;
        let service = self.clone();
        thread::Builder::new().spawn(move || service.serve(stream))?;
        Ok(())
    }

    fn serve(&self, stream: UnixStream) -> io::Result<()> {
        let mut reader = BufReader::new(stream.try_clone()?);
        let mut line = String::new();
        reader.by_ref().take(CALL_LIMIT).read_line(&mut line)?;
        let known = serde_json::from_str::<Call>(&line).ok();
        let Some(call) = known.filter(|call| call.is_for(self.audience)) else {
            let reason = "the launcher does not take this call, or it is over 8 MiB";
            return send_line(&stream, &Answer::Err(reason.into()));
        };

        let done = Answer::Ok(String::new());
        match (call, &self.terminal) {
            // The answer goes first, since the caller may be one of the run's own processes.
            (Call::Stop, _) => {
                let answered = send_line(&stream, &done);
                self.shared.cancel.request();
                answered
            }
            (Call::Kill, _) => {
                let answered = send_line(&stream, &done);
                self.shared.cancel.request_once();
                answered
            }
            (Call::Hide(json), _) => {
                let hidden = self.spec.secrets.hide_lines(&json);
                send_line(&stream, &Answer::Ok(hidden.into_owned()))
            }
            (Call::Hook(input), _) => send_line(&stream, &Answer::Ok(self.shared.hook(input))),
            (Call::Emit(emission), _) => {
                let emitted = confined_events::emit(&self.spec, &emission);
                send_line(&stream, &emitted.and(done))
            }
            (Call::Pending, _) => send_line(&stream, &confined_events::pending(&self.spec)),
            (Call::Skill(name), _) => {
                let site = &self.spec.site;
                let loaded = site
                    .store
                    .load_skill(&site.run, &name)
                    .map_err(|error| error.problems().to_vec());
                send_line(&stream, &Answer::Ok(text::json(&loaded)))
            }

            (Call::Standing, _) => {
                send_line(&stream, &Answer::Ok(text::json(&self.shared.standing())))
            }
            (Call::Say(text), _) => send_line(&stream, &self.say(&text)),
            (Call::Attach(size), Some(terminal)) => {
                send_line(&stream, &done)?;
                terminal.attach(stream, reader, size)
            }
            (Call::Attach(_), None) => {
                let reason = "it is not a chat; use `paseka session follow`";
                send_line(&stream, &Answer::Err(reason.into()))
            }
        }
    }

    fn say(&self, text: &str) -> Answer {
        let shared = &self.shared;
        let deadline = Instant::now() + READY_LIMIT;
        let is_starting = || shared.steerable && !shared.takes_supplements() && !shared.has_ended();
        while is_starting() && Instant::now() < deadline {
            thread::sleep(TICK);
        }
        shared.supplement(text)?;
        Ok(String::new())
    }
}

fn send_line(mut stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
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
