//! Calls from outside that wait for an adapter's answer.

use std::collections::HashMap;
use std::sync::mpsc::Sender;

/// The callers that have no answer yet, by the id that the adapter was given.
pub struct Waiting<Answer> {
    callers: HashMap<u32, Sender<Answer>>,
    last_id: u32,
}

impl<Answer> Waiting<Answer> {
    pub fn new() -> Self {
        Self {
            callers: HashMap::new(),
            last_id: 0,
        }
    }

    pub fn add(&mut self, caller: Sender<Answer>) -> u32 {
        self.last_id += 1;
        self.callers.insert(self.last_id, caller);
        self.last_id
    }

    /// An answer to an unknown id, or to a caller who has left, is dropped.
    pub fn answer(&mut self, id: u32, answer: Answer) {
        if let Some(caller) = self.callers.remove(&id) {
            let _ = caller.send(answer);
        }
    }
}
