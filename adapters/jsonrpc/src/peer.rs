//! The client's end of the connection.

use paseka_adapter::Output;
use paseka_adapter::json::{self, Raw};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::frame::{Frame, Incoming, RequestId, RpcError};

/// An agent that answers nothing must not make the list of open calls grow for ever.
const MAX_OPEN_CALLS: usize = 256;

/// Numbers calls, and matches replies to them. `C` is the caller's name for a call.
pub struct Peer<C> {
    last_id: u64,
    open: Vec<(u64, C)>,
    awaited: Option<(u64, &'static str)>,
    closed: bool,
}

impl<C> Default for Peer<C> {
    fn default() -> Self {
        Self {
            last_id: 0,
            open: Vec::new(),
            awaited: None,
            closed: false,
        }
    }
}

#[derive(Serialize)]
struct Response<'a> {
    jsonrpc: &'static str,
    id: &'a Raw,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Value>,
}

impl<C> Peer<C> {
    /// Sends a request. Params that are null are left out, which keeps the agent's own setting.
    pub fn call(&mut self, call: C, method: &str, mut params: Value, out: &mut Output) {
        if let Some(fields) = params.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        if self.open.len() >= MAX_OPEN_CALLS {
            self.open.pop();
        }
        self.last_id = self.last_id.saturating_add(1);
        self.open.push((self.last_id, call));
        let mut frame = json!({"jsonrpc": "2.0", "id": self.last_id, "method": method});
        frame["params"] = params;
        self.send(&frame, out);
    }

    /// Sends a start-up request under the handshake watchdog, which then names it.
    pub fn handshake(
        &mut self,
        call: C,
        method: &'static str,
        params: Value,
        ms: u32,
        out: &mut Output,
    ) {
        out.await_handshake(method, ms);
        self.call(call, method, params, out);
        self.awaited = Some((self.last_id, method));
    }

    /// The start-up request that has no reply yet.
    pub fn awaited(&self) -> Option<&'static str> {
        self.awaited.map(|(_, method)| method)
    }

    /// Sends a notification.
    pub fn notify(&self, method: &str, params: Value, out: &mut Output) {
        self.send(
            &json!({"jsonrpc": "2.0", "method": method, "params": params}),
            out,
        );
    }

    /// Answers the agent's request.
    pub fn reply(&self, id: &RequestId, result: Value, out: &mut Output) {
        self.send(
            &Response {
                jsonrpc: "2.0",
                id: &id.0,
                result: Some(result),
                error: None,
            },
            out,
        );
    }

    /// Answers the agent's request with an error.
    pub fn refuse(&self, id: &RequestId, code: i64, message: &str, out: &mut Output) {
        let error = Some(json!({"code": code, "message": message}));
        self.send(
            &Response {
                jsonrpc: "2.0",
                id: &id.0,
                result: None,
                error,
            },
            out,
        );
    }

    /// Tells the agent that the client has no such method.
    pub fn refuse_unknown(&self, id: &RequestId, method: &str, out: &mut Output) {
        out.log(
            "info",
            format!(
                "the agent called `{}`, which paseka does not offer",
                crate::excerpt(method)
            ),
        );
        self.refuse(id, RpcError::METHOD_NOT_FOUND, "method not found", out);
    }

    /// Stops waiting for replies, and fails the supplements among them. `supplement` gives a call's id
    /// if it carries one.
    pub fn abandon(&mut self, supplement: fn(&C) -> Option<u32>, out: &mut Output) {
        out.supplement_ready(false);
        for id in self
            .open
            .drain(..)
            .filter_map(|(_, call)| supplement(&call))
        {
            out.supplement_done(id, Err("the turn ended first"));
        }
    }

    /// Closes the agent's stdin, which asks it to leave. Nothing is sent from now on.
    pub fn close(&mut self, out: &mut Output) {
        if !std::mem::replace(&mut self.closed, true) {
            out.close_stdin();
        }
    }

    /// Reads one line. Noise, and a reply to no open call, give `None`.
    pub fn read<P: DeserializeOwned + Default>(&mut self, line: &str) -> Option<Incoming<C, P>> {
        let frame = Frame::<P>::parse(line)?;
        let id = match (frame.method, frame.id) {
            (Some(method), None) => {
                return Some(Incoming::Notification(
                    method,
                    frame.params.unwrap_or_default(),
                ));
            }
            (Some(method), Some(id)) => return Some(Incoming::Request(RequestId(id), method)),
            (None, id) => json::text(&id?).parse::<u64>().ok()?,
        };
        let result = match frame.error {
            Some(error) => Err(RpcError::read(&error)),
            None => Ok(Box::<str>::from(frame.result?).into()),
        };
        let (_, call) = self
            .open
            .remove(self.open.iter().position(|(open, _)| *open == id)?);
        self.awaited.take_if(|(awaited, _)| *awaited == id);
        Some(Incoming::Reply(call, result))
    }

    fn send(&self, frame: &impl Serialize, out: &mut Output) {
        if !self.closed {
            out.send(frame);
        }
    }
}
