//! A provider's limits: telling one, sharing it with other runs, and waiting it out.

use std::time::{Duration, Instant};

use jiff::Timestamp;

use super::Run;
use super::recorder::Recorder;
use super::report::AttemptReport;
use super::shared::{Inbox, Note};
use super::verify::Verified;
use crate::adapter::contract::{Ending, LimitEnd};
use crate::base::problem::Problem;
use crate::base::{duration, id, text};
use crate::model::outcome::{Rebuff, Status};
use crate::model::proof::AttemptKind;
use crate::plan::Plan;
use crate::plan::{Form, Invocation, Spec};
use crate::process::is_readable;
use crate::store::cool_down::{CoolDown, CoolDownFile};

/// A wait goes by the wall clock, which also moves while the machine sleeps.
const LOOK_AT_THE_CLOCK: Duration = Duration::from_secs(10);

/// The adapter's word, with what the proxy has `sighted` where that says less.
pub(super) fn rebuff_of(report: &AttemptReport, sighted: Option<Rebuff>) -> Option<Rebuff> {
    let verdict = report.verdict.as_ref()?;
    let may_be_the_providers = match &report.stop {
        Some(stop) if stop.reason.is_some() => stop.status() == Status::Timeout,
        _ => verdict.ending != Ending::Completed,
    };
    if !may_be_the_providers {
        return None;
    }
    let cause = verdict.cause.or(sighted.map(|sighted| sighted.cause))?;
    let retry_at = match verdict.limit_end {
        Some(LimitEnd::At(time)) => Some(time),
        Some(LimitEnd::After(delay)) => Timestamp::now().checked_add(delay).ok(),
        None => sighted
            .and_then(|sighted| sighted.retry_at)
            .filter(|_| cause.passes()),
    };
    Some(Rebuff { cause, retry_at })
}

/// Why no agent is started.
pub(super) fn held_back(rebuff: Rebuff) -> Problem {
    let until = rebuff.retry_at.map(text::local_time).unwrap_or_default();
    let message = format!(
        "another run has met a limit of this provider ({}), which lasts until {until}",
        text::name_of(&rebuff.cause)
    );
    Problem::new(message).hint(
        "raise `wait_for_limit`, or try all the same with `--wait-for-limit off` and no fallback",
    )
}

/// The limit that another run has met, if this one can wait or fall back.
pub(super) fn cooling_down(
    run: &Run,
    invocation: &Invocation,
    kind: AttemptKind,
) -> Option<Rebuff> {
    let would_begin = matches!(kind, AttemptKind::First | AttemptKind::Wait)
        && run.bounds.interruption().is_none();
    if !invocation.situation.stops_at_limit || !would_begin {
        return None;
    }
    let known = cool_down_file(&run.spec, invocation)?.read()?;
    // A fallback to another model of the same account is there to find out whether that has room.
    if run.predecessor.is_some() && known.launch != launch_digest(&run.spec, invocation) {
        return None;
    }
    Some(Rebuff {
        cause: known.cause,
        retry_at: Some(known.until),
    })
}

/// Tells the user's other runs what an attempt that began at `start` has found out.
pub(super) fn share(run: &Run, invocation: &Invocation, report: &AttemptReport, start: Timestamp) {
    let Some(file) = cool_down_file(&run.spec, invocation).filter(|_| report.was_started) else {
        return;
    };
    match report.rebuff {
        Some(Rebuff {
            cause,
            retry_at: Some(until),
        }) if cause.passes() => {
            file.write(&CoolDown {
                cause,
                until,
                noted_at: Timestamp::now(),
                launch: launch_digest(&run.spec, invocation),
            });
        }
        None if report.has_completed() => file.end_if_older_than(start),
        _ => {}
    }
}

/// The accounts that a launch and its fallbacks would use, for whoever decides when to start it.
pub struct Accounts(Vec<(Option<CoolDownFile>, String)>);

