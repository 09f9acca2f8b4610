//! The config file that the user chose. omp takes a file, and pi takes a whole folder.

use paseka_adapter::{Launch, Request};

use crate::vendor::Vendor;

pub const AGENT_DIR_VARIABLE: &str = "PI_CODING_AGENT_DIR";

/// The files of pi's agent folder that a user may think of as its config file.
const AGENT_DIR_FILES: [&str; 4] = ["settings.json", "models.json", "auth.json", "mcp.json"];

pub fn apply(request: &Request, launch: &mut Launch) {
    let Some(path) = request.config_file.as_deref() else {
        return;
    };
    match Vendor::of(request) {
        Vendor::Pi => set_agent_dir(path, launch),
        Vendor::Omp => add_config_flag(request, path, launch),
    }
}

fn set_agent_dir(path: &str, launch: &mut Launch) {
    let (parent, file_name) = path.rsplit_once('/').unwrap_or_default();
    if AGENT_DIR_FILES.contains(&file_name) {
        let folder = if parent.is_empty() { "/" } else { parent };
        launch.set_env(AGENT_DIR_VARIABLE, folder);
    } else if file_name.ends_with(".json") {
        launch.warn(format!(
            "{path} is not applied: pi reads a folder of files with fixed names, so give that \
             folder or its settings.json"
        ));
    } else {
        launch.set_env(AGENT_DIR_VARIABLE, path);
    }
}

fn add_config_flag(request: &Request, path: &str, launch: &mut Launch) {
    if request.command.is_some() {
        launch.warn(format!(
            "{path} is not applied to a bee's own `command`; add `--config` to it"
        ));
    } else {
        launch.args(["--config", path]);
    }
}
