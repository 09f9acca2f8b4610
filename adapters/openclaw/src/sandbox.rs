//! What changes for a run in the host's sandbox.

use paseka_adapter::{Agent, Launch, Refusal, Request};

use crate::route::Route;

/// These turn off updates, telemetry, and the download of helper programs.
const SWITCHES: [&str; 3] = [
    "OPENCLAW_NO_AUTO_UPDATE",
    "DO_NOT_TRACK",
    "OPENCLAW_OFFLINE",
];

pub fn declare(mut agent: Agent) -> Agent {
    for variable in SWITCHES {
        agent = agent.may_set(variable);
    }
    agent
}

pub fn apply(request: &Request, launch: &mut Launch) -> Result<(), Refusal> {
    if !request.confined {
        return Ok(());
    }
    if Route::of(request) == Route::Gateway {
        return Err(Refusal::new(
            "a Gateway would run openclaw's tools outside the sandbox",
            "remove the option `mode: gateway`, or turn the sandbox off",
        ));
    }

    for variable in SWITCHES {
        launch.set_env(variable, "1");
    }
    Ok(())
}
