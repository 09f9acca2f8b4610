//! Holds many sessions at once and prints what each costs in memory, for `cargo xtask bench`:
//! `sessions PASEKA COLONY ROLE COUNT`. It reads `/proc`, so it needs Linux.

use std::error::Error;

use paseka::{Colony, Message, Request, Session, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [binary, path, role, count] = args.as_slice() else {
        return Err("usage: sessions PASEKA COLONY ROLE COUNT".into());
    };
    let count: u64 = count.parse()?;
    let colony = Colony::open_with(path, &Settings::new().paseka_binary(binary))?;

    // The first session loads what all of them share.
    let mut sessions = vec![start(&colony, role)?];
    let before = kibibytes()?;
    for _ in 0..count {
        sessions.push(start(&colony, role)?);
    }
    println!("{}", (kibibytes()? - before) / count);

    for session in &sessions {
        session.cancel();
    }
    Ok(())
}

/// Starts a session, and waits until its agent has said something.
fn start(colony: &Colony, role: &str) -> Result<Session, Box<dyn Error>> {
    let session = colony.plan(Request::bee(role).body("wait"))?.start()?;
    let mut messages = session.messages();
    if !messages.any(|message| matches!(message, Message::Text { .. })) {
        return Err("the agent said nothing".into());
    }
    Ok(session)
}

/// The proportional set size of this process and of its children, which are the keepers.
fn kibibytes() -> Result<u64, Box<dyn Error>> {
    let own = u64::from(std::process::id());
    let mut total = 0;
    for entry in std::fs::read_dir("/proc")? {
        let Ok(pid) = entry?.file_name().to_string_lossy().parse::<u64>() else {
            continue;
        };
        if pid == own || number_in(pid, "status", "PPid:") == Some(own) {
            total += number_in(pid, "smaps_rollup", "Pss:").unwrap_or(0);
        }
    }
    Ok(total)
}

/// The number after a label, in one of a process's files.
fn number_in(pid: u64, file: &str, label: &str) -> Option<u64> {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    let rest = text.lines().find_map(|line| line.strip_prefix(label))?;
    rest.split_whitespace().next()?.parse().ok()
}
