//! A reactor's loop: it takes events, and starts a worker for each trace that needs one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, Scope};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::board::Board;
use super::hold::{Hold, HoldKind};
use super::shift::Shift;
use super::worker::Worker;
use super::{Delivery, intake};
use crate::base::lock;
use crate::base::problem::{Kind, Problem};
use crate::plan::Colony;

/// How often an idle reactor looks for what no sender wakes it for, such as the death of another.
const LOOK: Duration = Duration::from_secs(1);
/// How soon a reactor that ends when idle sees that other reactors are done.
const LOOK_WHEN_NEARLY_IDLE: Duration = Duration::from_millis(200);
/// A trace that is held back is looked at again at least this often.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
/// A reactor that ends when idle leaves a trace to the next after this many faults in a row.
const MOST_FAULTS: u32 = 4;
/// A confined run with its proxy and its git needs about this many files open, and the reactor itself the other.
const FILES_FOR_A_SLOT: u64 = 32;
const FILES_FOR_THE_REACTOR: u64 = 64;

pub struct Options {
    pub concurrency: usize,
    /// How long a reactor may be silent before its events go to another.
    pub ack_wait: Duration,
    pub until_idle: bool,
    /// It may take the colony from another checkout that has no reactor.
    pub takes_over: bool,
}

pub struct Reactor {
    pub shift: Shift,
    until_idle: bool,
    workers: AtomicUsize,
    /// By event.
    put_back: Mutex<HashMap<String, PutBack>>,
}

struct PutBack {
    first: Instant,
    last: Instant,
    faults: u32,
    /// A reactor that ends when idle does not stay for it.
    is_given_up: bool,
}

impl Reactor {
    /// The colony must be frozen.
    pub fn new(colony: Colony, options: &Options, board: Arc<Board>) -> Result<Self, Problem> {
        make_room_for_files(options.concurrency)?;
        colony.store.prepare()?;
        let bell = Arc::new(colony.store.bells().put_up()?);
        let mut backend = super::open(&colony)?;
        if colony.store.is_shared {
            crate::branch::remote::check(&colony)?;
        }
        backend.listen(bell.clone(), options)?;
        board.tell(&format!(
            "the reactor is listening at {}, with {} slots",
            backend.address(),
            options.concurrency
        ));
        Ok(Self {
            shift: Shift::new(colony, backend, board, bell, options),
            until_idle: options.until_idle,
            workers: AtomicUsize::new(0),
            put_back: Mutex::default(),
        })
    }

