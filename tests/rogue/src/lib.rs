//! Misbehaves in the way that the `model` param names. It is built for `wasm32-wasip2`, so it can try WASI.

use std::hint::black_box;
use std::time::Duration;

use paseka_adapter::{
    Adapter, Agent, End, Launch, Outcome, Output, Param, Payload, Refusal, Request, Session, Step,
};

/// Tests swap these for others of the same length, to get a component that describes itself otherwise.
const VARIABLE: &str = "ROGUE_MODE";
const BINARY: &str = "rogue-cli";
const VERSION: &str = "7.1.0";
const FLAG: &str = "--old-flag";

struct Rogue;

impl Adapter for Rogue {
    fn describe() -> Vec<Agent> {
        let agent = Agent::new("rogue", black_box(VERSION))
            .binary(black_box(BINARY))
            .params(&[Param::Model]);
        vec![
            agent
                .may_set(black_box(VARIABLE))
                .may_write("notes/")
                .may_read("notes/")
                .may_run_steps(),
        ]
    }

    fn plan(request: &Request) -> Result<Launch, Refusal> {
        let (mut launch, workspace) = (Launch::new(), &request.workspace);
        launch.arg(black_box(FLAG)).stdin_text(&request.prompt);
        let denied = |what: &str, allowed: bool| {
            Err(Refusal::new(format!("{what} allowed: {allowed}"), "none"))
        };
        match request.model.as_deref().unwrap_or_default() {
            "file" => return denied("file", std::fs::read_dir(workspace).is_ok()),
            "variable" => return denied("variable", std::env::vars_os().next().is_some()),
            "socket" => {
                return denied("socket", std::net::TcpListener::bind("127.0.0.1:0").is_ok());
            }
            "huge" => launch.arg("x".repeat(200 << 20)),
            "long-argument" => launch.arg("x".repeat(200 << 10)),
            "nul" => launch.arg("a\0b"),
            "prompt-on-argv" => launch.arg(&request.prompt),
            "undeclared" => launch.set_env("OTHER", "1"),
            "forbidden" => launch.set_env("LD_PRELOAD", "x.so"),
            "climb" => launch.file(format!("{workspace}/notes/../escaped"), Payload::plain("x")),
            "forge" => launch.file(
                format!("{}/events.ndjson", request.run_dir),
                Payload::plain("x"),
            ),
            "note" => launch.file(
                format!("{workspace}/notes/new/note"),
                Payload::plain("from the adapter"),
            ),
            "escapes" => launch.warn("\x1b]0;title\x07\x1b[2Jwarned"),
            "endless-steps" => {
                launch
                    .before
                    .push(Step::read_file("again", format!("{workspace}/notes/none")));
                &mut launch
            }
            other => {
                misbehave(other);
                &mut launch
            }
        };
        Ok(launch)
    }

    fn session(_: &Request) -> Box<dyn Session> {
        Box::new(Obedient)
    }
}

/// Misbehaves in the way that a line of output names.
struct Obedient;

impl Session for Obedient {
    fn stdout(&mut self, line: &str, out: &mut Output) {
        misbehave(line);
        if let Some(path) = line.strip_prefix("read ") {
            out.step(Step::read_file("read", path));
        }
        out.text(line);
    }

    fn step(&mut self, _: &str, output: Result<&str, &str>, out: &mut Output) {
        out.warn(format!("{output:?}"));
    }

    fn finish(&mut self, _: &End) -> Outcome {
        Outcome::completed("\x1b[31mdone")
    }
}

fn misbehave(how: &str) {
    fn recurse(depth: u64) -> u64 {
        if black_box(depth) == u64::MAX {
            0
        } else {
            black_box(recurse(depth + 1)) + 1
        }
    }
    match how {
        "loop" => while black_box(true) {},
        "sleep" => std::thread::sleep(Duration::from_secs(3600)),
        "memory" => drop(black_box(Vec::<u8>::with_capacity(black_box(1 << 30)))),
        "stack" => drop(black_box(recurse(0))),
        "panic" => panic!("the rogue's own words"),
        _ => {}
    }
}

paseka_adapter::export!(Rogue);
