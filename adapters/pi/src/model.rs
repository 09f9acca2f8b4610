//! Model ids, and the variable that holds each provider's key.

use paseka_adapter::{Launch, Request};

use crate::providers;
use crate::vendor::Vendor;

pub const THINKING_LEVELS: [&str; 7] = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

/// The model that was asked for. Either half may be missing.
pub struct RequestedModel {
    provider: Option<String>,
    id: Option<String>,
}

impl RequestedModel {
    pub fn of(request: &Request) -> Self {
        let model_in_command = request.command_flag("--model");
        if let Some(provider) = request.command_flag("--provider") {
            return Self::new(provider, model_in_command.unwrap_or_default());
        }

        let model = request.model.as_deref().or(model_in_command);
        let model = model.unwrap_or_default();
        match model.split_once('/') {
            Some((provider, id)) => Self::new(provider, id),
            None => Self::new("", model),
        }
    }

    fn new(provider: &str, id: &str) -> Self {
        Self {
            provider: non_empty(provider),
            id: non_empty(id),
        }
    }

    pub fn add_flags(&self, vendor: Vendor, launch: &mut Launch) {
        if vendor == Vendor::Pi
            && self.id.is_none()
            && let Some(provider) = &self.provider
        {
            // pi refuses `--provider` without `--model`. A pattern makes it choose among the models
            // of that provider.
            launch.args(["--models", &format!("{provider}/**")]);
        } else {
            launch.opt("--provider", self.provider.as_deref());
            launch.opt("--model", self.id.as_deref());
        }
    }

    /// The variable that holds the provider's key.
    pub fn key_variable(&self) -> Option<String> {
        providers::key_variable(self.provider.as_deref()?)
    }

    /// A warning if another model answered, which happens because the agent silently completes a
    /// partial id.
    pub fn mismatch_warning(&self, provider: &str, id: &str) -> Option<String> {
        if self.matches_provider(provider) && self.matches_id(id) {
            return None;
        }

        let requested = self.name();
        Some(format!(
            "`{requested}` was asked for, but the model that ran is `{provider}/{id}`"
        ))
    }

    fn matches_provider(&self, reported: &str) -> bool {
        match &self.provider {
            Some(requested) => names_match(requested, reported),
            None => true,
        }
    }

    fn matches_id(&self, reported: &str) -> bool {
        let Some(requested) = &self.id else {
            return true;
        };
        names_match(requested, reported) || names_match(strip_thinking_level(requested), reported)
    }

    fn name(&self) -> String {
        match (&self.provider, &self.id) {
            (Some(provider), Some(id)) => format!("{provider}/{id}"),
            (Some(half), None) | (None, Some(half)) => half.clone(),
            (None, None) => String::new(),
        }
    }
}

/// A name that the agent does not report counts as a match.
fn names_match(requested: &str, reported: &str) -> bool {
    reported.is_empty() || requested.eq_ignore_ascii_case(reported)
}

/// An id may end in a thinking level, as in `sonnet:high`.
fn strip_thinking_level(id: &str) -> &str {
    match id.rsplit_once(':') {
        Some((bare_id, level)) if THINKING_LEVELS.contains(&level) => bare_id,
        _ => id,
    }
}

fn non_empty(text: &str) -> Option<String> {
    if text.is_empty() {
        None
    } else {
        Some(text.into())
    }
}
