//! OpenClaw's log line for a failed request to the model.
//!
//! Only this line has the provider's own words. The result has OpenClaw's summary of them, which
//! can mislead: it calls a cut stream a timeout.

pub struct FailedRequest {
    summary: String,
    provider_words: String,
}

impl FailedRequest {
    pub fn parse(line: &str) -> Option<Self> {
        let (_, fields) = line.split_once("embedded run agent end: ")?;
        let (_, error) = fields.split_once(" error=")?;
        let (summary, provider_words) = error.split_once(" rawError=").unwrap_or((error, ""));
        Some(Self {
            summary: summary.trim().into(),
            provider_words: provider_words.trim().into(),
        })
    }

    pub fn notice(&self) -> String {
        self.explain(&self.summary)
    }

    /// Adds the provider's words to an error that is about this request.
    pub fn explain(&self, error: &str) -> String {
        if error.contains(&self.summary) && !error.contains(&self.provider_words) {
            format!("{error} ({})", self.provider_words)
        } else {
            error.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_notice_of_a_rate_limit_names_it() {
        let log = include_str!("../cases/recordings/rate-limit.stderr.txt");
        let request = log.lines().find_map(FailedRequest::parse).unwrap();
        let notice = request.notice();
        assert!(notice.contains("rate limit") && notice.ends_with("(429 mock failure 429)"));
    }
}
