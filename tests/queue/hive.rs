//! A colony with a queue.

use std::ops::Deref;

use async_nats::jetstream;
use serde_json::{Value, json};

use crate::real::free_port;
use crate::support::*;

/// A bee that notes each start, and then waits for the file `go`.
pub const WAITS: &str = "cd \"$PASEKA_COLONY_ROOT\"; echo $PASEKA_TRACE_ID >> started; while [ ! -e go ]; do sleep 0.05; done; echo $PASEKA_TRACE_ID >> ended";
/// A bee that notes its task's id and text in the file `done`.
pub const NOTES: &str =
    r#"echo $PASEKA_TASK_ID $(cat "$PASEKA_PROMPT_FILE") >> "$PASEKA_COLONY_ROOT/done""#;
pub const ON_PING: &str = "subscribes: [{type: SIGNAL, kind: ping}]";

#[derive(Clone, Copy, PartialEq)]
pub enum Backend {
    Embedded,
    Nats,
}

pub struct Hive {
    pub colony: Colony,
    pub backend: Backend,
    pub port: u16,
    pub server: Option<Running>,
}

impl Deref for Hive {
    type Target = Colony;

    fn deref(&self) -> &Colony {
        &self.colony
    }
}

impl Hive {
    pub fn new(backend: Backend, colony: Colony) -> Self {
        let mut hive = Self {
            colony,
            backend,
            port: 0,
            server: None,
        };
        if backend == Backend::Nats {
            hive.port = free_port();
            let address = format!("nats://user:fake%2Dpassword@127.0.0.1:{}", hive.port);
            hive.colony = hive.colony.with_tools().env("PASEKA_NATS_URL", &address);
            hive.start_server(&[]);
        }
        hive
    }

    pub fn start_server(&mut self, more_args: &[&str]) {
        let store = self.outside("nats");
        let port = self.port.to_string();
        let mut args =
            Vec::from_iter("-js -a 127.0.0.1 --user user --pass fake-password".split(' '));
        args.extend(["-p", &port, "-sd", store.to_str().unwrap()]);
        args.extend(more_args);
        self.server = Some(self.serve("nats-server", &args, self.port));
    }

    pub fn reactor(&self, flags: &str) -> Running {
        let reactor = self.spawn(&format!("run --ack-wait 2s {flags}"), &[]);
        assert!(!reactor.wait_for("listening").contains("password"));
        reactor
    }

    /// Runs all that can run.
    pub fn work(&self) -> Done {
        self.run("run --ack-wait 2s --until-idle")
    }

    pub fn try_to_emit(&self, trace: &str, r#type: &str, payload: Value) -> Done {
        let event = json!({"traceId": trace, "type": r#type, "payload": payload});
        self.pipe(event.to_string(), "event emit --stdin")
    }

    #[track_caller]
    pub fn emit(&self, trace: &str, r#type: &str, payload: Value) -> Done {
        self.try_to_emit(trace, r#type, payload).ok()
    }

    #[track_caller]
    pub fn ping(&self, trace: &str) -> Done {
        self.run_with(
            &format!("signal --type SIGNAL --trace {trace} --payload"),
            &[r#"{"kind":"ping"}"#],
        )
        .ok()
    }

    /// Makes a task whose text is `text`. `name` is its trace, a slash and its id.
    #[track_caller]
    pub fn task(&self, name: &str, flags: &str) {
        self.run(&format!("task create {} --body text {flags}", named(name)))
            .ok();
    }

    #[track_caller]
    pub fn shown(&self, name: &str) -> Value {
        self.run(&format!("task show --json {}", named(name)))
            .ok()
            .json()
    }

    /// Each task of the colony, as its id and its state.
    pub fn states(&self) -> String {
        let tasks = self.run("task list --json").ok().json();
        let states = tasks
            .as_array()
            .unwrap()
            .iter()
            .map(|task| format!("{} {}", text(&task["taskId"]), text(&task["status"])));
        Vec::from_iter(states).join(", ")
    }

    pub fn lines(&self, file: &str) -> Vec<String> {
        let content = std::fs::read_to_string(self.root.join(file)).unwrap_or_default();
        content.lines().map(String::from).collect()
    }

    pub fn await_lines(&self, file: &str, count: usize) {
        eventually(file, || (self.lines(file).len() >= count).then_some(()));
    }

    /// Each run as its bee and its state, oldest first.
    pub fn runs(&self) -> Vec<String> {
        let sessions = self.sessions("");
        sessions
            .iter()
            .map(|run| format!("{} {}", text(&run["bee"]), text(&run["state"])))
            .collect()
    }

    /// Waits until the queue has no event that is unanswered, and so no run is live.
    pub fn settle(&self) {
        eventually("the queue to be quiet", || {
            let seen = self.count_if_quiet()?;
            (self.count_if_quiet() == Some(seen)).then_some(())
        });
    }

    /// How many events the queue has ever had, if all are answered.
    fn count_if_quiet(&self) -> Option<u64> {
        let outbox = std::fs::read_dir(self.root.join(".paseka/runs/.outbox"));
        let mut waiting = outbox.into_iter().flatten().flatten();
        if waiting.any(|file| file.path().is_file()) {
            return None;
        }
        if self.backend == Backend::Embedded {
            let database = self.database();
            let count = |query| {
                database
                    .query_row(query, [], |row| row.get::<_, i64>(0))
                    .ok()
            };
            let is_quiet = count("SELECT count(*) FROM events")? == 0;
            return is_quiet
                .then_some(count("SELECT sum(seq) FROM sqlite_sequence").unwrap_or(0) as u64);
        }
        self.ask_the_server(async |context| {
            let name = context.stream_by_subject("paseka.*.events.>").await.ok()?;
            let stream = context.get_stream(name).await.ok()?;
            let info = stream.consumer_info("reactor").await.ok()?;
            let is_quiet = info.num_pending == 0 && info.num_ack_pending == 0;
            is_quiet.then_some(info.delivered.stream_sequence)
        })
    }

    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.root.join(".paseka/runs/.queue.sqlite")).unwrap()
    }

    pub fn ask_the_server<T>(
        &self,
        ask: impl AsyncFnOnce(jetstream::Context) -> Option<T>,
    ) -> Option<T> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            let login = async_nats::ConnectOptions::with_user_and_password(
                "user".into(),
                "fake-password".into(),
            );
            let client = login
                .connect(format!("127.0.0.1:{}", self.port))
                .await
                .ok()?;
            ask(jetstream::new(client)).await
        })
    }
}

/// The flags for a task that is named as `trace/task`.
pub fn named(name: &str) -> String {
    let (trace, task) = name.split_once('/').unwrap();
    format!("--trace {trace} --task {task}")
}
