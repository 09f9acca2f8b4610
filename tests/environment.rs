//! What the agent's environment holds, and where secrets never show.

use serde_json::json;

use crate::support::*;

const KEY: &str = "sk-0123456789/abc\"é";

fn environment(colony: &Colony) -> String {
    assert_eq!(colony.outcome("b")["status"], "completed");
    format!("\n{}", colony.read(colony.home.join("env")))
}

fn printing_env(params: &str) -> Colony {
    Colony::with_agent(
        "env > $HOME/env; init; result",
        &format!("params: {params}"),
    )
    .env("OTHER", "inherited")
    .env("MINE", "my-own-key-1")
}

#[test]
fn the_environment_is_inherited_with_declared_values_on_top() {
    let colony = printing_env("{env: {A: 'x-${OTHER}-$$-$UNSET', B: 1}}")
        .env("CLAUDECODE", "1")
        .env("CLAUDE_CODE_USER_SETTING", "1")
        .env("PASEKA_TASK_ID", "outer");
    let env = environment(&colony);
    has_all(
        &env,
        &[
            "\nOTHER=inherited\n",
            "\nA=x-inherited-$-\n",
            "\nB=1\n",
            "\nPASEKA_BEE=b\n",
            "\nCLAUDE_CODE_USER_SETTING=1\n",
        ],
    );
    assert!(!env.contains("\nCLAUDECODE=") && !env.contains("PASEKA_TASK_ID"));
    has_all(
        &colony.plan("b")["warnings"].to_string(),
        &["$UNSET, which is not set"],
    );
}

#[test]
fn strict_keeps_the_essentials_the_declared_values_and_the_credential() {
    let env = environment(
        &printing_env("{env_mode: strict, env: {A: b}}")
            .machine("adapters/claude.yaml", "api_key_env: MINE"),
    );
    has_all(
        &env,
        &[
            "\nHOME=",
            "\nPATH=",
            "\nA=b\n",
            "\nMINE=my-own-key-1\n",
            "\nANTHROPIC_API_KEY=my-own-key-1\n",
            "\nPASEKA_RUN_DIR=",
        ],
    );
    assert!(!env.contains("OTHER") && !env.contains("XDG_"));
}

#[test]
fn a_missing_credential_is_only_a_warning() {
    let outcome = printing_env("{}")
        .machine("adapters/claude.yaml", "api_key_env: NONE")
        .outcome("b");
    assert_eq!(outcome["status"], "completed");
    has_all(
        &outcome["warnings"].to_string(),
        &["names NONE, which is not set"],
    );
}

#[test]
fn no_secret_shows_anywhere_however_the_agent_prints_it() {
    let code = r#"init; cat > $HOME/stdin
        escaped=$(printf %s "$ANTHROPIC_API_KEY" | sed 's/"/\\"/')
        say "key $escaped and $TOKEN"; say "split tok-0123"; say "456789 here"
        printf %s 'plain tok-012'; be_read; echo 3456789; echo "$ANTHROPIC_API_KEY" >&2
        for file in "$@"; do case $file in *mcp*.json) cat "$file" > $HOME/mcp; cat "$file"; echo;; esac; done
        echo "$TOKEN" > "$PASEKA_RUN_DIR/own-log"; echo "$TOKEN" > leaked.txt
        echo "{\"traceId\":\"t\",\"type\":\"INSIGHT\",\"payload\":{\"kind\":\"context.note\",\"summary\":\"$TOKEN\"}}" | paseka event emit --stdin
        cp "$PASEKA_EVENT_LOG" $HOME/events; result "$TOKEN""#;
    let colony = Colony::with_agent(code, "mcp_config: mcp.json\npost_exec: [sh, -c, 'echo $TOKEN >&2; exit 1']\nparams: {env: {TOKEN: $HOST_TOKEN}}")
        .file("mcp.json", r#"{"mcpServers": {"docs": {"command": "docs", "env": {"PASS": "mcp-password"}}}}"#)
        .env("ANTHROPIC_API_KEY", KEY)
        .env("HOST_TOKEN", "tok-0123456789")
        .committed();
    let run = colony
        .run("bee run b -b use:tok-0123456789 --trace t --diff --json --log-level trace")
        .ok();
    assert_eq!(
        run.said(),
        "key [secret:ANTHROPIC_API_KEY] and [secret:HOST_TOKEN]split [secret:HOST_TOKEN] here"
    );
    assert_eq!(colony.read(colony.home.join("stdin")), "use:tok-0123456789");
    has_all(&colony.read(colony.home.join("mcp")), &["mcp-password"]);
    let others = [
        "bee plan b -b x --json",
        "bee plan b -b x",
        "doctor --json",
        "doctor --explain b",
    ]
    .map(|line| colony.run(&format!("{line} --log-level trace")).ok());
    for secret in ["sk-0123456789", "tok-0123456789", "mcp-password"] {
        colony.assert_nowhere(".paseka/runs", secret);
        let shown = others
            .iter()
            .chain([&run])
            .flat_map(|done| [done.stdout.clone(), done.stderr.clone()])
            .chain([colony.argv(), colony.read(colony.home.join("events"))]);
        shown.for_each(|shown| assert!(!shown.contains(secret), "{shown}"));
    }
    colony.assert_nothing_left();
}

