//! Who may talk to the Console. Any page that the user opens can send requests to loopback.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Console;
use super::refusal::{self, Refusal};
use crate::base::problem::{Kind, Problem};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub async fn check(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    let mut response = match admit(&console, &request) {
        Ok(()) => refusal::as_json(next.run(request).await).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

fn admit(console: &Console, request: &Request) -> Result<(), Refusal> {
    if !is_from_own_page(console, request) {
        let message = "the Host or the Origin is not this Console's";
        return Err(Refusal::new(
            StatusCode::FORBIDDEN,
            Problem::of(Kind::Forbidden, message),
        ));
    }
    if request.uri().path().starts_with("/api") && !has_token(console, request) {
        let message =
            "the token is missing or wrong; open the address that `paseka console` printed";
        return Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            Problem::of(Kind::Forbidden, message),
        ));
    }
    Ok(())
}

fn is_from_own_page(console: &Console, request: &Request) -> bool {
    let host = header_of(request, header::HOST).unwrap_or_default();
    // Another name for this address is a rebound domain. The port may be a tunnel's.
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() => name,
        _ => host,
    };
    let is_own_name = ["localhost", "127.0.0.1", "[::1]"].contains(&name)
        || name == console.address.ip().to_string();
    let origin = header_of(request, header::ORIGIN);
    let is_own_origin = origin.is_none_or(|origin| origin.strip_prefix("http://") == Some(host));
    is_own_name && is_own_origin
}

fn has_token(console: &Console, request: &Request) -> bool {
    let authorization = header_of(request, header::AUTHORIZATION).unwrap_or_default();
    let token = authorization.strip_prefix("Bearer ").unwrap_or_default();
    constant_time_eq::constant_time_eq(token.as_bytes(), console.token.as_bytes())
}

/// One that is not text counts as there, and as empty.
fn header_of(request: &Request, name: HeaderName) -> Option<&str> {
    let value = request.headers().get(name)?;
    Some(value.to_str().unwrap_or_default())
}
