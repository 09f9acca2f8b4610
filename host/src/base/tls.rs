//! The one TLS provider of this process.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

/// HTTP clients need this first. A provider that an embedder installed earlier stays.
pub fn install() {
    let _ = ring().install_default();
}

pub fn provider() -> Arc<CryptoProvider> {
    CryptoProvider::get_default()
        .cloned()
        .unwrap_or_else(|| ring().into())
}

#[allow(
    deprecated,
    reason = "the NATS client links ring already, and the alternative adds a long C build"
)]
fn ring() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}
