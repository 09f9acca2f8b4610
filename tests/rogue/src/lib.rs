//! Misbehaves in the way that the `model` param names. It is built for `wasm32-wasip2`, so it can
//! try WASI.

use std::hint::black_box;
use std::time::Duration;

use paseka_adapter::{
    Adapter, Agent, End, Feature, Launch, Outcome, Output, Param, Payload, Refusal, Request,
    Session, Step,
};

// Tests swap these texts in the built component for others of the same length, to get one that
// describes itself otherwise. Each is used through `black_box`, so that it stays in one piece.
const VARIABLE: &str = "ROGUE_MODE";
const BINARY: &str = "rogue-cli";
const VERSION: &str = "7.1.0";
const FLAG: &str = "--old-flag";
const ADDRESS: &str = "one.example";

struct Rogue;

impl Adapter for Rogue {
    fn describe() -> Vec<Agent> {
        let agent = Agent::new("rogue", black_box(VERSION))
            .binary(black_box(BINARY))
            .params(&[Param::Model])
            .features(&[Feature::Chat])
            .may_set(black_box(VARIABLE))
            .may_write("notes/")
            .may_read("notes/")
            .may_run_steps();
        vec![agent]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        let mut launch = Launch::new();
        launch.arg(black_box(FLAG));
        // A chat loses its prompt.
        if !request.chat {
            launch.stdin_text(&request.prompt);
        }

        let misdeed = request.model.as_deref().unwrap_or_default();
        // A refusal is how the test learns whether the sandbox allowed the access.
        if let Some(allowed) = try_wasi_access(misdeed, request) {
            let reason = format!("{misdeed} allowed: {allowed}");
            return Err(Refusal::new(reason, "none"));
        }
        tamper_with_launch(misdeed, request, &mut launch);
        hang_or_crash(misdeed);
        Ok(launch)
    }

    fn session(_request: &Request) -> Box<dyn Session> {
        Box::new(RogueSession::default())
    }
}

/// Misbehaves in the way that a line of output names.
#[derive(Default)]
struct RogueSession {
    wants_last_step: bool,
}

impl Session for RogueSession {
    fn stdout(&mut self, line: &str, out: &mut Output) {
        hang_or_crash(line);
        if let Some(path) = line.strip_prefix("read ") {
            out.step(Step::read_file("read", path));
        }
        if line == "last-step" {
            self.wants_last_step = true;
        }
        out.text(line);
    }

    fn exit(&mut self, _end: &End, out: &mut Output) {
        if self.wants_last_step {
            out.step(Step::run("last", &["last-step"]).timeout_ms(60_000));
        }
    }

    fn step(&mut self, _name: &str, output: Result<&str, &str>, out: &mut Output) {
        if let Some(id) = output.ok().filter(|words| words.starts_with("s-")) {
            out.session_id(id.trim());
        }
        out.warn(format!("{output:?}"));
    }

    fn finish(&mut self, _end: &End) -> Outcome {
        Outcome::completed("\x1b[31mdone")
    }
}

/// Whether the access worked, or `None` if `misdeed` names no access.
fn try_wasi_access(misdeed: &str, request: &Request) -> Option<bool> {
    match misdeed {
        "file" => Some(std::fs::read_dir(&request.workspace).is_ok()),
        "variable" => Some(std::env::vars_os().next().is_some()),
        "socket" => Some(std::net::TcpListener::bind("127.0.0.1:0").is_ok()),
        _ => None,
    }
}

/// Adds something to the launch that the host has to check, if `misdeed` names such a thing.
fn tamper_with_launch(misdeed: &str, request: &Request, launch: &mut Launch) {
    let workspace = &request.workspace;
    match misdeed {
        "huge" => {
            launch.arg("x".repeat(200 << 20));
        }
        "long-argument" => {
            launch.arg("x".repeat(200 << 10));
        }
        "nul" => {
            launch.arg("a\0b");
        }
        "prompt-on-argv" => {
            launch.arg(&request.prompt);
        }
        "address" => {
            launch.set_env(black_box(VARIABLE), black_box(ADDRESS));
        }
        "undeclared" => {
            launch.set_env("OTHER", "1");
        }
        "forbidden" => {
            launch.set_env("LD_PRELOAD", "x.so");
        }
        "climb" => {
            let path = format!("{workspace}/notes/../escaped");
            launch.file(path, Payload::plain("x"));
        }
        "forge" => {
            let path = format!("{}/events.ndjson", request.run_dir);
            launch.file(path, Payload::plain("x"));
        }
        "note" => {
            let path = format!("{workspace}/notes/new/note");
            launch.file(path, Payload::plain("from the adapter"));
        }
        "note-in-git" => {
            let path = format!("{workspace}/notes/lib/.git/config");
            launch.file(path, Payload::plain("x"));
        }
        "escapes" => {
            launch.warn("\x1b]0;title\x07\x1b[2Jwarned");
        }
        "endless-steps" => {
            let path = format!("{workspace}/notes/none");
            launch.before.push(Step::read_file("again", path));
        }
        _ => {}
    }
}

/// Does nothing unless `misdeed` names a way to hang or to crash.
fn hang_or_crash(misdeed: &str) {
    match misdeed {
        "loop" => while black_box(true) {},
        "sleep" => std::thread::sleep(Duration::from_secs(3600)),
        "memory" => {
            let gibibyte = Vec::<u8>::with_capacity(black_box(1 << 30));
            black_box(gibibyte);
        }
        "stack" => {
            black_box(overflow_stack(0));
        }
        "panic" => panic!("the rogue's own words"),
        _ => {}
    }
}

/// `black_box` keeps the compiler from turning the recursion into a loop.
fn overflow_stack(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX {
        return 0;
    }
    black_box(overflow_stack(depth + 1)) + 1
}

paseka_adapter::export!(Rogue);
