//! Whatever an agent does to its run directory, no secret gets out and no other file is touched.

use std::net::TcpListener;

use crate::support::*;

const KEY: &str = "made-up-key-0123456789";

fn with_key(code: &str, keys: &str) -> Colony {
    Colony::with_agent(code, keys).env("ANTHROPIC_API_KEY", KEY)
}

#[test]
fn a_linked_summary_is_not_read() {
    let code = r#"init; echo "elsewhere $ANTHROPIC_API_KEY" > $HOME/other
        ln -s $HOME/other "$PASEKA_RUN_DIR/summary.md"; result answer"#;
    let colony = with_key(code, "");
    assert_eq!(colony.outcome("b")["summary"], "answer");
    colony.assert_nowhere(".paseka/runs", "elsewhere");
    assert_eq!(
        colony.read(colony.home.join("other")),
        format!("elsewhere {KEY}\n")
    );
}

#[test]
fn no_link_in_the_run_directory_is_written_through() {
    let names = "changes.patch stdout.log stderr.log messages.ndjson events.ndjson deferred.ndjson \
                 summary.md result.json status.json meta.json plan.json .event-ids";
    for link in ["ln -sf", "ln -f"] {
        for name in names.split_whitespace() {
            let code = format!(
                r#"init; echo work > new; {link} $HOME/other "$PASEKA_RUN_DIR/{name}"
                echo noise >&2; say more; result"#
            );
            let colony = with_key(&code, "").committed();
            colony.write(colony.home.join("other"), "mine\n");
            let outcome = colony.outcome("b --diff");
            assert_eq!(outcome["type"], "outcome", "{link} {name}");
            assert_eq!(
                colony.read(colony.home.join("other")),
                "mine\n",
                "{link} {name}"
            );
        }
    }
}

#[test]
fn a_run_directory_that_became_a_link_is_not_followed() {
    let code = r#"init; mkdir $HOME/other; mv "$PASEKA_RUN_DIR" $HOME/moved
        ln -s $HOME/other "$PASEKA_RUN_DIR"; echo work > new; result"#;
    let colony = with_key(code, "").committed();
    assert_eq!(colony.outcome("b --diff")["type"], "outcome");
    assert_eq!(colony.sh("ls -A $HOME/other").ok().stdout, "");
}

#[test]
fn masking_goes_on_past_a_file_that_it_cannot_change() {
    let code = r#"init; cd "$PASEKA_RUN_DIR"; mkdir b-read-only d-closed
        for file in a b-read-only/one b-read-only/two c d-closed/three e; do echo $ANTHROPIC_API_KEY > $file; done
        chmod 500 b-read-only; chmod 000 d-closed; result"#;
    let colony = with_key(code, "");
    let outcome = colony
        .sh_unprivileged("$PASEKA bee run b -b task --json")
        .ok()
        .last();
    colony.sh("chmod -R u+rwx .paseka/runs").ok();

    for name in ["a", "c", "e"] {
        assert_eq!(
            colony.record(&outcome, name),
            "[secret:ANTHROPIC_API_KEY]\n"
        );
    }
    has_all(
        &outcome["warnings"].to_string(),
        &["b-read-only/one", "b-read-only/two", "d-closed"],
    );
}

#[test]
fn an_event_that_cannot_reach_its_launcher_is_masked_before_it_goes_anywhere() {
    // A bus that hangs up, so that events stay in the outbox.
    let bus = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("nats://{}", bus.local_addr().unwrap());
    std::thread::spawn(move || bus.incoming().for_each(drop));

    let code = r#"init; find "$XDG_RUNTIME_DIR" -type s -exec rm {} +
        echo '{"traceId":"t","type":"INSIGHT","payload":{"kind":"context.note","summary":"key '$ANTHROPIC_API_KEY'"}}' |
            paseka event emit --stdin > $HOME/reply
        cat .paseka/runs/.outbox/* > $HOME/outbox; result"#;
    let colony = with_key(code, "").env("PASEKA_NATS_URL", &address);
    let outcome = colony.outcome("b --trace t");

    has_all(&colony.read(colony.home.join("reply")), &[r#""ok":true"#]);
    assert!(!colony.read(colony.home.join("outbox")).contains(KEY));
    let masked = "key [secret:ANTHROPIC_API_KEY]";
    has_all(&colony.record(&outcome, "events.ndjson"), &[masked]);
    has_all(
        &colony.sh("cat .paseka/runs/.outbox/*").ok().stdout,
        &[masked],
    );
    colony.assert_nowhere(".paseka/runs", KEY);
}

#[test]
fn an_adapters_warnings_do_not_hide_the_launchers() {
    let denials: Vec<String> = (0..70)
        .map(|tool| format!(r#"{{"tool_name":"Tool{tool}"}}"#))
        .collect();
    let code = format!(
        r#"init; echo $ANTHROPIC_API_KEY > leaked
        echo '{{"type":"result","subtype":"success","result":"done","permission_denials":[{}]}}'"#,
        denials.join(",")
    );
    let colony = with_key(&code, "post_exec: 'false'").committed();
    let warnings = colony.outcome("b --diff")["warnings"].to_string();
    has_all(
        &warnings,
        &[
            "6 more warnings of the adapter",
            "secret",
            "post_exec failed",
        ],
    );
}