impl Accounts {
    pub fn of(first: &Plan) -> Self {
        let chain = std::iter::once(first).chain(&first.spec.fallbacks);
        Self(
            chain
                .map(|plan| {
                    (
                        cool_down_file(&plan.spec, &plan.invocation),
                        launch_digest(&plan.spec, &plan.invocation),
                    )
                })
                .collect(),
        )
    }

    /// The cool-down that ends first, if every one of them has one.
    pub fn cool_down(&self) -> Option<CoolDown> {
        let mut all = Vec::new();
        for (file, _) in &self.0 {
            all.push(file.as_ref()?.read()?);
        }
        all.into_iter().min_by_key(|known| known.until)
    }

    /// Gives a cool-down to each that has none, after a limit whose end is not known.
    pub fn cool_down_until(&self, cause: crate::model::outcome::Cause, until: Timestamp) {
        for (file, launch) in &self.0 {
            if let Some(file) = file
                && file.read().is_none()
            {
                file.write(&CoolDown {
                    cause,
                    until,
                    noted_at: Timestamp::now(),
                    launch: launch.clone(),
                });
            }
        }
    }
}

/// An account is an adapter with its key and its endpoint, or with the home that has its login.
fn cool_down_file(spec: &Spec, invocation: &Invocation) -> Option<CoolDownFile> {
    let agent = &spec.agent;
    if agent.form == Form::Script || spec.is_chat() {
        return None;
    }
    let value = |name: &str| {
        agent
            .base_env
            .get(name)
            .or_else(|| spec.environ.get(name).map(String::from))
    };
    let key_name = agent
        .provider
        .api_key_env
        .get()
        .or(invocation.launch.credential.as_ref());
    let key = key_name.and_then(|name| value(name));
    let endpoints: Vec<_> = agent
        .adapter
        .about()
        .network
        .base_urls
        .keys()
        .map(|name| value(name))
        .collect();
    let mut login = None;
    if key.is_none() {
        login = Some((
            key_name,
            agent.provider.config.get(),
            spec.confinement
                .as_ref()
                .map(|confinement| &confinement.home),
        ));
    }
    let account = text::json(&(agent.adapter.id(), key, endpoints, login));
    CoolDownFile::new(&spec.environ, &id::derived_from(account.as_bytes()))
}

fn launch_digest(spec: &Spec, invocation: &Invocation) -> String {
    let launch = text::json(&(&spec.agent.model.id, invocation.executable.as_ref().ok()));
    id::derived_from(launch.as_bytes())
}

/// Waits, unless the run is cancelled, and gives how long it was. The run's deadline moves by as much.
pub(super) fn wait(
    run: &mut Run,
    pause: Duration,
    attempts: &[Verified],
    inbox: &Inbox,
    recorder: &mut Recorder,
) -> Duration {
    let started = Instant::now();
    let until = Timestamp::now()
        .checked_add(pause)
        .unwrap_or(Timestamp::MAX);
    if let Some(Rebuff { cause, .. }) = attempts.last().and_then(|last| last.report.rebuff) {
        let (length, time) = (duration::rounded(pause), text::local_time(until));
        recorder.pause(Some(Rebuff {
            cause,
            retry_at: Some(until),
        }));
        recorder.stage(
            "waiting",
            &format!(
                "waiting {length} for the provider ({}), until {time}",
                text::name_of(&cause)
            ),
        );
    }
    while !run.bounds.is_cancelled()
        && let Ok(left) = Duration::try_from(until.duration_since(Timestamp::now()))
    {
        is_readable(inbox, Some(left.min(LOOK_AT_THE_CLOCK)));
        for note in inbox.take() {
            if let Note::Warning(warning) = note {
                recorder.warn(&warning);
            }
        }
    }
    if let Some(deadline) = &mut run.bounds.deadline {
        deadline.at += started.elapsed();
    }
    if run.bounds.is_cancelled() {
        started.elapsed()
    } else {
        pause
    }
}
