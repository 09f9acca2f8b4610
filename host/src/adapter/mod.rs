//! Finds, verifies and sandboxes adapter components, and checks all that they return.

pub mod builtin;
mod cache;
mod catalog;
pub mod check;
pub mod compile;
pub mod contract;
mod descriptor;
pub mod kit;
pub mod lock;
pub mod loopback;
pub mod mcp;
pub mod powers;
pub mod probe;
pub mod reserved;
mod v1;
mod wasi;
mod wasm;

pub use catalog::{Adapter, Catalog, Source};
pub use compile::{Component, Loader};
pub use descriptor::{Descriptor, Feature, Param, Version, is_id};
pub use wasm::{Fault, Guest};

/// The size limit of a component.
pub const SIZE_LIMIT: u64 = 64 << 20;

pub fn sha256(bytes: &[u8]) -> String {
    use sha2::Digest;
    hex::encode(sha2::Sha256::digest(bytes))
}
