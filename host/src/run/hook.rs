//! The relay that an agent's hooks run. It hands its stdin to the run's adapter, and prints the
//! reply.

use std::io::{self, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use super::control::{self, Call};
use crate::base::environ::Environ;
use crate::store::AGENT_ID_VARIABLE;

/// A longer input, such as a huge tool result, is passed on as an empty one.
const INPUT_LIMIT: u64 = 4 << 20;

/// It always succeeds, since an agent may take a hook that fails for a veto.
pub fn main(socket: &Path) -> ExitCode {
    if let Ok(input) = read_input()
        && !is_for_another_run(socket)
        && let Ok(Ok(reply)) = control::call_socket(socket, &Call::Hook(input))
    {
        let _ = io::stdout().write_all(reply.text.as_bytes());
    }
    ExitCode::SUCCESS
}

/// Agents that share a workspace also share its hooks file. A socket's folder is named after its run.
fn is_for_another_run(socket: &Path) -> bool {
    let environ = Environ::capture().unwrap_or_default();
    let (Some(own_id), Some(folder)) = (environ.get(AGENT_ID_VARIABLE), socket.parent()) else {
        return false;
    };
    !folder.ends_with(own_id)
}

fn read_input() -> io::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(INPUT_LIMIT).read_to_end(&mut bytes)?;
    let surplus = io::copy(&mut io::stdin(), &mut io::sink())?;
    if surplus > 0 {
        return Ok(String::new());
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
