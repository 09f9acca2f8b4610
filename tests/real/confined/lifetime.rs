//! Starting, joining and ending a confined run.

use serde_json::json;

use super::{Lab, User, shell_colony};
use crate::support::terminal::Terminal;
use crate::support::*;

for_each_user! {
    a_stop_gives_the_agent_its_grace_and_leaves_nothing
    a_chat_can_be_joined_and_a_shell_entered
    nothing_runs_where_no_sandbox_starts
}

fn a_stop_gives_the_agent_its_grace_and_leaves_nothing(user: User) {
    let lab = Lab::new(user, shell_colony("true", ""));
    let code =
        "trap 'touch tidied; exit 3' TERM; (setsid sleep 601 &); touch started; sleep 600 & wait";
    let run = lab.spawn("bee run s --json -b", &[code]);
    lab.wait_for_file("started");
    lab.run("sandbox reset").refused(&["a run is using"]);
    lab.run_with("session stop", &[&lab.running()]);
    has_fields(
        &run.wait().exits(130).last(),
        json!({"exitCode": 3, "cleanupConfirmed": true}),
    );
    assert!(lab.has("tidied"));

    has_fields(
        &lab.confined("kill -SEGV $$").last(),
        json!({"signal": 11, "exitCode": null}),
    );
    let without_a_keeper = lab
        .confined("(setsid sleep 601 &); kill -9 $PPID; sleep 600")
        .last();
    has_fields(
        &without_a_keeper,
        json!({"status": "failed", "cleanupConfirmed": true}),
    );
    lab.assert_nothing_left();
}

fn a_chat_can_be_joined_and_a_shell_entered(user: User) {
    let colony = Colony::with_agent(
        r#"echo "ready on $(stty size)"; read -r line; echo "got $line"; read -r line"#,
        "params: {sandbox: true}",
    );
    let lab = Lab::new(user, colony.env("SHELL", "/bin/sh"));
    let id = lab.run("bee chat b --detach").ok().stdout;
    let mut chat = Terminal::open(&lab, "session attach", &[id.trim()]);
    chat.shows("ready on")
        .types("hello\r")
        .shows("got hello")
        .types("\r");
    assert_eq!(chat.exit_code(), 0);

    let mut shell = Terminal::open(&lab, "sandbox shell b", &[]);
    shell
        .types("echo in-$(stty size | tr ' ' x); sleep 600\r")
        .shows("in-50x140");
    eventually("the sleep", || {
        lab.survivors()
            .iter()
            .any(|line| line.contains(" sleep 600"))
            .then_some(())
    });
    shell.types("\x03").shows("^C").types("exit 5\r");
    assert_eq!(shell.exit_code(), 5);
}

fn nothing_runs_where_no_sandbox_starts(user: User) {
    let lab = Lab::new(user, shell_colony("true", ""));
    lab.run("doctor").ok();
    let forbidding = r#"unshare --map-root-user sh -c 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$0" "$@"' "$PASEKA""#;
    lab.sh(&format!("{forbidding} bee run s -b 'touch ran'"))
        .refused(&["sandbox cannot start", "max_user_namespaces"]);
    lab.sh(&format!("{forbidding} doctor")).exits(1);
    assert!(!lab.has("ran") && lab.sessions("").is_empty());
}

#[test]
#[ignore = "needs bubblewrap"]
fn background_tools_are_stopped_in_a_sandbox_too() {
    let code = "init; tool; sleep 600 & wait $!; result stopped";
    let colony = Colony::with_agent(code, "watchdog: {tool: 2s}\nparams: {sandbox: true}");
    has_fields(
        &colony.outcome("b"),
        json!({"status": "completed", "summary": "stopped"}),
    );
}

#[test]
#[ignore = "needs bubblewrap"]
fn the_library_confines_too() {
    let colony = shell_colony("false", "");
    let decoy = colony.outside("decoy");
    colony.write(&decoy, "private");
    let settings = paseka::Settings::new().no_profile().paseka_binary(binary());
    let opened = paseka::Colony::open_with(&colony.root, &settings).unwrap();
    for (is_confined, status) in [
        (false, paseka::Status::Completed),
        (true, paseka::Status::Failed),
    ] {
        let request = paseka::Request::bee("s").body(format!("cat '{}'", decoy.display()));
        let plan = opened.plan(request.sandbox(is_confined)).unwrap();
        let shown = serde_json::to_value(&plan).unwrap();
        let outcome = plan.start().unwrap().wait();
        assert_eq!(
            (outcome.status, outcome.sandbox.is_some()),
            (status, is_confined)
        );
        // That home is in this process's state folder, and not in the scratch one.
        if let Some(home) = shown["sandbox"]["home"].as_str() {
            std::fs::remove_dir_all(std::path::Path::new(home).parent().unwrap()).unwrap();
        }
    }
}
