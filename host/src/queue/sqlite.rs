//! The queue in one SQLite file, for a colony that has no server.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior, params};

use super::account::Account;
use super::{Backend, Delivery, Receipt};
use crate::base::problem::{Kind, Problem};
use crate::base::{duration, files, lock, text};
use crate::model::event::Event;
use crate::store::Store;
use crate::store::bell::Bell;
use crate::store::outbox::Outbox;

const SCHEMA_VERSION: i64 = 1;
/// An event's row goes when it is answered, so the table holds only what is still to do.
const SCHEMA: &str = "
    CREATE TABLE events (
        position INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        trace_id TEXT NOT NULL,
        body TEXT NOT NULL,
        reactor TEXT,
        not_before INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX claims ON events (reactor) WHERE reactor IS NOT NULL;
    CREATE TABLE accounts (trace_id TEXT PRIMARY KEY, account TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE times (name TEXT PRIMARY KEY, time TEXT NOT NULL) WITHOUT ROWID;
    PRAGMA user_version = 1;
";
const BUSY_LIMIT: Duration = Duration::from_secs(30);

pub struct Sqlite {
    database: Arc<Database>,
    outbox: Outbox,
    bell: Option<Arc<Bell>>,
}

struct Database {
    connection: Mutex<Connection>,
    path: PathBuf,
    /// Claims whose end could not be written, as on a full disk. They are let go at the next chance.
    stuck: Mutex<Vec<i64>>,
}

impl Sqlite {
    pub fn open(store: &Store) -> Result<Self, Problem> {
        store.start_queue()?;
        let path = store.queue_file();
        // Setting the journal's mode does not wait for another process that is doing the same.
        let _turn = files::lock_dir(&store.colony_lock_path("queue")?)?;
        let connection = Connection::open(&path).map_err(|error| problem(&path, &error))?;
        let database = Database {
            connection: Mutex::new(connection),
            path,
            stuck: Mutex::default(),
        };
        let version = database.with(set_up)?;
        if version > SCHEMA_VERSION {
            let message = format!(
                "{} has version {version}, and this paseka reads version {SCHEMA_VERSION}",
                database.path.display()
            );
            return Err(Problem::of(Kind::Unsupported, message).hint("upgrade paseka"));
        }
        Ok(Self {
            database: Arc::new(database),
            outbox: store.outbox(),
            bell: None,
        })
    }

    /// A file goes only once the database has its events.
    fn drain_outbox(&self) -> Result<(), Problem> {
        if self.outbox.waiting().is_empty() {
            return Ok(());
        }
        let _turn = self.outbox.turn()?;
        for paths in self.outbox.waiting().chunks(256) {
            let mut events = Vec::new();
            for path in paths {
                events.extend(Outbox::read(path)?);
            }
            self.database
                .with(|connection| insert(connection, &events))?;
            for path in paths {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn release_lost_claims(&self) -> Result<(), Problem> {
        let claimants = "SELECT DISTINCT reactor FROM events WHERE reactor IS NOT NULL";
        let names: Vec<String> = self.database.with(|connection| {
            connection
                .prepare_cached(claimants)?
                .query_map([], |row| row.get(0))?
                .collect()
        })?;
        for name in names
            .iter()
            .filter(|name| !self.outbox.bells.is_alive(name))
        {
            self.database.with(|connection| {
                connection.execute("UPDATE events SET reactor = NULL WHERE reactor = ?", [name])
            })?;
        }
        let mut stuck = lock(&self.database.stuck);
        while let Some(position) = stuck.last() {
            self.database.with(|connection| {
                connection.execute(
                    "UPDATE events SET reactor = NULL WHERE position = ?",
                    [position],
                )
            })?;
            stuck.pop();
        }
        Ok(())
    }

    fn claim(&self, bell: &Bell) -> Result<Option<Delivery>, Problem> {
        const CLAIM: &str = "
            UPDATE events SET reactor = ?1
            WHERE position = (SELECT position FROM events WHERE reactor IS NULL AND not_before <= ?2 ORDER BY position LIMIT 1)
            RETURNING position, body";
        self.drain_outbox()?;
        self.release_lost_claims()?;
        let row = self.database.with(|connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let values = params![bell.name, Timestamp::now().as_millisecond()];
            let row = transaction
                .prepare_cached(CLAIM)?
                .query_row(values, |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))
                .optional()?;
            transaction.commit()?;
            Ok(row)
        })?;
        let Some((position, body)) = row else {
            return Ok(None);
        };
        let receipt = Box::new(Claim {
            database: self.database.clone(),
            position,
        });
        match serde_json::from_str(&body) {
            Ok(event) => Ok(Some(Delivery { event, receipt })),
            Err(error) => {
                tracing::warn!("an entry of the queue is no event, and is skipped: {error}");
                receipt.done();
                Ok(None)
            }
        }
    }
}

impl Backend for Sqlite {
    fn address(&self) -> String {
        self.database.path.display().to_string()
    }

    /// What was held back is looked at again, since this reactor may have other settings.
    fn listen(&mut self, bell: Arc<Bell>, _: &super::reactor::Options) -> Result<(), Problem> {
        self.bell = Some(bell);
        self.database.with(|connection| {
            connection.execute("UPDATE events SET not_before = 0 WHERE not_before > 0", [])
        })?;
        Ok(())
    }

    fn take(&self, patience: Duration) -> Result<Option<Delivery>, Problem> {
        let Some(bell) = &self.bell else {
            return Ok(None);
        };
        let delivery = self.claim(bell)?;
        if delivery.is_some() || patience.is_zero() {
            return Ok(delivery);
        }
        bell.wait(patience);
        self.claim(bell)
    }

    fn backlog(&self) -> Result<usize, Problem> {
        // A reactor moves an event from the outbox to the table, and sends what follows from it before it answers.
        let _turn = self.outbox.turn()?;
        let stored: i64 = self.database.with(|connection| {
            connection.query_row("SELECT count(*) FROM events", [], |row| row.get(0))
        })?;
        Ok(stored as usize + self.outbox.waiting().len())
    }

    fn unanswered(&self) -> Result<Vec<Event>, Problem> {
        self.drain_outbox()?;
        let bodies: Vec<String> = self.database.with(|connection| {
            connection
                .prepare("SELECT body FROM events")?
                .query_map([], |row| row.get(0))?
                .collect()
        })?;
        Ok(bodies
            .iter()
            .filter_map(|body| serde_json::from_str(body).ok())
            .collect())
    }

    fn account(&self, trace_id: &str) -> Result<Account, Problem> {
        let query = "SELECT account FROM accounts WHERE trace_id = ?";
        let stored: Option<String> = self.database.with(|connection| {
            connection
                .prepare_cached(query)?
                .query_row([trace_id], |row| row.get(0))
                .optional()
        })?;
        let account = stored.map(|json| serde_json::from_str(&json)).transpose();
        Ok(account
            .map_err(|error| {
                Problem::new(format!(
                    "the account of the trace {trace_id} is damaged: {error}"
                ))
            })?
            .unwrap_or_default())
    }

    fn save_account(&self, trace_id: &str, account: &Account) -> Result<(), Problem> {
        let statement = "INSERT OR REPLACE INTO accounts VALUES (?, ?)";
        self.database.with(|connection| {
            connection
                .prepare_cached(statement)?
                .execute([trace_id, &text::json(account)])
        })?;
        Ok(())
    }

    fn erase(&self, trace_id: &str) -> Result<(), Problem> {
        self.drain_outbox()?;
        self.forget(trace_id)
    }

    fn time_of(&self, name: &str) -> Result<Option<Timestamp>, Problem> {
        let query = "SELECT time FROM times WHERE name = ?";
        let stored: Option<String> = self.database.with(|connection| {
            connection
                .query_row(query, [name], |row| row.get(0))
                .optional()
        })?;
        Ok(stored.and_then(|time| time.parse().ok()))
    }

    fn move_time(
        &self,
        name: &str,
        from: Option<Timestamp>,
        to: Timestamp,
    ) -> Result<bool, Problem> {
        let statement =
            "INSERT INTO times VALUES (?1, ?2) ON CONFLICT DO UPDATE SET time = ?2 WHERE time = ?3";
        let values = params![name, to.to_string(), from.map(|time| time.to_string())];
        Ok(self
            .database
            .with(|connection| connection.execute(statement, values))?
            == 1)
    }

    fn forget(&self, trace_id: &str) -> Result<(), Problem> {
        self.database.with(|connection| {
            connection.execute("DELETE FROM accounts WHERE trace_id = ?", [trace_id])?;
            connection.execute(
                "DELETE FROM events WHERE trace_id = ? AND reactor IS NULL",
                [trace_id],
            )
        })?;
        Ok(())
    }
}

impl Database {
    fn with<T>(
        &self,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Problem> {
        work(&mut lock(&self.connection)).map_err(|error| problem(&self.path, &error))
    }
}

struct Claim {
    database: Arc<Database>,
    position: i64,
}

impl Claim {
    fn end(&self, statement: &str, values: impl rusqlite::Params) {
        if self
            .database
            .with(|connection| connection.prepare_cached(statement)?.execute(values))
            .is_err()
        {
            lock(&self.database.stuck).push(self.position);
        }
    }
}

impl Receipt for Claim {
    fn done(self: Box<Self>) {
        self.end("DELETE FROM events WHERE position = ?", [self.position]);
    }

    fn put_back(self: Box<Self>, pause: Duration) {
        let not_before = Timestamp::now().as_millisecond() + duration::millis(pause) as i64;
        self.end(
            "UPDATE events SET reactor = NULL, not_before = ? WHERE position = ?",
            [not_before, self.position],
        );
    }
}

/// Gives the schema's version.
fn set_up(connection: &mut Connection) -> rusqlite::Result<i64> {
    connection.busy_timeout(BUSY_LIMIT)?;
    let version = connection.query_row("PRAGMA user_version", [], |row| row.get(0))?;
    if version > SCHEMA_VERSION {
        return Ok(version);
    }
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")?;
    if version == 0 {
        connection.execute_batch(&format!("BEGIN IMMEDIATE; {SCHEMA} COMMIT;"))?;
    }
    Ok(version)
}

fn insert(connection: &mut Connection, events: &[Event]) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for event in events {
        let mut statement = transaction
            .prepare_cached("INSERT OR IGNORE INTO events (id, trace_id, body) VALUES (?, ?, ?)")?;
        statement.execute([&event.id, &event.trace_id, &text::json(event)])?;
    }
    transaction.commit()
}

fn problem(path: &std::path::Path, error: &rusqlite::Error) -> Problem {
    use rusqlite::ErrorCode::{DatabaseCorrupt, DiskFull, NotADatabase};
    let message = format!("cannot use the queue {}: {error}", path.display());
    match error.sqlite_error_code() {
        Some(DiskFull) => Problem::of(Kind::ResourceLimit, message).hint("free some disk space"),
        Some(DatabaseCorrupt | NotADatabase) => Problem::new(message).hint("move the file away; the tasks stay, and `paseka task retry` queues those that were ready"),
        _ => Problem::of(Kind::Io, message),
    }
}
