//! How the Console says no. Every refusal is JSON.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;

use crate::base::problem::{Error, Kind, Problem};
use crate::ops::traces::{Halt, Obstacle};

/// A task may have 32 MiB, and JSON spells a quote or a newline with two bytes.
pub const BODY_LIMIT: usize = 65 << 20;

#[derive(Serialize)]
pub struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    error: String,
    code: Kind,
    problems: Vec<Problem>,
    #[serde(flatten)]
    setback: Option<Box<Obstruction>>,
}

/// Why work on a trace has failed, as `trace merge --json` says it.
#[derive(Serialize)]
struct Obstruction {
    ok: bool,
    reason: Obstacle,
    files: Vec<String>,
}

impl Refusal {
    pub fn new(status: StatusCode, error: impl Into<Error>) -> Self {
        let error = error.into();
        Self {
            status,
            error: error.to_string(),
            code: error.kind(),
            problems: error.problems().into(),
            setback: None,
        }
    }

    pub fn of_halt(halt: Halt) -> Self {
        let setback = match halt {
            Halt::Refused(error) => return error.into(),
            Halt::Failed(setback) => setback,
        };
        let mut problem = Problem::new(setback.error);
        problem.hint = setback.hint;
        let obstruction = Obstruction {
            ok: false,
            reason: setback.reason,
            files: setback.files,
        };
        Self {
            setback: Some(Box::new(obstruction)),
            ..Self::new(StatusCode::CONFLICT, problem)
        }
    }

    pub fn malformed(message: String) -> Self {
        Self::new(StatusCode::BAD_REQUEST, Problem::of(Kind::Usage, message))
    }

    pub fn not_found(what: &str, name: &str) -> Self {
        let problem = Problem::of(Kind::NotFound, format!("there is no {what} `{name}`"));
        Self::new(StatusCode::NOT_FOUND, problem)
    }
}

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.status, Json(self)).into_response()
    }
}

/// The web framework refuses a malformed request by itself, in plain text. This makes that JSON.
pub async fn as_json(response: Response) -> Response {
    let status = response.status();
    let content_type = response.headers().get(header::CONTENT_TYPE);
    let is_json = content_type.is_some_and(|kind| kind == "application/json");
    if !status.is_client_error() || is_json {
        return response;
    }

    let body = axum::body::to_bytes(response.into_body(), 64 << 10).await;
    let mut words = String::from_utf8_lossy(&body.unwrap_or_default()).into_owned();
    if words.is_empty() {
        words = status.to_string();
    }
    let problem = match status {
        StatusCode::NOT_FOUND => Problem::of(Kind::NotFound, "there is no such route"),
        StatusCode::PAYLOAD_TOO_LARGE => {
            let message = format!("the request is over {} MiB", BODY_LIMIT >> 20);
            Problem::of(Kind::TooLarge, message)
                .hint("put the text in a file, and name the file in the task")
        }
        _ => Problem::of(Kind::Usage, words),
    };
    Refusal::new(status, problem).into_response()
}
