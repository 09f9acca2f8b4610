//! Deprecated spellings that have a vendor's name in them. No other source file names a vendor.

use clap::Args;

use super::origin::{Layer, Origin, Sourced};
use super::providers::Setting;
use crate::base::environ::Environ;
use crate::base::problem::Problem;

const ID: &str = "claude";
const CONFIG_VARIABLE: &str = "LAB_CLAUDE_CONFIG";
/// Old commands may still mention it. It expands to nothing.
pub const RETIRED_VARIABLE: &str = "CURSOR_PLUGIN";

#[derive(Args, Clone, Debug, Default)]
pub struct Flags {
    /// Deprecated: use --provider-bin claude=PATH
    #[arg(long, global = true, hide = true, value_name = "PATH")]
    claude: Option<String>,
    /// Deprecated: use --provider-config claude=PATH
    #[arg(long, global = true, hide = true, value_name = "PATH")]
    claude_config: Option<String>,
}

impl Flags {
    /// What these say about one setting of an adapter, lowest first.
    pub fn values(&self, id: &str, setting: Setting, environ: &Environ) -> Vec<Sourced<String>> {
        let all = match setting {
            _ if id != ID => Vec::new(),
            Setting::Binary => vec![(self.claude.as_deref(), Layer::Cli, "--claude")],
            Setting::Config => vec![
                (
                    environ.get(CONFIG_VARIABLE),
                    Layer::Environment,
                    CONFIG_VARIABLE,
                ),
                (self.claude_config.as_deref(), Layer::Cli, "--claude-config"),
            ],
        };
        all.into_iter()
            .filter_map(|(value, layer, name)| {
                Some(Sourced {
                    value: value?.into(),
                    origin: Origin::via(layer, name),
                })
            })
            .collect()
    }

    pub fn deprecations(&self, environ: &Environ) -> Vec<Problem> {
        let warnings = |setting: Setting| {
            let warn = move |used: Sourced<String>| {
                Problem::new(format!("{} is deprecated", used.origin))
                    .hint(format!("use `{} {ID}=PATH`", setting.flag()))
            };
            self.values(ID, setting, environ).into_iter().map(warn)
        };
        warnings(Setting::Binary)
            .chain(warnings(Setting::Config))
            .collect()
    }
}
