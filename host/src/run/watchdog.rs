//! When a run has taken too long or been silent too long.
//!
//! `Instant` is the monotonic clock, which on Linux and macOS stands still while the machine sleeps.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use crate::adapter::contract::Limits;
use crate::base::duration;
use crate::base::problem::Problem;
use crate::config::bee::{Limit, Watchdog};
use crate::model::outcome::Reason;

const IDLE: Duration = Duration::from_secs(30 * 60);
const TOOL: Duration = Duration::from_secs(2 * 3600);
const INTERRUPT: Duration = Duration::from_secs(2);
/// More calls than this in flight are not told apart.
const MOST_TOOLS: usize = 4096;

/// A limit that will run out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Due {
    pub at: Instant,
    pub reason: Reason,
    limit: Duration,
}

pub struct Watch {
    timeout: Option<Due>,
    /// Without a protocol, silence says nothing.
    structured: bool,
    idle: Option<Duration>,
    tool: Option<Duration>,
    first_progress: Option<Duration>,
    handshake_limit: Option<Duration>,
    pub interrupt: Duration,
    quiet_since: Instant,
    progressed: bool,
    handshake: Option<(String, Due)>,
    tools: HashSet<String>,
}

impl Watch {
    /// The bee's limits win over the adapter's. The timeout counts from `launched`, the rest from `now`.
    pub fn new(
        bee: &Watchdog,
        adapter: &Limits,
        structured: bool,
        timeout: Option<Duration>,
        launched: Instant,
        now: Instant,
    ) -> Self {
        let limit =
            |own: Option<Limit>, default: Option<Duration>| own.map_or(default, |own| own.0);
        Self {
            timeout: timeout.map(|limit| Due {
                at: launched + limit,
                reason: Reason::Timeout,
                limit,
            }),
            structured,
            idle: limit(bee.idle, adapter.idle.or(Some(IDLE))),
            tool: limit(bee.tool, adapter.tool.or(Some(TOOL))),
            first_progress: limit(bee.first_progress, adapter.first_progress),
            handshake_limit: bee.handshake.map(|limit| limit.0),
            interrupt: bee
                .interrupt
                .map(|limit| limit.0)
                .or(adapter
                    .interrupt
                    .map(|limit| limit.min(Duration::from_secs(30))))
                .unwrap_or(INTERRUPT),
            quiet_since: now,
            progressed: false,
            handshake: None,
            tools: HashSet::new(),
        }
    }

    pub fn progress(&mut self, now: Instant) {
        (self.quiet_since, self.progressed) = (now, true);
    }

    pub fn tool_started(&mut self, call_id: &str) {
        if self.tools.len() < MOST_TOOLS {
            self.tools.insert(call_id.into());
        }
    }

    pub fn tool_ended(&mut self, call_id: &str) {
        self.tools.remove(call_id);
    }

    pub fn handshake(&mut self, awaited: Option<(String, Duration)>, now: Instant) {
        self.quiet_since = now;
        self.handshake = awaited.map(|(request, default)| {
            let limit = self.handshake_limit.unwrap_or(default);
            (
                request,
                Due {
                    at: now + limit,
                    reason: Reason::Handshake,
                    limit,
                },
            )
        });
    }

    /// The limit that runs out first.
    pub fn next(&self) -> Option<Due> {
        let silence = |limit: Option<Duration>, reason| {
            limit.map(|limit| Due {
                at: self.quiet_since + limit,
                reason,
                limit,
            })
        };
        let watchdogs = match &self.handshake {
            Some((_, due)) => [Some(*due), None],
            None if self.tools.is_empty() => [
                silence(
                    self.first_progress.filter(|_| !self.progressed),
                    Reason::FirstProgress,
                ),
                silence(self.idle, Reason::Idle),
            ],
            None => [silence(self.tool, Reason::Tool), None],
        };
        self.timeout
            .into_iter()
            .chain(watchdogs.into_iter().flatten().filter(|_| self.structured))
            .min_by_key(|due| due.at)
    }

    pub fn explain(&self, due: Due) -> Problem {
        let limit = duration::format(due.limit);
        let request = self.handshake.as_ref().map_or("", |(request, _)| request);
        let (message, key) = match due.reason {
            Reason::Idle => (
                format!("the agent made no progress for {limit}"),
                "watchdog.idle",
            ),
            Reason::Tool => (
                format!("a tool ran for {limit} with no result"),
                "watchdog.tool",
            ),
            Reason::FirstProgress => (
                format!("the agent showed no progress in its first {limit}"),
                "watchdog.first_progress",
            ),
            Reason::Handshake => (
                format!("the agent did not answer `{request}` within {limit}"),
                "watchdog.handshake",
            ),
            _ => (
                format!("the run reached its time limit of {limit}"),
                "timeout",
            ),
        };
        Problem::new(message).hint(format!("if it needs longer, raise `{key}`"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_phase_has_its_own_limit() {
        let (start, minutes) = (Instant::now(), |count: u64| Duration::from_secs(60 * count));
        let adapter = Limits {
            first_progress: Some(minutes(1)),
            ..Limits::default()
        };
        let mut watch = Watch::new(&Watchdog::default(), &adapter, true, None, start, start);
        let next = |watch: &Watch| watch.next().map(|due| (due.reason, due.at - start));
        watch.handshake(Some(("initialize".into(), minutes(5))), start);
        assert_eq!(next(&watch), Some((Reason::Handshake, minutes(5))));
        watch.handshake(None, start + minutes(2));
        assert_eq!(next(&watch), Some((Reason::FirstProgress, minutes(3))));
        watch.progress(start + minutes(2));
        assert_eq!(next(&watch), Some((Reason::Idle, minutes(32))));
        watch.tool_started("a");
        assert_eq!(next(&watch), Some((Reason::Tool, minutes(122))));
    }

    #[test]
    fn plain_output_has_only_the_timeout() {
        let (start, day) = (Instant::now(), Duration::from_secs(86_400));
        let next = |timeout| {
            Watch::new(
                &Watchdog::default(),
                &Limits::default(),
                false,
                timeout,
                start,
                start,
            )
            .next()
            .map(|due| due.reason)
        };
        assert_eq!([next(None), next(Some(day))], [None, Some(Reason::Timeout)]);
    }
}
