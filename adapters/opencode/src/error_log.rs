//! Version 1's error log, which is the only place where it says why it retries a request.

use paseka_adapter::{Launch, Request};

pub const PRINT_VARIABLE: &str = "OPENCODE_PRINT_LOGS";
pub const LEVEL_VARIABLE: &str = "OPENCODE_LOG_LEVEL";

/// Has opencode print its errors on stderr, unless the user has set up its log.
pub fn enable(request: &Request, launch: &mut Launch) {
    let has_variable = request.has_variable(PRINT_VARIABLE) || request.has_variable(LEVEL_VARIABLE);
    let is_log_flag = |word: &String| word == "--print-logs" || word.starts_with("--log-level");
    if has_variable || request.extra_args.iter().any(is_log_flag) {
        return;
    }
    launch.set_env(PRINT_VARIABLE, "1");
    launch.set_env(LEVEL_VARIABLE, "ERROR");
}

/// The session that a line is about. A sub-agent has its own.
pub fn session_id(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once(" session.id=")?;
    rest.split(' ').next()
}

/// The provider's words, if the line says that a request for the task failed.
pub fn failed_request(line: &str) -> Option<String> {
    // The small model only writes titles.
    if !line.contains(r#" message="stream error" "#) || line.contains(" small=true ") {
        return None;
    }
    let words = quoted_field(line, "error.error").or_else(|| quoted_field(line, "error"))?;
    Some(name_rate_limit(&words))
}

/// A provider's words may have only the status of a rate limit.
fn name_rate_limit(words: &str) -> String {
    let mut tokens = words.split(|character: char| !character.is_ascii_alphanumeric());
    let has_its_status = tokens.any(|token| token == "429");
    if has_its_status && !words.to_ascii_lowercase().contains("rate limit") {
        format!("rate limit: {words}")
    } else {
        words.into()
    }
}

/// The cause, if the line is about what the stream calls an unexpected server error.
pub fn server_failure(line: &str) -> Option<String> {
    if !line.contains(" message=failed ") {
        return None;
    }
    quoted_field(line, "error")
}

/// A line is a list of `name=value`, where a value with a space is a JSON string.
fn quoted_field(line: &str, name: &str) -> Option<String> {
    let (_, rest) = line.split_once(&format!(" {name}="))?;
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<String>();
    values.next()?.ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_request_gives_the_providers_words() {
        let line = include_str!("../cases/recordings/rate-limit.stderr.txt");
        let cause = failed_request(line);
        assert_eq!(
            cause.as_deref(),
            Some("rate limit: AI_APICallError: mock failure 429")
        );

        let title_request = line.replace("small=false", "small=true");
        assert_eq!(failed_request(&title_request), None);
    }
}
