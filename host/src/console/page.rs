//! The page. `cargo xtask console` builds these files from the sources in `console/`.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

/// Each file's address, its type and its text.
const FILES: [(&str, &str, &str); 4] = [
    ("/", "html", include_str!("../../page/index.html")),
    ("/style.css", "css", include_str!("../../page/style.css")),
    ("/app.js", "javascript", include_str!("../../page/app.js")),
    (
        "/licences.txt",
        "plain",
        include_str!("../../page/licences.txt"),
    ),
];

pub fn routes<State: Clone + Send + Sync + 'static>() -> Router<State> {
    let mut router = Router::new();
    for (path, kind, text) in FILES {
        let headers = [(CONTENT_TYPE, format!("text/{kind}; charset=utf-8"))];
        router = router.route(
            path,
            get(move || std::future::ready((headers.clone(), text))),
        );
    }
    router
}
