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
    cancelled.cancel();
    assert_eq!(cancelled.wait().reason, Some(Reason::Signal));
    drop(dropped);
    assert_eq!(kept.try_wait(), None);
    colony.write("go", "");
    assert_eq!(kept.wait().status, Status::Completed);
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
}

#[test]
fn a_keeper_that_starts_late_still_hears_the_order_to_stop() {
    let colony = with_agent("(setsid sleep 600 &); sleep 600").program(
        "late",
        &format!("/bin/sleep 1\nexec '{}' \"$@\"", binary().display()),
    );
    let late = colony.outside("bin/late");
    let agent = colony.outside("bin/claude");
    let settings = Settings::new()
        .no_profile()
        .paseka_binary(late)
        .provider_bin("claude", agent);
    let request = Request::bee("b")
        .body("task")
        .timeout(std::time::Duration::from_millis(200));
    let opened = paseka::Colony::open_with(&colony.root, &settings).unwrap();
    let outcome = opened.plan(request).unwrap().start().unwrap().wait();
    assert_eq!(
        (outcome.reason, outcome.cleanup_confirmed),
        (Some(Reason::Timeout), true)
    );
    colony.assert_nothing_left();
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
    // A custom section with the scratch folder's name in it makes a component that no cache has.
    let name = colony
        .home
        .parent()
        .unwrap()
        .file_name()
        .unwrap()
        .as_encoded_bytes();
    let script = std::fs::read(repository().join("host/builtin/script.wasm")).unwrap();
    colony.write(
        "own.wasm",
        [
            &script,
            &[0, name.len() as u8 + 1, name.len() as u8][..],
            name,
        ]
        .concat(),
    );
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
