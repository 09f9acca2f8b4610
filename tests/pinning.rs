//! The lock, with local files and built-ins. `real::registry` has the remote sources.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::wasm::*;
use crate::support::*;

const LOCK: &str = ".paseka/adapters.lock";

fn pinned() -> Colony {
    let colony = Colony::with_rogue("");
    has_all(
        &colony.run("adapter add rogue.wasm").ok().stdout,
        &["rogue-cli", "set ROGUE_MODE", "write notes/"],
    );
    colony
}

fn newer() -> Vec<u8> {
    patched(
        rogue(),
        &[
            ("7.1.0", "7.2.0"),
            ("--old-flag", "--new-flag"),
            ("ROGUE_MODE", "ROGUE_MORE"),
        ],
    )
}

fn vendored(colony: &Colony) -> Vec<std::path::PathBuf> {
    std::fs::read_dir(colony.root.join(".paseka/adapters"))
        .unwrap()
        .map(|file| file.unwrap().path())
        .collect()
}

#[test]
fn a_local_file_is_vendored_and_each_run_records_its_digest() {
    let colony = pinned();
    std::fs::remove_file(colony.root.join("rogue.wasm")).unwrap();
    let meta = colony.record_json(&colony.outcome("b"), "meta.json");
    has_all(
        &colony.read(LOCK),
        &[
            "version: 1\n",
            "version: 7.1.0",
            "source: file:rogue.wasm",
            text(&meta["adapterSha256"]),
        ],
    );
    assert_eq!(meta["adapterPinned"], true);
    colony.run("adapter verify").ok();
    colony.run("adapter sync").ok();
}

#[test]
fn a_pin_that_does_not_hold_never_falls_back() {
    let colony = Colony::new().script("s", "", "");
    colony.run("adapter pin script").ok();
    let file = vendored(&colony).remove(0);
    colony.write(&file, rogue());
    colony
        .run("bee run s")
        .refused(&["does not match its pin", "adapters.lock:"]);
    colony.run("adapter verify").exits(1);
    std::fs::remove_file(&file).unwrap();
    colony.run("bee run s").refused(&["paseka adapter sync"]);
    has_all(&colony.run("adapter list").ok().stdout, &["does not load"]);
    has_all(&colony.run("adapter sync").ok().stdout, &["fetched script"]);
    colony.run("bee run s").ok();
}

#[test]
fn a_lock_that_understates_powers_is_refused() {
    let colony = pinned();
    colony.write(LOCK, colony.read(LOCK).replace("  - write notes/\n", ""));
    colony
        .run("bee run b -b task")
        .refused(&["powers are not those in the lock"]);
}

#[test]
fn a_damaged_or_newer_lock_gets_a_clear_message() {
    let colony = pinned().script("s", "", "");
    let lock = colony.read(LOCK);
    let cases = [
        (
            format!("<<<<<<< HEAD\n{lock}=======\n>>>>>>> other\n"),
            "merge conflict",
        ),
        (
            lock.replace("version: 1\n", "version: 3\nmore: 1\n"),
            "upgrade paseka",
        ),
        (String::new(), "restore it from git"),
    ];
    for (text, cause) in cases {
        colony.write(LOCK, &text);
        ["bee run s", "adapter pin script"]
            .iter()
            .for_each(|line| drop(colony.run(line).refused(&[cause, "adapters.lock"])));
        assert_eq!(colony.read(LOCK), text);
    }
}

#[test]
fn an_update_shows_its_change_and_new_powers_need_consent() {
    let colony = pinned();
    let lock = colony.read(LOCK);
    has_all(
        &colony.run("adapter update rogue").ok().stdout,
        &["up to date"],
    );
    colony.write("rogue.wasm", newer());
    colony
        .run("adapter add rogue.wasm")
        .refused(&["already pinned", "adapter update"]);
    let shown = colony.run("adapter update rogue --dry-run").ok().stdout;
    has_all(
        &shown,
        &[
            "7.1.0 → 7.2.0",
            "- set ROGUE_MODE\n+ set ROGUE_MORE",
            "Bee `b`",
            "- rogue-cli --old-flag\n+ rogue-cli --new-flag",
        ],
    );
    colony.run("adapter update rogue").refused(&["--yes"]);
    assert_eq!(colony.read(LOCK), lock);
    let mut terminal = Terminal::open(&colony, "adapter update rogue", &[]);
    terminal.shows("[y/N]").types("y\n");
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(
        (
            vendored(&colony).len(),
            &colony.plan("b")["adapter"]["version"]
        ),
        (1, &json!("7.2.0"))
    );
}

