//! The real claude, against the mock model, from the page.

use super::driver::Browser;
use crate::real::mock_setup::{CLAUDE, Setup};

#[test]
#[ignore = "needs Chromium and claude"]
fn a_real_agent_is_started_steered_and_merged() {
    let setup = Setup::new(
        CLAUDE,
        "shell",
        "echo made > made.txt; until [ -e ~/go ]; do sleep 0.1; done",
    );
    let colony = &setup.colony;
    colony.write(".paseka/bees/b.yaml", "adapter: claude\nworktree: true\nchecks: test -f made.txt\nparams: {model: claude-sonnet-4-6, yolo: true}");
    let browser = Browser::open(colony, "/bees/b");
    browser.click("label", "Let me steer it");
    browser.fill("textarea", "Make a file");
    browser.press("Start run");

    browser.shows(".messages summary", "echo made");
    browser.fill("textarea", "Mind the gap");
    browser.photograph("live");
    browser.press("Send");
    browser.shows(".steering", "Mind the gap");
    colony.write(colony.home.join("go"), "");
    browser.shows("h1", "completed");
    browser.shows("[aria-label=Usage]", "$0.0");
    assert!(setup.model_saw(&["Mind the gap"]));

    browser.press("Open the trace");
    browser.shows(".diff", "made");
    browser.press("Merge");
    browser.press("Merge");
    browser.shows(".notice", "after 1 check");
    assert_eq!(colony.read("made.txt"), "made\n");
    browser.assert_no_errors();
}
