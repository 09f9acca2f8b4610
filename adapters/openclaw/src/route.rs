//! Which of OpenClaw's three ways runs the turn, and with which agent and model.

use paseka_adapter::{Refusal, Request};

use crate::history;

/// The oldest version whose `agent exec` is known to use the user's config and logins.
const EXEC_VERSION: [u64; 3] = [2026, 9, 6];

/// Flags of `agent` that `agent exec` does not act on.
const FLAGS_THAT_EXEC_LACKS: [&str; 8] = [
    "-t",
    "--to",
    "--deliver",
    "--channel",
    "--reply-to",
    "--reply-channel",
    "--reply-account",
    "--verbose",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    /// `agent exec` works in the run's workspace, and keeps no session.
    Exec,
    /// `agent --local` works in the agent's own workspace. The text says why it was chosen.
    Local(&'static str),
    Gateway,
}

impl Route {
    pub fn of(request: &Request) -> Self {
        match request.option("mode") {
            Some("gateway") => Self::Gateway,
            Some("local") => Self::Local("the option `mode` is `local`"),
            _ => match obstacle_to_exec(request) {
                Some(obstacle) => Self::Local(obstacle),
                None => Self::Exec,
            },
        }
    }
}

fn obstacle_to_exec(request: &Request) -> Option<&'static str> {
    if request.command.is_some() {
        return Some("the bee has its own `command`");
    }
    if request
        .agent_version
        .is_some_and(|version| version < EXEC_VERSION)
    {
        return Some("it is older than 2026.9.6");
    }
    if named_agent(request).is_some() {
        return Some("`model` names one of its agents");
    }
    if request.resume.is_some() && history::earlier(request).is_none() {
        return Some("the session began there");
    }
    if request.extra_args.iter().any(|word| exec_lacks(word)) {
        return Some("`agent exec` lacks one of the extra arguments");
    }
    None
}

fn exec_lacks(word: &str) -> bool {
    let flag = word.split_once('=').map_or(word, |(flag, _value)| flag);
    FLAGS_THAT_EXEC_LACKS.contains(&flag)
}

/// The `model` param names an OpenClaw agent, which owns a model. No agent's id has a slash, so a
/// value such as `provider/id` names a model instead.
pub fn named_agent(request: &Request) -> Option<&str> {
    request.model.as_deref().filter(|name| !name.contains('/'))
}

/// `None` leaves the choice to OpenClaw.
pub fn named_model(request: &Request) -> Result<Option<&str>, Refusal> {
    let model = request.model.as_deref().filter(|name| name.contains('/'));
    match (model, request.option("model_override")) {
        (Some(model), Some(model_override)) => Err(Refusal::new(
            format!(
                "`model` is `{model}` and `model_override` is `{model_override}`, but only one \
                 model can run"
            ),
            "set `model` to the id of an OpenClaw agent, or remove `model_override`",
        )),
        (model, model_override) => Ok(model.or(model_override)),
    }
}
