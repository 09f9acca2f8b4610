//! One layer's `params`, with the legacy keys translated.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::problem::{Place, Problem};
use crate::yaml::{Declared, Ignored, Span};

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
    pub options: BTreeMap<String, Declared<String>>,
    pub deprecations: Vec<Problem>,
}

impl From<ParamsFile> for Params {
    fn from(file: ParamsFile) -> Self {
        fn at<T>(key: &Option<Declared<T>>) -> Option<&Place> {
            key.as_ref().map(|key| &key.at)
        }
        let legacy = [
            ("trust", at(&file.trust), "use `yolo`"),
            ("force", at(&file.force), "use `yolo`"),
            ("thinking", at(&file.thinking), "use `reasoning`"),
            (
                "provider",
                at(&file.provider),
                "fold it into `model`, as `provider/id`",
            ),
            (
                "output_format",
                at(&file.output_format),
                "remove it: the runtime owns the output format",
            ),
        ];
        let deprecation = |(key, at, hint): (&str, Option<&Place>, &str)| {
            Some(
                Problem::new(format!("`{key}` is deprecated"))
                    .at(at?)
                    .hint(hint),
            )
        };
        let deprecations = legacy.into_iter().filter_map(deprecation).collect();
        let text = |key: Option<Declared<String>>| key?.non_blank();
        // The first that is false, or else the first: true only if all that are declared are true.
        let both = [file.trust, file.force]
            .into_iter()
            .flatten()
            .min_by_key(|switch| switch.value);
        Self {
            model: text(file.model),
            provider: text(file.provider),
            yolo: file.yolo.or(both),
            plan: file.plan,
            reasoning: text(file.reasoning).or(text(file.thinking)),
            binary: text(file.binary),
            env: file
                .env
                .into_iter()
                .map(|(name, Declared { value, at })| {
                    (
                        name,
                        Declared {
                            value: value.unwrap_or_default(),
                            at,
                        },
                    )
                })
                .collect(),
            env_mode: file.env_mode,
            timeout: file.timeout,
            options: file.options,
            deprecations,
        }
    }
}

impl Params {
    /// The declared keys that an adapter would map, which a `command` leaves no room for.
    pub fn mapped_keys(&self) -> Vec<(&'static str, &Place)> {
        let keys = [
            ("binary", self.binary.as_ref().map(|key| &key.at)),
            (
                "model",
                self.model
                    .as_ref()
                    .or(self.provider.as_ref())
                    .map(|key| &key.at),
            ),
            ("options", self.options.values().next().map(|key| &key.at)),
            (
                "plan",
                self.plan
                    .as_ref()
                    .filter(|plan| plan.value)
                    .map(|key| &key.at),
            ),
            ("reasoning", self.reasoning.as_ref().map(|key| &key.at)),
        ];
        keys.into_iter()
            .filter_map(|(key, at)| Some((key, at?)))
            .collect()
    }
}
