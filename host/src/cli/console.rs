//! `paseka console`.

use std::net::{Ipv4Addr, SocketAddr};

use super::global::Global;
use super::output;
use super::supervise::told_to_end;
use crate::base::block_on;
use crate::base::problem::Result;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  paseka console --addr 127.0.0.1:8700")]
pub struct Args {
    /// A loopback address; port 0 takes any free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0", value_parser = address)]
    addr: SocketAddr,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let after_name = text.strip_prefix("localhost").unwrap_or(text);
    if let Some(port) = after_name.strip_prefix(':')
        && let Ok(port) = port.parse::<u16>()
    {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    text.parse()
        .map_err(|_| "write an address and a port, such as 127.0.0.1:8700")
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let root = global.colony_as_it_is()?.root().to_owned();
    let settings = global.settings()?;
    let announce = |url: &str| {
        if global.json {
            output::json_line(&serde_json::json!({"url": url}));
        } else {
            output::plain(url);
        }
        output::aside("Open that address. Ctrl-C ends the Console and the runs that it started.");
    };
    block_on(async {
        let ending = told_to_end()?;
        crate::console::serve(root, settings, args.addr, announce, ending).await
    })??;
    Ok(0)
}
