//! The one rule for what is a secret. `docs/security.md` states it for users.
//!
//! A credential and a referenced variable are secrets because of what they are for. All else is
//! judged here, by its name and its looks.

/// What the last word of a name ends with if the value is a credential, as in `PGPASSWORD`.
const CREDENTIAL_WORDS: [&str; 10] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "CREDENTIALS",
    "AUTHORIZATION",
    "APIKEY",
    "COOKIE",
];
/// Words that often name a credential, and often do not, as in `SORT_KEY`.
const DOUBTFUL_WORDS: [&str; 6] = ["KEY", "KEYS", "AUTH", "PAT", "PASS", "PWD"];
/// Before `KEY`, these leave no doubt.
const KINDS_OF_KEY: [&str; 4] = ["API", "SECRET", "ACCESS", "PRIVATE"];
/// Settings that are passed on by reference, and that any project's files are full of.
const COMMON_SETTINGS: [&str; 7] = [
    "production",
    "development",
    "localhost",
    "127.0.0.1",
    "disabled",
    "required",
    "optional",
];
/// What stands before the token in an `Authorization` header.
const SCHEMES: [&str; 3] = ["bearer", "basic", "token"];

/// Letters alone pass for words up to this length.
const LONGEST_WORDS: usize = 15;
const SHORTEST_TOKEN: usize = 20;

/// How strongly a name says that its value is a secret.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Name {
    Ordinary,
    /// It has such a word, but not at its end: `SECRET_KEY_BASE`, and also `TOKEN_LIMIT`.
    Mentions,
    /// It ends in a word such as `KEY`.
    Suggests,
    /// It ends in a word such as `PASSWORD`.
    Credential,
}

impl Name {
    pub fn of(name: &str) -> Self {
        let words = words_of(name);
        let is_credential = |word: &String| CREDENTIAL_WORDS.iter().any(|end| word.ends_with(end));
        let is_doubtful = |word: &String| DOUBTFUL_WORDS.contains(&word.as_str());
        match words.as_slice() {
            [.., last] if is_credential(last) => Self::Credential,
            [.., kind, last] if last == "KEY" && KINDS_OF_KEY.contains(&kind.as_str()) => {
                Self::Credential
            }
            [.., last] if is_doubtful(last) || last.ends_with("KEY") => Self::Suggests,
            _ if words
                .iter()
                .any(|word| is_credential(word) || is_doubtful(word)) =>
            {
                Self::Mentions
            }
            _ => Self::Ordinary,
        }
    }
}

/// In upper case. Symbols part the words, and so does a capital after a small letter.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_a_small_letter = false;
    for c in name.chars() {
        if follows_a_small_letter && c.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(c.to_ascii_uppercase());
        follows_a_small_letter = c.is_lowercase();
    }
    let words = spaced.split(|c: char| !c.is_ascii_alphabetic());
    words
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// Whether a value stays unmasked even though a colony passes it on by reference.
pub fn is_plain_setting(value: &str) -> bool {
    is_path(value) || COMMON_SETTINGS.contains(&value)
}

/// Whether the name and the value both look like a secret.
pub fn both_look_secret(name: &str, value: &str) -> bool {
    if is_path(value) || is_url(value) {
        return false;
    }
    match Name::of(name) {
        Name::Ordinary => false,
        Name::Mentions => is_random(value) || mixes_letters_and_digits(value, 12),
        Name::Suggests | Name::Credential => !is_ordinary_words(value),
    }
}

/// Whether a config gives this value as a credential. Then even a plain word is one.
pub fn is_named_credential(name: &str, value: &str) -> bool {
    let is_named = match Name::of(name) {
        Name::Credential => true,
        // A bare `key` or a `DB_PASS` is one, and a `SORT_KEY` is not.
        Name::Suggests => {
            !matches!(words_of(name).as_slice(), [_, .., last] if last.contains("KEY"))
        }
        Name::Mentions | Name::Ordinary => false,
    };
    (is_named && !is_plain_setting(value) && !is_url(value)) || both_look_secret(name, value)
}

