//! Hostile and broken guests. Each gets an error that names the adapter and the cause.

use serde_json::json;

use crate::support::wasm::*;
use crate::support::*;

const RUN: &str = "--adapter-file rogue=rogue.wasm bee run b -b task";

#[track_caller]
fn check_plan(misdeed: &str, cause: &str) {
    let colony = Colony::with_rogue("");
    colony
        .run(&format!("{RUN} --model {misdeed}"))
        .refused(&["`rogue`", cause]);
    assert!(!colony.home.join("argv").exists() && !colony.has(".paseka/runs"));
}

#[track_caller]
fn check_load(wasm: impl AsRef<[u8]>, cause: &str) {
    let colony = Colony::with_rogue("");
    colony.write("rogue.wasm", wasm);
    colony.run(RUN).refused(&["`rogue`", cause]);
}

#[test]
fn an_endless_loop_is_ended() {
    check_plan("loop", "in `plan`, it ran for more than 5 s");
}

#[test]
fn an_endless_loop_in_instantiation_is_ended() {
    check_load(
        with_module("(module (func $f (loop (br 0))) (start $f))"),
        "in starting up, it ran for more than 5 s",
    );
}

#[test]
fn a_guest_cannot_sleep_or_exhaust_the_host() {
    check_plan("sleep", "it tried to sleep");
    check_plan("memory", "more than 512 MiB of memory");
    check_plan("stack", "it ran out of stack");
    check_plan("huge", "it returned more than 128 MiB");
    check_load(
        with_module("(module (memory 5000) (memory 5000))"),
        "more than 512 MiB of memory",
    );
}

#[test]
fn a_panic_shows_its_message() {
    check_plan("panic", "the rogue's own words");
}

#[test]
fn wasi_has_no_files_variables_or_sockets() {
    ["file", "variable", "socket"]
        .iter()
        .for_each(|what| check_plan(what, &format!("{what} allowed: false")));
}

#[test]
fn a_guest_stays_within_its_powers() {
    check_plan(
        "undeclared",
        "the variable `OTHER`, which it did not declare",
    );
    check_plan(
        "forbidden",
        "no adapter may touch the variable `LD_PRELOAD`",
    );
    check_plan("climb", "outside the paths that it declared");
    check_plan("forge", "outside the paths that it declared");
    check_plan("nul", "NUL");
    check_plan("long-argument", "128 KiB");
    check_load(
        patched(rogue(), &[("ROGUE_MODE", "LD_PRELOAD")]),
        "no adapter may touch the variable `LD_PRELOAD`",
    );
    check_load(
        patched(rogue(), &[("rogue-cli", "/bin/echo")]),
        "is not a bare name",
    );
}

#[test]
fn no_secret_gets_onto_a_command_line() {
    let colony = Colony::with_rogue("").env("CURSOR_API_KEY", "key-of-another");
    let refusal = colony
        .run("--adapter-file rogue=rogue.wasm bee run b -b key-of-another --model prompt-on-argv")
        .refused(&["would put the secret CURSOR_API_KEY"]);
    assert!(!refusal.stderr.contains("key-of-another"));
}

#[test]
fn a_declared_file_lasts_for_the_run_and_follows_no_link() {
    let colony = Colony::with_rogue("cat notes/new/note > seen");
    colony.run(&format!("{RUN} --model note")).ok();
    assert!(colony.read("seen") == "from the adapter" && !colony.has("notes"));
    colony.sh("ln -s \"$HOME\" notes").ok();
    has_all(
        &colony.run(&format!("{RUN} --model note")).exits(1).stderr,
        &["symbolic link"],
    );
    assert!(!colony.home.join("new").exists());
}

#[test]
fn a_session_reads_only_what_it_declared() {
    let code = r#"echo "read $PWD/notes/a"
        await grep -q allowed "$PASEKA_RUN_DIR/messages.ndjson"
        echo "read $HOME/argv""#;
    let colony = Colony::with_rogue(code).file("notes/a", "allowed");
    let outcome = colony.run(&format!("{RUN} --json")).last();
    has_fields(
        &outcome,
        json!({"reason": "adapter_fault", "warnings": ["Ok(\"allowed\")"]}),
    );
}

#[test]
fn a_file_power_does_not_cover_git_or_ssh_below_it() {
    check_plan("note-in-git", "outside the paths that it declared");
    for path in [
        "notes/lib/.git/config",
        "notes/.ssh/id",
        "notes/a/.PASEKA/x",
    ] {
        let colony =
            Colony::with_rogue(&format!("echo \"read $PWD/{path}\"")).file(path, "private");
        let done = colony.run(&format!("{RUN} --json")).exits(1);
        assert_eq!(done.last()["reason"], "adapter_fault", "{path}");
        assert!(!done.stdout.contains("private"));
    }
}

/// A guess that is missing from the messages would be the start of a secret.
#[test]
fn a_guest_cannot_read_back_what_the_host_made_of_its_output() {
    let code = r#"cd "$PASEKA_RUN_DIR"; echo guess; await grep -q guess messages.ndjson
        echo "read $PWD/messages.ndjson"; await grep -q -e 'Err(' -e 'Ok(' messages.ndjson"#;
    let outcome = Colony::with_rogue(code)
        .run(&format!("{RUN} --json"))
        .last();
    let answer = text(&outcome["warnings"][0]);
    assert!(
        answer.starts_with("Err(") && !answer.contains("guess"),
        "{answer}"
    );
}

