//! Markup in every field that an agent can write.

use serde_json::json;

use super::driver::Browser;
use crate::support::*;

const HOSTILE: &str = "<img src=x onerror=window.hit=1><script>window.hit=1</script>[a](javascript:window.hit=1)![b](http://127.0.0.1:9/b)";
/// What a file can be called.
const NAME: &str = "<img src=x onerror=window.hit=1>\u{202e}.md";

fn colony() -> Colony {
    let long = format!("{HOSTILE}{}", "w".repeat(400));
    let block = |block| json!({"type": "assistant", "message": {"content": [block]}});
    let stream = [
        block(json!({"type": "text", "text": long})),
        block(json!({"type": "thinking", "thinking": long})),
        block(json!({"type": "tool_use", "id": "1", "name": long, "input": {HOSTILE: long}})),
        json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "1", "content": long, "is_error": true}]}}),
        json!({"type": "result", "subtype": "success", "result": long, "modelUsage": {HOSTILE: {"inputTokens": 5, "costUSD": 1}}}),
    ];
    let events = [
        json!({"traceId": "t", "type": "INSIGHT", "payload": {"kind": "trace.title", "title": HOSTILE}}),
        json!({"traceId": "t", "type": "INSIGHT", "payload": {"kind": "context.note", "summary": long, HOSTILE: HOSTILE}}),
        json!({"traceId": "t", "type": "INSIGHT", "payload": {"kind": "task.plan", "tasks": [{"taskId": "x", "title": long, "body": long, "bee": "b"}]}}),
    ];
    let lines = |values: &[serde_json::Value]| {
        values
            .iter()
            .map(|value| format!("{value}\n"))
            .collect::<String>()
    };
    let agent = r#"init; cat ../../../hostile >&2
        cp ../../../hostile "$NAME"; cp ../../../hostile "$PASEKA_RUN_DIR/../artifacts/$NAME"
        while read -r event; do printf '%s' "$event" | paseka event emit --stdin >&2; done < events
        cat stream"#;
    Colony::with_agent(agent, "worktree: true\nchecks: sh -c 'cat hostile; false'")
        .file("hostile", &long)
        .file("stream", &lines(&stream))
        .file("events", &lines(&events))
        .env("NAME", NAME)
        .with_tools()
        .committed()
}

#[test]
#[ignore = "needs Chromium"]
fn an_agents_text_stays_text_in_every_view() {
    let colony = colony();
    let outcome = colony
        .run_with("bee run b --trace t --json -b", &[HOSTILE])
        .exits(1)
        .last();
    let run = format!("/runs/{}", text(&outcome["agentId"]));
    let browser = Browser::open(&colony, "");
    let views: [(&str, &str, &[&str]); 6] = [
        (
            "/?by=model",
            "overview",
            &["[aria-label='Needs you']", "[aria-label=Spending]"],
        ),
        ("/runs", "runs", &["tbody"]),
        ("/tasks", "tasks", &["tbody"]),
        ("/traces", "traces", &["tbody"]),
        (
            &run,
            "run",
            &[
                "h1",
                ".messages .prose",
                ".messages pre",
                ".attempts pre",
                "[aria-label=Task] details pre",
                ".diff",
                ".path",
            ],
        ),
        (
            "/traces/t",
            "trace",
            &[
                "h1",
                "[aria-label=Tasks] pre",
                ".events pre",
                "[aria-label=Artifacts] .prose",
                ".diff",
            ],
        ),
    ];
    for (place, name, parts) in views {
        browser.go(place);
        for part in parts {
            eventually(&format!("{part} of {name}"), || {
                browser.eval(
                    "document.querySelectorAll('details').forEach((fold) => fold.open = true)",
                );
                browser
                    .text(part)
                    .contains("<img src=x onerror=window.hit=1>")
                    .then_some(())
            });
        }
        let planted = browser
            .eval("document.querySelectorAll('main :is(img, script), [href^=javascript]').length");
        assert_eq!(
            (planted, browser.eval("window.hit")),
            (json!(0), json!(null)),
            "{name}"
        );
        browser.photograph(&format!("hostile-{name}"));
    }
    has_all(&browser.text(".file .path"), &["‹U+202E›"]);
    browser.assert_no_errors();
}
