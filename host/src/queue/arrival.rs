//! Reading a message from the queue as an event. It may come from a program that knows only the bus.

use jiff::Timestamp;

use crate::base::{id, text};
use crate::model::event::{Event, KILL};
use crate::model::event_input;

/// Where a message stands in its queue.
#[derive(Clone, Copy)]
pub struct Position {
    pub sequence: u64,
    /// When it got there, in Unix nanoseconds.
    pub stored_at: i128,
}

/// `None` for a message that is no event.
pub fn event_of(body: &[u8], position: Option<Position>) -> Option<Event> {
    let mut event = match event_input::parse(&String::from_utf8_lossy(body), None, None) {
        Ok(event) => event,
        Err(invalid) => {
            let why = text::one_line(&text::json(&invalid.details), 300);
            tracing::warn!("a message on the bus is skipped: {why}");
            return None;
        }
    };

    event.id = match position {
        Some(position) if event.payload.kind != KILL => {
            format!("{}-{}", position.sequence, position.stored_at)
        }
        // A kill arrives twice, and only once with its position.
        _ => id::derived_from(body),
    };
    if let Some(position) = position
        && let Ok(stored_at) = Timestamp::from_nanosecond(position.stored_at)
    {
        event.created_at = stored_at;
    }

    // Its sender's own id and time stand, where it gave any.
    if let Ok(as_sent) = serde_json::from_slice::<Event>(body) {
        event.confined = as_sent.confined;
        if !as_sent.id.is_empty() {
            event.id = as_sent.id;
        }
        if as_sent.created_at > Timestamp::UNIX_EPOCH {
            event.created_at = as_sent.created_at;
        }
    }
    Some(event)
}
