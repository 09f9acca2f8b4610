//! What is masked, and what is not.

use serde_json::json;

use crate::support::*;

const RANDOM: &str = "q8Zr2LmX0vTb7NcY4kPd9WsA";

fn with_mcp_variables(code: &str, variables: &str) -> Colony {
    let config =
        format!(r#"{{"mcpServers": {{"docs": {{"command": "docs", "env": {variables}}}}}}}"#);
    Colony::with_agent(code, "mcp_config: mcp.json\nworktree: true").file("mcp.json", &config)
}

#[test]
fn a_plain_mcp_setting_is_no_secret() {
    let code = "init; echo 'target: production' > out; say hello; result";
    let colony = with_mcp_variables(
        code,
        r#"{"NODE_ENV": "production", "BOT_ROLE": "assistant"}"#,
    )
    .committed();
    let done = colony.run("bee run b -b task --json").ok();
    assert_eq!(done.said(), "hello");
    has_all(
        &colony.record(&done.last(), "changes.patch"),
        &["+target: production"],
    );
}

#[test]
fn a_real_secret_is_masked_whatever_its_name() {
    let variables = format!(
        r#"{{"A": "${{PLAIN:-}}", "B": "db://me:hunter2-x9@db.example/main", "C": "{RANDOM}"}}"#
    );
    let code = format!("init; say \"$PLAIN hunter2-x9 {RANDOM}\"; result");
    let colony = with_mcp_variables(&code, &variables)
        .env("PLAIN", "referenced-words")
        .committed();
    let done = colony.run("bee run b -b task --json").ok();
    assert_eq!(done.said(), "[secret:PLAIN] [secret:B] [secret:C]");
    for secret in ["referenced-words", "hunter2-x9", RANDOM] {
        colony.assert_nowhere(".paseka/runs", secret);
    }
}

#[test]
fn an_inherited_variable_is_masked_if_name_and_value_look_secret() {
    let colony = Colony::new()
        .script("s", "env | tee dump", "")
        .committed()
        .env("GITHUB_TOKEN", &format!("ghp_{RANDOM}"))
        .env(
            "AWS_SECRET_ACCESS_KEY",
            "wJalrXUt9FEMI/K7MDENG/bPxRfiCY0123456789",
        )
        .env("SORT_KEY", "created_at")
        .env("TOKEN_FILE", "/etc/tokens/current")
        .env("COMMIT", "4b825dc642cb6eb9a060e54bf8d69288fbee4904");
    let outcome = colony.outcome("s --diff");
    colony.assert_nowhere(".paseka/runs", RANDOM);
    colony.assert_nowhere(".paseka/runs", "bPxRfiCY");
    let patch = colony.record(&outcome, "changes.patch");
    has_all(
        &patch,
        &[
            "=[secret:GITHUB_TOKEN]",
            "=created_at",
            "=/etc/tokens/current",
            "COMMIT=4b825dc",
        ],
    );
    has_all(
        &outcome["warnings"].to_string(),
        &["changes.patch has it masked"],
    );
}

#[test]
fn a_secret_that_is_a_word_of_the_protocol_does_not_confuse_the_adapter() {
    let keys = "params: {env: {ROLE: $ROLE}}";
    let colony = Colony::with_agent("init; say hello; result", keys).env("ROLE", "assistant");
    let done = colony.run("bee run b -b task --json").ok();
    assert_eq!(done.said(), "hello");
    has_fields(&done.last(), json!({"summary": "done"}));
}
