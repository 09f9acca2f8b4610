//! Who may talk to the Console. Any page that the user opens can send requests to loopback.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderName, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::Console;
use super::api::Refusal;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub async fn check(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&console, &request) {
        Some((status, why)) => Refusal::new(status, why).into_response(),
        None => next.run(request).await,
    };
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    response
        .headers_mut()
        .extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn refusal(console: &Console, request: &Request) -> Option<(StatusCode, &'static str)> {
    let header = |name: HeaderName| {
        request
            .headers()
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    };
    let host = header(header::HOST).unwrap_or_default();
    // Another name for this address is a rebound domain. The port may be a tunnel's.
    let name = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok())
        .map_or(host, |(name, _)| name);
    let own_name = ["localhost", "127.0.0.1", "[::1]"].contains(&name)
        || name == console.address.ip().to_string();
    if !own_name
        || header(header::ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host))
    {
        return Some((
            StatusCode::FORBIDDEN,
            "the Host or the Origin is not this Console's",
        ));
    }
    let token = header(header::AUTHORIZATION)
        .and_then(|value| value.strip_prefix("Bearer "))
        .unwrap_or_default();
    let known = constant_time_eq::constant_time_eq(token.as_bytes(), console.token.as_bytes());
    (request.uri().path().starts_with("/api") && !known).then_some((
        StatusCode::UNAUTHORIZED,
        "the token is missing or wrong; open the address that `paseka console` printed",
    ))
}