#[test]
fn two_colonies_run_different_versions() {
    let (old, new) = (pinned(), pinned());
    new.write("next.wasm", newer());
    new.run("adapter update rogue --to next.wasm --yes").ok();
    assert_eq!(
        [&old, &new]
            .map(|colony| (colony.outcome("b")["status"] == "completed").then(|| colony.argv())),
        ["--old-flag", "--new-flag"].map(|flag| Some(flag.into()))
    );
}

#[test]
fn replacing_a_built_in_takes_a_flag_and_removing_brings_it_back() {
    let colony = Colony::new().script("s", "", "");
    colony.write(
        "mine.wasm",
        std::fs::read(repository().join("host/builtin/script.wasm")).unwrap(),
    );
    colony
        .run("adapter add mine.wasm")
        .refused(&["--replace-builtin"]);
    colony.run("adapter add mine.wasm --replace-builtin").ok();
    assert_eq!(colony.plan("s")["adapter"]["source"], "file:mine.wasm");
    has_all(
        &colony.run("adapter remove script").ok().stderr,
        &["now use the built-in: s"],
    );
    assert_eq!(
        (
            &colony.plan("s")["adapter"]["source"],
            vendored(&colony).len()
        ),
        (&json!("builtin"), 0)
    );
}

#[test]
fn verify_names_a_bee_whose_adapter_cannot_be_known() {
    for yaml in ["adapter: [", "adapter: nobody"] {
        has_all(
            &Colony::new()
                .bee("z", yaml)
                .run("adapter verify")
                .exits(1)
                .stderr,
            &["z.yaml:"],
        );
    }
}

#[test]
fn a_colony_can_require_pins() {
    let colony = pinned()
        .manifest("adapters: {require_pins: true}")
        .script("s", "", "");
    colony
        .run("bee run s")
        .refused(&["requires pins", "paseka adapter pin script"]);
    colony.run("adapter verify").exits(1);
    colony
        .run("--adapter-file rogue=rogue.wasm bee run b -b task")
        .refused(&["`--adapter-file` is not allowed"]);
    colony.run("adapter pin script").ok();
    colony.run("adapter verify").ok();
    colony.run("bee run s").ok();
}

#[test]
fn a_colony_can_bound_an_agents_version() {
    let colony = Colony::with_agent(
        "case $1 in --version) cat $HOME/version;; *) init; result;; esac",
        "",
    )
    .manifest("adapters: {agent_versions: {claude: '>=2.1, <3'}}");
    colony.write(colony.home.join("version"), "2.1.5 (Claude Code)");
    colony.run("bee run b -b task").ok();
    colony.write(colony.home.join("version"), "3.0.0");
    colony
        .run("bee run b -b task")
        .refused(&["is version 3.0.0", "colony.yaml:2"]);
}

#[test]
fn concurrent_commands_keep_every_pin() {
    let (colony, ids) = (
        Colony::new(),
        ["claude", "codebuddy", "omp", "pi", "qwen", "script"],
    );
    ids.map(|id| colony.spawn("adapter pin", &[id]))
        .into_iter()
        .for_each(|command| drop(command.wait().ok()));
    let lock = colony.read(LOCK);
    assert_eq!(
        Vec::from_iter(lock.lines().filter_map(|line| line.strip_prefix("- id: "))),
        ids
    );
}

#[test]
fn a_source_that_is_not_safe_is_refused_without_a_request() {
    let colony = Colony::new();
    colony
        .run("adapter add http://files.invalid/a.wasm")
        .refused(&["not an https URL"]);
    assert!(
        !colony
            .run("adapter add https://me:password@files.invalid/a.wasm")
            .refused(&["has a login"])
            .stderr
            .contains("password")
    );
    colony
        .run("adapter add oci://no-host")
        .refused(&["HOST/NAME:TAG"]);
}

#[test]
fn a_new_host_for_a_key_needs_consent() {
    let colony = Colony::new();
    colony.run("adapter pin claude").ok();
    let built_in = std::fs::read(repository().join("host/builtin/claude.wasm")).unwrap();
    colony.write(
        "other.wasm",
        patched(built_in, &[("api.anthropic.com", "api.other.example")]),
    );
    let update = "adapter update claude --to other.wasm";
    has_all(
        &colony.run(&format!("{update} --dry-run")).ok().stdout,
        &["+ key ANTHROPIC_API_KEY to api.other.example"],
    );
    colony.run(update).refused(&["--yes"]);
    colony.run(&format!("{update} --yes")).ok();
}