#[test]
fn declared_values_that_are_no_secrets_never_mangle_output() {
    let colony = Colony::with_agent(
        "init; result \"true literal-value $HOME\"",
        "params: {env: {A: 'true', B: literal-value, C: $FLAG, D: $HOME/bin}}",
    )
    .env("FLAG", "true");
    assert_eq!(
        colony.outcome("b")["summary"],
        format!("true literal-value {}", colony.home.display())
    );
    has_fields(
        &colony.plan("b"),
        json!({"env": {"A": "[hidden]", "B": "[hidden]"}, "params": {"env": {"C": "$FLAG"}}}),
    );
}

#[test]
fn a_prompt_cannot_ask_for_a_secret_by_name() {
    let colony =
        Colony::with_agent("cat > $HOME/stdin; init; result", "").env("ANTHROPIC_API_KEY", KEY);
    colony.run("bee run b -b [secret:ANTHROPIC_API_KEY]").ok();
    assert_eq!(
        colony.read(colony.home.join("stdin")),
        "[secret:ANTHROPIC_API_KEY]"
    );
}

#[test]
fn post_exec_follows_any_outcome_with_the_plans_environment() {
    let colony = Colony::new()
        .manifest("defaults: {params: {env: {A: declared}}}")
        .program(
            "after",
            "echo \"$1 $A $PASEKA_BEE\" > after; grep state \"$2/status.json\" >> after",
        );
    let colony = colony.script(
        "s",
        "echo words; touch said; sleep 600",
        "post_exec: after $RESULT $RUN_DIR",
    );
    let run = colony.spawn("bee run s", &[]);
    colony.wait_for_file("said");
    run.signal(rustix::process::Signal::INT);
    run.wait().exits(130);
    assert_eq!(
        colony.read("after"),
        "words declared s\n  \"state\": \"cancelled\",\n"
    );

    colony.write("after", "");
    colony.run("bee run s --timeout 100ms").exits(124);
    has_all(&colony.read("after"), &["declared s", "cancelled"]);
}

#[test]
fn post_exec_has_a_time_limit_and_never_changes_the_status() {
    let colony = Colony::new().script("s", "", "post_exec: sleep 600\npost_exec_timeout: 200ms");
    let outcome = colony.run("bee run s --json").ok().last();
    has_all(
        &outcome["warnings"].to_string(),
        &["post_exec failed: it did not end within 200ms"],
    );
    colony.assert_nothing_left();
}

#[test]
fn secrets_in_an_mcp_servers_arguments_and_url_are_masked_and_still_delivered() {
    let servers = r#"{"mcpServers": {"a": {"command": "a", "args": ["--token", "in-arguments", "${MINE}"], "env": {"PORT": 80}},
        "b": {"url": "https://mcp.invalid/?key=in-the-address"}, "c": {"command": "left-out", "disabled": true}}}"#;
    let colony = Colony::new()
        .bee("b", "adapter: opencodev1\nmcp_config: mcp.json")
        .file("mcp.json", servers)
        .env("MINE", "by-reference");
    let colony = colony.stand_in(
        "opencode",
        "echo \"$OPENCODE_CONFIG_CONTENT\" | tee $HOME/config",
    );
    colony.outcome("b");
    let (secrets, delivered) = (
        ["in-arguments", "by-reference", "in-the-address"],
        colony.read(colony.home.join("config")),
    );
    secrets
        .iter()
        .for_each(|secret| colony.assert_nowhere(".paseka/runs", secret));
    has_all(&delivered, &secrets);
    assert!(!delivered.contains("left-out"));
}
