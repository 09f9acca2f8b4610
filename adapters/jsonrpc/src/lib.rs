//! Line-delimited JSON-RPC, as the client of an agent that runs one turn.

mod answer;
mod frame;
mod peer;

pub use answer::Answer;
pub use frame::{Incoming, RequestId, RpcError, params_of};
use paseka_adapter::{End, Outcome, Pair, Refusal, Request, Status};
pub use peer::Peer;
use serde_json::{Value, json};

/// How the launcher introduces itself in `initialize`.
pub fn client_info() -> Value {
    json!({"name": "paseka", "title": "paseka", "version": env!("CARGO_PKG_VERSION")})
}

/// A message of one text block, which all three protocols spell alike.
pub fn text_blocks(text: &str) -> Value {
    json!([{"type": "text", "text": text}])
}

/// An MCP server's variables or headers as a JSON object.
pub fn object(pairs: &[Pair]) -> Value {
    pairs
        .iter()
        .map(|pair| (pair.key.as_str(), pair.value.as_str()))
        .collect()
}

/// Whether the agent will serve the protocol. A bee's own command does if it has `word`.
pub fn serves(request: &Request, word: &str) -> bool {
    match &request.command {
        _ if request.chat => false,
        Some(command) => command.iter().any(|arg| arg == word),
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

/// The outcome of a run. `verdict` is what the protocol said, if it got that far, and `awaited` is
/// the start-up request that had no reply.
pub fn conclude(verdict: Option<Outcome>, awaited: Option<&str>, end: &End) -> Outcome {
    match (verdict, awaited) {
        (Some(verdict), _) if verdict.status == Status::Completed && end.crashed() => Outcome {
            text: verdict.text,
            ..Outcome::failed(end.explain("the agent crashed after its turn"))
        },
        (Some(verdict), _) => verdict,
        (None, Some(method)) => {
            Outcome::failed(end.explain(&format!("the agent did not answer `{method}`")))
        }
        (None, None) => {
            Outcome::failed(end.explain("the agent stopped before the end of its turn"))
        }
    }
}

/// The first line of `text`, cut to a length that suits a warning.
pub fn excerpt(text: &str) -> String {
    text.trim()
        .lines()
        .next()
        .unwrap_or_default()
        .chars()
        .take(200)
        .collect()
}
