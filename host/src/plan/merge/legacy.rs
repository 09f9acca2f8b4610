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
        if id != ID {
            return Vec::new();
        }
        let spellings = match setting {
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
        let mut values = Vec::new();
        for (value, layer, name) in spellings {
            if let Some(value) = value {
                values.push(Sourced {
                    value: value.into(),
                    origin: Origin::via(layer, name),
                });
            }
        }
        values
    }

    pub fn deprecations(&self, environ: &Environ) -> Vec<Problem> {
        let mut deprecations = Vec::new();
        for setting in [Setting::Binary, Setting::Config] {
            for used in self.values(ID, setting, environ) {
                let hint = format!("use `{} {ID}=PATH`", setting.flag());
                deprecations
                    .push(Problem::new(format!("{} is deprecated", used.origin)).hint(hint));
            }
        }
        deprecations
    }
}
