//! Where an attempt stands, and when it must move on.

use std::time::Instant;

/// An attempt goes through these in order, though it may skip some. Only `Settled` can lead back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    /// The agent is at work, and time limits apply.
    Working,
    /// Its last word has been read. It may still take that back, for another turn.
    Settled { stop_at: Instant },
    /// It has exited, or the launcher has decided to end it. What is left may stay for a moment.
    Ending { stop_at: Instant },
    /// The tree has been signalled.
    Signalled,
    /// The tree is gone, and the adapter has its last steps done.
    Closing { stop_at: Option<Instant> },
    /// Those steps have been told to end.
    Closed,
}

impl Phase {
    /// When what is still running must be stopped.
    pub fn stop_at(self) -> Option<Instant> {
        match self {
            Self::Settled { stop_at } | Self::Ending { stop_at } => Some(stop_at),
            Self::Closing { stop_at } => stop_at,
            Self::Working | Self::Signalled | Self::Closed => None,
        }
    }

    pub fn tree_is_gone(self) -> bool {
        matches!(self, Self::Closing { .. } | Self::Closed)
    }

    /// After the agent's last word.
    pub fn settled(self, stop_at: Instant) -> Self {
        match self {
            Self::Working | Self::Settled { .. } => Self::Settled {
                stop_at: self.earliest(stop_at),
            },
            Self::Ending { .. } => self.ending_by(stop_at),
            Self::Signalled | Self::Closing { .. } | Self::Closed => self,
        }
    }

    /// With no way back to work, and with all that runs to be stopped by `stop_at` at the latest.
    pub fn ending_by(self, stop_at: Instant) -> Self {
        let stop_at = self.earliest(stop_at);
        match self {
            Self::Working | Self::Settled { .. } | Self::Ending { .. } => Self::Ending { stop_at },
            Self::Closing { .. } => Self::Closing {
                stop_at: Some(stop_at),
            },
            Self::Signalled | Self::Closed => self,
        }
    }

    fn earliest(self, stop_at: Instant) -> Instant {
        self.stop_at().map_or(stop_at, |own| own.min(stop_at))
    }
}
