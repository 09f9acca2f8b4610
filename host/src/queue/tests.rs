//! Routing and dispatch with real runs, on a back end that needs no server.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{Semaphore, watch};

use super::Backend;
use super::account::Account;
use super::dispatch::Dispatcher;
use super::route::{Held, Router};
use crate::base::lock;
use crate::base::problem::{Kind, Problem};
use crate::config::profile::Choice;
use crate::model::event::Event;
use crate::model::event_input;
use crate::plan::{Colony, Settings};
use crate::process::Runner;

const ON_PING: &str = "subscribes: [{type: SIGNAL, kind: ping}]";

#[derive(Default)]
struct InMemory(Mutex<BTreeMap<String, Account>>);

impl Backend for InMemory {
    async fn read_account(&self, trace_id: &str) -> Result<Account, String> {
        Ok(lock(&self.0).get(trace_id).cloned().unwrap_or_default())
    }

    async fn write_account(&self, trace_id: &str, account: &Account) -> Result<(), String> {
        lock(&self.0).insert(trace_id.into(), account.clone());
        Ok(())
    }

    async fn drain_outbox(&self) -> Result<(), Problem> {
        Ok(())
    }
}

/// A colony with one bee, `builder`, which notes each of its runs in the file `ran`.
struct Hive {
    root: TempDir,
    dispatcher: Arc<Dispatcher<InMemory>>,
    _ending: watch::Sender<bool>,
}

impl Hive {
    fn new(budget: u32, bee_keys: &str) -> Self {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path().join(".paseka");
        let manifest = format!("slug: queue-test\ndefaults: {{energy_budget: {budget}}}");
        let bee = format!("adapter: script\ncommand: [sh, -c, 'echo >> ran']\n{bee_keys}");
        std::fs::create_dir_all(dir.join("bees")).unwrap();
        std::fs::write(dir.join("colony.yaml"), manifest).unwrap();
        std::fs::write(dir.join("bees/builder.yaml"), bee).unwrap();

        let settings = Settings {
            profile: Choice::None,
            runner: Some(Runner::new(built_binary())),
            ..Settings::default()
        };
        let (sender, ending) = watch::channel(false);
        let dispatcher = Dispatcher {
            colony: Colony::open(root.path(), &settings).unwrap(),
            backend: InMemory::default(),
            slots: Arc::new(Semaphore::new(1)),
            ending,
        };
        Self {
            root,
            dispatcher: Arc::new(dispatcher),
            _ending: sender,
        }
    }

    fn deliver(&self, event: &Event) -> Result<(), Problem> {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().build().unwrap().block_on(async {
            let slot = self.dispatcher.slots.clone().acquire_owned().await.unwrap();
            self.dispatcher.handle(event.clone(), slot).await
        })
    }

    fn runs(&self) -> usize {
        let ran = std::fs::read(self.root.path().join("ran"));
        ran.unwrap_or_default().len()
    }

    fn account(&self) -> Account {
        lock(&self.dispatcher.backend.0)["t"].clone()
    }

    /// Routes as if the trace had these events.
    fn router(&self, events: &[Event]) -> Router {
        let mut router = Router::read(&self.dispatcher.colony, "t");
        router.trace.events = events.into();
        router
    }

    /// Makes launches fail as they would on a disk with a fault. Gives the file that does it.
    fn obstruct(&self) -> PathBuf {
        let index = self.root.path().join(".paseka/runs/.live");
        std::fs::create_dir_all(index.parent().unwrap()).unwrap();
        std::fs::write(&index, "").unwrap();
        index
    }
}

/// Runs need it as their keeper. Cargo puts it above the folder of the tests.
fn built_binary() -> PathBuf {
    let this_test = std::env::current_exe().unwrap();
    let binary = this_test.parent().unwrap().with_file_name("paseka");
    assert!(
        binary.exists(),
        "run `cargo build` first, or all of `cargo test`"
    );
    binary
}

fn event(event_type: &str, payload: Value) -> Event {
    let json = json!({"traceId": "t", "type": event_type, "payload": payload});
    event_input::parse(&json.to_string(), Some("sender"), None).unwrap_or_else(|_| panic!("{json}"))
}

fn ping() -> Event {
    event("SIGNAL", json!({"kind": "ping"}))
}

