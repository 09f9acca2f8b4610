//! When an agent has been silent for too long.
//!
//! `Instant` is the monotonic clock, which on Linux and macOS stands still while the machine sleeps.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use crate::adapter::contract::{Handshake, Limits};
use crate::base::problem::Problem;
use crate::base::{duration, text};
use crate::model::outcome::{Failure, Reason};

const IDLE: Duration = Duration::from_secs(30 * 60);
const TOOL: Duration = Duration::from_secs(2 * 3600);
const INTERRUPT: Duration = Duration::from_secs(2);
const LONGEST_INTERRUPT: Duration = Duration::from_secs(30);
/// More calls than this in flight are not told apart.
pub const MOST_TOOLS: usize = 4096;

/// How long each kind of silence may last. `None` is no limit.
#[derive(Clone, Copy, Debug)]
pub struct Watchdogs {
    /// Without a protocol, silence says nothing.
    pub enabled: bool,
    pub idle: Option<Duration>,
    pub tool: Option<Duration>,
    pub first_progress: Option<Duration>,
    /// Above the limit that the adapter gives with each handshake.
    pub handshake: Option<Duration>,
    /// From the protocol's cancel to SIGTERM.
    pub interrupt: Duration,
}

impl Watchdogs {
    /// The adapter's limits, and the host's where it has none.
    pub fn new(limits: &Limits, enabled: bool) -> Self {
        Self {
            enabled,
            idle: Some(limits.idle.unwrap_or(IDLE)),
            tool: Some(limits.tool.unwrap_or(TOOL)),
            first_progress: limits.first_progress,
            handshake: None,
            interrupt: limits.interrupt.unwrap_or(INTERRUPT).min(LONGEST_INTERRUPT),
        }
    }
}

/// A limit that will run out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Due {
    pub at: Instant,
    reason: Reason,
    limit: Duration,
}

impl Due {
    pub fn is_for_a_tool(self) -> bool {
        self.reason == Reason::Tool
    }
}

/// Which processes may be a background tool's, by when they started.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Background {
    /// Processes since the first tool call count if they were sent into the background.
    pub first_tool: Instant,
    /// All since the oldest call that the adapter reports as going on in the background count.
    pub reported: Option<Instant>,
}

pub struct Watch {
    pub limits: Watchdogs,
    quiet_since: Instant,
    has_progressed: bool,
    /// The request that is awaited, and when its time is up.
    handshake: Option<(String, Due)>,
    /// When each call began, by its id.
    running_tools: HashMap<String, Instant>,
    background_tools: HashMap<String, Instant>,
    first_tool: Option<Instant>,
    latest_tool: Option<Instant>,
    /// The limit at which background tools were stopped, until the agent next makes progress.
    awaits_report: Option<Due>,
}

impl Watch {
    pub fn new(limits: Watchdogs, now: Instant) -> Self {
        Self {
            limits,
            quiet_since: now,
            has_progressed: false,
            handshake: None,
            running_tools: HashMap::new(),
            background_tools: HashMap::new(),
            first_tool: None,
            latest_tool: None,
            awaits_report: None,
        }
    }

    pub fn progress(&mut self, now: Instant) {
        self.quiet_since = now;
        self.has_progressed = true;
        self.awaits_report = None;
    }

    pub fn tool_started(&mut self, call_id: &str, now: Instant) {
        self.first_tool.get_or_insert(now);
        if self.running_tools.len() < MOST_TOOLS && !self.running_tools.contains_key(call_id) {
            self.running_tools.insert(call_id.into(), now);
            self.latest_tool = Some(now);
        }
    }

    /// The news may come after the call's result, and then it is taken to be about the latest call.
    pub fn background_started(&mut self, call_id: String, now: Instant) {
        let own_start = self.running_tools.get(&call_id).copied();
        let started = own_start.or(self.latest_tool).unwrap_or(now);
        self.first_tool.get_or_insert(started);
        if self.background_tools.len() < MOST_TOOLS {
            self.background_tools.entry(call_id).or_insert(started);
        }
    }

    pub fn background_ended(&mut self, call_id: &str, now: Instant) {
        if self.background_tools.remove(call_id).is_some() {
            self.progress(now);
        }
    }

