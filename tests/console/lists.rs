//! Lists, the report and the overview.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::console::Console;
use crate::support::*;

fn column(list: &Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("{list}"));
    items.iter().map(|item| text(&item[field]).into()).collect()
}

#[test]
fn a_bee_with_a_role_of_another_name_is_found_by_its_file() {
    let colony = Colony::new().script("stem", "true", "role: other");
    colony
        .run("task create --trace t --bee stem -b task --autorun")
        .ok();
    colony.run("run --until-idle").ok();
    let console = Console::start(&colony);
    for list in ["tasks", "runs", "traces"] {
        assert_eq!(
            column(&console.get(&format!("/api/{list}?bee=stem")).1, "traceId"),
            ["t"],
            "{list}"
        );
    }
}

#[test]
fn an_old_failure_is_found_among_many_runs() {
    let colony = Colony::new().shell_bee("s", "");
    colony
        .run_with("bee run s --trace old -b", &["echo Ünusual; exit 3"])
        .exits(1);
    let passed = colony.run("bee run s -b true --json").ok().last();
    colony.copy_run(&passed, 130);
    let console = Console::start(&colony);

    let first_page = console.request(Method::GET, "/api/runs").send().unwrap();
    assert_eq!(first_page.headers()["x-total-count"], "132");
    let mut seen = column(&console.get("/api/runs").1, "agentId");
    assert_eq!(seen.len(), 100);
    seen.extend(column(&console.get("/api/runs?offset=100").1, "agentId"));
    let newest_first = Vec::from_iter(
        colony
            .sessions("")
            .iter()
            .rev()
            .map(|run| text(&run["agentId"]).to_owned()),
    );
    assert_eq!(seen, newest_first);

    for query in [
        "status=failed",
        "status=FAILED,timeout",
        "q=EXIT+%C3%BCnusual",
        "trace=old&bee=s&since=1h",
    ] {
        assert_eq!(
            column(&console.get(&format!("/api/runs?{query}")).1, "traceId"),
            ["old"],
            "{query}"
        );
    }
    for query in ["status=faild", "since=soon", "limit=5000", "offset=-1"] {
        let (status, refusal) = console.get(&format!("/api/runs?{query}"));
        assert_eq!(
            (status, &refusal["code"]),
            (400, &json!("usage")),
            "{query}"
        );
    }
}

#[test]
fn lists_follow_at_once_what_other_commands_do() {
    let colony = Colony::new().shell_bee("s", "worktree: true").committed();
    let console = Console::start(&colony);
    let states = |list: &str, field| column(&console.get(&format!("/api/{list}")).1, field);
    // A stamp that is only just set is never trusted, which would hide one that is not set at all.
    let after = |line: &str| {
        std::thread::sleep(std::time::Duration::from_millis(100));
        console.get("/api/runs");
        colony.run(line).ok();
    };

    after("task create --trace t --task a --bee s --body true");
    assert_eq!(states("tasks", "status"), ["planned"]);
    after("task cancel --trace t --task a");
    assert_eq!(states("tasks", "status"), ["cancelled"]);
    after("bee run s --trace t -b date>a --no-bus");
    assert_eq!(states("runs", "state"), ["completed"]);
    after("trace merge t");
    assert_eq!(states("traces", "state"), ["merged"]);
    after("purge --runs --trace t --yes");
    assert_eq!(states("runs", "state"), [""; 0]);
}

#[test]
fn the_report_and_the_overview_have_the_commands_figures() {
    let colony = Colony::with_agent("next; [ $n = 3 ] && quota 7200; costs 1.5", "")
        .manifest("budgets: {day: {usd: 50}, trace: {usd: 10}}");
    colony.run("bee run b -b one --trace t").ok();
    colony.run("bee run b -b two --trace t").ok();
    colony
        .run("task create --trace u --task a --bee b --body first --autorun")
        .ok();
    colony
        .run("task create --trace u --task b --bee b --body second --depends-on a --autorun")
        .ok();
    colony.run("run --until-idle").ok();
    let console = Console::start(&colony);

    let report = colony.run("report --by model --json").json();
    assert_eq!(console.get("/api/report?by=model").1, report);
    assert_eq!(console.get("/api/report?since=0s").1["total"]["runs"], 0);

    let overview = console.get("/api/overview?since=12h").1;
    let three_dollars = 30_000_000_000_u64;
    has_fields(
        &overview,
        json!({"total": report["total"], "byModel": report["groups"], "needsYou": {"items": report["needsYou"]},
            "today": {"spent": {"usdTicks": three_dollars}, "maxUsdTicks": 500_000_000_000_u64}}),
    );
    let cells = overview["spending"]["cells"].as_array().unwrap();
    assert_eq!(
        cells
            .iter()
            .map(|cell| cell["usdTicks"].as_u64().unwrap())
            .sum::<u64>(),
        three_dollars
    );
    assert_eq!(column(&overview["dearestTraces"], "traceId"), ["t"]);
    assert_eq!(
        column(&overview["waiting"]["items"], "kind"),
        ["limit", "dependency"]
    );

    colony.write(
        ".paseka/colony.yaml",
        "slug: test\nbudgets: {day: {usd: 2}}",
    );
    assert_eq!(
        column(&console.get("/api/overview").1["waiting"]["items"], "kind"),
        ["budget", "dependency"]
    );
}

#[test]
fn a_task_is_added_retried_and_cancelled() {
    let colony = Colony::new().shell_bee("s", "");
    let console = Console::start(&colony);
    let (status, refusal) = console.post("/api/tasks", json!({"body": "true", "bee": "z"}));
    assert_eq!((status, &refusal["code"]), (422, &json!("not_found")));

    let made = console
        .post(
            "/api/tasks",
            json!({"body": "test -e mended", "bee": "s", "trace": "t"}),
        )
        .1;
    let change = |verb: &str| {
        console.post(
            &format!("/api/traces/t/tasks/{}/{verb}", text(&made["taskId"])),
            json!({}),
        )
    };
    assert_eq!(change("start").1["status"], "ready");
    colony.run("run --until-idle").exits(1);
    assert_eq!(
        column(
            &console.get("/api/tasks?status=failed&q=mended").1,
            "traceId"
        ),
        ["t"]
    );
    assert_eq!(change("cancel").1["status"], "cancelled");
    colony.write("mended", "");
    assert_eq!(change("retry").1["status"], "ready");
    colony.run("run --until-idle").ok();
    assert_eq!(change("cancel").0, 422);
    assert_eq!(
        console.post("/api/traces/t/tasks/none/retry", json!({})).0,
        404
    );
}
