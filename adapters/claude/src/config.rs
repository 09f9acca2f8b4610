//! The agent's config folder and its settings file.

use paseka_adapter::{Launch, Request};
use serde_json::{Map, Value, json};

use crate::vendor::{QWEN_SETTINGS_VARIABLE, Vendor};

/// Unless this is off, plan mode lets a classifier on the server decide which commands run.
const CLASSIFIER_SETTING: &str = "useAutoModeDuringPlan";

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

    // The agent takes only one `--settings`, so the user's file leaves no room for ours.
    if let Some(file) = request.option("settings") {
        launch.args(["--settings", file]);
        if needs_strict_plan {
            launch.warn(format!(
                "in plan mode claude's classifier may approve commands, \
                 unless {file} has {{\"{CLASSIFIER_SETTING}\":false}}"
            ));
        }
        return;
    }

    let mut settings = Map::new();
    if needs_strict_plan {
        settings.insert(CLASSIFIER_SETTING.into(), json!(false));
    }
    // A project's settings can turn on Claude's own sandbox, which may not start inside the host's.
    if vendor == Vendor::Claude && request.confined {
        settings.insert("sandbox".into(), json!({"enabled": false}));
    }
    if !settings.is_empty() {
        launch.args(["--settings", &Value::Object(settings).to_string()]);
    }
}
