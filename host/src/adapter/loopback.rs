//! The port and the password of an adapter's side server.

use std::net::{Ipv4Addr, TcpListener};

use super::Descriptor;
use super::contract::Loopback;
use super::powers::Power;
use crate::base::id;
use crate::secret::Secrets;

/// A port that is free now and a new password, for an adapter that has the power.
pub fn pick(agent: &Descriptor, secrets: &mut Secrets) -> Option<Loopback> {
    let listener = agent
        .powers
        .contains(&Power::Loopback)
        .then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
    let port = listener
        .and_then(|listener| listener.local_addr())
        .ok()?
        .port();
    Some(Loopback {
        port,
        password: secrets.add("PASSWORD", &id::random_hex::<16>()),
    })
}
