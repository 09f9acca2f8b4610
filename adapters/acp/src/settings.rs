//! Choosing a session's mode, model and effort before the prompt.

use std::collections::VecDeque;

use paseka_adapter::json::{self, Raw};
use paseka_adapter::{Outcome, Output, Request};
use paseka_jsonrpc::RpcError;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::habits::Habits;
use crate::vendor::{Effort, Model, Vendor, Yolo};

const SET_OPTION: &str = "session/set_config_option";
const SET_MODEL: &str = "session/set_model";

/// What the agent says about a session when it opens it, and again when an option changes.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    #[serde(deserialize_with = "json::lenient")]
    pub session_id: String,
    #[serde(deserialize_with = "json::lenient")]
    config_options: Vec<ConfigOption>,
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
    id: String,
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

impl ConfigOption {
    pub fn current(&self) -> String {
        self.current_value
            .as_deref()
            .map(json::text)
            .unwrap_or_default()
    }

    fn values(&self) -> Vec<&str> {
        let choices = self
            .options
            .iter()
            .flat_map(|choice| std::iter::once(choice).chain(&choice.options));
        choices
            .filter_map(|choice| choice.value.as_deref())
            .collect()
    }
}

impl State {
    /// Hermes answers an unknown id with a new session, and admits it only here.
    pub fn true_session_id(&self) -> Option<&str> {
        self.meta
            .pointer("/hermes/sessionProvenance/acpSessionId")?
            .as_str()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Mode,
    /// The config option of this id.
    Other(&'static str),
    Model,
    Effort,
}

impl Setting {
    /// The category is optional in ACP, so the usual ids count too.
    pub fn find(self, options: &[ConfigOption]) -> Option<&ConfigOption> {
        let names: &[&str] = match self {
            Self::Mode => &["mode"],
            Self::Other(id) => return options.iter().find(|option| option.id == id),
            Self::Model => &["model"],
            Self::Effort => &["thought_level", "effort", "reasoning_effort", "thinking"],
        };
        let by_category = options
            .iter()
            .find(|option| option.category.as_deref() == names.first().copied());
        by_category.or_else(|| {
            options
                .iter()
                .find(|option| names.contains(&option.id.as_str()))
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Mode => "mode",
            Self::Other(id) => id,
            Self::Model => "model",
            Self::Effort => "reasoning",
        }
    }
}

/// The changes that are still to be made, one request at a time.
#[derive(Default)]
pub struct Settings {
    state: State,
    wanted: VecDeque<(Setting, String)>,
    prefers_set_model: bool,
    /// The method that carries the first of `wanted`.
    method: &'static str,
    /// The model that will answer, if known.
    pub model: String,
    /// The mode that plan relies on.
    pub read_only_mode: Option<String>,
}

impl Settings {
    pub fn new(
        vendor: &Vendor,
        request: &Request,
        habits: Habits,
        state: State,
    ) -> Result<Self, Box<Outcome>> {
        let read_only_mode = request
            .option("plan_mode")
            .or(habits.read_only_mode)
            .filter(|_| request.plan);
        if request.plan && read_only_mode.is_none() {
            let failure = Outcome::failed(
                "plan cannot be enforced: this agent is not known to have a read-only mode",
            );
            return Err(Box::new(failure.hint(
                "use the agent's own adapter, or name a mode that stops edits and shell writes in the option `plan_mode`",
            )));
        }
        let mut wanted = VecDeque::new();
        let mut want = |setting, value: Option<&str>| {
            wanted.extend(value.map(|value| (setting, value.into())))
        };
        if let (Yolo::Settings(settings), true) = (&vendor.yolo, request.yolo) {
            settings
                .iter()
                .for_each(|(id, value)| want(Setting::Other(id), Some(value)));
        }
        want(Setting::Mode, read_only_mode.or(request.option("mode")));
        let sets_model = matches!(vendor.model, Model::Setting | Model::Legacy);
        want(
            Setting::Model,
            request.model.as_deref().filter(|_| sets_model),
        );
        // Last, because the levels on offer depend on the model.
        want(
            Setting::Effort,
            request
                .reasoning
                .as_deref()
                .filter(|_| vendor.effort == Effort::Setting),
        );
        let option = Setting::Model.find(&state.config_options);
        Ok(Self {
            model: option.map_or_else(
                || state.models.current_model_id.clone(),
                ConfigOption::current,
            ),
            state,
            wanted,
            prefers_set_model: vendor.model == Model::Legacy,
            method: "",
            read_only_mode: read_only_mode.map(Into::into),
        })
    }

    /// The next request, without the session id. `None` when all is set.
    pub fn next(&mut self, out: &mut Output) -> Option<(&'static str, Value)> {
        loop {
            let (setting, value) = self.wanted.front()?;
            let option = setting.find(&self.state.config_options);
            let set_option = |id: &str| Some((SET_OPTION, json!({"configId": id, "value": value})));
            let call = match (setting, option) {
                // Setting the same model again can move hermes to another provider.
                (Setting::Model, _) if *value == self.model => None,
                (Setting::Model, _) if self.prefers_set_model || option.is_none() => {
                    Some((SET_MODEL, json!({"modelId": value})))
                }
                (Setting::Mode, None) => Some(("session/set_mode", json!({"modeId": value}))),
                (Setting::Other(id), _) => set_option(id),
                (Setting::Effort, Some(option)) if !option.values().contains(&value.as_str()) => {
                    let levels = option.values().join(", ");
                    out.warn(format!(
                        "reasoning `{value}` was not applied: this model takes {levels}"
                    ));
                    None
                }
                (_, Some(option)) => set_option(&option.id),
                (_, None) => {
                    out.warn(format!(
                        "reasoning `{value}` was not applied: the agent offers no levels for this model"
                    ));
                    None
                }
            };
            if let Some((method, _)) = call {
                self.method = method;
                return call;
            }
            self.wanted.pop_front();
        }
    }

    /// Reads the reply to the last request. Gives the failure that ends the run, if it is one.
    pub fn reply(&mut self, result: Result<String, RpcError>, out: &mut Output) -> Option<Outcome> {
        let (setting, value) = self.wanted.pop_front()?;
        let problem = match result {
            Ok(result) => self.read_back(setting, &value, &result, out)?,
            Err(error)
                if error.code == RpcError::METHOD_NOT_FOUND
                    && self.method == SET_MODEL
                    && std::mem::take(&mut self.prefers_set_model)
                    && setting.find(&self.state.config_options).is_some() =>
            {
                self.wanted.push_front((setting, value));
                return None;
            }
            Err(error) => error.to_string(),
        };
        let problem = format!("{} `{value}` was not applied: {problem}", setting.name());
        if setting == Setting::Effort {
            out.warn(problem);
            return None;
        }
        let offered = self.offered(setting);
        let hint =
            (!offered.is_empty()).then(|| format!("the agent offers: {}", offered.join(", ")));
        Some(Outcome {
            hint,
            ..Outcome::failed(problem)
        })
    }

    /// An agent may accept a request and keep the old value.
    fn read_back(
        &mut self,
        setting: Setting,
        value: &str,
        result: &str,
        out: &mut Output,
    ) -> Option<String> {
        let options = json::parse::<State>(result)
            .unwrap_or_default()
            .config_options;
        let current = setting
            .find(&options)
            .map_or_else(|| value.into(), ConfigOption::current);
        if !options.is_empty() {
            self.state.config_options = options;
        }
        if setting != Setting::Model {
            let modes = &self.state.modes.available_modes;
            let unlisted = self.method != SET_OPTION && !modes.iter().any(|mode| mode.id == value);
            return match current == value {
                true => unlisted.then(|| "the agent has no such mode".into()),
                false => Some(format!("the agent kept `{current}`")),
            };
        }
        // An alias comes back as the model that it stands for.
        if current != value {
            out.warn(format!(
                "the model `{value}` was asked for, and the agent chose `{current}`"
            ));
        }
        self.model = current;
        None
    }

    fn offered(&self, setting: Setting) -> Vec<&str> {
        let mut values = match setting.find(&self.state.config_options) {
            Some(option) => option.values(),
            None if setting == Setting::Mode => self
                .state
                .modes
                .available_modes
                .iter()
                .map(|mode| mode.id.as_str())
                .collect(),
            None => Vec::new(),
        };
        // A provider can list hundreds of models.
        if values.len() > 30 {
            values.truncate(30);
            values.push("…");
        }
        values
    }
}
