//! Firing cues at their times, once for all of a colony's reactors.

use std::sync::Mutex;

use jiff::Timestamp;

use super::fire::{Firing, fire};
use crate::base::problem::Problem;
use crate::base::{id, lock};
use crate::config::cue::Cue;
use crate::config::schedule::Schedule;
use crate::plan::Colony;
use crate::queue::shift::Shift;

pub struct Scheduler {
    /// Each with the time before which it need not be looked at.
    cues: Mutex<Vec<(Cue, Timestamp)>>,
    /// One for each cue that is broken, and so is never fired.
    pub warnings: Vec<Problem>,
}

impl Scheduler {
    pub fn new(colony: &Colony) -> Self {
        let (mut cues, mut warnings) = (Vec::new(), Vec::new());
        for examined in super::examine_all(colony) {
            if let Some(fault) = examined.findings.errors.into_iter().next() {
                warnings.push(
                    fault.followed_by(&format!("; so the cue `{}` cannot be fired", examined.id)),
                );
            } else if examined.cue.schedule.is_some() {
                cues.push((examined.cue, Timestamp::MIN));
            }
        }
        Self {
            cues: Mutex::new(cues),
            warnings,
        }
    }

    pub fn fire_what_is_due(&self, shift: &Shift) {
        for (cue, next_look) in lock(&self.cues).iter_mut() {
            let now = Timestamp::now();
            let Some(schedule) = cue.schedule.as_ref().filter(|_| *next_look <= now) else {
                continue;
            };
            match fire_if_due(shift, cue, &schedule.value, now) {
                Ok(()) => *next_look = schedule.value.next_after(now).unwrap_or(Timestamp::MAX),
                // The queue says for itself when it cannot be used.
                Err(problem) => tracing::debug!("the cue {} is looked at again: {problem}", cue.id),
            }
        }
    }
}

/// The queue keeps the time up to which a cue has been seen to. The reactor that moves it on is the one to fire,
/// however many times have passed. A cue that is new only gets its mark.
fn fire_if_due(
    shift: &Shift,
    cue: &Cue,
    schedule: &Schedule,
    now: Timestamp,
) -> Result<(), Problem> {
    let name = format!(
        "cue.{}",
        id::derived_from(format!("{} {}", cue.id, schedule.written).as_bytes())
    );
    let before = shift.backend.time_of(&name)?;
    let is_due = before
        .and_then(|time| schedule.next_after(time))
        .is_some_and(|time| time <= now);
    if before.is_some() && !is_due {
        return Ok(());
    }
    if !shift.backend.move_time(&name, before, now)? || !is_due {
        return Ok(());
    }

    let line = match fire(&shift.colony, cue, &Firing::on_schedule(cue)) {
        Ok(fired) => format!("{}: the cue {} is fired", fired.trace_id, cue.id),
        Err(refusal) => format!("the cue {} misses this time: {refusal}", cue.id),
    };
    shift.board.tell(&line);
    Ok(())
}