#[test]
fn steps_are_bounded() {
    has_all(
        &Colony::with_rogue("")
            .run(&format!("{RUN} --model endless-steps"))
            .exits(1)
            .stderr,
        &["more than 4 rounds"],
    );
}

#[test]
fn terminal_escapes_never_reach_the_terminal() {
    let done = Colony::with_rogue("")
        .env("CLICOLOR_FORCE", "1")
        .run(&format!("{RUN} --model escapes"))
        .ok();
    has_all(&done.stderr, &["\\u{1b}]0;title\\u{7}\\u{1b}[2Jwarned"]);
    assert_eq!(done.stdout, "\\u{1b}[31mdone\n");
}

#[test]
fn a_fault_in_a_session_ends_the_run_and_keeps_the_raw_output() {
    for (misdeed, cause) in [
        ("panic", "the rogue's own words"),
        ("loop", "more than 5 s"),
    ] {
        let colony = Colony::with_rogue(&format!("echo {misdeed}; sleep 600"));
        let outcome = colony.run(&format!("{RUN} --json")).exits(1).last();
        has_fields(
            &outcome,
            json!({"reason": "adapter_fault", "cleanupConfirmed": true}),
        );
        has_all(text(&outcome["error"]), &["`rogue`", cause]);
        assert_eq!(
            colony.record(&outcome, "stdout.log"),
            format!("{misdeed}\n")
        );
        colony.assert_nothing_left();
    }
}

#[test]
fn what_is_not_an_adapter_is_named() {
    check_load("just text", "it is not WebAssembly");
    check_load(wat::parse_str("(module)").unwrap(), "a core module");
    check_load(&rogue()[..5000], "not a valid component");
    check_load(
        wat::parse_str("(component)").unwrap(),
        "does not fit the adapter contract",
    );
    check_load(
        wat::parse_str(r#"(component (import "wasi:http/types@0.2.0" (instance)))"#).unwrap(),
        "it imports `wasi:http/types@0.2.0`",
    );
    check_load(
        patched(
            rogue(),
            &[("paseka:adapter/guest@1.0.0", "paseka:adapter/guest@2.0.0")],
        ),
        "built for `paseka:adapter/guest@2.0.0`",
    );
}

#[test]
fn the_limit_on_compiling_can_be_set() {
    // `library` has a compiler that never ends. This limit is over before any can start.
    let colony = Colony::with_rogue("").env("PASEKA_COMPILE_TIMEOUT", "1ms");
    colony.write("rogue.wasm", colony.uncached(rogue()));
    colony
        .run(RUN)
        .refused(&["`rogue`", "more than 1ms to compile"]);
}

#[test]
fn of_many_runs_that_start_at_once_one_compiles() {
    let colony = Colony::with_rogue("");
    colony.write("rogue.wasm", colony.uncached(rogue()));
    let line = format!("{RUN} --log-level debug");
    let runs: Vec<Running> = (0..16).map(|_| colony.spawn(&line, &[])).collect();
    let mut compilers = 0;
    for run in runs {
        compilers += run
            .wait()
            .ok()
            .stderr
            .matches("compiling the adapter")
            .count();
    }
    assert_eq!(compilers, 1);
}

#[test]
fn a_bad_compile_cache_costs_only_time() {
    let colony = Colony::new().script("s", "echo fine", "");
    let cache = colony.outside("cache");
    let colony = colony.env("XDG_CACHE_HOME", cache.to_str().unwrap());
    let compiles = || {
        colony
            .run("bee run s --log-level debug")
            .ok()
            .stderr
            .contains("compiling")
    };
    assert_eq!([compiles(), compiles()], [true, false]);
    let file = std::fs::read_dir(cache.join("paseka/compiled"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let good = std::fs::read(&file).unwrap();
    let flipped = Vec::from_iter(
        good.iter()
            .enumerate()
            .map(|(at, byte)| byte ^ u8::from(at == good.len() / 4)),
    );
    for damaged in [&good[..good.len() / 2], &flipped, b""] {
        colony.write(&file, damaged);
        assert_eq!([compiles(), compiles()], [true, false]);
    }
    // Not even root can write below a file.
    std::fs::remove_dir_all(&cache).unwrap();
    colony.write(&cache, "");
    assert_eq!([compiles(), compiles()], [true, true]);
}

#[test]
fn the_index_of_each_built_in_has_its_digest_and_what_it_describes() {
    let colony = Colony::folder();
    let files = std::fs::read_dir(repository().join("host/builtin"))
        .unwrap()
        .map(|file| file.unwrap().path());
    let components: Vec<_> = files
        .filter(|file| file.extension().unwrap() == "wasm")
        .collect();
    assert!(!components.is_empty());
    for wasm in components {
        let index: serde_json::Value =
            serde_json::from_str(&colony.read(wasm.with_extension("json"))).unwrap();
        let loaded = colony
            .run_with("adapter inspect --json", &[wasm.to_str().unwrap()])
            .ok()
            .json();
        assert_eq!(
            [&loaded["sha256"], &loaded["agents"]],
            [&index["sha256"], &index["agents"]]
        );
    }
}
