//! Finds, verifies and runs adapter components, and checks all that they return.

pub mod attempt;
pub mod builtin;
mod cache;
mod catalog;
pub mod check;
pub mod compile;
pub mod contract;
mod descriptor;
mod fault;
pub mod kit;
mod loader;
pub mod lock;
pub mod mcp;
mod network;
pub mod policy;
pub mod powers;
pub mod probe;
pub mod reserved;
pub mod risks;
pub mod signature;
mod v1;
mod version;
mod wasi;
mod wasm;

pub use catalog::{Adapter, Catalog, Source};
pub use descriptor::{Descriptor, Feature, OptionKind, Param, is_id};
pub use fault::Fault;
pub use loader::{Component, Loader};
pub use network::Network;
pub use version::Version;
pub use wasm::Guest;

/// The size limit of a component.
pub const SIZE_LIMIT: u64 = 64 << 20;
