//! Passing bytes both ways, for a connection that the proxy does not read.

use std::io;
use std::time::Duration;

use rustls::server::Acceptor;
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};

use super::keys::Echo;
use super::outside::Stream;
use crate::base::hosts::Destination;

const BUFFER_SIZE: usize = 128 << 10;
/// The first byte of a TLS handshake.
pub const TLS_HANDSHAKE: u8 = 0x16;
const HELLO_LIMIT: usize = 64 << 10;
/// A WebSocket's message may just happen to end as a key starts, and must not wait for the next.
const HOLD_LIMIT: Duration = Duration::from_millis(30);

/// A client that names another host in its TLS hello is cut off with `PermissionDenied`. One
/// address may serve many hosts, and would give it that one.
pub async fn plain(client: Stream, server: Stream, destination: &Destination) -> io::Result<()> {
    let (from_client, mut to_client) = tokio::io::split(client);
    let (from_server, mut to_server) = tokio::io::split(server);
    let up = async {
        let mut from_client = BufReader::with_capacity(BUFFER_SIZE, from_client);
        let hello = checked_hello(&mut from_client, destination).await?;
        to_server.write_all(&hello).await?;
        pass(&mut from_client, &mut to_server).await
    };
    let mut from_server = BufReader::with_capacity(BUFFER_SIZE, from_server);
    tokio::try_join!(up, pass(&mut from_server, &mut to_client))?;
    Ok(())
}

/// For what follows an upgrade, such as a WebSocket, whose handshake may have had a key in it.
pub async fn concealing(client: Stream, server: Stream, echo: Echo) -> io::Result<()> {
    let (from_client, mut to_client) = tokio::io::split(client);
    let (mut from_server, mut to_server) = tokio::io::split(server);
    let mut from_client = BufReader::with_capacity(BUFFER_SIZE, from_client);
    tokio::try_join!(
        pass(&mut from_client, &mut to_server),
        pass_concealed(&mut from_server, &mut to_client, echo)
    )?;
    Ok(())
}

async fn pass(
    from: &mut (impl AsyncBufRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
) -> io::Result<()> {
    tokio::io::copy_buf(from, to).await?;
    to.shutdown().await
}

async fn pass_concealed(
    from: &mut (impl AsyncRead + Unpin),
    to: &mut (impl AsyncWrite + Unpin),
    mut echo: Echo,
) -> io::Result<()> {
    let mut buffer = vec![0; BUFFER_SIZE];
    loop {
        let patience = if echo.is_holding() {
            HOLD_LIMIT
        } else {
            Duration::MAX
        };
        let piece = match tokio::time::timeout(patience, from.read(&mut buffer)).await {
            Ok(Ok(0)) => break,
            Ok(read) => echo.push(&buffer[..read?]),
            Err(_) => echo.flush(),
        };
        to.write_all(&piece).await?;
        to.flush().await?;
    }
    to.write_all(&echo.flush()).await?;
    to.shutdown().await
}

/// Reads the TLS hello, if the client starts with one, and gives its bytes.
async fn checked_hello(
    client: &mut (impl AsyncBufRead + Unpin),
    destination: &Destination,
) -> io::Result<Vec<u8>> {
    let mut hello = Vec::new();
    if destination.is_local() || client.fill_buf().await?.first() != Some(&TLS_HANDSHAKE) {
        return Ok(hello);
    }

    let mut acceptor = Acceptor::default();
    while hello.len() < HELLO_LIMIT {
        let waiting = client.fill_buf().await?;
        let read = acceptor.read_tls(&mut &*waiting)?;
        if read == 0 {
            break;
        }
        hello.extend_from_slice(&waiting[..read]);
        client.consume(read);

        let accepted = acceptor
            .accept()
            .map_err(|(error, _)| io::Error::other(error))?;
        let Some(accepted) = accepted else { continue };
        if accepted
            .client_hello()
            .server_name()
            .is_some_and(|name| name != destination.host)
        {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        return Ok(hello);
    }
    Err(io::ErrorKind::InvalidData.into())
}
