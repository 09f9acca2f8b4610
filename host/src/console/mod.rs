//! The Console: one embedded page and a JSON API, on loopback only.

mod api;
mod guard;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use tokio::net::TcpListener;

use crate::base::problem::Problem;
use crate::base::{id, lock};
use crate::{Session, Settings};

struct Console {
    root: PathBuf,
    settings: Settings,
    token: String,
    address: SocketAddr,
    /// The runs that it started and that have not ended. `None` once it is closing.
    sessions: Mutex<Option<Vec<Arc<Session>>>>,
}

/// Serves until `ending` resolves, and then cancels the runs that it started. `announce` is given its URL.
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
        Problem::new(format!("cannot listen on {address}: {error}"))
            .hint("choose another port with `--addr`; port 0 takes any free one")
    };
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    let (address, token) = (
        listener.local_addr().map_err(failed)?,
        id::random_hex::<24>(),
    );
    announce(&format!("http://{address}/?token={token}"));
    let console = Arc::new(Console {
        root,
        settings,
        token,
        address,
        sessions: Mutex::new(Some(Vec::new())),
    });
    let asset = |kind: &'static str, text: &'static str| {
        get(move || async move {
            (
                [(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))],
                text,
            )
        })
    };
    let app = Router::new()
        .route("/", asset("html", include_str!("page/index.html")))
        .route("/style.css", asset("css", include_str!("page/style.css")))
        .route("/app.js", asset("javascript", include_str!("page/app.js")))
        .route(
            "/views.js",
            asset("javascript", include_str!("page/views.js")),
        )
        .merge(api::routes())
        .layer(axum::middleware::from_fn_with_state(
            console.clone(),
            guard::check,
        ))
        .with_state(console.clone());
    tokio::select! {
        served = axum::serve(listener, app).into_future() => served.map_err(failed)?,
        () = ending => {}
    }
    let sessions = lock(&console.sessions).take().unwrap_or_default();
    sessions.iter().for_each(|session| session.cancel());
    sessions.iter().for_each(|session| drop(session.wait()));
    Ok(())
}
