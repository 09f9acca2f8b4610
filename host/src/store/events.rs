//! A sender's `events.ndjson`, and the events that wait to get there.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::outbox::Outbox;
use super::{RunDir, Tail};
use crate::base::folder::Folder;
use crate::base::problem::{Doing, Problem};
use crate::base::{id, text};
use crate::model::event::Event;

/// The size limit of one event. A NATS server takes 1 MiB by default, headers included.
pub const SIZE_LIMIT: usize = 960 << 10;
/// How far back a log is searched for its last event. JSON can make a stored event six times longer.
const SEARCH_LIMIT: u64 = 8 << 20;

/// Has an empty file for each id in the log, so that looking for one reads no event.
const ID_INDEX: &str = ".event-ids";
/// In that folder: how many bytes of the log it covers.
const INDEXED_UP_TO: &str = "offset";

/// One sender's events. Writers in any process take turns on its folder.
pub struct Log {
    run: RunDir,
    /// Where published events wait for the bus, if there is one.
    outbox: Option<Outbox>,
}

/// An event that a run sent while it could not reach its launcher, which alone can mask it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unmasked {
    pub event: Event,
    pub defer: bool,
    pub on_bus: bool,
}

impl Log {
    pub(super) fn new(run: RunDir, outbox: Option<Outbox>) -> Self {
        Self { run, outbox }
    }

    pub fn publish(&self, event: Event) -> Result<(), Problem> {
        let _turn = self.turn()?;
        self.append_published(event)
    }

    /// Publishes an event unless one with its id is there.
    pub fn publish_once(&self, event: Event) -> Result<(), Problem> {
        let _turn = self.turn()?;
        let index = self.current_index()?;
        if index.size(&index_entry(&event.id)).is_some() {
            return Ok(());
        }
        self.append_published(event)
    }

    /// Another event with the same id and a different time stays.
    pub fn remove(&self, unwanted: &Event) -> Result<(), Problem> {
        let _turn = self.turn()?;
        let mut kept = String::new();
        for event in self.published() {
            if (&event.id, event.created_at) != (&unwanted.id, unwanted.created_at) {
                kept += &(text::json(&event) + "\n");
            }
        }
        self.run.forget_event_ids();
        self.run.write(RunDir::EVENTS, kept.as_bytes())?;
        self.note_change();
        Ok(())
    }

    pub fn publish_or_defer(&self, event: Event, is_deferred: bool) -> Result<(), Problem> {
        if is_deferred {
            self.defer(event)
        } else {
            self.publish(event)
        }
    }

    /// Holds an event until the run completes.
    pub fn defer(&self, event: Event) -> Result<(), Problem> {
        let _turn = self.turn()?;
        self.append_event(RunDir::DEFERRED, event)
    }

    /// Publishes the deferred events in order, or drops them, and says how many there were.
    pub fn flush(&self, discard: bool) -> Result<usize, Problem> {
        if !self.run.has(RunDir::DEFERRED) {
            return Ok(0);
        }
        let _turn = self.turn()?;
        let waiting = self.waiting();

        let count = waiting.len();
        if !discard {
            for mut event in waiting {
                event.created_at = Timestamp::now();
                self.append_published(event)?;
            }
        }
        self.run.folder()?.remove(RunDir::DEFERRED);
        Ok(count)
    }

    /// The deferred events, less those that an interrupted flush has published already.
    pub fn waiting(&self) -> Vec<Event> {
        let published: HashSet<String> =
            self.published().into_iter().map(|event| event.id).collect();
        let mut waiting = self.deferred();
        waiting.retain(|event| !published.contains(&event.id));
        waiting
    }

    pub fn published(&self) -> Vec<Event> {
        Tail::new(&self.run, RunDir::EVENTS, 0).parse_all()
    }

    pub fn deferred(&self) -> Vec<Event> {
        Tail::new(&self.run, RunDir::DEFERRED, 0).parse_all()
    }

    /// Leaves an event for the launcher of this log's run.
    pub fn leave_unmasked(&self, unmasked: &Unmasked) -> Result<(), Problem> {
        let _turn = self.turn()?;
        let file = self.run.folder()?.appender(RunDir::UNMASKED)?;
        append_line(&file, &text::json(unmasked)).doing("write", &self.run.file(RunDir::UNMASKED))
    }

    /// Removes what [`Log::leave_unmasked`] has left, and gives it.
    pub fn take_unmasked(&self) -> Result<Vec<Unmasked>, Problem> {
        let _turn = self.turn()?;
        let waiting = Tail::new(&self.run, RunDir::UNMASKED, 0).parse_all();
        self.run.folder()?.remove(RunDir::UNMASKED);
        Ok(waiting)
    }

    fn turn(&self) -> Result<File, Problem> {
        self.run.folder()?.lock()
    }

    /// The queue has the event first. After a crash in between, a reactor adds it to the log.
    fn append_published(&self, mut event: Event) -> Result<(), Problem> {
        let outbox = match &self.outbox {
            Some(outbox) if outbox.takes(&event)? => outbox,
            _ => return self.append_event(RunDir::EVENTS, event),
        };
        let path = self.run.file(RunDir::EVENTS);
        event.seq = next_seq(&self.run.folder()?.appender(RunDir::EVENTS)?).doing("read", &path)?;
        let queued = outbox.put(&text::json(&event))?;
        let appended = self.append_event(RunDir::EVENTS, event);
        if appended.is_ok() {
            outbox.bells.ring();
        } else {
            let _ = std::fs::remove_file(queued);
        }
        appended
    }

