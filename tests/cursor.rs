//! The real cursor adapter, with a stand-in that behaves as its users report.

use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

/// Calls a tool until the hook of `.cursor/hooks.json` adds something, which becomes its answer.
const STEERED: &str = r#"
cat > "$HOME/prompt"; init
hook=$(sed 's/.*"command":"\([^"]*\)".*/\1/' .cursor/hooks.json)
until added=$(echo '{"tool_use_id":"c1"}' | sh -c "$hook") && [ "${added#*additional_context}" != "$added" ]; do sleep 0.05; done
echo "$added" > "$HOME/added"
printf '{"type":"tool_call","subtype":"completed","call_id":"c1","tool_call":{"readToolCall":{"result":{"success":{}}}},"hookAdditionalContexts":[%s]}\n' "$added"
result
"#;

fn cursor(code: &str) -> Colony {
    Colony::new()
        .bee("b", "adapter: cursor")
        .stand_in("cursor-agent", code)
}

#[test]
fn a_supplement_reaches_it_through_its_hook() {
    let colony = cursor(STEERED).committed();
    let run = colony.spawn("bee run b -b task --steerable --diff --json", &[]);
    run.wait_for("\"running\"");
    colony
        .run_with("session say", &[&colony.running(), "use \"tabs\""])
        .ok();
    let outcome = run.wait().ok().last();

    has_all(
        &colony.read(colony.home.join("added")),
        &[r#"use \"tabs\""#],
    );
    assert!(!colony.has(".cursor/hooks.json"));
    assert_eq!(colony.record(&outcome, "changes.patch"), "");
}

#[test]
fn the_users_own_hooks_are_left_alone() {
    let colony = cursor("init; result").file(".cursor/hooks.json", "mine");
    let outcome = colony.outcome("b --steerable");
    has_all(&outcome["warnings"].to_string(), &["takes no supplements"]);
    assert_eq!(colony.read(".cursor/hooks.json"), "mine");
}

#[test]
fn the_bees_of_init_trust_their_workspace() {
    let folder = Colony::folder().program("cursor-agent", "");
    folder.run("init --adapter cursor").ok();
    let folder = folder.committed();
    for role in ["builder", "scout"] {
        has_all(&joined(&folder.plan(role)["argv"]), &["--trust"]);
    }
}

#[test]
fn a_chat_opens_although_create_chat_never_exits() {
    const ID: &str = "0a1b2c3d-1111-4222-8333-444455556666";
    let code = format!(r#"if [ "$1" = create-chat ]; then echo {ID}; sleep 600; fi; echo opened"#);
    let colony = cursor(&code);
    let mut terminal = Terminal::open(&colony, "bee chat b", &[]);
    assert_eq!(terminal.exit_code(), 0);
    has_fields(&colony.sessions("")[0], json!({"providerSessionId": ID}));
    colony.assert_nothing_left();
}
