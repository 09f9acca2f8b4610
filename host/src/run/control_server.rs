//! The launcher's end of a run's control socket.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use super::control::{Answer, Call, send_line};
use super::shared::{Note, Shared};
use super::terminal::Terminal;
use super::{Run, confined_events, relay};
use crate::base::bounds::TICK;
use crate::base::problem::{Doing, Problem};
use crate::base::{text, threads};
use crate::plan::Spec;
use crate::process::is_readable;

const CALL_LIMIT: u64 = 8 << 20;
/// How long `say` waits for an agent that is still starting.
const READY_LIMIT: Duration = Duration::from_secs(120);
/// How often to look for events that could not come through the socket.
const RELAY_PAUSE: Duration = Duration::from_millis(250);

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
