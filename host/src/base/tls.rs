//! The one TLS provider of this process.

/// HTTP clients need this first. A provider that an embedder installed earlier stays.
#[allow(
    deprecated,
    reason = "the NATS client links ring already, and the alternative adds a long C build"
)]
pub fn install() {
    let _ = rustls::crypto::ring::default_provider().install_default();
}
