//! Why a provider turned a request down, which decides whether the host waits or falls back.

/// The cause of a failure. Take it from the agent's error events, never from its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// Too many requests for now.
    RateLimit,
    /// A plan's window is used up, and will reset.
    Quota,
    /// The account has no money left.
    Credit,
    /// The key or the login is missing or was rejected.
    Auth,
    /// The provider is busy.
    Overloaded,
    /// The request does not fit the model's context.
    Context,
    /// The provider could not be reached, or its stream was cut.
    Network,
    /// There is no such model for this account.
    Model,
}

/// In lower case. The first cause with a phrase in the text wins, so the closer ones come first.
const PHRASES: [(Cause, &[&str]); 8] = [
    (
        Cause::Context,
        &[
            "prompt is too long",
            "context length",
            "context_length",
            "context window",
            "maximum number of tokens",
            "contextoverflow",
        ],
    ),
    (
        Cause::Quota,
        &[
            "usage limit",
            "usage_limit",
            "quota will reset",
            "daily quota",
            "quota_exhausted",
            "weekly limit",
            "hour limit",
            "exhausted your capacity",
        ],
    ),
    (
        Cause::Credit,
        &[
            "credit balance",
            "insufficient credit",
            "insufficient balance",
            "out of credit",
            "insufficient_quota",
            "spend limit",
            "payment required",
        ],
    ),
    (
        Cause::Quota,
        &["quota exceeded", "quota exhausted", "quota_exceeded"],
    ),
    (
        Cause::RateLimit,
        &[
            "rate limit",
            "rate_limit",
            "rate-limit",
            "too many requests",
            "resource_exhausted",
        ],
    ),
    (
        Cause::Overloaded,
        &["overloaded", "service unavailable", "at capacity"],
    ),
    (
        Cause::Auth,
        &[
            "authentication",
            "unauthorized",
            "invalid api key",
            "invalid x-api-key",
            "api key is invalid",
            "no api key",
            "not logged in",
            "login has expired",
        ],
    ),
    (
        Cause::Model,
        &[
            "model not found",
            "model_not_found",
            "unknown model",
            "invalid model",
        ],
    ),
];
const NETWORK_PHRASES: [&str; 10] = [
    "econnrefused",
    "econnreset",
    "enotfound",
    "etimedout",
    "fetch failed",
    "connection error",
    "connection refused",
    "connection reset",
    "network error",
    "unable to connect",
];
/// What stands before a delay in a provider's message.
const BEFORE_A_DELAY: [&str; 6] = [
    "reset after ",
    "resets in ",
    "try again in ",
    "retry in ",
    "retry after ",
    "retrying in ",
];

impl Cause {
    pub(crate) fn wire_name(self) -> &'static str {
        match self {
            Self::RateLimit => "rate_limit",
            Self::Quota => "quota",
            Self::Credit => "credit",
            Self::Auth => "auth",
            Self::Overloaded => "overloaded",
            Self::Context => "context",
            Self::Network => "network",
            Self::Model => "model",
        }
    }

    /// What an HTTP status alone says.
    pub fn of_status(status: u16) -> Option<Self> {
        match status {
            401 => Some(Self::Auth),
            402 => Some(Self::Credit),
            413 => Some(Self::Context),
            429 => Some(Self::RateLimit),
            503 | 529 => Some(Self::Overloaded),
            _ => None,
        }
    }

    /// What a provider's error message says, in its words or by a status in it.
    pub fn of_error(message: &str) -> Option<Self> {
        let message = message.to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if let Some((cause, _)) = PHRASES.iter().find(|(_, phrases)| mentions(phrases)) {
            return Some(*cause);
        }
        status_in(&message).or(mentions(&NETWORK_PHRASES).then_some(Self::Network))
    }
}

/// A number counts as a status at the start, or after a word that announces one. Elsewhere it may
/// be a line of a stack trace.
fn status_in(message: &str) -> Option<Cause> {
    let mut previous = "status";
    for word in message
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if ["status", "http", "code", "error", "statuscode"].contains(&previous)
            && let Some(cause) = word.parse().ok().and_then(Cause::of_status)
        {
            return Some(cause);
        }
        previous = word;
    }
    None
}

/// The delay in milliseconds that a provider's message names, as in `try again in 1h 20m`.
pub fn delay_in(message: &str) -> Option<u64> {
    let message = message.to_lowercase();
    let mut rest = BEFORE_A_DELAY
        .iter()
        .find_map(|words| Some(message.split_once(words)?.1))?;
    let mut total = None;
    while let Some((millis, after)) = one_amount(rest.trim_start_matches([' ', ',', '~'])) {
        total = Some(millis.saturating_add(total.unwrap_or(0)));
        rest = after;
    }
    total
}

fn one_amount(text: &str) -> Option<(u64, &str)> {
    let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
    let rest = rest.trim_start();
    let (unit, rest) = rest.split_at(
        rest.find(|c: char| !c.is_ascii_alphabetic())
            .unwrap_or(rest.len()),
    );
    let millis_in_unit = match unit {
        "ms" => 1.0,
        "s" | "sec" | "secs" | "second" | "seconds" => 1e3,
        "m" | "min" | "mins" | "minute" | "minutes" => 60e3,
        "h" | "hour" | "hours" => 3_600e3,
        "d" | "day" | "days" => 86_400e3,
        _ => return None,
    };
    Some(((number.parse::<f64>().ok()? * millis_in_unit) as u64, rest))
}

#[test]
fn a_providers_words_give_the_cause_and_the_delay() {
    for (message, cause, delay) in [
        (
            "429 {\"type\":\"rate_limit_error\"} Try again in 1.5s.",
            Some(Cause::RateLimit),
            Some(1500),
        ),
        (
            "You have exhausted your capacity. Your quota will reset after 2h5m.",
            Some(Cause::Quota),
            Some(7_500_000),
        ),
        ("[API Error: 401 no]", Some(Cause::Auth), None),
        ("Your credit balance is too low", Some(Cause::Credit), None),
        ("TypeError at main.js:429:3", None, None),
    ] {
        assert_eq!(
            (Cause::of_error(message), delay_in(message)),
            (cause, delay),
            "{message}"
        );
    }
}
