//! Runs a bee from a Rust program: `cargo run --example embed -- COLONY ROLE TASK`.

use std::process::ExitCode;
use std::time::Duration;

use paseka::{Colony, Message, Request, Settings, Status};

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let [colony, role, task] = <[String; 3]>::try_from(Vec::from_iter(std::env::args().skip(1)))
        .map_err(|_| "usage: embed COLONY ROLE TASK")?;

    // Every run needs the `paseka` binary as its keeper. The default is the one on PATH; this
    // example prefers the one that cargo has built beside it.
    let built = std::env::current_exe()?
        .ancestors()
        .nth(2)
        .map(|dir| dir.join("paseka"))
        .filter(|binary| binary.is_file());
    let settings = built
        .into_iter()
        .fold(Settings::new(), Settings::paseka_binary);

    let plan = Colony::open_with(colony, &settings)?.plan(
        Request::bee(role)
            .body(task)
            .timeout(Duration::from_secs(600)),
    )?;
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