    /// Runs until the shift is ended, or if it was asked to, until nothing more can start.
    /// `chore` is done first, and then again and again beside the rest.
    pub fn run(&self, chore: impl Fn(&Shift) + Sync) {
        let shift = &self.shift;
        chore(shift);
        let (_going_on, ended) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let _going_on = _going_on;
            let chore = &chore;
            let keep_doing = move || {
                while ended.recv_timeout(LOOK_WHEN_NEARLY_IDLE)
                    == Err(mpsc::RecvTimeoutError::Timeout)
                {
                    chore(shift);
                }
            };
            if let Err(error) = thread::Builder::new().spawn_scoped(scope, keep_doing) {
                shift.board.tell(&format!(
                    "no cue is fired on schedule: cannot start a thread: {error}"
                ));
            }
            self.take_events(scope);
        });
        shift.bell.ring();
    }

    /// It takes an event only with a slot free, so that an idle reactor gets the next.
    fn take_events<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        let shift = &self.shift;
        let mut patience = Duration::ZERO;
        let mut last_fault = String::new();
        while shift.has_room() {
            match shift.backend.take(patience) {
                Ok(Some(delivery)) => {
                    self.handle(delivery, scope);
                    patience = Duration::ZERO;
                }
                Ok(None) if self.is_idle() => return,
                Ok(None) if self.until_idle => patience = LOOK_WHEN_NEARLY_IDLE,
                Ok(None) => patience = LOOK,
                Err(problem) => {
                    if problem.message != last_fault {
                        shift
                            .board
                            .tell(&format!("waiting for the queue: {problem}"));
                    }
                    last_fault = problem.message;
                    shift.pause(LOOK);
                }
            }
        }
    }

    /// Brings the board's count of what waits up to date.
    pub fn count_the_queue(&self) {
        let shift = &self.shift;
        let Ok(mut events) = shift.backend.unanswered() else {
            return;
        };
        events.retain(|event| intake::matters(&shift.colony, &shift.bees, event));
        let traces: std::collections::HashSet<&String> =
            events.iter().map(|event| &event.trace_id).collect();
        shift.board.set_queued(traces.len());
    }

    fn handle<'scope>(&'scope self, delivery: Delivery, scope: &'scope Scope<'scope, '_>) {
        let shift = &self.shift;
        let turn = match intake::take_in(shift, &delivery.event) {
            Ok(Some(turn)) => turn,
            Ok(None) => return self.answer(delivery, Ok(())),
            Err(hold) => return self.answer(delivery, Err(hold)),
        };
        let Some(slot) = shift.slot() else {
            drop(turn);
            return self.answer(delivery, Err(Hold::ENDING));
        };
        // If no thread can be had, the delivery must still be there to be put back.
        let waiting = Arc::new(Mutex::new(Some(delivery)));
        let handed_over = waiting.clone();
        self.workers.fetch_add(1, Ordering::SeqCst);
        let started = thread::Builder::new()
            .name("paseka-worker".into())
            .spawn_scoped(scope, move || {
                if let Some(delivery) = lock(&handed_over).take() {
                    let result = Worker::new(shift, &delivery.event.trace_id, turn, slot).work();
                    self.answer(delivery, result);
                }
                self.workers.fetch_sub(1, Ordering::SeqCst);
                shift.bell.ring();
            });
        if let Err(error) = started
            && let Some(delivery) = lock(&waiting).take()
        {
            self.workers.fetch_sub(1, Ordering::SeqCst);
            self.answer(
                delivery,
                Err(Problem::system("start a thread", &error).into()),
            );
        }
    }

    fn answer(&self, Delivery { event, receipt }: Delivery, result: Result<(), Hold>) {
        // What follows from the event must outlast this machine before the event is gone.
        let flush = || {
            self.shift
                .backend
                .machines()
                .map_or(Ok(()), |machines| machines.flush())
        };
        let Err(hold) = result.and_then(|()| Ok(flush()?)) else {
            lock(&self.put_back).remove(&event.id);
            return receipt.done();
        };
        if hold.kind == HoldKind::Ending {
            return receipt.put_back(Duration::ZERO);
        }
        if hold.kind != HoldKind::Elsewhere {
            self.shift.board.hold(&event.trace_id, &hold.why);
        }
        let mut put_back = lock(&self.put_back);
        let now = Instant::now();
        let known = put_back.entry(event.id).or_insert(PutBack {
            first: now,
            last: now,
            faults: 0,
            is_given_up: false,
        });
        let pause = known.note(hold.kind, now);
        drop(put_back);
        receipt.put_back(pause);
    }

    /// Whether all that the queue still has is what this reactor has given up.
    fn is_idle(&self) -> bool {
        if !self.until_idle || self.workers.load(Ordering::SeqCst) > 0 {
            return false;
        }
        let mut put_back = lock(&self.put_back);
        // What has not come back has gone to another reactor.
        put_back.retain(|_, known| known.last.elapsed() < 3 * LONGEST_PAUSE);
        let given_up = put_back.values().filter(|known| known.is_given_up).count();
        drop(put_back);
        self.shift
            .backend
            .backlog()
            .is_ok_and(|backlog| backlog <= given_up)
    }
}

impl PutBack {
    /// Gives how long the event is to rest.
    fn note(&mut self, kind: HoldKind, now: Instant) -> Duration {
        self.last = now;
        match kind {
            HoldKind::Limit { until, patience } => {
                let left =
                    Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default();
                self.is_given_up = now - self.first + left > patience;
                left.min(LONGEST_PAUSE)
            }
            HoldKind::Elsewhere => {
                self.is_given_up = false;
                (now - self.first).clamp(LOOK / 50, LOOK)
            }

            HoldKind::Day => {
                self.is_given_up = true;
                LONGEST_PAUSE
            }
            HoldKind::Fault | HoldKind::Ending => {
                self.faults += 1;
                self.is_given_up = self.faults >= MOST_FAULTS;
                LONGEST_PAUSE.min(LOOK * (1 << (self.faults - 1).min(4)))
            }
        }
    }
}

/// Raises the limit on open files as far as the slots need, or refuses them.
fn make_room_for_files(slots: usize) -> Result<(), Problem> {
    let needed = FILES_FOR_THE_REACTOR + FILES_FOR_A_SLOT * slots as u64;
    let limit = getrlimit(Resource::Nofile);
    let Some(current) = limit.current.filter(|current| *current < needed) else {
        return Ok(());
    };
    if setrlimit(
        Resource::Nofile,
        Rlimit {
            current: Some(needed),
            maximum: limit.maximum,
        },
    )
    .is_ok()
    {
        return Ok(());
    }
    let message =
        format!("{slots} runs at once need about {needed} open files, and the limit is {current}");
    Err(Problem::of(Kind::ResourceLimit, message)
        .hint("lower `--concurrency`, or raise `ulimit -n`"))
}
