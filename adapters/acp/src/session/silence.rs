//! Waiting for an agent to stop sending notifications.

/// Counts the periods of a timer that is set again for as long as the agent keeps talking.
#[derive(Default)]
pub struct SilenceWatch {
    /// A notification has come in the current period.
    heard: bool,
    periods: u32,
}

impl SilenceWatch {
    pub fn note_notification(&mut self) {
        self.heard = true;
    }

    /// Ends the current period. Gives whether to wait for another: the agent has talked in this
    /// one, and the wait has not yet been extended `max_extensions` times.
    pub fn end_period(&mut self, max_extensions: u32) -> bool {
        let was_talking = self.heard;
        self.heard = false;
        self.periods = self.periods.saturating_add(1);
        was_talking && self.periods <= max_extensions
    }
}
