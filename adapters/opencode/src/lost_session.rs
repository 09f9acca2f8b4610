//! Noticing that version 2 no longer has the session to resume.
//!
//! Its `run --session` makes a missing session anew in silence, so a step asks for the session
//! first. A step that fails gives only its stderr, which has the HTTP status and no more. So after a
//! 404 the same question is launched in place of the run, and its reply decides.

use paseka_adapter::{End, Launch, Outcome, Output, Request, ResumeVerdict, Session, Step};

use crate::event::is_safe_session_id;
use crate::extra_args;
use crate::vendor::Vendor;

const STEP: &str = "find-session";

/// The step starts a server of its own, which is slow on a busy machine.
const STEP_TIMEOUT_MS: u32 = 30_000;

const NOT_FOUND_ERROR: &str = "SessionNotFoundError";

/// Asks for the step, or warns that it gave no answer.
pub fn plan_check(request: &Request, launch: &mut Launch) {
    let Some(args) = lookup_args(request) else {
        return;
    };
    match request.step(STEP) {
        None => {
            let args: Vec<&str> = args.iter().map(String::as_str).collect();
            let step = Step::run(STEP, &args).timeout_ms(STEP_TIMEOUT_MS);
            launch.before.push(step);
        }
        Some(Err(reason)) => {
            launch.warn(format!(
                "cannot check that opencode still has the session, and it would start an empty \
                 one in silence: {reason}"
            ));
        }
        Some(Ok(_)) => {}
    }
}

/// The arguments to launch in place of the run, if the step did not find the session.
pub fn confirmation_args(request: &Request) -> Option<Vec<String>> {
    let reason = request.step(STEP)?.err()?;
    if reason.contains("HTTP 404") || reason.contains(NOT_FOUND_ERROR) {
        lookup_args(request)
    } else {
        None
    }
}

fn lookup_args(request: &Request) -> Option<Vec<String>> {
    if Vendor::of(request) != Vendor::V2 || request.chat || request.command.is_some() {
        return None;
    }
    let id = request.resume_id().filter(|id| is_safe_session_id(id))?;

    let mut args = vec!["api".into(), "GET".into(), format!("/api/session/{id}")];
    match extra_args::server_url(request) {
        Some(url) => args.extend(["--server".into(), url.into()]),
        None => args.push("--standalone".into()),
    }
    Some(args)
}

/// Reads the launch of [`confirmation_args`].
#[derive(Default)]
pub struct ConfirmationSession {
    session_is_lost: bool,
}

impl Session for ConfirmationSession {
    fn stdout(&mut self, line: &str, _out: &mut Output) {
        if line.contains(NOT_FOUND_ERROR) {
            self.session_is_lost = true;
        }
    }

    fn finish(&mut self, end: &End) -> Outcome {
        if self.session_is_lost || end.stderr.contains(NOT_FOUND_ERROR) {
            return Outcome::failed("opencode no longer has the session")
                .resume(ResumeVerdict::Rejected);
        }
        Outcome::failed(end.explain("opencode could not look the session up"))
            .hint("check that opencode is up to date, and any `--server` in the extra arguments")
    }
}
