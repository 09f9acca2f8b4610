//! Large records. The page holds only a bounded part of each, and all of it can be reached.

use serde_json::json;

use super::driver::Browser;
use crate::support::*;

#[track_caller]
fn assert_bounded(browser: &Browser) {
    let elements = browser.eval("document.querySelectorAll('*').length");
    let characters = browser.eval("document.body.textContent.length");
    assert!(
        elements.as_u64().unwrap() < 10_000 && characters.as_u64().unwrap() < 1_000_000,
        "{elements} {characters}"
    );
}

#[test]
#[ignore = "needs Chromium"]
fn a_transcript_of_50_mb_and_a_diff_of_5000_files_can_be_read_through() {
    let colony = Colony::new()
        .shell_bee("s", "worktree: true")
        .with_tools()
        .committed();
    let code = "mkdir many; for n in $(seq 5000); do echo \"line $n\" > many/$n.txt; done; seq 200000 > long.txt";
    let outcome = colony
        .run_with("bee run s --trace t --json -b", &[code])
        .ok()
        .last();
    let say = |content: String| {
        format!(
            "{}\n",
            json!({"type": "text", "content": content, "newParagraph": true})
        )
    };
    let mut transcript = say("x".repeat(20 << 20));
    transcript.extend(
        (1..=30_000).map(|number| say(format!("Message {number}. {}", "word ".repeat(200)))),
    );
    colony.write(
        format!("{}/messages.ndjson", text(&outcome["runDir"])),
        transcript,
    );

    let browser = Browser::open(&colony, &format!("/runs/{}", text(&outcome["agentId"])));
    browser.shows(".messages", "Message 30000.");
    browser.shows("[aria-label=Changes]", "5,001 files");
    assert_bounded(&browser);
    browser.press("Start");
    browser.shows(".messages", "This message is cut");
    assert_bounded(&browser);
    browser.press("Later");
    browser.reload();
    browser.shows(".messages", "Message 1.");

    browser.go("/traces/t");
    browser.press("Show more lines");
    browser.shows(".diff", "1100");
    browser.press("Last");
    browser.shows(".diff", "line 999");
    browser.fill("[aria-label='Filter files']", "4321");
    browser.shows(".diff", "line 4321");
    assert_bounded(&browser);
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn a_run_from_the_end_of_a_long_list_opens_in_view() {
    let colony = Colony::new().shell_bee("s", "").with_tools();
    colony.run_with("bee run s -b", &["echo oldest"]).ok();
    colony.copy_run(&colony.run("bee run s -b true --json").ok().last(), 148);
    let browser = Browser::open(&colony, "/runs");
    browser.press("Last");
    browser.press("echo oldest");
    browser.shows("h1", "echo oldest");
    assert_eq!(browser.eval("scrollY"), 0);
    browser.eval("history.back()");
    browser.shows(".pager", "Page 3 of 3");
    browser.fill("[type=search]", "OLDEST");
    browser.shows(".total", "1 run");
}
