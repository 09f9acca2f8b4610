//! The operations that the command line and the Console share.

pub mod doctor;
pub mod pins;
pub mod prune;
