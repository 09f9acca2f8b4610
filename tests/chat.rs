//! Chats on a real PTY, with a stand-in for cursor. `real::vendors` has the real agents.

use rustix::process::Signal;
use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::*;

const CHAT_ID: &str = "0b9c1a52-6f0e-4c1d-9d53-2f6a8c7e1b44";
const TUI: &str = r#"printf '\033[?1049h'; trap 'echo interrupted' INT; trap 'echo "size $(stty size)"' WINCH; echo "ready in $(basename "$PWD") $(stty size)"
    while :; do read line || continue; case $line in quit*) exit ${line#quit};; *) echo "heard $line";; esac; done"#;

fn cursor(create_chat: &str, keys: &str) -> Colony {
    Colony::new()
        .bee("b", &format!("adapter: cursor\n{keys}"))
        .stand_in(
            "agent",
            &format!("if [ \"$1\" = create-chat ]; then {create_chat}; exit; fi\n{TUI}"),
        )
}

fn working_cursor(keys: &str) -> Colony {
    cursor(&format!("echo {CHAT_ID}"), keys)
}

#[test]
#[cfg(target_os = "linux")]
fn attaching_and_leaving_costs_the_launcher_no_descriptor() {
    let colony = working_cursor("");
    let started = colony.run("bee chat b --detach --json").ok().last();
    let id = text(&started["agentId"]);
    let visit = || {
        let mut terminal = Terminal::open(&colony, "session attach", &[id]);
        terminal.shows("ready").types("\x1d");
        assert_eq!(terminal.exit_code(), 0);
    };
    visit();
    let survivors = colony.survivors();
    let launcher = survivors
        .iter()
        .find(|line| line.contains("bee chat"))
        .unwrap();
    let descriptors = format!("/proc/{}/fd", launcher.split(' ').next().unwrap());
    let count = || std::fs::read_dir(&descriptors).unwrap().count();

    let before = count();
    for _ in 0..8 {
        visit();
    }
    let settled = within(std::time::Duration::from_secs(60), || {
        (count() <= before).then_some(())
    });
    colony.run(&format!("session stop {id}"));
    assert!(settled.is_some());
}

#[test]
fn keys_sizes_ctrl_c_and_the_exit_status_pass_through() {
    let colony = working_cursor("post_exec: touch after\nparams: {timeout: 1ms, yolo: true}");
    let mut terminal = Terminal::open(&colony, "bee chat b say {{.this}}", &[]);
    terminal
        .shows("50 140")
        .types("hello\r")
        .shows("heard hello")
        .resize(40, 100);
    terminal
        .shows("size 40 100")
        .types("\x03")
        .shows("interrupted")
        .types("quit 7\r");
    assert_eq!(terminal.exit_code(), 7);
    has_all(
        &colony.argv(),
        &["--force", &format!("--resume {CHAT_ID}"), "say {{.this}}"],
    );
    let session = colony.sessions("").remove(0);
    has_fields(
        &colony.record_json(&session, "session.json"),
        json!({"sessionId": session["agentId"], "state": "failed", "providerSessionId": CHAT_ID}),
    );
    has_all(
        &colony.record(&session, "transcript.ndjson"),
        &[
            r#""role":"user","content":"say {{.this}}""#,
            "heard hello",
            "session ended",
        ],
    );
    assert!(colony.has("after"));
    colony.assert_nothing_left();
}

#[test]
fn a_signal_restores_the_terminal_and_ends_the_chat() {
    let colony = working_cursor("");
    let mut terminal = Terminal::open(&colony, "bee chat b", &[]);
    terminal.shows("ready").signal(Signal::TERM);
    assert_eq!(terminal.exit_code(), 130);
    colony.assert_nothing_left();
}

#[test]
fn a_detached_chat_is_joined_left_and_stopped() {
    let colony = working_cursor("");
    let id = colony
        .run("bee chat b --detach")
        .ok()
        .stdout
        .trim()
        .to_owned();
    let mut first = Terminal::open(&colony, "session attach", &[&id]);
    first
        .shows("ready")
        .types("one\r")
        .shows("heard one")
        .types("\x1d");
    assert_eq!(first.exit_code(), 0);
    colony
        .run(&format!("session resume {id} --detach"))
        .refused(&["still active"]);
    let mut second = Terminal::open(&colony, "session attach", &[&id]);
    second.shows("heard one");
    assert_eq!(
        colony.run(&format!("session stop {id} --json")).ok().last()["status"],
        "cancelled"
    );
    assert_eq!(second.exit_code(), 130);
    eventually("the background process to end", || {
        colony.survivors().is_empty().then_some(())
    });
    colony.assert_nothing_left();
}

#[test]
fn a_chat_resumes_in_its_workspace_and_publishes_its_deferred_events() {
    let colony = working_cursor("worktree: true\nsector: web")
        .manifest("sectors: {web: {path: web}}")
        .file("web/x", "")
        .committed();
    let mut terminal = Terminal::open(&colony, "bee chat b --trace t", &[]);
    terminal.shows("ready in web");
    let id = colony.running();
    colony
        .pipe(
            r#"{"traceId":"t","type":"SIGNAL","payload":{"kind":"later"}}"#,
            &format!("event emit --stdin --defer --agent {id}"),
        )
        .ok();
    terminal.types("quit 0\r");
    assert_eq!(terminal.exit_code(), 0);
    has_all(
        &colony.read(format!(".paseka/runs/t/{id}/events.ndjson")),
        &["later"],
    );

    let colony = colony.bee("b", "adapter: cursor\nparams: {model: newer}");
    let mut terminal = Terminal::open(&colony, "session resume -b more", &[&id]);
    terminal.shows("ready in web").types("quit 0\r");
    assert_eq!(terminal.exit_code(), 0);
    has_all(
        &colony.argv(),
        &["--model newer", &format!("--resume {CHAT_ID}"), "more"],
    );
}

#[test]
fn a_failed_step_degrades_with_a_warning() {
    let colony = cursor("echo offline >&2; exit 1", "");
    let mut terminal = Terminal::open(&colony, "bee chat b", &[]);
    terminal.shows("ready").types("quit 0\r").shows("offline");
    assert_eq!(terminal.exit_code(), 0);
    assert!(!colony.argv().contains("--resume"));
    colony
        .run(&format!(
            "session resume --detach {}",
            text(&colony.sessions("")[0]["agentId"])
        ))
        .refused(&["no provider session"]);
}

#[test]
fn a_side_server_gets_a_password_that_shows_nowhere_and_does_not_outlive_its_use() {
    let code = format!(
        "if [ $1 = serve ]; then echo $OPENCODE_SERVER_PASSWORD > $HOME/password; sleep 600 & exit 1; fi\n{TUI}"
    );
    let colony = Colony::new()
        .bee("b", "adapter: opencodev1")
        .stand_in("opencode", &code);
    let steps = colony.plan("b --chat")["steps"].to_string();
    has_all(
        &steps,
        &[
            "serve opencode serve --hostname 127.0.0.1",
            "POST http://127.0.0.1:",
        ],
    );
    assert!(!colony.home.join("argv").exists());
    let mut terminal = Terminal::open(&colony, "bee chat b hello", &[]);
    terminal.shows("ready");
    assert!(
        !colony
            .survivors()
            .iter()
            .any(|process| process.contains("sleep 600"))
    );
    terminal.types("quit 0\r").shows("the side server ended");
    assert_eq!(terminal.exit_code(), 0);
    let password = colony.read(colony.home.join("password"));
    assert_eq!(password.trim().len(), 32);
    colony.assert_nowhere(".paseka/runs", password.trim());
}

#[test]
fn a_chat_needs_an_agent_and_a_terminal() {
    let colony = working_cursor("").script("s", "", "");
    colony
        .run("bee chat b")
        .refused(&["needs a terminal", "--detach"]);
    colony
        .run("bee chat s --detach")
        .refused(&["cannot hold a chat"]);
    assert!(!colony.has(".paseka/runs"));
}

#[test]
fn an_invite_is_accepted_with_a_chat_or_rejected() {
    let colony = working_cursor("");
    for id in ["yes", "no"] {
        let invite = json!({"traceId": "t", "type": "SIGNAL", "payload": {"kind": "session.invite", "inviteId": id, "bee": "b", "task": "Talk", "status": "pending"}});
        colony.pipe(invite.to_string(), "event emit --stdin").ok();
    }
    has_all(&colony.run("report").ok().stdout, &["paseka invite list"]);
    colony.run("invite reject no").ok();
    colony
        .run("invite accept no --detach")
        .refused(&["already rejected"]);
    assert_eq!(
        colony
            .run("invite list --json")
            .json()
            .as_array()
            .unwrap()
            .len(),
        1
    );
    assert_eq!(
        Terminal::open(
            &colony,
            "invite accept yes --provider-bin cursor=false",
            &[]
        )
        .exit_code(),
        1
    );
    let mut terminal = Terminal::open(&colony, "invite accept yes", &[]);
    terminal.shows("ready").types("quit 0\r");
    assert_eq!(terminal.exit_code(), 0);
    has_all(&colony.argv(), &["Talk"]);
    has_fields(
        &colony.run("invite list --all --json").json()[1],
        json!({"status": "accepted", "sessionId": colony.sessions("--trace t")[1]["agentId"]}),
    );
}