    /// Gives the event the file's next number.
    fn append_event(&self, name: &str, mut event: Event) -> Result<(), Problem> {
        let path = self.run.file(name);
        let file = self.run.folder()?.appender(name)?;
        event.seq = next_seq(&file).doing("read", &path)?;
        append_line(&file, &text::json(&event)).doing("write", &path)?;
        self.note_change();
        Ok(())
    }

    fn note_change(&self) {
        if let Some(trace_dir) = self.run.path.parent() {
            super::changes::note_change(trace_dir);
        }
    }

    /// The index of ids, with the events added that have come since it was last used.
    fn current_index(&self) -> Result<Folder, Problem> {
        #[derive(Deserialize)]
        struct Identified {
            id: String,
        }

        let index = self.run.folder()?.subfolder(ID_INDEX)?;
        let stored = index.read(INDEXED_UP_TO, 20).unwrap_or_default();
        let indexed_up_to = serde_json::from_slice(&stored).unwrap_or(0);

        let mut tail = Tail::new(&self.run, RunDir::EVENTS, indexed_up_to);
        while let Some(line) = tail.next_line() {
            if let Ok(event) = serde_json::from_slice::<Identified>(line) {
                index.appender(&index_entry(&event.id))?;
            }
        }
        index.replace(INDEXED_UP_TO, tail.offset.to_string().as_bytes())?;
        Ok(index)
    }
}

impl RunDir {
    /// Adds a value to a file of JSON lines.
    pub fn append_json(&self, name: &str, value: &impl Serialize) -> Result<(), Problem> {
        let file = self.folder()?.appender(name)?;
        append_line(&file, &text::json(value)).doing("write", &self.file(name))
    }

    /// For whoever changes the log other than by appending, since the index knows it by offsets.
    pub fn forget_event_ids(&self) {
        if let Ok(folder) = self.folder() {
            folder.remove(ID_INDEX);
        }
    }
}

fn index_entry(event_id: &str) -> String {
    id::derived_from(event_id.as_bytes())
}

fn append_line(mut file: &File, line: &str) -> io::Result<()> {
    // A writer that was killed may have left half a line.
    let last_byte = read_end(file, 1)?;
    let separator = if last_byte.is_empty() || last_byte == b"\n" {
        ""
    } else {
        "\n"
    };
    file.write_all([separator, line, "\n"].concat().as_bytes())
}

fn next_seq(file: &File) -> io::Result<u64> {
    Ok(last_seq(file)?.saturating_add(1))
}

/// The number of a log's last event, or zero. Only the end of the log is read.
fn last_seq(file: &File) -> io::Result<u64> {
    #[derive(Deserialize)]
    struct Numbered {
        seq: u64,
    }

    let mut window = 4 << 10;
    loop {
        let end = read_end(file, window)?;
        for line in end.rsplit(|byte| *byte == b'\n') {
            if let Ok(event) = serde_json::from_slice::<Numbered>(line) {
                return Ok(event.seq);
            }
        }
        if (end.len() as u64) < window || window >= SEARCH_LIMIT {
            return Ok(0);
        }
        window *= 4;
    }
}

/// At most `limit` bytes of a file's end.
fn read_end(file: &File, limit: u64) -> io::Result<Vec<u8>> {
    let size = file.metadata()?.len();
    let length = size.min(limit);
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, size - length)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::event::{EventType, Payload};
    use crate::store::Store;

    fn event(size: usize) -> Event {
        let payload = Payload::new("note", json!({"text": "x".repeat(size)}));
        Event::new("t", "a", EventType::Insight, payload)
    }

    fn numbers(log: &Log) -> Vec<u64> {
        log.published().iter().map(|event| event.seq).collect()
    }

    #[test]
    fn numbers_go_on_after_a_long_event_and_after_half_a_line() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store {
            is_on_nats: false,
            is_shared: false,
            dir: scratch.path().into(),
        };
        let log = store.log("t", "a", false).unwrap();
        log.publish(event(900_000)).unwrap();
        log.publish(event(1)).unwrap();
        let mut file = log.run.folder().unwrap().appender(RunDir::EVENTS).unwrap();
        file.write_all(br#"{"seq":77,"pay"#).unwrap();
        log.publish(event(1)).unwrap();
        assert_eq!(numbers(&log), [1, 2, 3]);
    }

    #[test]
    fn an_event_is_published_once_whoever_wrote_it_first() {
        let scratch = tempfile::tempdir().unwrap();
        let store = Store {
            is_on_nats: false,
            is_shared: false,
            dir: scratch.path().into(),
        };
        let log = store.log("t", "a", false).unwrap();
        let first = event(1);
        let second = event(2);
        log.publish(first.clone()).unwrap();
        for _ in 0..2 {
            log.publish_once(first.clone()).unwrap();
            log.publish_once(second.clone()).unwrap();
        }
        assert_eq!(numbers(&log), [1, 2]);
    }

    /// Linux counts what each thread has read.
    #[test]
    #[cfg(target_os = "linux")]
    fn an_append_reads_no_more_than_the_end_of_a_long_log() {
        let bytes_read = || {
            let counts = std::fs::read_to_string("/proc/thread-self/io").unwrap();
            let count = counts.split_whitespace().nth(1).unwrap();
            count.parse::<u64>().unwrap()
        };
        let scratch = tempfile::tempdir().unwrap();
        let store = Store {
            is_on_nats: false,
            is_shared: false,
            dir: scratch.path().into(),
        };
        let log = store.log("t", "a", false).unwrap();
        for _ in 0..30 {
            log.publish_once(event(100_000)).unwrap();
        }

        let before = bytes_read();
        log.publish(event(1)).unwrap();
        log.publish_once(event(1)).unwrap();
        assert!(bytes_read() - before < 600_000);
        assert_eq!(numbers(&log).last(), Some(&32));
    }
}
