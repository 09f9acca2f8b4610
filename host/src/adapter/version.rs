//! An agent's version, and how to find it in what `--version` prints.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::text;

/// Words that show a line to be a version manager's, a runtime's or an update notice.
const NOISE: [&str; 19] = [
    "node",
    "nodejs",
    "npm",
    "pnpm",
    "nvm",
    "fnm",
    "volta",
    "mise",
    "asdf",
    "bun",
    "python",
    "using",
    "installing",
    "update",
    "upgrade",
    "available",
    "latest",
    "warn",
    "warning",
];

/// Three numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Version(pub [u64; 3]);

impl Version {
    /// Every `N.N.N` in a text.
    pub fn all_in(text: &str) -> impl Iterator<Item = Self> {
        let is_separator = |c: char| !c.is_ascii_digit() && c != '.';
        text.split(is_separator)
            .filter_map(Self::from_dotted_numbers)
    }

    /// The version of the program with this name, in what it printed. Shims print the versions of
    /// other things before it, and the program itself may print more after it.
    pub fn of_program(name: &str, output: &str) -> Option<Self> {
        let lines: Vec<(&str, Self)> = output
            .lines()
            .filter_map(|line| Some((line.trim(), Self::all_in(line).next()?)))
            .collect();
        let plausible = || lines.iter().filter(|(line, _)| !is_noise(line));

        let names_it = plausible().find(|(line, _)| has_word(line, name));
        let starts_with_it = plausible().rfind(|(line, version)| {
            line.trim_start_matches('v')
                .starts_with(&version.to_string())
        });
        let best = names_it.or(starts_with_it).or(plausible().next());
        best.or(lines.last()).map(|(_, version)| *version)
    }

    fn from_dotted_numbers(word: &str) -> Option<Self> {
        let mut parts = word.trim_start_matches('.').split('.');
        let major = parts.next()?.parse().ok()?;
        let minor = parts.next()?.parse().ok()?;
        let patch = parts.next()?.parse().ok()?;
        Some(Self([major, minor, patch]))
    }

    pub fn satisfies(self, range: &semver::VersionReq) -> bool {
        range.matches(&semver::Version::new(self.0[0], self.0[1], self.0[2]))
    }
}

/// Only what comes before the version counts, unless the line goes on to announce it.
fn is_noise(line: &str) -> bool {
    let before_the_first_dot = line.split('.').next().unwrap_or(line);
    let is_an_announcement = has_word(line, "available") && !line.contains('(');
    is_an_announcement
        || NOISE
            .iter()
            .any(|word| has_word(before_the_first_dot, word))
}

fn has_word(line: &str, word: &str) -> bool {
    let mut words = line.split(|c: char| !c.is_ascii_alphanumeric());
    words.any(|own| own.eq_ignore_ascii_case(word))
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0[0], self.0[1], self.0[2])
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(version: String) -> Result<Self, String> {
        let found = Self::all_in(&version).next();
        found.ok_or_else(|| {
            format!(
                "`{}` is not a version of the form 1.2.3",
                text::clip(&version, 60)
            )
        })
    }
}

#[test]
fn the_programs_own_version_is_told_from_those_around_it() {
    for output in [
        "1.19.5\n",
        "Using node v22.19.0\n1.19.5\n",
        "Now using node v22.19.0 (npm v10.9.3)\r\nv1.19.5\r\n",
        "v22.19.0\n1.19.5",
        "mise tool@2.0.0 installed\ntool-cli 1.19.5",
        "some-shim 0.4.1\n1.19.5 (Tool Code)",
        "Tool Agent v1.19.5 (2026.7.20)\nPython: 3.11.7\nSome SDK: 2.24.0",
        "1.19.5\nA new version of tool, 2.0.3, is available",
        "Update 2.0.3 is out\nVersion: 1.19.5 (node 22.1.0)",
    ] {
        assert_eq!(
            Version::of_program("tool", output),
            Some(Version([1, 19, 5])),
            "{output}"
        );
    }
    assert_eq!(Version::of_program("tool", "1.2"), None);
}
