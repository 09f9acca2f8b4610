//! The public API, in this process.

use paseka::{Message, Reason, Request, Settings, Status};

use crate::support::*;

fn open(colony: &Colony) -> paseka::Colony {
    let agent = colony.outside("bin/claude");
    paseka::Colony::open_with(
        &colony.root,
        &Settings::new()
            .no_profile()
            .paseka_binary(binary())
            .provider_bin("claude", agent),
    )
    .unwrap()
}

/// The stand-in sees this process's environment, so it is given the scratch home here.
fn with_agent(code: &str) -> Colony {
    let colony = Colony::with_agent(code, "");
    let env = format!(
        "defaults: {{params: {{env: {{HOME: '{}', PASEKA_TEST_MARK: '{}'}}}}}}",
        colony.home.display(),
        colony.home.parent().unwrap().display()
    );
    colony.manifest(&env)
}

/// A live run's private folder. It is in this process's runtime folder, not in the scratch one.
fn private_dir(colony: &Colony, session: &paseka::Session) -> std::path::PathBuf {
    let entry = colony.read(format!(".paseka/runs/.live/{}", session.agent_id()));
    let mut values = serde_json::Deserializer::from_str(&entry).into_iter::<serde_json::Value>();
    let entry = values.next().unwrap().unwrap();
    let socket = std::path::Path::new(text(&entry["socket"]));
    assert!(socket.exists());
    socket.parent().unwrap().into()
}

