//! Matching a command that an agent asks to run against the user's `allow`.

/// By these a shell would run a second command, write a file, or bring in other text.
const SHELL_SYNTAX: [char; 11] = [';', '&', '|', '<', '>', '`', '$', '(', ')', '\n', '\r'];

/// Whether the command is one of `allowed`, with or without further arguments.
pub fn covers(allowed: &[String], command: &str) -> bool {
    let command = command.trim();
    let command = command.strip_suffix(" 2>&1").unwrap_or(command);
    if command.contains(SHELL_SYNTAX) {
        return false;
    }
    let words: Vec<&str> = command.split_ascii_whitespace().collect();
    allowed.iter().any(|rule| {
        let start: Vec<&str> = rule.split_ascii_whitespace().collect();
        !start.is_empty() && words.starts_with(&start)
    })
}

#[test]
fn a_rule_covers_more_arguments_and_no_second_command() {
    let allowed = [String::from("npm test")];
    for command in ["npm test", " npm  test -- 'a b' 2>&1"] {
        assert!(covers(&allowed, command), "{command}");
    }
    for command in [
        "npm tests",
        "npm",
        "npm test; rm a",
        "npm test > a",
        "npm test $(rm a)",
        "npm test\nrm a",
    ] {
        assert!(!covers(&allowed, command), "{command}");
    }
}