fn ready(task_id: &str) -> Event {
    event("SIGNAL", json!({"kind": "task.ready", "taskId": task_id}))
}

fn completed(task_id: &str) -> Event {
    event(
        "VERIFICATION",
        json!({"kind": "task.completed", "taskId": task_id}),
    )
}

fn plan() -> Event {
    let tasks = json!([
        {"taskId": "a"},
        {"taskId": "b", "title": "second", "dependsOn": ["a"]},
        {"taskId": "c", "dependsOn": ["a", "b"]},
        {"taskId": "d", "bee": "nobody"},
    ]);
    event("INSIGHT", json!({"kind": "task.plan", "tasks": tasks}))
}

#[test]
fn a_direct_event_runs_its_subscribers_but_not_its_sender() {
    let router = Hive::new(1, ON_PING).router(&[]);
    let count = |event: &Event, sender| router.jobs(event, sender).unwrap().len();
    assert_eq!(count(&ping(), None), 1);
    assert_eq!(count(&ping(), Some("builder")), 0);
    assert_eq!(count(&event("SIGNAL", json!({"kind": "pong"})), None), 0);
}

#[test]
fn a_task_waits_for_what_it_depends_on_and_is_filled_in_from_the_plan() {
    let hive = Hive::new(1, "");
    let held = |task_id| hive.router(&[plan()]).jobs(&ready(task_id), None).err();
    assert_eq!(
        held("b"),
        Some(Held::Waits("the task b waits for a".into()))
    );
    assert_eq!(
        held("d"),
        Some(Held::Never("there is no bee `nobody`".into()))
    );

    let router = hive.router(&[plan(), completed("a")]);
    let jobs = router.jobs(&ready("b"), None).unwrap();
    assert_eq!(jobs[0].request.body.as_deref(), Some("second"));
}

#[test]
fn a_completion_releases_only_the_tasks_that_need_nothing_else() {
    let router = Hive::new(1, "").router(&[plan(), completed("a")]);
    let released = router.released(&completed("a"));
    let task_ids: Vec<_> = released
        .iter()
        .map(|event| event.payload.text("taskId"))
        .collect();
    assert_eq!(task_ids, [Some("b")]);
    assert_eq!(router.released(&completed("a"))[0].id, released[0].id);
}

#[test]
fn an_event_that_comes_twice_runs_once() {
    let hive = Hive::new(5, ON_PING);
    let event = ping();
    hive.deliver(&event).unwrap();
    hive.deliver(&event).unwrap();
    assert_eq!((hive.runs(), hive.account().spent()), (1, 1));
}

#[test]
fn nothing_starts_past_the_budget_or_after_a_kill() {
    let hive = Hive::new(1, ON_PING);
    hive.deliver(&ping()).unwrap();
    hive.deliver(&ping()).unwrap();
    assert_eq!(hive.runs(), 1);

    hive.deliver(&event("SIGNAL", json!({"kind": "energy.add", "amount": 5})))
        .unwrap();
    hive.deliver(&ping()).unwrap();
    hive.deliver(&event("SIGNAL", json!({"kind": "system.kill"})))
        .unwrap();
    hive.deliver(&ping()).unwrap();
    assert_eq!(hive.runs(), 2);
}

#[test]
fn a_refusal_that_may_pass_is_put_back_and_paid_for_once() {
    let hive = Hive::new(1, ON_PING);
    let obstacle = hive.obstruct();
    let event = ping();
    assert_eq!(hive.deliver(&event).unwrap_err().kind, Kind::Io);

    std::fs::remove_file(obstacle).unwrap();
    hive.deliver(&event).unwrap();
    assert_eq!((hive.runs(), hive.account().spent()), (1, 1));
}

#[test]
fn an_event_that_is_always_refused_is_given_up_after_five_starts() {
    let hive = Hive::new(1, ON_PING);
    hive.obstruct();
    let event = ping();
    for _ in 0..5 {
        hive.deliver(&event).unwrap_err();
    }
    hive.deliver(&event).unwrap();
    assert_eq!(hive.runs(), 0);
}

#[test]
fn a_fault_in_the_configuration_is_final() {
    let hive = Hive::new(1, &format!("{ON_PING}\nsector: nowhere"));
    hive.deliver(&ping()).unwrap();
    assert_eq!((hive.runs(), hive.account().done.len()), (0, 1));
}
