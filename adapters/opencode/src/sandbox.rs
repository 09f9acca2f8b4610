//! The variables of a run in the host's sandbox.

use paseka_adapter::{Launch, Request};

use crate::vendor::Vendor;

pub const NO_UPDATE_VARIABLE: &str = "OPENCODE_DISABLE_AUTOUPDATE";
pub const NO_CATALOGUE_VARIABLE: &str = "OPENCODE_DISABLE_MODELS_FETCH";

pub fn applies(request: &Request) -> bool {
    request.confined && !Vendor::of(request).is_fork()
}

pub fn set_variables(request: &Request, launch: &mut Launch) {
    if !applies(request) {
        return;
    }
    launch.set_env(NO_UPDATE_VARIABLE, "1");

    // A user who needs a model that is newer than the executable can turn the fetch on again.
    if !request.has_variable(NO_CATALOGUE_VARIABLE) {
        launch.set_env(NO_CATALOGUE_VARIABLE, "1");
    }
}
