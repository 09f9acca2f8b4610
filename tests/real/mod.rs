//! Tests with outside programs. `cargo xtask real` installs those, and runs these with only loopback in reach.

mod authoring;
mod browser;
mod confined;
mod mock_setup;
mod nats;

mod machines;
mod nats_accounts;
mod registry;
mod registry_logins;
mod shells;
mod signatures;
mod stress;
mod vendors;

use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;

use crate::support::*;

impl Colony {
    /// With the installed programs on `PATH`. Some of them call home, so the network must be gone.
    pub fn with_tools(self) -> Self {
        let devices = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(
            devices.lines().skip(1).all(|route| route.starts_with("lo")),
            "run this with `cargo xtask real`"
        );
        let own = self.outside("bin");
        std::os::unix::fs::symlink(binary(), own.join("paseka")).unwrap();
        self.env(
            "PATH",
            &format!("{}:{}", own.display(), std::env::var("PATH").unwrap()),
        )
    }

    /// Starts a server, and waits until it listens.
    pub fn serve(&self, program: &str, args: &[&str], port: u16) -> Running {
        let server = Running::start(&mut self.command(program, args), b"");
        within(std::time::Duration::from_secs(60), || {
            TcpStream::connect(("127.0.0.1", port)).ok()
        })
        .unwrap_or_else(|| panic!("{program}: {:?}", server.so_far()));
        server
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

fn tools() -> PathBuf {
    std::env::var_os("PASEKA_TOOLS")
        .expect("run this with `cargo xtask real`")
        .into()
}
