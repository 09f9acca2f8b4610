//! Holds many sessions at once and prints what each costs in memory, for `cargo xtask bench`:
//! `sessions PASEKA COLONY ROLE COUNT`. It reads `/proc`, so it needs Linux.

use std::error::Error;

use paseka::{Colony, Message, Request, Session, Settings};

fn main() -> Result<(), Box<dyn Error>> {
    let [binary, colony, role, count] =
        <[String; 4]>::try_from(Vec::from_iter(std::env::args().skip(1)))
            .map_err(|_| "usage: sessions PASEKA COLONY ROLE COUNT")?;
    let (colony, count) = (
        Colony::open_with(colony, &Settings::new().paseka_binary(binary))?,
        count.parse::<u32>()?,
    );
    let start = || -> Result<Session, Box<dyn Error>> {
        let session = colony.plan(Request::bee(&role).body("wait"))?.start()?;
        session
            .messages()
            .find(|message| matches!(message, Message::Text { .. }))
            .ok_or("the agent said nothing")?;
        Ok(session)
    };
    let (_first, before) = (start()?, kibibytes()?);
    let sessions = (0..count).map(|_| start()).collect::<Result<Vec<_>, _>>()?;
    println!("{}", (kibibytes()? - before) / u64::from(count));
    sessions.iter().for_each(Session::cancel);
    Ok(())
}

/// The proportional set size of this process and of its children, which are the keepers.
fn kibibytes() -> Result<u64, Box<dyn Error>> {
    let field = |pid: &str, file: &str, name: &str| {
        let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
        text.lines()
            .find_map(|line| line.strip_prefix(name))?
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
    };
    let (own, pids) = (
        std::process::id(),
        std::fs::read_dir("/proc")?
            .flatten()
            .filter_map(|entry| entry.file_name().into_string().ok()),
    );
    let ours = pids.filter(|pid| {
        *pid == own.to_string()
            || (pid != "self" && field(pid, "status", "PPid:") == Some(own.into()))
    });
    Ok(ours
        .filter_map(|pid| field(&pid, "smaps_rollup", "Pss:"))
        .sum())
}
