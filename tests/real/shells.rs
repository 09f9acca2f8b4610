//! Completions, by the Tab key in real shells.

use crate::support::terminal::Terminal;
use crate::support::*;

/// What is typed before Tab, and the line that it becomes.
const CASES: [(&str, &str); 10] = [
    ("session res", "session resume"),
    ("bee run --worktr", "bee run --worktree"),
    ("bee run gree", "bee run greeter"),
    ("bee plan -b x --yolo bui", "bee plan -b x --yolo builder"),
    (
        "bee run greeter --profile car",
        "bee run greeter --profile careful",
    ),
    ("--profile=car", "--profile=careful"),
    ("exec antig", "exec antigravity"),
    ("trail diff odd", "trail diff odd $(touch ran) name"),
    (
        "task retry --trace planned --task fir",
        "task retry --trace planned --task first",
    ),
    ("session show 0", "session show ID"),
];

/// A `paseka` that writes down its words stands in once the line is entered.
fn completes(shell: &[&str], setup: &str) {
    let colony = Colony::copy_of("examples/hello")
        .with_tools()
        .env("TERM", "xterm");
    let outcome = colony
        .run_with("bee run greeter --json --trace", &["odd $(touch ran) name"])
        .ok()
        .last();
    colony
        .run("task create --trace planned --task first --bee greeter -b task")
        .ok();
    let real = binary();
    std::fs::remove_file(colony.outside("bin/paseka")).unwrap();
    let recorder = format!(
        r#"case $1 in __complete|completions) exec '{}' "$@";; esac; echo "$*" >> ~/lines"#,
        real.display()
    );
    let mut colony = colony.program("paseka", &recorder);

    colony.binary = shell[0].into();
    let terminal = Terminal::open(&colony, "", &shell[1..]);
    terminal.types(&format!("{setup}; paseka ready\n"));
    let entered = |count: usize| {
        let lines = std::fs::read_to_string(colony.home.join("lines")).unwrap_or_default();
        lines.lines().nth(count).map(String::from)
    };
    eventually("the shell", || entered(0));
    for (number, (typed, expected)) in CASES.into_iter().enumerate() {
        terminal.types(&format!("paseka {typed}\t\n"));
        let expected = expected.replace("ID", text(&outcome["agentId"]));
        assert_eq!(eventually(typed, || entered(number + 1)), expected);
    }
    assert!(!colony.has("ran"));
}

#[test]
#[ignore = "needs bash"]
fn bash() {
    completes(
        &["bash", "--norc", "-i"],
        "source <(paseka completions bash)",
    );
}

#[test]
#[ignore = "needs zsh"]
fn zsh() {
    completes(
        &["zsh", "--no-rcs", "-i"],
        "autoload -U compinit; compinit -u; source <(paseka completions zsh)",
    );
}

#[test]
#[ignore = "needs fish"]
fn fish() {
    completes(
        &["fish", "--no-config", "-i"],
        "paseka completions fish | source",
    );
}
