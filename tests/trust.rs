//! What a person is told and asked before an adapter is pinned, and keeping pins current. `real::signatures` has signatures.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::wasm::{patched, rogue};
use crate::support::*;

const LOCK: &str = ".paseka/adapters.lock";

/// Its executable is a shell, and it may set an address.
fn risky() -> Colony {
    let colony = Colony::with_rogue("");
    colony.write(
        "rogue.wasm",
        patched(
            rogue(),
            &[("rogue-cli", "python3.9"), ("ROGUE_MODE", "ROGUE_HOST")],
        ),
    );
    colony
}

#[test]
fn add_says_what_an_adapter_could_do_and_asks_a_person() {
    let colony = risky();
    let words = [
        "run any command",
        "choose where your key is sent",
        "its author names no tested version",
    ];
    has_all(
        &colony.run("adapter add rogue.wasm --dry-run").ok().stdout,
        &words,
    );
    for (answer, code) in [("n\n", 2), ("y\n", 0)] {
        assert!(!colony.has(LOCK));
        let mut terminal = Terminal::open(&colony, "adapter add rogue.wasm", &[]);
        terminal.shows(words[0]).shows("Pin it?").types(answer);
        assert_eq!(terminal.exit_code(), code);
    }
    has_all(
        &colony.run("doctor --json").stdout,
        &["`rogue` could run any command"],
    );

    let script = risky().run("adapter add rogue.wasm --json").ok();
    has_all(&script.stderr, &[words[0]]);
    has_fields(&script.json()[0], json!({"pinned": true, "signer": null}));
}

#[test]
fn a_digest_or_a_source_that_is_not_wanted_is_refused_before_anything_is_compiled() {
    let colony = Colony::with_rogue("").file("junk.wasm", "not a component");
    let digest = colony.run("adapter inspect rogue.wasm --json").json()["sha256"].take();
    let add = |file: &str| {
        colony.run(&format!(
            "adapter add {file} --sha256 sha256:{}",
            text(&digest).to_uppercase()
        ))
    };
    add("junk.wasm").refused(&["has sha256"]);
    add("rogue.wasm").ok();

    colony.write(
        ".paseka/colony.yaml",
        "adapters:\n  allowed_sources: ['oci://registry.example/team', 'file:rogue']",
    );
    colony
        .run("adapter add oci://registry.example/team-other/tool:1")
        .refused(&["takes no adapter from", "colony.yaml:2"]);
    colony
        .run("bee run b -b task")
        .refused(&["takes no adapter from file:rogue.wasm"]);
    colony.run("adapter pin script").ok();
}

#[test]
fn a_new_address_in_an_update_is_pointed_out() {
    let colony = risky();
    colony.write(
        ".paseka/bees/b.yaml",
        "adapter: rogue\nparams: {model: address}",
    );
    colony.run("adapter add rogue.wasm").ok();
    let present = std::fs::read(colony.root.join("rogue.wasm")).unwrap();
    colony.write(
        "rogue.wasm",
        patched(present, &[("one.example", "two.example")]),
    );
    let mut terminal = Terminal::open(&colony, "adapter update rogue", &[]);
    terminal.shows("Grant these powers?").types("n\n");
    assert_eq!(terminal.exit_code(), 2);
    has_all(
        &colony.run("adapter update rogue").ok().stderr,
        &["ROGUE_HOST=two.example", "where your key is sent"],
    );
}

#[test]
fn outdated_pins_are_listed_updated_at_once_and_rolled_back() {
    let colony = Colony::with_rogue("");
    colony.run("adapter add rogue.wasm").ok();
    colony.run("adapter pin script").ok();
    let colony = colony.committed();
    assert_eq!(colony.run("adapter outdated --json").ok().json(), json!([]));
    colony
        .run("adapter rollback rogue")
        .refused(&["no earlier pin"]);

    colony.write("rogue.wasm", patched(rogue(), &[("7.1.0", "8.0.0")]));
    let outdated = colony.run("adapter outdated --json").exits(1).json();
    has_fields(
        &outdated[0],
        json!({"id": "rogue", "version": "7.1.0", "newest": "8.0.0", "compatible": null}),
    );
    colony
        .run("adapter update rogue --to 8.0.0")
        .refused(&["no list of versions"]);
    let first = colony.read(LOCK);
    let updated = colony.run("adapter update --json").ok().json();
    assert_eq!(
        [&updated[0]["applied"], &updated[1]["applied"]],
        [true, false]
    );
    colony.run("adapter outdated").ok();

    // Only git has the old bytes now.
    colony
        .sh("rm rogue.wasm; git add -A; git commit -qm update")
        .ok();
    has_all(
        &colony.run("adapter outdated").ok().stderr,
        &["lacks its source"],
    );
    has_all(
        &colony.run("adapter rollback rogue").ok().stdout,
        &["8.0.0 → 7.1.0"],
    );
    assert_eq!(colony.read(LOCK), first);
    colony.run("adapter verify").ok();
}

