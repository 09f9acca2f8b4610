//! The client's end of the connection.

use std::collections::BTreeMap;

use paseka_adapter::Output;
use paseka_adapter::json::{self, Raw};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::frame::{Frame, Incoming, RequestId};
use crate::{RpcError, excerpt};

/// Numbers calls, and matches replies to them. `C` is the caller's name for a call.
pub struct Peer<C> {
    last_id: u64,
    /// The requests that have no reply yet, by id. None is forgotten: someone may wait for each.
    open_calls: BTreeMap<u64, C>,
    pending_handshake: Option<Handshake>,
    stdin_closed: bool,
}

/// A start-up request.
#[derive(Clone, Copy)]
struct Handshake {
    id: u64,
    method: &'static str,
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

impl<C> Default for Peer<C> {
    fn default() -> Self {
        Self {
            last_id: 0,
            open_calls: BTreeMap::new(),
            pending_handshake: None,
            stdin_closed: false,
        }
    }
}

impl<C> Peer<C> {
    /// Sends a request. Params that are null are left out, which keeps the agent's own setting.
    pub fn call(&mut self, call: C, method: &str, mut params: Value, out: &mut Output) {
        if let Some(fields) = params.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }

        self.last_id = self.last_id.saturating_add(1);
        let id = self.last_id;
        self.open_calls.insert(id, call);

        let mut frame = json!({"jsonrpc": "2.0", "id": id, "method": method});
        frame["params"] = params;
        self.send(&frame, out);
    }

    /// Sends a start-up request under the handshake watchdog, which names it if the time runs out.
    pub fn handshake(
        &mut self,
        call: C,
        method: &'static str,
        params: Value,
        timeout_ms: u32,
        out: &mut Output,
    ) {
        out.await_handshake(method, timeout_ms);
        self.call(call, method, params, out);
        self.pending_handshake = Some(Handshake {
            id: self.last_id,
            method,
        });
    }

    /// The method of the start-up request that has no reply yet.
    pub fn pending_handshake(&self) -> Option<&'static str> {
        self.pending_handshake.map(|handshake| handshake.method)
    }

    /// Sends a notification.
    pub fn notify(&self, method: &str, params: Value, out: &mut Output) {
        let frame = json!({"jsonrpc": "2.0", "method": method, "params": params});
        self.send(&frame, out);
    }

    /// Answers the agent's request.
    pub fn reply(&self, id: &RequestId, result: Value, out: &mut Output) {
        let response = Response {
            jsonrpc: "2.0",
            id: &id.0,
            result: Some(result),
            error: None,
        };
        self.send(&response, out);
    }

    /// Answers the agent's request with an error.
    pub fn refuse(&self, id: &RequestId, code: i64, message: &str, out: &mut Output) {
        let response = Response {
            jsonrpc: "2.0",
            id: &id.0,
            result: None,
            error: Some(json!({"code": code, "message": message})),
        };
        self.send(&response, out);
    }

    /// Tells the agent that the client has no such method.
    pub fn refuse_unknown(&self, id: &RequestId, method: &str, out: &mut Output) {
        let method = excerpt(method);
        let notice = format!("the agent called `{method}`, which paseka does not offer");
        out.log("info", notice);
        self.refuse(id, RpcError::METHOD_NOT_FOUND, "method not found", out);
    }

    /// Stops waiting for replies, and fails the supplements that have none yet. `supplement_id`
    /// tells which supplement a call carries, if any.
    pub fn abandon_calls(&mut self, supplement_id: fn(&C) -> Option<u32>, out: &mut Output) {
        out.supplement_ready(false);
        for call in std::mem::take(&mut self.open_calls).values() {
            if let Some(id) = supplement_id(call) {
                out.supplement_done(id, Err("the turn ended first"));
            }
        }
    }

    /// Closes the agent's stdin, which asks it to exit. Nothing is sent from now on.
    pub fn close(&mut self, out: &mut Output) {
        if !self.stdin_closed {
            self.stdin_closed = true;
            out.close_stdin();
        }
    }

    /// Reads one line. Gives `None` if it is not JSON-RPC, or if it replies to no open call.
    pub fn read<P: DeserializeOwned + Default>(&mut self, line: &str) -> Option<Incoming<C, P>> {
        let frame = Frame::<P>::parse(line)?;
        let Some(method) = frame.method else {
            return self.read_reply(frame);
        };

        let incoming = match frame.id {
            Some(id) => Incoming::Request(RequestId(id), method),
            None => Incoming::Notification(method, frame.params.unwrap_or_default()),
        };
        Some(incoming)
    }

    fn read_reply<P>(&mut self, frame: Frame<P>) -> Option<Incoming<C, P>> {
        // Going through text accepts an id that comes back as a string, too.
        let id_text = json::text(&frame.id?);
        let id: u64 = id_text.parse().ok()?;

        let result = match frame.error {
            Some(error) => Err(RpcError::from_raw(&error)),
            None => {
                let json_text: Box<str> = frame.result?.into();
                Ok(json_text.into_string())
            }
        };

        let call = self.take_open_call(id)?;
        Some(Incoming::Reply(call, result))
    }

    fn take_open_call(&mut self, id: u64) -> Option<C> {
        let call = self.open_calls.remove(&id)?;

        if let Some(handshake) = self.pending_handshake
            && handshake.id == id
        {
            self.pending_handshake = None;
        }
        Some(call)
    }

    fn send(&self, frame: &impl Serialize, out: &mut Output) {
        if !self.stdin_closed {
            out.send(frame);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_call_gets_its_reply_however_many_are_open() {
        let mut peer = Peer::default();
        let mut out = Output::default();
        for number in 1..=1000 {
            peer.call(number, "steer", json!({}), &mut out);
        }

        for number in 1..=1000 {
            let reply = json!({"id": number, "result": {}}).to_string();
            let Some(Incoming::Reply(call, _)) = peer.read::<Value>(&reply) else {
                panic!("call {number} was forgotten");
            };
            assert_eq!(call, number);
        }
    }
}
