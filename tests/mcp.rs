//! MCP files as people write them. What counts is what the server gets.

use serde_json::{Value, json};

use crate::support::*;

const TOKEN: &str = "d0cs-t0ken-91827364";

fn colony_with(config: &str) -> Colony {
    Colony::with_acp_agent("chunk done; end_turn", "mcp_config: mcp.json")
        .file("mcp.json", config)
        .file("web/index.html", "")
        .env("DOCS_TOKEN", TOKEN)
}

fn one_server(keys: &str) -> String {
    format!(r#"{{"mcpServers": {{"docs": {{"command": "docs-server", {keys}}}}}}}"#)
}

/// The servers that the agent is given in a run.
fn servers(colony: &Colony) -> Value {
    colony.run("bee run b -b task").ok();
    let frames = ndjson(&colony.read(colony.home.join("frames")));
    let opening = frames
        .iter()
        .rfind(|frame| frame["method"] == "session/new");
    opening.unwrap()["params"]["mcpServers"].clone()
}

#[test]
fn placeholders_are_filled_in_as_their_editors_do() {
    let colony = colony_with(&one_server(
        r#""args": ["${DOCS_PORT:-4100}", "${workspaceFolder}/web", "$$5"],
           "env": {"A": "${env:DOCS_TOKEN}", "B": "${DOCS_TOKEN:-}"}"#,
    ));
    let web = colony.root.join("web");
    let variables = json!([{"name": "A", "value": TOKEN}, {"name": "B", "value": TOKEN}]);
    has_fields(
        &servers(&colony)[0],
        json!({"args": ["4100", web, "$5"], "env": variables}),
    );
    colony.assert_nowhere(".paseka/runs", TOKEN);

    assert_eq!(servers(&colony.env("DOCS_PORT", "7"))[0]["args"][0], "7");
}

#[test]
fn every_dialect_loads() {
    for config in [
        r#"{"servers": {"docs": {"type": "stdio", "command": "docs-server"}}, "inputs": []}"#,
        "// Mine.\r\n{\"mcpServers\": {\"docs\": {\"command\": \"docs-server\", /* soon */ \"args\": [],},},}",
        "\u{feff}{\"mcp\": {\"docs\": {\"type\": \"local\", \"command\": [\"docs-server\"], \"enabled\": true}}}",
        r#"{"context_servers": {"docs": {"command": "docs-server"}}}"#,
        r#"{"docs": {"Command": "docs-server", "description": "The manual"}}"#,
    ] {
        let given = servers(&colony_with(config));
        has_fields(&given[0], json!({"name": "docs", "command": "docs-server"}));
    }
}

#[test]
fn a_server_starts_in_its_folder_with_the_variables_of_its_file() {
    let colony = colony_with(&one_server(
        r#""cwd": "web", "envFile": "docs.env", "args": ["a b"]"#,
    ))
    .file("docs.env", "\u{feff}# Mine.\r\nexport FROM_FILE='x y'\r\n")
    .program("docs-server", r#"echo "$PWD|$1""#);
    let server = &servers(&colony)[0];
    assert_eq!(
        server["env"],
        json!([{"name": "FROM_FILE", "value": "x y"}])
    );

    let args = Vec::from_iter(server["args"].as_array().unwrap().iter().map(text));
    let started = Running::start(&mut colony.command(text(&server["command"]), &args), b"");
    assert_eq!(
        started.wait().ok().stdout,
        format!("{}/web|a b\n", colony.root.display())
    );
}

#[test]
fn what_cannot_be_honoured_is_named() {
    let asks = colony_with(&one_server(r#""env": {"TOKEN": "${input:docs-key}"}"#));
    asks.run("bee run b -b task")
        .refused(&["mcp.json", "docs-key"]);

    let no_file = colony_with(&one_server(r#""envFile": "docs.env""#));
    no_file
        .run("bee run b -b task")
        .refused(&["docs.env", "does not exist"]);

    let bad_file = no_file.file("docs.env", "A=1\nsome secret words\n");
    let refusal = bad_file
        .run("bee run b -b task")
        .refused(&["docs.env", "line 2"]);
    assert!(!refusal.stderr.contains("secret words"));

    let filters = colony_with(&one_server(r#""disabledTools": ["erase"]"#));
    has_all(
        &filters.run("bee run b -b task").ok().stderr,
        &["disabledTools"],
    );
}

#[test]
fn a_server_that_is_turned_off_never_starts() {
    for switch in [
        r#""disabled": true"#,
        r#""enabled": false"#,
        r#""Disabled": "yes""#,
    ] {
        assert_eq!(
            servers(&colony_with(&one_server(switch))),
            json!([]),
            "{switch}"
        );
    }
    for doubtful in [r#""disbaled": true"#, r#""status": "disabled""#] {
        let colony = colony_with(&one_server(doubtful));
        colony
            .run("bee run b -b task")
            .refused(&["may turn a server off"]);
    }
}