/// The token of `Bearer TOKEN`, which an agent may print by itself.
pub fn token_after_scheme(value: &str) -> Option<&str> {
    let (scheme, token) = value.trim().split_once(' ')?;
    let is_scheme = SCHEMES
        .iter()
        .any(|known| known.eq_ignore_ascii_case(scheme));
    is_scheme.then(|| token.trim())
}

/// The secret parts of the URLs in a text: logins, and values of the query such as `?token=`.
pub fn secrets_of_urls(text: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for after_scheme in text.split("://").skip(1) {
        let url = after_scheme.split_whitespace().next().unwrap_or_default();
        let authority = url.split(['/', '?', '#']).next().unwrap_or_default();
        if let Some((login, _host)) = authority.rsplit_once('@') {
            found.extend(secrets_of_login(login));
        }
        let query = url.split(['?', '&', '#', ';']).skip(1);
        for (name, value) in query.filter_map(|part| part.split_once('=')) {
            if is_named_credential(name, value) {
                found.push(value);
            }
        }
    }
    found
}

/// A password that is an ordinary word is masked only beside its user, as in `postgres:postgres`.
fn secrets_of_login(login: &str) -> Vec<&str> {
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let mut found = Vec::new();
    if !password.is_empty() {
        let stands_out = password.len() >= super::SHORTEST && !is_one_word(password);
        found.push(if stands_out { password } else { login });
    }
    if is_random(user) {
        found.push(user);
    }
    found
}

/// The long random tokens in a text that is no path.
pub fn random_tokens(text: &str) -> Vec<&str> {
    let is_in_a_token = |c: char| c.is_ascii_alphanumeric() || "-_.+".contains(c);
    let is_in_base64 = |c: char| c.is_ascii_alphanumeric() || "+/".contains(c);
    if is_path(text) {
        return Vec::new();
    }
    if text.trim_end_matches('=').chars().all(is_in_base64) && is_random(text) {
        return vec![text];
    }
    let words = text.split(|c| !is_in_a_token(c));
    words.filter(|word| is_random(word)).collect()
}

/// Base64 may start with a slash too, but hardly with a plain word after it.
fn is_path(value: &str) -> bool {
    if ["~/", "./", "../"]
        .iter()
        .any(|start| value.starts_with(start))
    {
        return true;
    }
    let Some(below_root) = value.strip_prefix('/') else {
        return false;
    };
    let first_folder = below_root.split('/').next().unwrap_or_default();
    is_ordinary_words(first_folder) && !value.contains("://")
}

fn is_url(value: &str) -> bool {
    let scheme = value.split_once("://").map(|(scheme, _)| scheme);
    scheme.is_some_and(|scheme| {
        scheme
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '+')
    })
}

/// Short text such as `production`, `created_at` or `Jane Doe`.
fn is_ordinary_words(value: &str) -> bool {
    let mut words = value.split(['_', '-', '.', ' ']);
    value.len() <= LONGEST_WORDS && words.all(is_one_word)
}

/// Letters in one case, or with only a first capital.
fn is_one_word(word: &str) -> bool {
    let is_small = word.chars().skip(1).all(char::is_lowercase);
    let is_capital = word.chars().all(char::is_uppercase);
    word.len() <= LONGEST_WORDS && word.chars().all(char::is_alphabetic) && (is_small || is_capital)
}

/// Whether it is long, and reads as no words, version or date would.
fn is_random(word: &str) -> bool {
    if word.len() < SHORTEST_TOKEN || word.contains(char::is_whitespace) {
        return false;
    }
    let is_hex = word.len() >= 32 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let has_a_long_run = runs_of(word).any(|run| run.len() >= 32);
    let changes_often = changes_of_class(word) * 5 >= word.len();
    is_hex || has_a_long_run || changes_often || mixes_letters_and_digits(word, 16)
}

/// Whether an unbroken run of at least this length has both.
fn mixes_letters_and_digits(text: &str, length: usize) -> bool {
    runs_of(text).any(|run| {
        run.len() >= length && run.contains(char::is_numeric) && run.contains(char::is_alphabetic)
    })
}

fn runs_of(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric())
}

