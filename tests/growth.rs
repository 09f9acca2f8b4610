//! What a run holds does not grow with what has gone before.

use crate::support::*;

#[test]
fn a_log_stops_at_its_limit_and_says_so() {
    let code = "init; yes 'a line of noise' | head -c 3000000 >&2; result";
    let colony = Colony::with_agent(code, "").env("PASEKA_LOG_LIMIT_MIB", "1");
    let outcome = colony.run("bee run b -b task --json").ok().last();

    let log = colony.record(&outcome, "stderr.log");
    assert!((1 << 19..=1 << 20).contains(&log.len()), "{}", log.len());
    has_all(log.lines().last().unwrap(), &["cut"]);
    has_all(&outcome["warnings"].to_string(), &["stderr.log is cut"]);
}

#[test]
#[cfg(target_os = "linux")]
fn an_append_does_not_read_the_whole_event_log() {
    let colony = Colony::new();
    let event = |size: usize| {
        let summary = "x".repeat(size);
        format!(
            r#"{{"traceId":"t","type":"SIGNAL","payload":{{"kind":"a.b","summary":"{summary}"}}}}"#
        )
    };
    for _ in 0..8 {
        colony
            .pipe(event(900_000), "event emit --stdin --agent me")
            .ok();
    }
    colony.write("small", event(1));

    // A shell's counters include those of the children that it has waited for.
    let counted = colony.sh(
        "$PASEKA event emit --stdin --agent me < small >&2; sed -n 's/^rchar: //p' /proc/$$/io",
    );
    let bytes_read: u64 = counted.ok().stdout.trim().parse().unwrap();
    assert!((1..2 << 20).contains(&bytes_read), "{bytes_read}");
    let events = ndjson(&colony.read(".paseka/runs/t/me/events.ndjson"));
    assert_eq!(events[8]["seq"], 9);
}

#[test]
fn floods_and_pauses_are_recorded_whole_and_in_order() {
    let code = "seq 20000 > all; split -l 5000 all part; init
        for part in part*; do
          sed 's/.*/{\"type\":\"assistant\",\"message\":{\"content\":[{\"type\":\"text\",\"text\":\"&,\"}]}}/' $part > lines
          tee -a printed < lines; sleep 0.1; say pause | tee -a printed
        done; result";
    let colony = Colony::with_agent(code, "");
    let done = colony.run("bee run b -b task --json").ok();

    let mut expected = String::new();
    for number in 1..=20000 {
        expected += &format!("{number},");
        if number % 5000 == 0 {
            expected += "pause";
        }
    }
    assert!(done.said().replace('\n', "") == expected);
    let logged = colony.record(&done.last(), "stdout.log");
    assert!(logged.contains(&colony.read("printed")));
}
