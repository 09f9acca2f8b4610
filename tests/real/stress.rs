//! A full disk, and a thousand runs with random faults.

use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::Signal;
use serde_json::json;

use crate::queue::hive::{Backend, Hive, NOTES};
use crate::support::*;

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_ends_the_run_with_a_result() {
    let colony = Colony::with_agent(
        "init; while :; do say 'enough words, many times over, to fill a small disk'; done",
        "",
    )
    .with_tools();
    let code = "mkdir .paseka/runs; mount -t tmpfs -o size=1m none .paseka/runs; paseka bee run b -b task 2>&1 || echo exit $?; cp -R .paseka/runs/*/* kept";
    colony.write("full.sh", code);
    has_all(
        &colony.sh("unshare --mount sh -e full.sh").ok().stdout,
        &["No space left on device", "paseka prune", "exit 1"],
    );
    has_fields(
        &serde_json::from_str(&colony.read("kept/result.json")).unwrap(),
        json!({"status": "failed", "cleanupConfirmed": true}),
    );
    assert!(colony.read("kept/stdout.log").len() > 100_000);
    colony.assert_nothing_left();
}

/// What the agent does, how often in a hundred, more flags, a signal for the launcher, and the state to expect.
type Fault = (
    &'static str,
    usize,
    &'static str,
    Option<Signal>,
    &'static str,
);

const FAULTS: [Fault; 13] = [
    ("init; say hi; result", 20, "", None, "completed"),
    (
        "init; head -c 200000 /dev/urandom; echo; head -c 200000 /dev/urandom >&2; result",
        12,
        "",
        None,
        "completed",
    ),
    ("init; result; sleep 600", 3, "", None, "completed"),
    (
        "init; (setsid sleep 600 &); result",
        3,
        "",
        None,
        "completed",
    ),
    ("init; say half", 10, "", None, "failed"),
    ("init; tool; kill -SEGV $$", 10, "", None, "failed"),
    ("exec 0<&- 1>&- 2>&-; exit 9", 8, "", None, "failed"),
    (
        "init; (setsid sleep 600 &); sleep 600",
        8,
        "--timeout 150ms",
        None,
        "cancelled",
    ),
    (
        "init; while :; do sleep 600 & sleep 0.02; done",
        4,
        "--timeout 150ms",
        None,
        "cancelled",
    ),
    ("init; sleep 600", 5, "--timeout 1ms", None, "cancelled"),
    (
        "trap '' TERM; init; say ready; sleep 600",
        1,
        "",
        Some(Signal::INT),
        "cancelled",
    ),
    (
        "init; (setsid sleep 600 &); say ready; sleep 600",
        8,
        "",
        Some(Signal::INT),
        "cancelled",
    ),
    (
        "init; (setsid sleep 600 &); say ready; sleep 600",
        8,
        "",
        Some(Signal::KILL),
        "failed",
    ),
];

#[test]
#[ignore = "takes minutes"]
fn a_thousand_runs_with_random_faults_all_end_with_a_result() {
    let (colony, next) = (
        Colony::with_agent("eval \"$(cat)\"", "").with_tools(),
        AtomicUsize::new(0),
    );
    let weighted = Vec::from_iter(
        FAULTS
            .iter()
            .flat_map(|fault| std::iter::repeat_n(fault, fault.1)),
    );
    // A fixed multiplicative hash, so that a failure repeats.
    let fault =
        |run: usize| weighted[(run.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) % weighted.len()];
    let worker = || {
        for run in std::iter::repeat_with(|| next.fetch_add(1, Ordering::SeqCst))
            .take_while(|run| *run < 1000)
        {
            let (code, _, flags, signal, _) = fault(run);
            let launcher = colony.spawn(
                &format!("bee run b --json --trace {run} {flags} -b"),
                &[code],
            );
            signal.iter().for_each(|signal| {
                launcher.wait_for("\"ready\"");
                launcher.signal(*signal);
            });
            launcher.wait();
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(worker))));
    eventually("the last keepers", || {
        colony.survivors().is_empty().then_some(())
    });
    let sessions = colony.sessions("");
    assert_eq!(sessions.len(), 1000);
    for session in sessions {
        let (code, .., state) = fault(text(&session["traceId"]).parse().unwrap());
        assert_eq!(
            colony.record_json(&session, "result.json")["status"],
            *state,
            "{code}: {session}"
        );
    }
    colony.assert_nothing_left();
}

/// Only `.paseka/runs` is on the small disk, in a mount namespace of the test's own.
fn fill_the_disk_of_a_queue(backend: Backend) {
    let hive = Hive::new(backend, Colony::new().script("builder", NOTES, ""));
    let code = r#"mkdir .paseka/runs; mount -t tmpfs -o size=2m none .paseka/runs
"$0" run --until-idle > /dev/null
for free in 0 4 8 16 24 32 48; do
  "$0" task create --trace t$free --task a$free --body text --autorun > /dev/null
  cat /dev/zero > .paseka/runs/.filler 2> /dev/null || truncate --size=-${free}K .paseka/runs/.filler
  "$0" run --ack-wait 1s > /dev/null & sleep 1
  rm .paseka/runs/.filler
  "$0" run --ack-wait 1s --until-idle > /dev/null; kill $! || true; wait
done
"$0" task list --json --status completed
for free in 0 4 8 12; do
  cat /dev/zero > .paseka/runs/.filler 2> /dev/null || truncate --size=-${free}K .paseka/runs/.filler
  echo '{"traceId":"e'$free'","type":"SIGNAL","payload":{"kind":"ping"}}' | "$0" event emit --stdin > answer$free || true
  "$0" replay e$free --json > replay$free; rm .paseka/runs/.filler
done"#;
    let args = ["--mount", "sh", "-ec", code, hive.binary.to_str().unwrap()];
    let completed = Running::start(&mut hive.command("unshare", &args), b"")
        .wait()
        .ok()
        .json();
    assert_eq!(completed.as_array().unwrap().len(), 7);
    for free in [0, 4, 8, 12] {
        let answer = &ndjson(&hive.read(format!("answer{free}")))[0];
        assert_eq!(
            answer["ok"],
            hive.read(format!("replay{free}")).contains("ping"),
            "{answer}"
        );
    }
    has_all(&hive.read("answer0"), &[r#""ok":false"#]);
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_loses_nothing_of_the_embedded_queue() {
    fill_the_disk_of_a_queue(Backend::Embedded);
}

#[test]
#[ignore = "needs a mount namespace and nats-server"]
fn a_full_disk_loses_nothing_of_a_queue_on_a_server() {
    fill_the_disk_of_a_queue(Backend::Nats);
}
