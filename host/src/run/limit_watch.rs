//! When to stop an agent that sits out a provider's limit, by the replies that its proxy sees.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::base::problem::Problem;
use crate::base::text;
use crate::model::outcome::Rebuff;

/// A run that can wait or fall back does not let its agent sit out a longer limit than this.
const LONGEST_SILENT_WAIT: Duration = Duration::from_secs(60);
/// An agent that gives up at such a limit by itself gets this long to say so, in its own words.
const TIME_TO_GIVE_UP: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct LimitWatch {
    /// Since when the proxy has been seeing a long limit.
    seen_since: Option<Instant>,
}

impl LimitWatch {
    /// Gives the reason to stop the agent, if there is one by now.
    pub fn look(&mut self, rebuff: Option<Rebuff>, now: Instant) -> Option<Problem> {
        let retry_at = rebuff.and_then(|rebuff| rebuff.retry_at);
        let Some(until) = retry_at.filter(|until| *until > Timestamp::now() + LONGEST_SILENT_WAIT)
        else {
            self.seen_since = None;
            return None;
        };
        if now - *self.seen_since.get_or_insert(now) < TIME_TO_GIVE_UP {
            return None;
        }
        Some(Problem::new(format!(
            "the provider has turned the agent down until {}",
            text::local_time(until)
        )))
    }
}
