//! The notices that a request is being tried again. They explain a run that then times out.

use paseka_adapter::{Output, json};

use crate::event::Notice;

const TOO_MANY_REQUESTS: u32 = 429;

pub fn log_notice(notice: &Notice, out: &mut Output) {
    let mut parts = vec![String::from("retrying a request")];
    if notice.error_status == Some(TOO_MANY_REQUESTS) {
        parts.push("rate limit".into());
    } else if let Some(error) = &notice.error {
        parts.push(json::text(error).replace('_', " "));
    }
    if let Some(status) = notice.error_status {
        parts.push(format!("HTTP {status}"));
    }
    if let Some(attempt) = notice.attempt {
        parts.push(format!("attempt {attempt}"));
    }

    // Qwen names the cause of a wait on stderr, and a second warning would take that one's place.
    let level = match notice.data.delay_ms {
        Some(_) => "info",
        None => "warn",
    };
    out.log(level, parts.join(", "));
}

/// Whether a line of stderr is like `Retrying in 60s (attempt 1/10): [API Error: 429 …]`.
pub fn is_qwen_notice(line: &str) -> bool {
    line.starts_with("Retrying in ")
}

pub fn log_qwen_notice(line: &str, out: &mut Output) {
    let cause = line.split_once("): ").map_or(line, |(_, cause)| cause);

    if cause.contains(&format!("API Error: {TOO_MANY_REQUESTS}")) {
        out.log("warn", format!("retrying a request, rate limit: {cause}"));
    } else {
        out.log("warn", format!("retrying a request: {cause}"));
    }
}
