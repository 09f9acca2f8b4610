//! Past a stated limit there is a refusal with a code, and up to it there is none.

use reqwest::Method;
use serde_json::json;

use crate::support::console::{Console, answer};
use crate::support::*;

#[test]
fn a_refusal_has_the_code_of_its_first_problem() {
    let colony = Colony::new()
        .bee("absent", "adapter: claude\nparams: {binary: not-installed}")
        .bee("typo", "adapter: claude\nparams: {yollo: true}");
    let cases = [
        ("bee run nobody", "not_found"),
        ("session show nothing", "not_found"),
        ("bee run absent -b task", "executable_missing"),
        ("bee run typo -b task", "invalid"),
        ("bee run --no-such-flag", "usage"),
    ];
    for (line, code) in cases {
        let refusal = colony.run(&format!("{line} --json")).exits(2).last();
        assert_eq!(
            [&refusal["code"], &refusal["problems"][0]["code"]],
            [code; 2],
            "{line}"
        );
    }
}

#[test]
fn a_variable_that_no_program_could_take_is_named() {
    let keys = format!("params: {{env: {{LONG: {}}}}}", "x".repeat(128 << 10));
    let colony = Colony::with_agent("", &keys);
    for command in ["plan", "run"] {
        let refusal = colony
            .run(&format!("bee {command} b -b task --json"))
            .refused(&["LONG", "128 KiB"]);
        assert_eq!(refusal.last()["code"], "too_large");
    }
}

#[test]
fn a_start_that_fails_has_a_hint_that_fits() {
    let colony = Colony::new()
        .bee("s", "adapter: script\ncommand: ./s.sh")
        .file("data", "");
    colony.write("s.sh", "#!./data\n");
    colony.sh("chmod +x s.sh").ok();
    let stderr = colony.run("bee run s").exits(1).stderr;
    assert!(
        stderr.contains("permissions") && !stderr.contains("CRLF"),
        "{stderr}"
    );
}

#[test]
fn a_task_file_that_is_too_long_has_a_hint_that_helps() {
    let colony = Colony::new().script("s", "", "");
    colony.write("task", vec![b'x'; (32 << 20) + 1]);
    let refusal = colony
        .run("bee run s --body-file task --json")
        .refused(&["32 MiB"]);
    assert_eq!(refusal.last()["code"], "too_large");
    assert!(
        !refusal.stderr.contains("put the text in a file"),
        "{}",
        refusal.stderr
    );
}

#[test]
fn a_template_takes_what_the_manual_says() {
    let colony = Colony::with_agent("", "");
    let nested = |levels: usize| {
        format!(
            "{}deep{}",
            "{{if .Task}}".repeat(levels),
            "{{end}}".repeat(levels)
        )
    };
    let plan =
        |prompt: &str| colony.run_with("bee plan b --body-file task --json --prompt", &[prompt]);
    colony.write("task", "x".repeat(1_100_000));

    assert_eq!(plan(&nested(64)).ok().json()["prompt"], "deep");
    plan(&nested(65)).refused(&["64"]);
    let printed = plan(r#"{{printf "%s" .Task}}"#).ok().json();
    assert_eq!(text(&printed["prompt"]).len(), 1_100_000);
}

#[test]
fn a_field_of_the_wrong_type_is_named_with_its_type() {
    let colony = Colony::new();
    let cases = [
        (json!("t"), json!("x"), ["dependsOn", "list"]),
        (json!(12), json!([]), ["traceId", "text"]),
    ];
    for (trace_id, depends_on, words) in cases {
        let payload = json!({"kind": "task.ready", "taskId": "a", "dependsOn": depends_on});
        let event = json!({"traceId": trace_id, "type": "SIGNAL", "payload": payload});
        let reply = colony
            .pipe(event.to_string(), "event validate --stdin")
            .exits(1)
            .last();
        has_all(&reply["details"].to_string(), &words);
    }
}

#[test]
fn the_console_refuses_in_json_and_takes_a_long_task() {
    let colony = Colony::with_agent("init; result \"$(wc -c)\"", "");
    let console = Console::start(&colony);
    let post = |body: &str| {
        let request = console.request(Method::POST, "/api/bees/b/runs");
        answer(
            request
                .header("content-type", "application/json")
                .body(body.to_owned()),
        )
    };
    let (status, started) = post(&json!({"body": "x".repeat(3 << 20)}).to_string());
    assert!((200..300).contains(&status), "{started}");

    let bad_offset = format!("/api/runs/{}?offset=-1", text(&started["agentId"]));
    for (status, refusal) in [post("{"), post(r#"{"task":"x"}"#), console.get(&bad_offset)] {
        assert!((400..500).contains(&status));
        assert_eq!(refusal["code"], "usage");
        assert_eq!(refusal["error"], refusal["problems"][0]["message"]);
    }
}
