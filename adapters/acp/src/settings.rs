//! Choosing a session's mode, model and effort before the prompt.

use std::collections::VecDeque;

use paseka_adapter::{Outcome, Output, Request, json};
use paseka_jsonrpc::{MethodCall, RpcError};
use serde_json::json;

use crate::habits::Habits;
use crate::session_state::{ConfigOption, SessionState, Setting};
use crate::vendor::{Effort, Model, Vendor, Yolo};

const SET_CONFIG_OPTION: &str = "session/set_config_option";
const SET_MODE: &str = "session/set_mode";
const SET_MODEL: &str = "session/set_model";

/// A provider can list hundreds of models.
const MAX_VALUES_IN_HINT: usize = 30;

/// A setting, and the value that it should have.
struct Change {
    setting: Setting,
    value: String,
}

impl Change {
    fn new(setting: Setting, value: &str) -> Self {
        Self {
            setting,
            value: value.into(),
        }
    }
}

/// Makes the changes that a run needs, one request at a time.
#[derive(Default)]
pub struct Settings {
    state: SessionState,
    /// The changes still to be made. The first stays here while its request awaits a reply.
    pending: VecDeque<Change>,
    prefers_set_model: bool,
    /// The method of the last request.
    sent_method: &'static str,
    /// The model that will answer. It is empty if the agent does not say.
    pub model: String,
    /// The mode that plan relies on.
    pub read_only_mode: Option<String>,
}

impl Settings {
    pub fn new(
        vendor: &Vendor,
        request: &Request,
        habits: Habits,
        state: SessionState,
    ) -> Result<Self, Box<Outcome>> {
        let read_only_mode = read_only_mode(request, habits)?;
        Ok(Self {
            model: state.current_model(),
            state,
            pending: wanted_changes(vendor, request, read_only_mode),
            prefers_set_model: vendor.model == Model::LegacyMethod,
            sent_method: "",
            read_only_mode: read_only_mode.map(String::from),
        })
    }

    /// The next request, without the session id. `None` when all is set.
    pub fn next_call(&mut self, out: &mut Output) -> Option<MethodCall> {
        while let Some(change) = self.pending.front() {
            if let Some(call) = self.call_for(change, out) {
                self.sent_method = call.method;
                return Some(call);
            }
            self.pending.pop_front();
        }
        None
    }

    /// The request that makes the change, or `None` if the change is to be skipped.
    fn call_for(&self, change: &Change, out: &mut Output) -> Option<MethodCall> {
        let value = change.value.as_str();
        let option = change.setting.find_in(&self.state.config_options);
        match change.setting {
            Setting::Mode => Some(mode_call(value, option)),
            Setting::Other(id) => Some(config_option_call(id, value)),
            Setting::Model => self.model_call(value, option),
            Setting::Effort => effort_call(value, option, out),
        }
    }

    fn model_call(&self, model: &str, option: Option<&ConfigOption>) -> Option<MethodCall> {
        // Setting the same model again can move hermes to another provider.
        if model == self.model {
            return None;
        }

        let call = match option {
            Some(option) if !self.prefers_set_model => config_option_call(&option.id, model),
            _ => MethodCall {
                method: SET_MODEL,
                params: json!({"modelId": model}),
            },
        };
        Some(call)
    }

    /// Reads the reply to the last request. Gives a failure if the run cannot go on.
    pub fn read_reply(
        &mut self,
        reply: Result<String, RpcError>,
        out: &mut Output,
    ) -> Option<Outcome> {
        let change = self.pending.pop_front()?;

        let applied = match reply {
            Ok(result) => self.confirm(&change, &result, out),
            Err(error) if self.can_fall_back_to_model_option(&error) => {
                self.prefers_set_model = false;
                self.pending.push_front(change);
                return None;
            }
            Err(error) => Err(error.to_string()),
        };
        let Err(reason) = applied else {
            return None;
        };

        let Change { setting, value } = change;
        let message = format!("{} `{value}` was not applied: {reason}", setting.name());
        if setting == Setting::Effort {
            out.warn(message);
            return None;
        }
        let mut failure = Outcome::failed(message);
        failure.hint = self.offered_values_hint(setting);
        Some(failure)
    }

    /// Whether the agent lacks `session/set_model`, and has a config option to try in its place.
    fn can_fall_back_to_model_option(&self, error: &RpcError) -> bool {
        let lacks_set_model =
            self.sent_method == SET_MODEL && error.code == RpcError::METHOD_NOT_FOUND;
        let option = Setting::Model.find_in(&self.state.config_options);
        lacks_set_model && self.prefers_set_model && option.is_some()
    }

