//! The Console's page in headless Chromium, through WebDriver.

use base64::prelude::*;
use serde_json::{Value, json};

use super::free_port;
use crate::support::console::*;
use crate::support::*;

struct Browser {
    session: String,
    _driver: Running,
}

impl Browser {
    fn open(colony: &Colony) -> Self {
        let port = free_port();
        let mut browser = Self {
            session: format!("http://127.0.0.1:{port}/session"),
            _driver: colony.serve("chromedriver", &[&format!("--port={port}")], port),
        };
        let mut args = vec![
            "--headless",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            "--no-first-run",
            "--window-size=1440,1000",
        ];
        // Chromium's own sandbox does not start as root.
        args.extend(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": args}, "timeouts": {"implicit": 60_000}}}}));
        browser.session += &format!("/{}", text(&started["sessionId"]));
        browser
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let (status, mut reply) = answer(
            client()
                .post(format!("{}{path}", self.session))
                .body(body.to_string()),
        );
        assert_eq!(status, 200, "{path}: {reply}");
        reply["value"].take()
    }

    fn act(&self, selector: &str, action: &str, body: Value) {
        let found = self.post(
            "/element",
            json!({"using": "css selector", "value": selector}),
        );
        self.post(
            &format!(
                "/element/{}/{action}",
                text(found.as_object().unwrap().values().next().unwrap())
            ),
            body,
        );
    }

    fn shows(&self, selector: &str, words: &str) {
        let read = json!({"script": "return document.querySelector(arguments[0])?.innerText ?? ''", "args": [selector]});
        eventually(words, || {
            text(&self.post("/execute/sync", read.clone()))
                .contains(words)
                .then_some(())
        });
    }

    /// Saves the page in the target folder, for people to look at.
    fn photograph(&self, scheme: &str) {
        self.post("/goog/cdp/execute", json!({"cmd": "Emulation.setEmulatedMedia", "params": {"features": [{"name": "prefers-color-scheme", "value": scheme}]}}));
        let picture = BASE64_STANDARD
            .decode(text(
                &answer(client().get(format!("{}/screenshot", self.session))).1["value"],
            ))
            .unwrap();
        std::fs::write(
            format!("{}/console-{scheme}.png", env!("CARGO_TARGET_TMPDIR")),
            picture,
        )
        .unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = client().delete(&self.session).send();
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_run_is_started_from_the_page_and_seen_to_finish() {
    let recording = repository().join("adapters/claude/cases/recordings/success.stdout.jsonl");
    let agent = format!(
        "case $(cat) in *markup*) init; say '<img src=x> stays text'; sleep 600;; *) cat '{}';; esac",
        recording.display()
    );
    let colony = Colony::copy_of("examples/hello")
        .with_tools()
        .stand_in("claude", &agent)
        .env("ANTHROPIC_API_KEY", "fake-key");
    colony.run("adapter pin claude").ok();
    let (console, browser) = (Console::start(&colony), Browser::open(&colony));
    browser.post("/url", json!({"url": console.url}));
    browser.act("[data-role=builder]", "click", json!({}));
    browser.act("#profile option:last-child", "click", json!({}));
    browser.shows("#panel", "--permission-mode plan");
    browser.act("#profile option:first-child", "click", json!({}));
    browser.shows("#panel", "--permission-mode acceptEdits");

    browser.act("#body", "value", json!({"text": "Print some markup"}));
    browser.act("#run", "click", json!({}));
    browser.shows("#messages", "<img src=x> stays text");
    browser.act("#stop", "click", json!({}));
    browser.shows("#run-title", "cancelled");

    browser.act("#body", "value", json!({"text": "Write hello.txt"}));
    browser.act("#run", "click", json!({}));
    browser.shows("#runs", "completed");
    browser.shows("#outcome", "$0.00");
    ["light", "dark"]
        .iter()
        .for_each(|scheme| browser.photograph(scheme));
}
