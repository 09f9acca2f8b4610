//! Any bytes, on all three pipes at once.

use serde_json::json;

use crate::support::*;

/// A shell function that prints this many MiB of `x`.
const MEBIBYTES: &str = "xs() { head -c $(($1 * 1048576)) /dev/zero | tr '\\0' x; }; ";

#[test]
fn odd_bytes_give_the_right_result() {
    let code = r#"init; echo noise; echo; echo '{"type":"from-the-future"}'; printf '\377\376 not utf-8\n'
        printf '{"type":"assistant","message":{"content":[{"type":"text","text":"caf\303'; be_read; printf '\251 \377 \\ud83d"}]}}\r\n'
        result done | tr -d '\n'"#;
    let colony = Colony::with_agent(code, "");
    let done = colony.run("bee run b -b task --json").ok();
    assert_eq!(
        (done.said().as_str(), &done.last()["summary"]),
        ("café \u{fffd} \u{fffd}", &json!("done"))
    );
    let logged = std::fs::read(format!("{}/stdout.log", text(&done.last()["runDir"]))).unwrap();
    assert!(memchr::memmem::find(&logged, b"\xff\xfe not utf-8\n").is_some());
}

#[test]
fn a_line_may_have_32_mib_and_no_more() {
    let line = |size| {
        format!(
            r#"{MEBIBYTES}init; printf '{{"type":"other","text":"'; xs {size}; echo '"}}'; result"#
        )
    };
    assert_eq!(
        Colony::with_agent(&line(31), "").outcome("b")["status"],
        "completed"
    );
    let colony = Colony::with_agent(&line(33), "");
    has_all(
        text(&colony.outcome("b")["error"]),
        &["a line of more than 32 MiB"],
    );
    colony.assert_nothing_left();
}

#[test]
fn all_three_pipes_move_at_once() {
    let colony = Colony::with_agent(
        &format!("{MEBIBYTES}init; xs 40 >&2; xs 2; echo; result $(wc -c)"),
        "",
    )
    .file("task", &"long ".repeat(1 << 20));
    let outcome = colony.run("bee run b --body-file task --json").ok().last();
    assert_eq!(
        (
            &outcome["summary"],
            colony.record(&outcome, "stderr.log").len()
        ),
        (&json!((5 << 20).to_string()), 40 << 20)
    );
}

#[test]
fn an_agent_that_never_reads_its_prompt_still_ends() {
    let colony =
        Colony::with_agent("exec 0<&-; init; result", "").file("task", &"long ".repeat(1 << 18));
    assert_eq!(
        colony.run("bee run b --body-file task --json").last()["type"],
        "outcome"
    );
}

#[test]
fn a_prompt_that_looks_like_something_else_stays_text() {
    let colony = Colony::with_agent("cat > $HOME/stdin; init; result", "");
    for prompt in ["--help", "@file", "/clear the cache"] {
        colony.run_with("bee run b -b", &[prompt]).ok();
        let sent = colony.read(colony.home.join("stdin"));
        assert!(
            sent.ends_with(prompt) && !sent.starts_with('/') && !colony.argv().contains(prompt),
            "{sent}"
        );
    }
}

#[test]
fn a_slow_reader_loses_nothing_and_holds_nothing_up() {
    let colony = Colony::with_agent(
        "init; for n in $(seq 5000); do say \"$n and enough words to fill a pipe\"; done; result; touch ended",
        "",
    );
    let done = colony
        .sh("$PASEKA bee run b -b task --json | (while [ ! -e ended ]; do sleep 0.1; done; cat)");
    assert_eq!(
        done.lines()
            .iter()
            .filter(|line| line["type"] == "text")
            .count(),
        5000
    );
    assert_eq!(done.last()["status"], "completed");
}