    /// An agent may accept a request and keep the old value. The error says why the change does
    /// not count as made.
    fn confirm(&mut self, change: &Change, result: &str, out: &mut Output) -> Result<(), String> {
        let wanted = change.value.as_str();
        let reply: SessionState = json::parse(result).unwrap_or_default();
        let current = match change.setting.find_in(&reply.config_options) {
            Some(option) => option.current_value(),
            None => wanted.into(),
        };
        if !reply.config_options.is_empty() {
            self.state.config_options = reply.config_options;
        }

        if change.setting == Setting::Model {
            // This is only a warning, because an alias comes back as the model that it stands for.
            if current != wanted {
                out.warn(format!(
                    "the model `{wanted}` was asked for, and the agent chose `{current}`"
                ));
            }
            self.model = current;
            return Ok(());
        }

        if current != wanted {
            return Err(format!("the agent kept `{current}`"));
        }
        if self.sent_method == SET_MODE && !self.state.mode_ids().contains(&wanted) {
            return Err("the agent has no such mode".into());
        }
        Ok(())
    }

    fn offered_values_hint(&self, setting: Setting) -> Option<String> {
        let mut values = match setting.find_in(&self.state.config_options) {
            Some(option) => option.values(),
            None if setting == Setting::Mode => self.state.mode_ids(),
            None => Vec::new(),
        };
        if values.is_empty() {
            return None;
        }

        if values.len() > MAX_VALUES_IN_HINT {
            values.truncate(MAX_VALUES_IN_HINT);
            values.push("…");
        }
        Some(format!("the agent offers: {}", values.join(", ")))
    }
}

/// The mode that enforces plan, if plan is on. Not knowing one is then a failure.
fn read_only_mode(request: &Request, habits: Habits) -> Result<Option<&str>, Box<Outcome>> {
    if !request.plan {
        return Ok(None);
    }
    if let Some(mode) = request.option("plan_mode").or(habits.read_only_mode) {
        return Ok(Some(mode));
    }

    let error = "plan cannot be enforced: this agent is not known to have a read-only mode";
    let hint = "use the agent's own adapter, or name a mode that stops edits and shell writes \
                in the option `plan_mode`";
    Err(Box::new(Outcome::failed(error).hint(hint)))
}

fn wanted_changes(
    vendor: &Vendor,
    request: &Request,
    read_only_mode: Option<&str>,
) -> VecDeque<Change> {
    let mut changes = VecDeque::new();

    if let Yolo::Settings(yolo_options) = vendor.yolo
        && request.yolo
    {
        for option in yolo_options {
            changes.push_back(Change::new(Setting::Other(option.id), option.value));
        }
    }
    if let Some(mode) = read_only_mode.or(request.option("mode")) {
        changes.push_back(Change::new(Setting::Mode, mode));
    }
    if let Some(model) = &request.model
        && matches!(vendor.model, Model::Setting | Model::LegacyMethod)
    {
        changes.push_back(Change::new(Setting::Model, model));
    }
    // The effort comes last, because the levels on offer depend on the model.
    if let Some(level) = &request.reasoning
        && vendor.effort == Effort::Setting
    {
        changes.push_back(Change::new(Setting::Effort, level));
    }
    changes
}

fn mode_call(mode: &str, option: Option<&ConfigOption>) -> MethodCall {
    match option {
        Some(option) => config_option_call(&option.id, mode),
        None => MethodCall {
            method: SET_MODE,
            params: json!({"modeId": mode}),
        },
    }
}

fn effort_call(level: &str, option: Option<&ConfigOption>, out: &mut Output) -> Option<MethodCall> {
    let Some(option) = option else {
        out.warn(format!(
            "reasoning `{level}` was not applied: the agent offers no levels for this model"
        ));
        return None;
    };

    let levels = option.values();
    if !levels.contains(&level) {
        let levels = levels.join(", ");
        out.warn(format!(
            "reasoning `{level}` was not applied: this model takes {levels}"
        ));
        return None;
    }
    Some(config_option_call(&option.id, level))
}

fn config_option_call(id: &str, value: &str) -> MethodCall {
    MethodCall {
        method: SET_CONFIG_OPTION,
        params: json!({"configId": id, "value": value}),
    }
}
