//! The variables of a run in the host's sandbox.

use paseka_adapter::{Launch, Request};

use crate::vendor::Vendor;

/// Turns off pi's check for updates and its refresh of the model catalogue.
pub const OFFLINE_VARIABLE: &str = "PI_OFFLINE";

/// omp's client for Anthropic reads this and ignores `HTTPS_PROXY`. No adapter may choose a proxy,
/// so the user must set it.
pub const OMP_PROXY_VARIABLE: &str = "PI_PROXY";

pub fn apply(request: &Request, launch: &mut Launch) {
    if !request.confined {
        return;
    }
    match Vendor::of(request) {
        Vendor::Pi if !request.has_variable(OFFLINE_VARIABLE) => {
            launch.set_env(OFFLINE_VARIABLE, "1");
        }
        Vendor::Pi => {}
        Vendor::Omp => warn_of_missing_proxy(request, launch),
    }
}

fn warn_of_missing_proxy(request: &Request, launch: &mut Launch) {
    let may_use_anthropic = matches!(
        launch.credential.as_deref(),
        None | Some("ANTHROPIC_API_KEY")
    );
    if may_use_anthropic && !request.has_variable(OMP_PROXY_VARIABLE) {
        launch.warn(
            "omp cannot reach Anthropic from the sandbox until `params.env` sets `PI_PROXY` to the \
             sandbox's `HTTPS_PROXY`, http://127.0.0.1:61280",
        );
    }
}
