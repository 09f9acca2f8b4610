//! `paseka run`.

use std::time::Duration;

use super::global::Global;
use super::launch_args::time_limit;
use super::output;
use super::supervise::told_to_end;
use crate::base::block_on;
use crate::base::problem::{Problem, Result};
use crate::config::machine::BUS_VARIABLE;
use crate::queue::nats::{self, Options};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  nats-server -js &\n  PASEKA_NATS_URL=nats://127.0.0.1:4222 paseka run"
)]
pub struct Args {
    /// How many runs this reactor has at once
    #[arg(long, default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    concurrency: u8,
    /// How long a reactor may be silent before its events go to another
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = ack_wait)]
    ack_wait: Duration,
}

fn ack_wait(text: &str) -> Result<Duration, String> {
    let wait = time_limit(text)?;
    if wait < Duration::from_secs(1) {
        return Err("give at least 1s".into());
    }
    Ok(wait)
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let mut colony = global.colony()?;
    let Some(address) = colony.bus_address() else {
        let message = "the reactor needs a NATS server, and no address is configured";
        let hint = format!(
            "start one with `nats-server -js`, then set {BUS_VARIABLE}=nats://127.0.0.1:4222, or \
            `nats.url` in the machine's config.yaml"
        );
        return Err(Problem::new(message).hint(hint).into());
    };
    output::warnings(&colony.warnings);
    colony = colony.freeze()?;
    let options = Options {
        concurrency: args.concurrency.into(),
        ack_wait: args.ack_wait,
    };

    block_on(async {
        let told = told_to_end()?;
        let (end, ending) = tokio::sync::watch::channel(false);
        tokio::spawn(async move {
            told.await;
            end.send_replace(true);
            end.closed().await;
        });
        nats::run(colony, &address, &options, ending).await
    })??;
    Ok(0)
}