#[test]
fn a_session_gives_its_messages_to_any_reader_and_one_outcome() {
    let colony = with_agent("init; say hi; tool; result answer");
    let session = open(&colony)
        .plan(Request::bee("b").body("task"))
        .unwrap()
        .start()
        .unwrap();
    let outcome = session.wait();
    assert_eq!(
        (
            outcome.status,
            outcome.summary.as_str(),
            outcome.usage.input_tokens
        ),
        (Status::Completed, "answer", 7)
    );
    session.cancel();
    assert_eq!(session.wait(), outcome);
    let messages: Vec<Message> = session.messages().collect();
    assert!(messages.iter().any(|message| matches!(message, Message::ToolUse { tool, input, .. } if tool == "Bash" && input == r#"{"command":"make"}"#)));
    assert!(!session.supplement_ready() && session.supplement("late").is_err());
}

#[test]
fn a_late_reader_gets_the_messages_though_the_agent_has_replaced_their_log() {
    let colony = with_agent(
        r#"init; rm "$PASEKA_RUN_DIR/messages.ndjson"; touch "$PASEKA_RUN_DIR/messages.ndjson"; say hi; result"#,
    );
    let plan = open(&colony).plan(Request::bee("b").body("task")).unwrap();
    let session = plan.start().unwrap();
    session.wait();
    let is_hi = |message| matches!(message, Message::Text { content, .. } if content == "hi");
    assert!(session.messages().any(is_hi));
}

#[test]
fn ending_one_session_leaves_the_others_untouched() {
    let colony = with_agent(
        "init; (sleep 600 &); say ready; while [ ! -e go ]; do sleep 0.05; done; result",
    );
    let opened = open(&colony);
    let [cancelled, dropped, kept] = [(); 3].map(|()| {
        opened
            .plan(Request::bee("b").body("task"))
            .unwrap()
            .start()
            .unwrap()
    });
    for session in [&cancelled, &dropped, &kept] {
        assert!(
            session
                .messages()
                .any(|message| matches!(message, Message::Text { .. }))
        );
    }
    let private_dirs = [&cancelled, &dropped, &kept].map(|session| private_dir(&colony, session));
    let present = || private_dirs.each_ref().map(|dir| dir.exists());
    cancelled.cancel();
    assert_eq!(cancelled.wait().reason, Some(Reason::Signal));
    drop(dropped);
    assert_eq!(kept.try_wait(), None);
    assert_eq!(present(), [false, false, true]);
    colony.write("go", "");
    assert_eq!(kept.wait().status, Status::Completed);
    assert_eq!(present(), [false; 3]);
    colony.assert_nothing_left();
}

#[test]
fn a_caller_sets_the_thread_name_and_the_continuity_notice() {
    let colony = with_agent("case \"$*\" in *--resume*) echo 'No conversation found' >&2; exit 1;; esac; init; result \"$(head -1)\"").bee("o", "adapter: opencodev1");
    let opened = open(&colony);
    assert!(
        opened
            .plan(Request::bee("o").thread_name("My title"))
            .unwrap()
            .argv()
            .contains(&"My title".into())
    );
    let first = opened
        .plan(Request::bee("b").body("task"))
        .unwrap()
        .start()
        .unwrap()
        .wait();
    let again = |notice: &str| {
        opened
            .plan(
                Request::resume(&first.agent_id)
                    .body("more")
                    .continuity_notice(notice),
            )
            .unwrap()
            .start()
            .unwrap()
            .wait()
            .summary
    };
    assert_eq!([again("All is lost."), again("")], ["All is lost.", "more"]);
}

#[test]
fn a_refusal_has_its_place() {
    let error = open(&Colony::with_agent("", "params: {yollo: true}"))
        .plan(Request::bee("b"))
        .unwrap_err();
    assert_eq!(
        error.problems()[0].place.as_ref().map(|place| place.line),
        Some(2)
    );
    assert_eq!(error.problems()[0].code(), "invalid");
}

#[test]
fn a_cancel_ends_a_daemon_that_the_agent_has_made() {
    let colony = with_agent("init; (setsid sh -c 'touch made; sleep 600' &); sleep 600");
    let session = open(&colony)
        .plan(Request::bee("b").body("task"))
        .unwrap()
        .start()
        .unwrap();
    colony.wait_for_file("made");
    let private_dir = private_dir(&colony, &session);

    session.cancel();
    assert!(session.wait().cleanup_confirmed && !private_dir.exists());
    colony.assert_nothing_left();
}

/// A keeper that is not offered version 2 of the wire acts as one of version 1 does.
#[test]
fn a_keeper_of_version_1_serves_a_run_with_many_programs() {
    let old = format!(
        "unset PASEKA_KEEPER_WIRE\nexec '{}' \"$@\"",
        binary().display()
    );
    let colony = Colony::new()
        .script(
            "s",
            "echo new > file",
            "worktree: true\npost_exec: touch after",
        )
        .program("old", &old)
        .committed();
    let settings = Settings::new()
        .no_profile()
        .paseka_binary(colony.outside("bin/old"));
    let opened = paseka::Colony::open_with(&colony.root, &settings).unwrap();
    let outcome = opened
        .plan(Request::bee("s"))
        .unwrap()
        .start()
        .unwrap()
        .wait();

    assert_eq!(
        (outcome.status, outcome.cleanup_confirmed),
        (Status::Completed, true)
    );
    has_all(&colony.read(outcome.patch.unwrap()), &["+new"]);
    assert!(outcome.workspace.join("after").exists());
}

#[test]
fn a_component_that_compiles_too_long_is_given_up_with_its_compiler() {
    let colony = Colony::with_rogue("").program(
        "endless",
        &format!(
            r#"case $1 in __compile) exec sleep 600;; *) exec '{}' "$@";; esac"#,
            binary().display()
        ),
    );
    colony.write("rogue.wasm", colony.uncached(wasm::rogue()));
    let settings = Settings::new()
        .no_profile()
        .paseka_binary(colony.outside("bin/endless"))
        .adapter_file("rogue", colony.root.join("rogue.wasm"));
    let opened = paseka::Colony::open_with(&colony.root, &settings).unwrap();
    let error = opened.plan(Request::bee("b").body("task")).unwrap_err();
    has_all(&error.to_string(), &["`rogue`", "more than 10s to compile"]);
}

#[test]
fn an_adapter_loads_though_the_binary_compiles_for_another_engine() {
    let other = format!(
        r#"case $1 in __compile) echo code of another release;; *) exec '{}' "$@";; esac"#,
        binary().display()
    );
    let colony = Colony::new()
        .script("s", "echo fine", "")
        .program("other", &other);

    let script = std::fs::read(repository().join("host/builtin/script.wasm")).unwrap();
    colony.write("own.wasm", colony.uncached(script));
    let settings = Settings::new()
        .no_profile()
        .paseka_binary(colony.outside("bin/other"))
        .adapter_file("script", colony.root.join("own.wasm"));
    let opened = paseka::Colony::open_with(&colony.root, &settings).unwrap();
    assert_eq!(
        opened
            .plan(Request::bee("s"))
            .unwrap()
            .start()
            .unwrap()
            .wait()
            .summary,
        "fine"
    );
}

#[test]
fn a_caller_sets_checks_repairs_a_schema_and_a_budget() {
    let colony = with_agent(r#"next; [ $n = 2 ] && touch made; result '{\"ok\": true}'"#)
        .file("s.json", "{}");
    let request = Request::bee("b")
        .body("task")
        .check("test -f made")
        .repair(1)
        .output_schema(colony.root.join("s.json"));
    let outcome = open(&colony)
        .plan(request.clone().max_tokens(100))
        .unwrap()
        .start()
        .unwrap()
        .wait();
    assert_eq!(
        (outcome.attempts[1].kind, outcome.gate.unwrap().passed),
        (paseka::AttemptKind::Repair, true)
    );
    assert_eq!(outcome.output, Some(serde_json::json!({"ok": true})));
    assert!(open(&colony).plan(request.max_usd(f64::NAN)).is_err());
}