#[test]
fn an_update_of_all_that_is_partly_refused_lists_what_it_has_moved() {
    let colony = Colony::copy_of("tests/fixtures/v1/colony");
    colony.write("rogue.wasm", rogue());
    colony.run("adapter add rogue.wasm").ok();
    colony.write("rogue.wasm", patched(rogue(), &[("7.1.0", "8.0.0")]));
    let lines = ndjson(&colony.run("adapter update --json").exits(2).stdout);
    has_fields(
        &lines[0][0],
        json!({"to": {"id": "rogue", "version": "8.0.0"}, "applied": true}),
    );
    has_fields(&lines[1], json!({"code": "needs_consent"}));
}

#[test]
fn a_built_in_that_an_earlier_release_froze_is_outdated() {
    let colony = Colony::copy_of("tests/fixtures/v1/colony");
    has_fields(
        &colony.run("adapter outdated --json").exits(1).json()[0],
        json!({"id": "claude", "moved": true}),
    );
    colony.run("adapter update --yes").ok();
    colony.run("adapter outdated").ok();
}

#[test]
fn a_case_from_a_run_has_its_steps_and_its_command_line() {
    let colony =
        Colony::with_rogue("case $* in *last-step) echo s-from-a-step;; *) echo last-step;; esac");
    let outcome = colony
        .run("--adapter-file rogue=rogue.wasm bee run b -b task --json")
        .ok()
        .last();
    assert_eq!(outcome["providerSessionId"], "s-from-a-step");
    let id = text(&outcome["agentId"]);
    let report = colony
        .run(&format!("adapter test rogue.wasm --from-run {id} --json"))
        .json();
    has_fields(
        report["checks"].as_array().unwrap().last().unwrap(),
        json!({"name": format!("the run {id}"), "passed": true}),
    );
    has_all(
        &colony.read(format!("cases/run-{id}.yaml")),
        &["--old-flag", "session_id: s-from-a-step"],
    );
}

#[test]
fn a_case_from_a_failed_run_expects_its_error() {
    let colony = Colony::with_agent("init; refused 401", "");
    let id = text(&colony.outcome("b")["agentId"]).to_owned();
    colony.run(&format!("adapter test --from-run {id}")).ok();
    has_all(
        &colony.read(format!("cases/run-{id}.yaml")),
        &["error: API Error"],
    );
}

#[test]
fn the_trace_level_shows_what_crosses_to_an_adapter_and_no_secret() {
    let colony = Colony::with_agent("init; say $ANTHROPIC_API_KEY; result", "")
        .env("ANTHROPIC_API_KEY", "sk-fake-0123456789");
    let log = colony
        .run("--log-level trace bee run b -b the-task")
        .ok()
        .stderr;
    has_all(
        &log,
        &[
            "claude: plan <- Request",
            "the-task",
            "feed <- Stdout",
            "SessionId(\"s-1\")",
            "finish ->",
        ],
    );
    assert!(!log.contains("0123456789"), "{log}");
}

#[test]
fn a_crates_sdk_is_refreshed_and_its_own_files_stay() {
    let folder = Colony::folder();
    folder.run("adapter new tool").ok();
    has_all(
        &folder.read("tool/.github/workflows/ci.yml"),
        &["paseka adapter test"],
    );
    let current = folder.read("tool/sdk/src/lib.rs");
    folder
        .sh("cd tool; echo old > sdk/src/lib.rs; rm wit/adapter.wit; echo mine > src/lib.rs")
        .ok();
    assert_eq!(
        folder.run("adapter sdk tool --json").ok().json()["changed"],
        json!(["sdk/src/lib.rs", "wit/adapter.wit"])
    );
    assert_eq!(
        [
            folder.read("tool/sdk/src/lib.rs"),
            folder.read("tool/src/lib.rs")
        ],
        [current, "mine\n".into()]
    );
    folder.run("adapter sdk").refused(&["adapter new"]);
}

#[test]
fn the_suite_warns_of_a_chat_that_loses_its_prompt() {
    let report = Colony::with_rogue("")
        .run("adapter test rogue.wasm --json")
        .json();
    let prompts = report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["name"] == "awkward prompts stay text")
        .unwrap();
    has_all(
        &prompts["warnings"].to_string(),
        &["a chat's prompt does not reach the agent"],
    );
    assert_eq!(prompts["passed"], true);
}
