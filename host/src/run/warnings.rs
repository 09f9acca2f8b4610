//! A run's warnings. Those that an adapter or an agent can multiply have a limit of their own, so
//! that they never crowd out the launcher's.

use std::collections::HashSet;

/// For the adapter, and for each list such as that of files which could not be masked.
pub const MOST_OF_A_KIND: usize = 64;

#[derive(Default)]
pub struct Warnings {
    pub all: Vec<String>,
    seen: HashSet<String>,
    from_adapter: usize,
    left_out: usize,
}

impl Warnings {
    /// Says whether the warning is new.
    pub fn add(&mut self, warning: &str) -> bool {
        let is_new = self.seen.insert(warning.into());
        if is_new {
            self.all.push(warning.into());
        }
        is_new
    }

    /// Says whether the warning is new, and there was room for it.
    pub fn add_from_adapter(&mut self, warning: &str) -> bool {
        if self.seen.contains(warning) {
            return false;
        }
        if self.from_adapter == MOST_OF_A_KIND {
            self.left_out += 1;
            return false;
        }
        self.from_adapter += 1;
        self.add(warning)
    }

    /// The line that stands for the adapter's warnings past the limit.
    pub fn omission(&self) -> Option<String> {
        let count = self.left_out;
        (count > 0).then(|| format!("{count} more warnings of the adapter are left out"))
    }
}
