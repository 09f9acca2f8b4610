//! Merges the layers of settings. Nothing here reads a file or starts a process.

pub mod endurance;
pub mod environment;
pub mod expand;
pub mod layers;
pub mod legacy;
pub mod origin;
pub mod providers;
pub mod sandbox;
