//! Settings, and starting and stopping a run.

use serde_json::json;

use super::driver::Browser;
use crate::support::*;

fn hello(agent: &str) -> Colony {
    Colony::copy_of("examples/hello")
        .file(".paseka/prompts/builder-intent-bugfix.md", "Mend it.")
        .with_tools()
        .stand_in("claude", agent)
}

#[test]
#[ignore = "needs Chromium"]
fn choices_outlast_a_reload_and_a_double_click_starts_one_run() {
    let colony = hello(
        "trap '' TERM INT; next; say 'First **message**.'; say 'Second.'; uses 1 4321; sleep 600",
    );
    colony
        .sh("echo 'intents: [bugfix, feature]' >> .paseka/bees/builder.yaml")
        .ok();
    // This is how version 1.0 wrote a bee's address.
    let browser = Browser::open(&colony, "builder");
    browser.choose("intent", "bugfix");
    browser.choose("profile", "careful");
    browser.fill("textarea", "A task");
    browser.reload();
    browser.shows("main", "--permission-mode plan");
    assert_eq!(
        browser.eval("document.querySelector('[name=intent]').value"),
        "bugfix"
    );
    browser.photograph("bee");

    browser.press("Runs");
    browser.press("Bees");
    browser.shows("main", "--permission-mode plan");
    browser.double_click("Start run");
    browser.shows(".messages strong", "message");
    browser.reload();
    browser.shows("[aria-label='Usage so far']", "4,321");
    browser.shows(".messages", "First message.\n\nSecond.");
    has_all(
        &colony.start_of_agent(1),
        &["--permission-mode plan", "A task"],
    );
    assert_eq!(colony.sessions("").len(), 1);

    browser.press("Stop");
    assert_ne!(browser.text("h1 .chip"), "running");
    browser.shows("h1", "cancelled");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_follows_the_files_and_keeps_the_focus() {
    let colony = hello("");
    let browser = Browser::open(&colony, "/bees/builder");
    browser.shows(".settings", "claude-sonnet-4-6");
    browser.tab_to("Check the agent");
    colony
        .sh("sed -i 's/model: high/model: another-model/' .paseka/bees/builder.yaml")
        .ok();
    colony.run("bee run greeter").ok();
    browser.shows(".settings", "another-model");
    assert_eq!(browser.focused(), "Check the agent");

    let manifest = colony.read(".paseka/colony.yaml");
    colony.write(".paseka/colony.yaml", "slug: [");
    browser.shows("main > .problem", "colony.yaml");
    browser.reload();
    browser.shows("main > .problem", "colony.yaml");
    colony.write(".paseka/colony.yaml", manifest);
    browser.shows(".settings", "another-model");
    eventually("the error to go", || {
        browser.text(".problem").is_empty().then_some(())
    });
}

#[test]
#[ignore = "needs Chromium"]
fn an_address_without_the_token_asks_for_it_and_then_opens() {
    let colony = hello("");
    let outcome = colony.outcome("greeter");
    let browser = Browser::open(&colony, &format!("/runs/{}", text(&outcome["agentId"])));
    browser.shows("h1", "completed");
    assert_eq!(browser.eval("location.search"), json!(""));
    browser.eval("localStorage.clear()");
    browser.reload();
    browser.fill("input", &browser.console.url);
    browser.press("Open");
    browser.shows("h1", "completed");
}
