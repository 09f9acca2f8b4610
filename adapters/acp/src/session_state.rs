//! What an agent says about a session's modes, models and config options.

use paseka_adapter::json::{self, Raw};
use serde::Deserialize;
use serde_json::Value;

/// What the agent says about a session when it opens it, and again when an option changes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SessionState {
    #[serde(deserialize_with = "json::lenient")]
    pub session_id: String,
    #[serde(deserialize_with = "json::lenient")]
    pub config_options: Vec<ConfigOption>,
    #[serde(deserialize_with = "json::lenient")]
    models: Models,
    #[serde(deserialize_with = "json::lenient")]
    modes: Modes,
    #[serde(rename = "_meta", deserialize_with = "json::lenient")]
    meta: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Models {
    current_model_id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Modes {
    available_modes: Vec<Mode>,
}

#[derive(Deserialize)]
struct Mode {
    id: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigOption {
    pub id: String,
    category: Option<String>,
    current_value: Option<Raw>,
    #[serde(deserialize_with = "json::lenient")]
    options: Vec<Choice>,
}

/// A value, or a group of values.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    value: Option<String>,
    options: Vec<Choice>,
}

impl SessionState {
    /// Hermes answers an unknown id with a new session, and admits it only here.
    pub fn actual_session_id(&self) -> Option<&str> {
        let id = self
            .meta
            .pointer("/hermes/sessionProvenance/acpSessionId")?;
        id.as_str()
    }

    /// The session's model. It is empty if the agent does not say.
    pub fn current_model(&self) -> String {
        match Setting::Model.find_in(&self.config_options) {
            Some(option) => option.current_value(),
            None => self.models.current_model_id.clone(),
        }
    }

    /// The modes that `session/set_mode` takes.
    pub fn mode_ids(&self) -> Vec<&str> {
        let modes = &self.modes.available_modes;
        modes.iter().map(|mode| mode.id.as_str()).collect()
    }
}

impl ConfigOption {
    pub fn current_value(&self) -> String {
        match &self.current_value {
            Some(value) => json::text(value),
            None => String::new(),
        }
    }

    /// The values on offer, those in groups included.
    pub fn values(&self) -> Vec<&str> {
        let mut values = Vec::new();
        for choice in &self.options {
            if let Some(value) = &choice.value {
                values.push(value.as_str());
            }
            for member in &choice.options {
                if let Some(value) = &member.value {
                    values.push(value.as_str());
                }
            }
        }
        values
    }
}

/// Something about a session that a client can change.
#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Mode,
    /// The config option of this id.
    Other(&'static str),
    Model,
    Effort,
}

impl Setting {
    /// The config option that controls this setting.
    pub fn find_in(self, options: &[ConfigOption]) -> Option<&ConfigOption> {
        const EFFORT_IDS: &[&str] = &["thought_level", "effort", "reasoning_effort", "thinking"];

        match self {
            Self::Mode => find_option(options, "mode", &["mode"]),
            Self::Other(id) => options.iter().find(|option| option.id == id),
            Self::Model => find_option(options, "model", &["model"]),
            Self::Effort => find_option(options, "thought_level", EFFORT_IDS),
        }
    }

    /// The setting's name in messages to the user.
    pub fn name(self) -> &'static str {
        match self {
            Self::Mode => "mode",
            Self::Other(id) => id,
            Self::Model => "model",
            Self::Effort => "reasoning",
        }
    }
}

/// The category is optional in ACP, so an option with one of the usual ids counts too.
fn find_option<'a>(
    options: &'a [ConfigOption],
    category: &str,
    usual_ids: &[&str],
) -> Option<&'a ConfigOption> {
    for option in options {
        if option.category.as_deref() == Some(category) {
            return Some(option);
        }
    }
    options
        .iter()
        .find(|option| usual_ids.contains(&option.id.as_str()))
}
