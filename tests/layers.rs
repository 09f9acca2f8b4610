//! Which layer wins, for params, aliases, profiles and provider settings.

use serde_json::json;

use crate::support::*;

#[test]
fn each_layer_gives_only_what_it_declares() {
    let colony = Colony::new()
        .manifest("defaults: {params: {model: colony, yolo: true, reasoning: low, timeout: 1h, env: {A: '1', B: '1'}}}")
        .bee("b", "adapter: claude\nparams: {model: bee, timeout: 2h, env: {B: '2'}}")
        .file(".paseka/profiles/p.yaml", "params: {yolo: false, timeout: 3h}")
        .machine("profiles/p/config.yaml", "bees: {b: {params: {timeout: 4h}}}");
    let plan = colony.plan("b --profile p");
    has_fields(
        &plan["params"],
        json!({"model": "bee", "yolo": false, "reasoning": "low", "timeout": "4h", "plan": false}),
    );
    for (field, layer) in [
        ("plan", "default"),
        ("reasoning", "colony"),
        ("env.A", "colony"),
        ("env.B", "bee"),
        ("model", "bee"),
        ("yolo", "profile"),
        ("timeout", "machine-profile"),
    ] {
        assert_eq!(plan["attribution"][field]["layer"], layer, "{field}");
    }
    assert_eq!(
        plan["attribution"]["timeout"]["overrode"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
    has_fields(
        &colony.plan("b --profile p --model cli --yolo --timeout 5s")["params"],
        json!({"model": "cli", "yolo": true, "timeout": "5s"}),
    );
}

#[test]
fn a_profile_is_chosen_by_flag_then_variable_then_sticky_key() {
    let colony = ["flag", "variable", "sticky"]
        .iter()
        .fold(Colony::new().bee("b", ""), |colony, name| {
            colony.file(&format!(".paseka/profiles/{name}.yaml"), "")
        });
    let colony = colony.machine("config.yaml", "profile: sticky");
    assert_eq!(colony.plan("b")["profile"], "sticky");
    let colony = colony.env("PASEKA_PROFILE", "variable");
    assert_eq!(
        ["b", "b --profile flag", "b --no-profile"]
            .map(|line| colony.plan(line)["profile"].clone()),
        [json!("variable"), json!("flag"), json!(null)]
    );
    colony
        .run("bee list --profile flag --no-profile")
        .refused(&["cannot be used with"]);
}

#[test]
fn an_unknown_profile_lists_both_sides() {
    let colony = Colony::new()
        .file(".paseka/profiles/team.yaml", "")
        .machine("profiles/laptop/adapters/pi.yaml", "")
        .machine("profiles/empty/notes.txt", "");
    colony.run("bee list --profile none").refused(&[
        "unknown profile `none`",
        "committed profiles: team; machine profiles: laptop;",
    ]);
}

#[test]
fn a_profiles_adapter_passes_over_bees_with_a_command() {
    let colony = Colony::new()
        .bee("b", "adapter: claude")
        .script("s", "", "")
        .file(
            ".paseka/profiles/p.yaml",
            "adapter: pi\nparams: {model: m, timeout: 1m, env: {A: b}}",
        );
    assert_eq!(colony.plan("b --profile p")["adapter"]["id"], "pi");
    has_fields(
        &colony.plan("s --profile p"),
        json!({"adapter": {"id": "script"}, "params": {"model": null, "timeout": "1m", "env": {"A": "[hidden]"}}}),
    );
    colony
        .file(".paseka/profiles/p.yaml", "bees: {nobody: {}}")
        .run("bee list --profile p")
        .refused(&["unknown bee `nobody`", "p.yaml:1"]);
}

#[test]
fn aliases_merge_in_order_and_resolve_once() {
    let colony = Colony::new()
        .manifest("model_aliases: {a: colony, b: colony, c: colony, d: colony}")
        .machine("config.yaml", "model_aliases: {b: home, c: home, d: home}")
        .file(
            ".paseka/profiles/p.yaml",
            "model_aliases: {c: profile, d: profile}",
        )
        .machine("profiles/p/config.yaml", "model_aliases: {d: machine}")
        .bee("x", "adapter: claude");
    for (alias, id) in [
        ("a", "colony"),
        ("b", "home"),
        ("c", "profile"),
        ("d", "machine"),
        ("other", "other"),
    ] {
        assert_eq!(
            colony.plan(&format!("x --profile p --model {alias}"))["params"]["model"],
            id
        );
    }
    colony
        .manifest("model_aliases: {a: b}")
        .run("bee plan x")
        .refused(&["the alias `a` points at the alias `b`"]);
}

#[test]
fn legacy_keys_are_translated_inside_their_layer() {
    let params = |yaml: &str| {
        Colony::new()
            .manifest("model_aliases: {high: m}")
            .bee("b", &format!("adapter: pi\nparams: {{{yaml}}}"))
            .plan("b")
    };
    for (yaml, yolo) in [
        ("trust: true, force: true", true),
        ("force: true", true),
        ("trust: false, force: true", false),
        ("yolo: true, trust: false", true),
    ] {
        assert_eq!(params(yaml)["params"]["yolo"], yolo, "{yaml}");
    }
    let plan = params("thinking: high, provider: p, model: high, output_format: text");
    has_all(
        &joined(&plan["argv"]),
        &["--mode json", "--provider p --model m", "--thinking high"],
    );
    has_all(
        &plan["warnings"].to_string(),
        &[
            "`thinking` is deprecated (use `reasoning`)",
            "`provider` is deprecated",
            "`output_format` is deprecated",
        ],
    );
    let colony = Colony::new()
        .bee("b", "params: {yolo: true}")
        .file(".paseka/profiles/p.yaml", "params: {trust: false}");
    assert_eq!(colony.plan("b --profile p")["params"]["yolo"], false);
}

#[test]
fn a_command_leaves_no_room_for_params() {
    let with =
        |params: &str| Colony::new().bee("b", &format!("command: tool\nparams: {{{params}}}"));
    with("model: m, env: {A: b}, plan: true")
        .run("bee plan b")
        .refused(&["`env`, `model`, `plan`", "b.yaml:2"]);
    with("")
        .run("bee plan b --plan")
        .refused(&["--plan cannot be combined"]);
    let plan = with("timeout: 5m, yolo: true, plan: false").plan("b");
    assert_eq!(plan["params"]["timeout"], "5m");
    has_all(&plan["warnings"].to_string(), &["`yolo` does nothing"]);
}

#[test]
fn runs_and_chats_share_one_resolver() {
    let colony = Colony::new().bee(
        "b",
        "adapter: claude\nparams: {model: m, yolo: true, timeout: 1m}",
    );
    let (run, chat) = (colony.plan("b"), colony.plan("b --chat"));
    assert_eq!(run["attribution"], chat["attribution"]);
    has_fields(
        &chat,
        json!({"mode": "interactive", "params": {"timeout": null}}),
    );
    assert!(
        joined(&run["argv"]).contains("stream-json")
            && !joined(&chat["argv"]).contains("stream-json")
    );
}

#[test]
fn the_binary_comes_from_the_highest_source() {
    let winner = |colony: &Colony, flags: &str| {
        text(&colony.plan(&format!("b --profile p {flags}"))["argv"][0]).to_owned()
    };
    let colony = Colony::new()
        .bee("b", "adapter: claude")
        .file(".paseka/profiles/p.yaml", "");
    assert_eq!(winner(&colony, ""), "claude");
    let colony = colony.machine("adapters/claude.yaml", "binary: machine");
    assert_eq!(winner(&colony, ""), "machine");
    let colony = colony.machine(
        "profiles/p/adapters/claude-code.yaml",
        "binary: machine-profile",
    );
    assert_eq!(
        [winner(&colony, ""), winner(&colony, "--claude alias")],
        ["machine-profile", "alias"]
    );
    let colony = colony.env("LAB_PROVIDER_BIN_CLAUDE_CODE", "lab");
    assert_eq!(winner(&colony, "--claude alias"), "lab");
    let colony = colony.env("PASEKA_PROVIDER_BIN_CLAUDE", "variable");
    assert_eq!(
        [
            winner(&colony, ""),
            winner(
                &colony,
                "--provider-bin pi=other --provider-bin claude-code=flag"
            )
        ],
        ["variable", "flag"]
    );
    let plan = colony
        .bee("b", "adapter: claude\nparams: {binary: bee}")
        .plan("b --provider-bin claude=flag");
    assert_eq!(plan["argv"][0], "bee");
    has_all(
        &plan["warnings"].to_string(),
        &["--provider-bin flag has no effect"],
    );
}

#[test]
fn the_config_file_comes_from_the_highest_source() {
    let winner = |colony: &Colony, flags: &str| {
        text(&colony.plan(&format!("b {flags}"))["env"]["CLAUDE_CONFIG_DIR"]).to_owned()
    };
    let colony = Colony::new().bee("b", "adapter: claude-code");
    assert_eq!(colony.plan("b")["env"].get("CLAUDE_CONFIG_DIR"), None);
    let colony = colony.machine("adapters/claude.yaml", "config: /machine/.claude.json");
    assert_eq!(winner(&colony, ""), "/machine");
    let (colony, alias) = (
        colony.env("LAB_CLAUDE_CONFIG", "/alias-variable/.claude.json"),
        "--claude-config /alias-flag/.claude.json",
    );
    assert_eq!(
        [winner(&colony, ""), winner(&colony, alias)],
        ["/alias-variable", "/alias-flag"]
    );
    has_all(
        &colony.plan(&format!("b {alias}"))["warnings"].to_string(),
        &[
            "--claude-config is deprecated",
            "LAB_CLAUDE_CONFIG is deprecated",
        ],
    );
    let colony = colony.env("LAB_PROVIDER_CONFIG_CLAUDE_CODE", "/variable/.claude.json");
    assert_eq!(
        [
            winner(&colony, alias),
            winner(&colony, "--provider-config claude-code=/flag/.claude.json")
        ],
        ["/variable", "/flag"]
    );
}

#[test]
fn provider_ids_come_from_the_installed_adapters() {
    let colony = Colony::with_rogue("")
        .env("LAB_PROVIDER_BIN_TYPO", "inert")
        .env("PASEKA_PROVIDER_CONFIG_ROGUE", "/x");
    colony
        .run("bee list --provider-bin claud-code=x")
        .refused(&[
            "unknown adapter `claud-code` in --provider-bin",
            "claude, codearts",
        ]);
    colony
        .run("bee list --provider-config rogue=x")
        .refused(&["unknown adapter `rogue`"]);
    colony
        .run("bee list --provider-bin claude")
        .refused(&["`=` and a path"]);
    colony.run("adapter add rogue.wasm").ok();
    let plan = colony.plan("b --provider-bin rogue=mine");
    assert_eq!(plan["argv"][0], "mine");
    has_all(&plan["warnings"].to_string(), &["cannot map a config file"]);
}

#[test]
fn reserved_flags_are_dropped_and_reported() {
    let colony = Colony::new()
        .bee(
            "b",
            "adapter: claude\nextra_args: --bee --output-format text\nparams: {options: {max_turns: 3}}",
        )
        .machine(
            "adapters/claude.yaml",
            "binary: wrapper\nprefix: [start, -p, profile]\nextra_args: [--machine]",
        );
    let plan = colony.plan("b -- --cli");
    has_all(
        &joined(&plan["argv"]),
        &[
            "wrapper start profile -p",
            "--machine --bee --cli",
            "--max-turns 3",
        ],
    );
    has_all(
        &plan["warnings"].to_string(),
        &["`--output-format` is dropped", "`-p` is dropped"],
    );
}
