//! The variables of a run in the host's sandbox.

use paseka_adapter::{Launch, Request};

use crate::vendor::Vendor;

/// Turns off pi's check for updates and its refresh of the model catalogue.
pub const OFFLINE_VARIABLE: &str = "PI_OFFLINE";

/// omp's client for Anthropic reads this and ignores `HTTPS_PROXY`.
pub const OMP_PROXY_VARIABLE: &str = "PI_PROXY";

pub fn apply(request: &Request, launch: &mut Launch) {
    let is_pi = matches!(Vendor::of(request), Vendor::Pi);
    if request.confined && is_pi && !request.has_variable(OFFLINE_VARIABLE) {
        launch.set_env(OFFLINE_VARIABLE, "1");
    }
}
