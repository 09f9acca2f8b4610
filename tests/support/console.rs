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
