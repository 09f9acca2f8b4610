//! Connects the contract's entry points to [`Adapter`] and [`Session`]. Not for direct use.

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bindings::exports::paseka::adapter::guest::Guest;
use crate::session::STDERR_TAIL;
use crate::text::keep_tail;
use crate::wire::{self, Input};
use crate::{Action, Adapter, Agent, End, Launch, Outcome, Output, Refusal, Session, hook};

/// More is kept than [`End::stderr`] holds, because colour codes and blank lines are dropped from
/// it at the end.
const RAW_STDERR_TAIL: usize = 8 * STDERR_TAIL;

/// The type that `export!` hands to the generated bindings.
pub struct Exported<A>(PhantomData<A>);

impl<A: Adapter> Exported<A> {
    pub const NEW: Self = Self(PhantomData);
}

/// A session, and what is kept for it between the host's calls.
struct LiveSession {
    session: Box<dyn Session>,
    stderr: String,
    end: End,
}

thread_local! {
    static LIVE_SESSION: RefCell<Option<LiveSession>> = const { RefCell::new(None) };
}

impl<A: Adapter> Guest for Exported<A> {
    fn describe() -> Vec<Agent> {
        report_panics();
        A::describe()
    }

    fn plan(request: wire::Request) -> Result<Launch, Refusal> {
        report_panics();
        A::plan(&request.into())
    }

    fn start(request: wire::Request) -> Vec<Action> {
        report_panics();

        let mut session = A::session(&request.into());
        let mut out = Output::default();
        session.start(&mut out);

        LIVE_SESSION.set(Some(LiveSession {
            session,
            stderr: String::new(),
            end: End::default(),
        }));
        out.actions
    }

    fn feed(input: Input) -> Vec<Action> {
        let mut out = Output::default();
        LIVE_SESSION.with_borrow_mut(|live| {
            if let Some(live) = live {
                live.feed(input, &mut out);
            }
        });
        out.actions
    }

    fn finish() -> Outcome {
        let Some(mut live) = LIVE_SESSION.take() else {
            return Outcome::failed("no session was started");
        };
        live.session.finish(&live.end)
    }
}

impl LiveSession {
    fn feed(&mut self, input: Input, out: &mut Output) {
        let session = &mut self.session;
        match input {
            Input::Stdout(batch) => {
                for line in batch.lines() {
                    session.stdout(line, out);
                }
            }
            Input::Stderr(batch) => {
                for line in batch.lines() {
                    session.stderr(line, out);
                }
                self.stderr.push_str(&batch);
                keep_tail(&mut self.stderr, RAW_STDERR_TAIL);
            }
            Input::StdinFailed => session.stdin_failed(out),
            Input::Overflow => session.overflow(out),
            Input::Timer(name) => session.timer(&name, out),
            Input::Cancel(reason) => session.cancel(&reason, out),
            Input::Supplement(supplement) => {
                session.supplement(supplement.id, supplement.text, out);
            }
            Input::Step(step) => {
                let output = step.output.as_deref().map_err(String::as_str);
                session.step(&step.name, output, out);
            }
            Input::Exit(exit) => {
                self.end = End::new(exit, &self.stderr);
                session.exit(&self.end, out);
            }
            Input::Extension(extension) => {
                if let Some(call) = hook::Call::from_extension(&extension) {
                    session.hook(call.id, &call.text, out);
                }
            }
        }
    }
}

/// Writes to the host's log, or natively to stderr.
pub fn log(level: &str, text: &str) {
    #[cfg(target_arch = "wasm32")]
    crate::bindings::paseka::adapter::host::log(level, text);
    #[cfg(not(target_arch = "wasm32"))]
    eprintln!("{level}: {text}");
}

/// A panic is a bare trap to the host unless its message is sent first.
fn report_panics() {
    #[cfg(target_arch = "wasm32")]
    std::panic::set_hook(Box::new(|panic| log("panic", &panic.to_string())));
}