/// How often a letter and a digit are neighbours, or a capital follows a small letter.
fn changes_of_class(word: &str) -> usize {
    let is_change = |pair: &&[u8]| {
        let (left, right) = (pair[0], pair[1]);
        let is_within_a_run = left.is_ascii_alphanumeric() && right.is_ascii_alphanumeric();
        let crosses_to_digits = left.is_ascii_digit() != right.is_ascii_digit();
        let rises = left.is_ascii_lowercase() && right.is_ascii_uppercase();
        is_within_a_run && (crosses_to_digits || rises)
    };
    word.as_bytes().windows(2).filter(is_change).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn an_inherited_variable_needs_both_the_name_and_the_value_of_a_secret() {
        for (name, value) in [
            ("GITHUB_TOKEN", "ghp_0123456789abcdefghij"),
            ("AWS_SECRET_ACCESS_KEY", "/x9KfEMI/K7MDENG/bPxRfiCYzz"),
            ("AWS_ACCESS_KEY_ID", "AKIA0A1B2C3D4E5F"),
            ("PGPASSWORD", "hunter2!!"),
            ("npm_config_authToken", "correct-horse-battery"),
            ("DEPLOY_KEY", "-----BEGIN KEY-----\nabc\n-----END KEY-----"),
        ] {
            assert!(both_look_secret(name, value), "{name}");
        }
        for (name, value) in [
            ("SSH_AUTH_SOCK", "/tmp/ssh-a1B2c3D4e5F6/agent.4242"),
            (
                "GOOGLE_APPLICATION_CREDENTIALS",
                "/home/me/key-0a1b2c3d4e5f.json",
            ),
            ("GIT_AUTHOR_EMAIL", "someone1@colony.example"),
            ("GITHUB_SHA", "0a1b2c3d4e5f60718293a4b5c6d7e8f901234567"),
            ("MAX_TOKENS", "10000000"),
            ("TOKEN_URL", "https://login.example/oauth2/token"),
            ("AUTH_STRATEGY", "client_credentials"),
            ("SORT_KEY", "created_at"),
            ("POSTGRES_PASSWORD", "postgres"),
        ] {
            assert!(!both_look_secret(name, value), "{name}");
        }
    }

    #[test]
    fn a_url_gives_up_its_login_and_the_secrets_of_its_query() {
        for (url, secrets) in [
            ("postgres://app:s3cr3t-pw@db.example/app", vec!["s3cr3t-pw"]),
            (
                "postgres://postgres:postgres@db.example",
                vec!["postgres:postgres"],
            ),
            ("redis://:p@ss-w0rd@cache.example", vec!["p@ss-w0rd"]),
            (
                "https://a1B2c3D4e5F6g7H8i9J0@git.example/x",
                vec!["a1B2c3D4e5F6g7H8i9J0"],
            ),
            (
                "https://mcp.example/v1?page=2&api_key=swordfish",
                vec!["swordfish"],
            ),
            ("ssh://git@git.example:22/a@b", vec![]),
            ("https://docs.example:8443/@scope/name", vec![]),
        ] {
            assert_eq!(secrets_of_urls(url), secrets, "{url}");
        }
    }

    #[test]
    fn names_versions_and_paths_are_not_random() {
        for text in [
            "@modelcontextprotocol/server-filesystem@2025.8.21",
            "model-large-4-5-20250929",
            "getUserAccountSettings",
            "application/vnd.api+json; charset=utf-8",
            "https://mcp.docs.example/v1/streamable",
            "/var/folders/a1/b2c3d4e5f6g7h8i9j0k1l2m3n4/T",
            "packages/server/src/handlers/index",
        ] {
            assert_eq!(random_tokens(text), [""; 0], "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn a_token_of_a_usual_shape_is_found_wherever_it_stands(
            token in "[0-9a-f]{32}|[a-z]{2,4}[-_][A-Za-z0-9]{32,48}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
            before in "|--id=|https://hooks\\.example/services/|Bearer ",
        ) {
            let text = format!("{before}{token}");
            prop_assert_eq!(random_tokens(&text), [token.as_str()]);
        }
    }
}
