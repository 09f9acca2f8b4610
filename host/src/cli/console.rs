//! `paseka console`.

use std::net::{SocketAddr, ToSocketAddrs};

use super::global::Global;
use super::output::{self, DIM, paint};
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
    let local = text
        .strip_prefix("localhost")
        .unwrap_or(text)
        .strip_prefix(':')
        .and_then(|port| {
            ("127.0.0.1", port.parse().ok()?)
                .to_socket_addrs()
                .ok()?
                .next()
        });
    local
        .or_else(|| text.parse().ok())
        .ok_or("write an address and a port, such as 127.0.0.1:8700")
}

pub fn run(args: &Args, global: &Global) -> Result<u8> {
    let (root, settings) = (
        global.colony_as_it_is()?.root().to_owned(),
        global.settings()?,
    );
    let announce = |url: &str| {
        if global.json {
            output::json_line(&serde_json::json!({"url": url}))
        } else {
            output::plain(url)
        }
        output::note(paint(
            DIM,
            "Open that address. Ctrl-C ends the Console and the runs that it started.",
        ));
    };
    block_on(async {
        crate::console::serve(root, settings, args.addr, announce, told_to_end()?).await
    })??;
    Ok(0)
}