    /// What to stop at a tool's limit. That is tried once in each silence.
    pub fn release_background(&mut self, due: Due) -> Option<Background> {
        if self.awaits_report.is_some() {
            return None;
        }
        let background = Background {
            first_tool: self.first_tool?,
            reported: self.background_tools.values().min().copied(),
        };
        self.background_tools.clear();
        self.awaits_report = Some(due);
        Some(background)
    }

    /// Gives the agent the whole limit again, to report what became of its tools.
    pub fn renew(&mut self, now: Instant) {
        self.quiet_since = now;
    }

    /// The limit after which the agent has not reported, if there is one.
    pub fn unanswered(&self) -> Option<Due> {
        self.awaits_report
    }

    pub fn has_progressed(&self) -> bool {
        self.has_progressed
    }

    pub fn tool_ended(&mut self, call_id: &str) {
        self.running_tools.remove(call_id);
    }

    pub fn handshake(&mut self, awaited: Option<Handshake>, now: Instant) {
        self.quiet_since = now;
        self.handshake = awaited.map(|awaited| {
            let limit = self.limits.handshake.unwrap_or(awaited.limit);
            let due = Due {
                at: now + limit,
                reason: Reason::Handshake,
                limit,
            };
            (text::one_line(&awaited.request, 80), due)
        });
    }

    /// The limit that runs out first.
    pub fn next(&self) -> Option<Due> {
        if !self.limits.enabled {
            return None;
        }
        if let Some((_, due)) = &self.handshake {
            return Some(*due);
        }
        let has_tools = !self.running_tools.is_empty() || !self.background_tools.is_empty();
        if has_tools || self.awaits_report.is_some() {
            return self.silence(self.limits.tool, Reason::Tool);
        }
        let idle = self.silence(self.limits.idle, Reason::Idle);
        if self.has_progressed {
            return idle;
        }
        let first = self.silence(self.limits.first_progress, Reason::FirstProgress);
        first.into_iter().chain(idle).min_by_key(|due| due.at)
    }

    fn silence(&self, limit: Option<Duration>, reason: Reason) -> Option<Due> {
        let limit = limit?;
        Some(Due {
            at: self.quiet_since + limit,
            reason,
            limit,
        })
    }

    pub fn explain(&self, due: Due) -> Failure {
        let limit = duration::format(due.limit);
        let message = match (due.reason, &self.handshake) {
            (Reason::Handshake, Some((request, _))) => {
                format!("the agent did not answer `{request}` within {limit}")
            }
            (Reason::Tool, _) => format!("a tool ran for {limit} with no result"),
            (Reason::FirstProgress, _) => {
                format!("the agent showed no progress in its first {limit}")
            }
            _ => format!("the agent made no progress for {limit}"),
        };
        // Each of these reasons is named after its key.
        let hint = format!(
            "if it needs longer, raise `watchdog.{}`",
            text::name_of(&due.reason)
        );
        Failure::new(due.reason, Problem::new(message).hint(hint))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn minutes(count: u64) -> Duration {
        Duration::from_secs(60 * count)
    }

    #[test]
    fn each_kind_of_silence_has_its_own_limit() {
        let start = Instant::now();
        let limits = Limits {
            first_progress: Some(minutes(1)),
            ..Limits::default()
        };
        let mut watch = Watch::new(Watchdogs::new(&limits, true), start);
        let next = |watch: &Watch| watch.next().map(|due| (due.reason, due.at - start));

        let awaited = Handshake {
            request: "initialize".into(),
            limit: minutes(5),
        };
        watch.handshake(Some(awaited), start);
        assert_eq!(next(&watch), Some((Reason::Handshake, minutes(5))));
        watch.handshake(None, start + minutes(2));
        assert_eq!(next(&watch), Some((Reason::FirstProgress, minutes(3))));
        watch.progress(start + minutes(2));
        assert_eq!(next(&watch), Some((Reason::Idle, minutes(32))));
        watch.tool_started("a", start + minutes(2));
        assert_eq!(next(&watch), Some((Reason::Tool, minutes(122))));
    }

    #[test]
    fn plain_output_has_no_watchdog() {
        let watch = Watch::new(Watchdogs::new(&Limits::default(), false), Instant::now());
        assert_eq!(watch.next(), None);
    }
}
