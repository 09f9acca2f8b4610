//! The Console: one embedded page and a JSON API, on loopback only.

mod api;
mod guard;
mod page;
mod refusal;
mod started;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use tokio::net::TcpListener;

use self::started::Started;
use crate::base::id;
use crate::base::problem::{Kind, Problem};
use crate::ops::index::Index;
use crate::plan::Settings;

struct Console {
    root: PathBuf,
    settings: Settings,
    token: String,
    address: SocketAddr,
    started: Started,
    index: Mutex<Index>,
}

/// Serves until `ending` resolves, and then cancels the runs that it started. `announce` is given
/// its URL.
pub async fn serve(
    root: PathBuf,
    settings: Settings,
    address: SocketAddr,
    announce: impl FnOnce(&str),
    ending: impl Future<Output = ()>,
) -> Result<(), Problem> {
    if !address.ip().is_loopback() {
        return Err(Problem::new(format!("{address} is not a loopback address"))
            .hint("the Console can start agents, so reach it through an SSH tunnel"));
    }
    let failed = |error: std::io::Error| {
        Problem::of(Kind::Io, format!("cannot listen on {address}: {error}"))
            .hint("choose another port with `--addr`; port 0 takes any free one")
    };
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    let console = Arc::new(Console {
        root,
        settings,
        token: id::random_hex::<24>(),
        address: listener.local_addr().map_err(failed)?,
        started: Started::default(),
        index: Mutex::default(),
    });
    let reader = console.clone();
    // The first list is then as quick as any. A failure shows at that request.
    let _ = tokio::task::spawn_blocking(move || reader.all_traces().map(drop)).await;
    announce(&format!(
        "http://{}/?token={}",
        console.address, console.token
    ));

    tokio::select! {
        served = axum::serve(listener, app(&console)).into_future() => served.map_err(failed)?,
        () = ending => {}
    }
    console.started.cancel_all();
    Ok(())
}

fn app(console: &Arc<Console>) -> Router {
    let guard = axum::middleware::from_fn_with_state(console.clone(), guard::check);
    page::routes()
        .merge(api::routes())
        .layer(DefaultBodyLimit::max(refusal::BODY_LIMIT))
        .layer(guard)
        .with_state(console.clone())
}
