//! The Console's API and its guards. `real::browser` drives the page.

mod lists;
mod review;
mod runs;

use reqwest::Method;
use serde_json::json;

use crate::support::console::*;
use crate::support::*;

#[test]
fn every_api_request_needs_the_token_and_the_consoles_own_host_and_origin() {
    let colony = Colony::new().script("s", "touch ran", "");
    let console = Console::start(&colony);
    let token = console.url.split_once("token=").unwrap().1;
    let status = |request| answer(request).0;
    assert_eq!(status(console.anonymous(Method::GET, "/api/bees")), 401);
    assert_eq!(
        status(console.anonymous(Method::GET, &format!("/api/bees?token={token}"))),
        401
    );
    assert_eq!(
        status(
            console
                .anonymous(Method::POST, "/api/bees/s/runs")
                .bearer_auth("wrong")
        ),
        401
    );
    assert_eq!(
        status(
            console
                .request(Method::GET, "/api/bees")
                .header("host", "rebound.invalid")
        ),
        403
    );
    assert_eq!(
        status(
            console
                .request(Method::POST, "/api/bees/s/runs")
                .header("origin", "http://other.invalid")
        ),
        403
    );
    assert_eq!(console.get("/api/bees").0, 200);
    let page = console.anonymous(Method::GET, "/").send().unwrap();
    assert!(
        page.headers().contains_key("content-security-policy")
            && !page.text().unwrap().contains(token)
            && !colony.has("ran")
    );
    colony
        .run("console --addr 0.0.0.0:0")
        .refused(&["not a loopback address"]);
}

#[test]
fn the_panel_follows_the_profile_and_probes_without_credentials() {
    let colony = Colony::copy_of("examples/hello")
        .stand_in(
            "claude",
            "echo \"2.1.0 $ANTHROPIC_API_KEY\" | tee $HOME/seen",
        )
        .env("ANTHROPIC_API_KEY", "fake-key");
    let console = Console::start(&colony);
    assert_eq!(console.get("/api/colony").1["profiles"], json!(["careful"]));
    has_fields(
        &console.get("/api/bees/builder?profile=careful").1["attribution"]["plan"],
        json!({"value": true, "layer": "profile", "line": 2}),
    );
    assert_eq!(
        console.post("/api/bees/builder/probe", json!({})).1["version"],
        "2.1.0"
    );
    assert_eq!(colony.read(colony.home.join("seen")), "2.1.0 \n");
    assert_eq!(
        [
            "/api/bees/none",
            "/api/bees/none/runs",
            "/api/runs/none",
            "/api/bees/builder?profile=none"
        ]
        .map(|path| console.get(path).0),
        [404, 404, 404, 422]
    );
}

#[test]
fn a_run_is_started_watched_and_stopped() {
    let colony = Colony::with_agent("init; say working; sleep 600", "");
    let console = Console::start(&colony);
    assert_eq!(console.post("/api/bees/b/runs", json!({})).0, 422);
    let [stopped, left] = [(); 2].map(|()| {
        text(&console.post("/api/bees/b/runs", json!({"body": "task"})).1["agentId"]).to_owned()
    });
    let page = eventually("a message", || {
        Some(console.get(&format!("/api/runs/{stopped}")).1)
            .filter(|page| page["messages"].to_string().contains("working"))
    });
    console.post(&format!("/api/runs/{stopped}/stop"), json!({}));
    let last = eventually("the outcome", || {
        Some(
            console
                .get(&format!("/api/runs/{stopped}?offset={}", page["offset"]))
                .1,
        )
        .filter(|page| page["outcome"].is_object())
    });
    has_fields(
        &last,
        json!({"messages": [], "outcome": {"status": "cancelled"}}),
    );
    assert_eq!(console.get("/api/bees/b/runs").1[0]["agentId"], left);
    console.process.signal(rustix::process::Signal::TERM);
    console.process.wait().ok();
    assert_eq!(colony.sessions("--state cancelled").len(), 2);
    colony.assert_nothing_left();
}
