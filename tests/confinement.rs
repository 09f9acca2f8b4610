//! How a confined launch is planned. `real::confined` runs such launches.

use serde_json::{Value, json};

use crate::support::*;

const KEY: &str = "sk-ant-api03-Zq8w3Lm0vTb7NcY4kPd9";

fn sandbox_of(colony: &Colony, flags: &str) -> Value {
    colony.plan(&format!("b {flags}"))["sandbox"].clone()
}

#[test]
fn the_lists_add_up_and_the_highest_switch_wins() {
    let colony = Colony::new()
        .manifest("defaults: {params: {sandbox: {network: [a.example]}}}")
        .script(
            "b",
            "",
            "params: {sandbox: {network: ['*.B.example', 'localhost:5432']}}",
        )
        .file(".paseka/profiles/free.yaml", "params: {sandbox: off}");
    assert_eq!(
        sandbox_of(&colony, "")["hosts"],
        json!(["a.example", "localhost:5432", "*.b.example"])
    );
    assert_eq!(colony.plan("b")["params"]["env_mode"], "strict");
    has_all(
        &colony.run("doctor --explain b").stdout,
        &["sandbox.network[0]", "colony.yaml:2"],
    );

    assert_eq!(sandbox_of(&colony, "--profile free"), Value::Null);
    assert_eq!(sandbox_of(&colony, "--no-sandbox"), Value::Null);
    assert!(sandbox_of(&colony, "--profile free --sandbox").is_object());
    assert!(!colony.has(".paseka/runs"));
}

#[test]
fn a_credential_is_bound_to_the_adapters_hosts_and_to_its_base_url() {
    let colony = Colony::with_agent("", "params: {sandbox: true}")
        .env("ANTHROPIC_API_KEY", KEY)
        .env("ANTHROPIC_BASE_URL", "https://gateway.example:8443/v1");
    let hosts = ["api.anthropic.com", "gateway.example:8443"];
    has_fields(
        &sandbox_of(&colony, ""),
        json!({"keys": [{"name": "ANTHROPIC_API_KEY", "hosts": hosts}], "visibleKeys": []}),
    );
    has_all(
        &colony.run("bee plan b -b x").stdout,
        &["ANTHROPIC_API_KEY is hidden", "mount"],
    );

    let in_clear = colony.env("ANTHROPIC_BASE_URL", "http://gateway.example");
    in_clear
        .run("bee plan b")
        .refused(&["plain HTTP", "ANTHROPIC_BASE_URL"]);
}

#[test]
fn a_key_in_env_is_said_to_be_visible() {
    let colony = Colony::with_agent("", "params: {sandbox: true, env: {SIGNING_KEY: $MINE}}")
        .env("MINE", KEY);
    assert_eq!(
        sandbox_of(&colony, "")["visibleKeys"],
        json!(["SIGNING_KEY"])
    );
    has_all(
        &colony.run("bee plan b -b x").stdout,
        &["SIGNING_KEY is visible"],
    );
}

#[test]
fn a_key_with_no_host_is_refused_until_the_colony_names_one() {
    let colony = Colony::new()
        .bee("b", "adapter: acp\nparams: {binary: mine, sandbox: true}")
        .machine("adapters/acp.yaml", "api_key_env: MY_KEY");
    has_all(
        &colony.plan("b")["warnings"].to_string(),
        &["declares no host", "sandbox: {network:"],
    );

    let colony = colony.env("MY_KEY", KEY);
    colony
        .run("bee plan b")
        .refused(&["sandbox: {secrets: {MY_KEY: [api.example]}}"]);
    let colony = colony.bee(
        "b",
        "adapter: acp\nparams: {binary: mine, sandbox: {secrets: {MY_KEY: [api.example]}}}",
    );
    has_fields(
        &sandbox_of(&colony, ""),
        json!({"hosts": ["api.example"], "visibleKeys": []}),
    );
}

#[test]
fn a_bad_entry_is_refused_with_its_line() {
    for (sandbox, words) in [
        ("maybe", "true"),
        ("{netwrk: [a.example]}", "did you mean `network`"),
        ("{network: ['https://a.example/x']}", "\"a.example\""),
        ("{network: [localhost]}", "1024"),
        ("{secrets: {TOKEN: ['*']}}", "needs the hosts"),
        ("{secrets: {$TOKEN: [a.example]}}", "no `$`"),
        ("{hide: ['[a']}", "not a pattern"),
        ("{hide: [.]}", "whole workspace"),
        ("{home: ../up}", "would leave its folder"),
    ] {
        let colony = Colony::new().script("b", "", &format!("params:\n  sandbox: {sandbox}"));
        colony.run("bee plan b").refused(&["b.yaml:4", words]);
    }
}

#[test]
fn without_bubblewrap_nothing_runs() {
    let colony = Colony::new().bee(
        "b",
        "adapter: script\ncommand: [/bin/sh, -c, 'echo > ran']\nparams: {sandbox: true}",
    );
    let empty = colony.outside("bin");
    let colony = colony.env("PATH", empty.to_str().unwrap());
    let refusal = colony.run("bee run b --json").exits(2).last();
    assert_eq!(refusal["code"], "sandbox");
    has_all(
        text(&refusal["error"]),
        &[if cfg!(target_os = "linux") {
            "install the package"
        } else {
            "machine profile"
        }],
    );
    assert!(!colony.has("ran") && colony.sessions("").is_empty());
}

#[test]
fn the_home_folder_is_no_workspace_for_it() {
    let folder = Colony::folder();
    let home = folder.home.to_str().unwrap();
    folder
        .run_with("exec script --sandbox -C", &[home, "--", "true"])
        .refused(&["would protect nothing"]);
}

#[test]
fn init_writes_it_and_doctor_recommends_it() {
    let folder = Colony::folder().program("claude", "");
    folder.run("init --adapter claude --sandbox").ok();
    assert_eq!(folder.plan("builder")["params"]["sandbox"], true);

    let recommends = |params| {
        Colony::with_agent("", params)
            .run("doctor --json")
            .stdout
            .contains("`sandbox: true`")
    };
    assert!(recommends("params: {yolo: true}"));
    assert!(
        !recommends("params: {yolo: false}") && !recommends("params: {yolo: true, sandbox: false}")
    );
}
