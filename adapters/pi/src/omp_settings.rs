//! omp's settings that have no flag. They go in a file that is read after the user's own.

use paseka_adapter::{Launch, Payload, Request};
use serde_json::{Map, Value, json};

type Settings = Map<String, Value>;

pub fn add(request: &Request, launch: &mut Launch) {
    let mut settings = Settings::new();
    if request.confined {
        turn_off_online_services(&mut settings);
    }
    if settings.is_empty() {
        return;
    }

    let path = format!("{}/omp-settings.json", request.private_dir);
    launch.file(&path, Payload::json(&settings));
    launch.args(["--config", &path]);
}

fn turn_off_online_services(settings: &mut Settings) {
    // The search can go through the model's provider, whose host the sandbox allows.
    settings.insert("web_search".into(), json!({"enabled": false}));
    settings.insert("startup".into(), json!({"checkUpdate": false}));
    settings.insert("marketplace".into(), json!({"autoUpdate": "off"}));
    settings.insert("dev".into(), json!({"autoqa": false}));
}
