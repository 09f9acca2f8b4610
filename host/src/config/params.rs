//! One layer's `params`, with the legacy keys translated.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::bee::Limit;
use super::budget::Budget;
use super::sandbox::SandboxKey;
use crate::base::problem::{Place, Problem};
use crate::yaml::{Declared, Ignored, Span, non_blank, place_of};

/// Decisions about a launch. Each adapter maps them to its agent's flags.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Params")]
pub struct ParamsFile {
    /// An alias or a model id.
    model: Option<Declared<String>>,
    /// Run without asking a human. The default is false.
    yolo: Option<Declared<bool>>,
    /// Change nothing. It wins over `yolo`.
    plan: Option<Declared<bool>>,
    /// The reasoning effort, such as `low`, `medium` or `high`.
    reasoning: Option<Declared<String>>,
    /// The executable. It wins over the machine's settings.
    binary: Option<Declared<String>>,
    /// Variables for the agent. `$NAME` and `${NAME}` expand, and `$$` is a dollar.
    #[schemars(with = "BTreeMap<String, Scalar>")]
    env: BTreeMap<String, Declared<Option<String>>>,
    env_mode: Option<Declared<EnvMode>>,
    /// Ends an unattended run after this long.
    timeout: Option<Declared<Span>>,
    /// Confines the agent to its workspace and to the hosts that it needs. The default is false.
    sandbox: Option<Declared<SandboxKey>>,
    /// Commands that the agent may run without `yolo`. The lists add up across layers, and an empty one clears them.
    allow: Option<Declared<Vec<Declared<String>>>>,
    /// What one run may spend, with its repairs and fallbacks.
    budget: Budget,
    /// How long a run may wait in all for a provider's limit to end. It is off by default.
    wait_for_limit: Option<Declared<Limit>>,
    /// Profiles that take over, in order, when the provider turns the agent down.
    fallback: Option<Declared<Vec<Declared<String>>>>,
    /// Settings of one adapter. `paseka adapter inspect ID` lists them.
    #[schemars(with = "BTreeMap<String, Scalar>")]
    options: BTreeMap<String, Declared<String>>,
    /// Deprecated: use `yolo`.
    #[schemars(extend("deprecated" = true))]
    trust: Option<Declared<bool>>,
    /// Deprecated: use `yolo`.
    #[schemars(extend("deprecated" = true))]
    force: Option<Declared<bool>>,
    /// Deprecated: use `reasoning`.
    #[schemars(extend("deprecated" = true))]
    thinking: Option<Declared<String>>,
    /// Deprecated: write `model: provider/id`.
    #[schemars(extend("deprecated" = true))]
    provider: Option<Declared<String>>,
    /// Deprecated: it has no effect.
    #[schemars(extend("deprecated" = true))]
    output_format: Option<Declared<Ignored>>,
}

#[derive(JsonSchema)]
#[schemars(extend("type" = ["string", "number", "boolean"]))]
struct Scalar;

/// `strict` gives the agent only the process essentials, `env` and its credential.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EnvMode {
    #[default]
    #[serde(alias = "")]
    Inherit,
    Strict,
}

/// The keys that one layer declares.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "ParamsFile")]
pub struct Params {
    pub model: Option<Declared<String>>,
    /// The legacy half of `model`. It can be folded in only once aliases are resolved.
    pub provider: Option<Declared<String>>,
    pub yolo: Option<Declared<bool>>,
    pub plan: Option<Declared<bool>>,
    pub reasoning: Option<Declared<String>>,
    pub binary: Option<Declared<String>>,
    pub env: BTreeMap<String, Declared<String>>,
    pub env_mode: Option<Declared<EnvMode>>,
    pub timeout: Option<Declared<Span>>,
    pub sandbox: Option<Declared<SandboxKey>>,
    pub allow: Option<Declared<Vec<Declared<String>>>>,
    pub budget: Budget,
    pub wait_for_limit: Option<Declared<Limit>>,
    pub fallback: Option<Declared<Vec<Declared<String>>>>,
    pub options: BTreeMap<String, Declared<String>>,
    pub deprecations: Vec<Problem>,
}

impl ParamsFile {
    fn deprecations(&self) -> Vec<Problem> {
        let no_format = "remove it: the runtime owns the output format";
        let legacy_keys = [
            ("trust", place_of(&self.trust), "use `yolo`"),
            ("force", place_of(&self.force), "use `yolo`"),
            ("thinking", place_of(&self.thinking), "use `reasoning`"),
            (
                "provider",
                place_of(&self.provider),
                "fold it into `model`, as `provider/id`",
            ),
            ("output_format", place_of(&self.output_format), no_format),
        ];
        let mut deprecations = Vec::new();
        for (key, place, hint) in legacy_keys {
            if let Some(place) = place {
                deprecations.push(
                    Problem::new(format!("`{key}` is deprecated"))
                        .at(place)
                        .hint(hint),
                );
            }
        }
        deprecations
    }

    /// What `trust` and `force` amount to: true only if all that are declared are true.
    fn legacy_yolo(&self) -> Option<Declared<bool>> {
        match (&self.trust, &self.force) {
            (Some(trust), Some(force)) if trust.value && !force.value => Some(force.clone()),
            (Some(trust), _) => Some(trust.clone()),
            (None, force) => force.clone(),
        }
    }
}

impl From<ParamsFile> for Params {
    fn from(file: ParamsFile) -> Self {
        let deprecations = file.deprecations();
        let legacy_yolo = file.legacy_yolo();
        let mut env = BTreeMap::new();
        for (name, Declared { value, at }) in file.env {
            let value = value.unwrap_or_default();
            env.insert(name, Declared { value, at });
        }
        Self {
            model: non_blank(&file.model),
            provider: non_blank(&file.provider),
            yolo: file.yolo.or(legacy_yolo),
            plan: file.plan,
            reasoning: non_blank(&file.reasoning).or(non_blank(&file.thinking)),
            binary: non_blank(&file.binary),
            env,
            env_mode: file.env_mode,
            timeout: file.timeout,
            sandbox: file.sandbox,
            allow: file.allow,
            budget: file.budget,
            wait_for_limit: file.wait_for_limit,
            fallback: file.fallback,
            options: file.options,
            deprecations,
        }
    }
}

impl Params {
    /// The declared keys that an adapter would map, which a `command` leaves no room for.
    pub fn mapped_keys(&self) -> BTreeMap<&'static str, &Place> {
        let mut keys = BTreeMap::new();
        if let Some(binary) = &self.binary {
            keys.insert("binary", &binary.at);
        }
        if let Some(model) = self.model.as_ref().or(self.provider.as_ref()) {
            keys.insert("model", &model.at);
        }
        if let Some(option) = self.options.values().next() {
            keys.insert("options", &option.at);
        }
        if let Some(plan) = &self.plan
            && plan.value
        {
            keys.insert("plan", &plan.at);
        }
        if let Some(reasoning) = &self.reasoning {
            keys.insert("reasoning", &reasoning.at);
        }
        keys
    }
}
