//! Keeping the logins in a repository's settings from a confined agent.

use super::Repository;
use crate::secret::rule::secrets_of_urls;

/// How the keys start whose values may be a login, or give one.
const LOGIN_KEYS: [&str; 4] = ["extraheader", "password", "token", "helper"];

impl Repository {
    /// The repository's file of settings without its logins, if it has any.
    pub fn settings_without_logins(&self) -> Option<String> {
        let settings = std::fs::read_to_string(self.common_dir.join("config")).ok()?;
        let mut cleaned = String::new();
        for line in settings.split_inclusive('\n') {
            let key = line.trim_start().to_ascii_lowercase();
            if LOGIN_KEYS.iter().any(|start| key.starts_with(start)) {
                continue;
            }
            let mut shown = line.to_owned();
            for secret in secrets_of_urls(line) {
                shown = shown.replace(secret, "hidden");
            }
            cleaned += &shown;
        }
        (cleaned != settings).then_some(cleaned)
    }
}
