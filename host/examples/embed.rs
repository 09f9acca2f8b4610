//! Runs a bee from a Rust program: `cargo run --example embed -- COLONY ROLE TASK`.

use std::process::ExitCode;
use std::time::Duration;

use paseka::{Colony, Message, Request, Settings, Status};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [path, role, task] = args.as_slice() else {
        return Err("usage: embed COLONY ROLE TASK".into());
    };

    // Every run needs the `paseka` binary as its keeper. The default is the one on PATH; this
    // example prefers the one that cargo has built beside it.
    let mut settings = Settings::new();
    if let Some(examples_dir) = std::env::current_exe()?.parent() {
        let built = examples_dir.with_file_name("paseka");
        if built.is_file() {
            settings = settings.paseka_binary(built);
        }
    }

    let colony = Colony::open_with(path, &settings)?;
    let request = Request::bee(role)
        .body(task)
        .timeout(Duration::from_secs(600));
    let plan = colony.plan(request)?;
    eprintln!("starting {:?} in {}", plan.argv(), plan.dir().display());
    let session = plan.start()?;

    // An agent's text can hold control characters, so it is printed escaped.
    for message in session.messages() {
        match message {
            Message::Text { content, .. } => println!("text: {content:?}"),
            Message::ToolUse { tool, .. } => println!("tool: {tool:?}"),
            _ => {}
        }
    }
    let outcome = session.wait();
    println!(
        "{:?} with {} output tokens; the record is in {}",
        outcome.status,
        outcome.usage.output_tokens,
        outcome.run_dir.display()
    );
    Ok(if outcome.status == Status::Completed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
