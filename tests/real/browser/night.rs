//! A morning's review of a night's work.

use super::driver::{Browser, DOWN, ENTER, ESCAPE};
use crate::support::*;

const AGENT: &str = r#"next; prompt=$(cat ~/prompt$n)
case $prompt in
*'A person has reviewed'*) sed -i 's/"ok"/"healthy"/' src/health.ts; say 'The route now answers `healthy`.'; costs 0.12;;
*'health route'*) say 'I will add the route, and then register it.'; tool
    printf 'import type { Route } from "./server";\n\n// Load balancers ask this every few seconds.\nexport const health: Route = () => {\n  return { status: 200, body: "ok" };\n};\n' > src/health.ts
    sed -i 's/\[home\]/[home, health]/' src/server.ts; costs 0.84;;
*'date parser'*) echo 'BROKEN' > src/dates.ts; costs 1.31;;
*'the guide'*) echo '# Guide' > GUIDE.md; costs 0.22;;
*'faster'*) case "$*" in *small*) echo 'let a = 1;' > src/fast.ts; costs 0.09;; *) echo 'const a = 2;' > src/fast.ts; costs 0.73;; esac;;
esac"#;

fn night() -> Colony {
    let colony = Colony::new()
        .manifest("budgets: {day: {usd: 10}, trace: {usd: 2}}")
        .bee("builder", "adapter: claude\nworktree: true\nchecks: sh check.sh\nparams: {model: large}")
        .bee("writer", "adapter: claude\nworktree: true\nparams: {model: small}")
        .file(".paseka/profiles/small.yaml", "params: {model: small}")
        .file(".paseka/profiles/large.yaml", "params: {model: large}")
        .file("check.sh", "if grep -rn BROKEN src; then echo '1 test failed'; exit 1; fi; echo '12 tests passed'")
        .file("src/server.ts", "export type Route = () => { status: number; body: string };\n\nexport const routes: Route[] = [home];\n")
        .with_tools()
        .stand_in("claude", AGENT)
        .committed();
    for (flags, body) in [
        ("--trace health --bee builder", "Add a health route"),
        (
            "--trace dates --task parser --bee builder",
            "Rewrite the date parser",
        ),
        (
            "--trace dates --depends-on parser --bee writer",
            "Describe the new date formats",
        ),
        (
            "--trace guide --bee writer --review required",
            "Start the guide for operators",
        ),
    ] {
        colony
            .run_with(&format!("task create --autorun {flags} --body"), &[body])
            .ok();
    }
    colony.run("run --until-idle --concurrency 1").exits(1);
    colony
}

#[test]
#[ignore = "needs Chromium"]
fn work_is_commented_on_by_keyboard_sent_back_and_merged() {
    let colony = night();
    let browser = Browser::open(&colony, "");
    browser.shows("[aria-label='Needs you']", "Rewrite the date parser");
    browser.shows("[aria-label=Waiting]", "which is failed");
    browser.shows(".figures", "$2.37");
    browser.photograph("overview");

    browser.tab_to("Add a health route");
    browser.keys(ENTER);
    browser.shows(".diff .token.keyword", "export");
    browser.tab_to("Comment on line 1");
    browser.keys(&[&DOWN.repeat(4), ENTER, "Say healthy", ESCAPE].concat());
    assert_eq!(browser.focused(), "Comment on line 5");
    browser.reload();
    browser.shows(".diff", "Remove");
    browser.photograph("trace");
    browser.tab_to("Send the work back");
    browser.keys(ENTER);
    browser.tab_to("Send back");
    browser.keys(ENTER);
    browser.shows("main", "no reactor is running");

    colony.run("run --until-idle").ok();
    has_all(
        &colony.start_of_agent(4),
        &["src/health.ts:5", "Say healthy"],
    );
    browser.shows("main", "since this diff was read");
    browser.press("Merge");
    browser.press("Merge");
    browser.shows("dialog", "the trace has changed");
    browser.photograph("dialog");
    browser.press("Show the new diff");
    browser.shows(".diff", "healthy");
    browser.press("Merge");
    browser.press("Merge");
    browser.shows(".notice", "Merged into main");
    has_all(&colony.read("src/health.ts"), &["healthy"]);
    browser.shows("h1", "merged");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn failures_are_read_and_tasks_and_traces_are_seen_to() {
    let colony = night();
    colony
        .sh("git init -q --bare ../remote.git; git remote add origin ../remote.git")
        .ok();
    let colony = colony.machine(
        "config.yaml",
        "forge: {command: [echo, 'https://forge.example/pull/7']}",
    );
    let browser = Browser::open(&colony, "/runs");
    browser.shows("main", "3 runs");
    browser.photograph("runs");
    browser.choose("status", "failed");
    browser.reload();
    browser.shows(".total", "1 run");
    browser.press("Rewrite the date parser");
    browser.shows(".attempts pre", "1 test failed");
    browser.shows(".diff", "BROKEN");
    browser.photograph("run");

    browser.press("Tasks");
    browser.shows("main", "Retry");
    browser.photograph("tasks");
    browser.press("Retry");
    browser.shows("tbody", "ready");
    browser.press("Add a task");
    browser.fill("textarea", "A task from the page");
    browser.press("Add");
    browser.shows("tbody tr:first-child", "A task from the page");
    browser.press("Cancel");
    browser.shows("tbody tr:first-child", "cancelled");

    browser.press("Traces");
    browser.shows("main", "4 traces");
    browser.photograph("traces");
    browser.press("Start the guide");
    browser.press("Approve");
    browser.press("Approve");
    browser.shows(".notice", "approved");
    browser.press("Open a pull request");
    browser.press("Push");
    browser.shows(".facts a", "forge.example/pull/7");

    browser.go("/traces/dates");
    browser.shows("h1", "date parser");
    browser.press("Discard");
    browser.press("Discard");
    browser.shows(".notice", "git branch paseka/dates refs/paseka/discarded/");
    assert!(!colony.has(".paseka/worktrees/dates"));

    let compared = colony
        .run("bee compare builder --profiles large,small -b faster --json")
        .ok()
        .json();
    browser.go(&format!("/traces/{}", text(&compared[0]["traceId"])));
    browser.press("See them side by side");
    browser.shows("[aria-label=small]", "winner");
    browser.shows("[aria-label=large] .diff", "const a = 2;");
    browser.photograph("comparison");
    browser.assert_no_errors();
}

#[test]
#[ignore = "needs Chromium and bubblewrap"]
fn a_trace_shows_the_hosts_that_its_sandbox_refused() {
    let colony = Colony::new()
        .shell_bee("s", "params: {sandbox: true}")
        .with_tools();
    colony
        .run_with(
            "bee run s --trace t -b",
            &["curl -s https://packages.example"],
        )
        .exits(1);
    let browser = Browser::open(&colony, "/traces/t");
    browser.shows("[aria-label=Runs] .warning", "packages.example");
}
