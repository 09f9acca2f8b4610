//! How a hook's call and its reply travel in the contract's extensions.

use serde::{Deserialize, Serialize};

use crate::{Escape, Pair, Payload, json};

#[derive(Deserialize)]
pub(crate) struct Call {
    pub id: u32,
    pub text: String,
}

impl Call {
    pub fn from_extension(extension: &Pair) -> Option<Self> {
        if extension.key != "hook" {
            return None;
        }
        json::parse(&extension.value)
    }
}

#[derive(Serialize)]
struct Reply {
    id: u32,
    text: String,
    json: bool,
}

pub(crate) fn reply(id: u32, payload: Payload) -> Pair {
    let reply = Reply {
        id,
        text: payload.text,
        json: payload.escape == Escape::Json,
    };
    Pair::new("hook-reply", json::to_string(&reply))
}
