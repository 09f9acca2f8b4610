//! The agent's config folder and its settings file.

use paseka_adapter::{Launch, Request};

use crate::vendor::{QWEN_SETTINGS_VARIABLE, Vendor};

/// Without these settings, plan mode lets a classifier on the server decide which commands run.
const STRICT_PLAN_SETTINGS: &str = r#"{"useAutoModeDuringPlan":false}"#;

/// Points the agent at the config file or folder that the user chose.
pub fn use_config(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let Some(path) = request.config_file.as_deref() else {
        return;
    };

    // An adapter cannot look at the disk, so a path that does not end in `.json` is a folder.
    if !path.ends_with(".json") {
        launch.set_env(vendor.config_folder_variable(), path);
        return;
    }
    if vendor == Vendor::Qwen {
        launch.set_env(QWEN_SETTINGS_VARIABLE, path);
        return;
    }

    let file_name = vendor.config_file_name();
    let Some(folder) = path.strip_suffix(&format!("/{file_name}")) else {
        let id = vendor.id();
        launch.warn(format!(
            "{path} is not used: {id} takes a config folder, or the {file_name} in one; \
             name a settings file in the option `settings`"
        ));
        return;
    };

    // Claude reads `~/.claude.json` by default. Naming the home folder as its config folder would
    // hide the login and the settings in `~/.claude`.
    let is_default = vendor == Vendor::Claude && request.home.as_deref() == Some(folder);
    if !is_default {
        launch.set_env(vendor.config_folder_variable(), folder);
    }
}

pub fn add_settings(vendor: Vendor, request: &Request, launch: &mut Launch) {
    let needs_strict_plan = vendor == Vendor::Claude && request.plan;

    if let Some(file) = request.option("settings") {
        launch.args(["--settings", file]);
        if needs_strict_plan {
            launch.warn(format!(
                "in plan mode claude's classifier may approve commands, \
                 unless {file} has {STRICT_PLAN_SETTINGS}"
            ));
        }
    } else if needs_strict_plan {
        launch.args(["--settings", STRICT_PLAN_SETTINGS]);
    }
}
