//! Line-delimited JSON-RPC, as the client of an agent that runs one turn.

mod answer;
mod error;
mod frame;
mod peer;

use paseka_adapter::{End, Outcome, Pair, Refusal, Request, Status};
use serde_json::{Value, json};

pub use answer::Answer;
pub use error::RpcError;
pub use frame::{Incoming, RequestId, params_of};
pub use peer::Peer;

use crate::error::INTERNAL_ERROR;

const EXCERPT_CHARS: usize = 200;

/// A request that is ready to be sent, for a step whose method depends on the run.
pub struct MethodCall {
    /// The method to call.
    pub method: &'static str,
    /// Its params.
    pub params: Value,
}

/// How the launcher introduces itself in `initialize`.
pub fn client_info() -> Value {
    json!({"name": "paseka", "title": "paseka", "version": env!("CARGO_PKG_VERSION")})
}

/// A message of one text block, which ACP, codex and muse all spell alike.
pub fn text_blocks(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

/// An MCP server's variables or headers as a JSON object.
pub fn pairs_to_object(pairs: &[Pair]) -> Value {
    pairs
        .iter()
        .map(|pair| (pair.key.as_str(), pair.value.as_str()))
        .collect()
}

/// Whether the agent will speak the protocol in this run. A bee's own command does if
/// `server_arg` is among its arguments.
pub fn speaks_protocol(request: &Request, server_arg: &str) -> bool {
    if request.chat {
        return false;
    }
    match &request.command {
        Some(command) => command.iter().any(|arg| arg == server_arg),
        None => !request.raw,
    }
}

/// The host lets a bee with its own command go without a prompt, but a turn needs one.
pub fn require_prompt(request: &Request) -> Result<(), Refusal> {
    if request.command.is_some() && request.prompt.trim().is_empty() {
        return Err(Refusal::new(
            "the bee's command starts a server, and there is no prompt to send to it",
            "give the bee a prompt template, or pass --body",
        ));
    }
    Ok(())
}

/// The outcome of a run. `verdict` is what the protocol said, if it got that far, and
/// `pending_handshake` is the method of the start-up request that had no reply.
pub fn final_outcome(
    verdict: Option<Outcome>,
    pending_handshake: Option<&str>,
    end: &End,
) -> Outcome {
    let Some(mut verdict) = verdict else {
        let error = match pending_handshake {
            Some(method) => end.explain(&format!("the agent did not answer `{method}`")),
            None => end.explain("the agent stopped before the end of its turn"),
        };
        return Outcome::failed(error);
    };

    if verdict.status == Status::Completed && end.crashed() {
        let error = end.explain("the agent crashed after its turn");
        return Outcome::failed(error).with_answer(verdict.text);
    }

    if let Some(error) = &mut verdict.error
        && names_no_cause(error)
        && !end.stderr.is_empty()
    {
        error.push_str(": ");
        error.push_str(&end.stderr);
    }
    verdict
}

fn names_no_cause(error: &str) -> bool {
    let error = error.trim_end_matches('.').to_ascii_lowercase();
    error.ends_with(&INTERNAL_ERROR.to_ascii_lowercase())
}

/// The first line of `text`, cut to a length that suits a warning.
pub fn excerpt(text: &str) -> String {
    let first_line = text.trim().lines().next().unwrap_or_default();
    first_line.chars().take(EXCERPT_CHARS).collect()
}
