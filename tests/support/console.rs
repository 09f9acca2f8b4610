//! A running Console, and a client for it.

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

use super::{Colony, Running};

pub fn client() -> Client {
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .timeout(super::PATIENCE)
        .build()
        .unwrap()
}

/// The status and the JSON of an answer.
pub fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().unwrap();
    (
        response.status().as_u16(),
        serde_json::from_str(&response.text().unwrap()).unwrap_or_default(),
    )
}

pub struct Console {
    pub process: Running,
    /// As it was printed, with the token.
    pub url: String,
}

impl Console {
    pub fn start(colony: &Colony) -> Self {
        let process = colony.spawn("console", &[]);
        Self {
            url: process.wait_for("?token=").lines().next().unwrap().into(),
            process,
        }
    }

    /// A request with no token.
    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        client().request(
            method,
            format!("{}{path}", self.url.split_once("/?").unwrap().0),
        )
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path)
            .bearer_auth(self.url.split_once("token=").unwrap().1)
    }

    pub fn get(&self, path: &str) -> (u16, Value) {
        answer(self.request(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: Value) -> (u16, Value) {
        answer(
            self.request(Method::POST, path)
                .header("content-type", "application/json")
                .body(body.to_string()),
        )
    }
}

impl Colony {
    /// A script bee that runs its task as shell code, with more keys.
    pub fn shell_bee(self, role: &str, more_keys: &str) -> Self {
        self.bee(
            role,
            &format!("adapter: script\ncommand: [sh, -ec, $PROMPT]\n{more_keys}"),
        )
    }

    /// Copies the record of a run, each time with a later id and into a trace of its own.
    pub fn copy_run(&self, outcome: &Value, times: usize) {
        let (id, trace) = (
            super::text(&outcome["agentId"]),
            super::text(&outcome["traceId"]),
        );
        for name in ["meta.json", "request.json", "status.json", "result.json"] {
            let json = self.record(outcome, name);
            for number in 0..times {
                let (new_id, new_trace) = (format!("{id}{number:05}"), format!("copy-{number}"));
                let copy = json.replace(trace, &new_trace).replace(id, &new_id);
                self.write(format!(".paseka/runs/{new_trace}/{new_id}/{name}"), copy);
            }
        }
    }
}
