//! `colony.yaml`.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::budget::{Budgets, Price};
use super::closing::Closing;
use super::forge::{Forge, Merge};
use super::invite_rules::InviteRule;
use super::nats::Server;
use super::params::{Params, ParamsFile};
use super::skills::{Delivery, Wanted};
use super::worktrees::Worktrees;
use crate::adapter::policy::Policy;
use crate::adapter::signature;
use crate::base::id;
use crate::base::problem::{Findings, Problem};
use crate::yaml::{self, Declared, Ignored};

/// Names for model ids. A value is never looked up again.
pub type Aliases = BTreeMap<String, Declared<String>>;

/// A colony's `.paseka/colony.yaml`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "paseka colony")]
pub struct Manifest {
    /// Names the colony's folder in the machine home, and its subjects on the bus.
    pub slug: Option<Declared<String>>,
    pub defaults: Defaults,
    /// Names for model ids, such as `high: vendor/model`.
    pub model_aliases: Aliases,
    /// Subfolders that a bee can have as its workspace.
    pub sectors: BTreeMap<String, Declared<Sector>>,
    pub adapters: AdapterPolicy,
    pub worktrees: Worktrees,
    pub budgets: Budgets,
    /// By model, for agents that report tokens and no cost.
    pub prices: BTreeMap<String, Price>,
    pub nats: Server,
    /// Rules by which the reactor turns events into invites.
    pub auto_invites: Vec<Declared<InviteRule>>,
    #[schemars(skip)]
    profile: Option<Declared<Ignored>>,
    /// A review of the whole trace, once its work is done.
    pub closing: Closing,
    pub merge: Merge,
    pub forge: Forge,
}

/// What every bee starts from.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Defaults {
    /// A path below `prompts/`, for bees that name none.
    pub prompt_template: Option<Declared<String>>,
    /// A path below `prompts/`, for bees that name none.
    pub system_template: Option<Declared<String>>,
    #[schemars(with = "ParamsFile")]
    pub params: Params,
    /// How many runs the reactor may start for one trace. The default is 12.
    pub energy_budget: Option<u32>,
    /// Who gets a task that names no bee. The default is `builder`.
    pub default_bee: Option<String>,
    delivery: Option<Declared<Ignored>>,
    /// The skills of bees that name none, by name or with `*`.
    pub skills: Wanted,
    pub skills_delivery: Option<Declared<Delivery>>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sector {
    /// Relative to the colony's root.
    pub path: String,
}

/// What the colony demands of adapters and agents.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AdapterPolicy {
    /// Refuse any adapter that `adapters.lock` does not pin.
    pub require_pins: Option<Declared<bool>>,
    /// Refuse any adapter but a built-in, unless one of `trusted_signers` has signed it.
    pub require_signatures: Option<Declared<bool>>,
    /// Public keys, each as the line of its `.pub` file.
    pub trusted_signers: Vec<Declared<String>>,
    /// Refuse any adapter but a built-in whose source starts with none of these, such as `oci://registry.example/team`.
    pub allowed_sources: Option<Declared<Vec<String>>>,
    /// For an adapter id, the versions of its agent that may run, such as `">=2.1, <3"`.
    #[schemars(with = "BTreeMap<String, String>")]
    pub agent_versions: BTreeMap<String, Declared<semver::VersionReq>>,
}

impl AdapterPolicy {
    pub fn for_loading(&self) -> Policy {
        let place_if_on = |switch: &Option<Declared<bool>>| {
            switch
                .as_ref()
                .filter(|on| on.value)
                .map(|on| on.at.clone())
        };
        Policy {
            pins_required: place_if_on(&self.require_pins),
            signatures_required: place_if_on(&self.require_signatures),
            trusted_signers: self.trusted_signers.clone(),
            allowed_sources: self.allowed_sources.clone(),
        }
    }

    pub fn faults(&self) -> Vec<Problem> {
        let fault_of =
            |key: &Declared<String>| Some(signature::fingerprint(&key.value).err()?.at(&key.at));
        self.trusted_signers.iter().filter_map(fault_of).collect()
    }
}

impl Manifest {
    pub(super) fn load(dir: &Path, findings: &mut Findings) -> Self {
        let mut manifest: Self = yaml::load_named(dir, "colony", findings).unwrap_or_default();
        manifest.slug = yaml::non_blank(&manifest.slug);
        if let Some(slug) = &manifest.slug
            && let Err(problem) = id::check_name("slug", &slug.value)
        {
            findings.error(problem.at(&slug.at));
            manifest.slug = None;
        }
        manifest.nats.git_remote = yaml::non_blank(&manifest.nats.git_remote);
        findings.errors.extend(manifest.closing.faults());
        findings.errors.extend(manifest.nats.faults());
        findings.errors.extend(manifest.adapters.faults());

        if let Some(profile) = &manifest.profile {
            let hint = "choose one with `--profile`, PASEKA_PROFILE, or `profile:` in the \
                machine's config.yaml";
            let problem = Problem::new("a colony cannot choose a profile").at(&profile.at);
            findings.error(problem.hint(hint));
        }
        manifest
    }

    pub fn not_acted_on(&self) -> Vec<Problem> {
        not_acted_on([("delivery", &self.defaults.delivery)])
    }

    /// A sector's path below the workspace's base.
    pub fn sector(&self, name: &str) -> Result<Declared<PathBuf>, Problem> {
        let Some(sector) = self.sectors.get(name) else {
            let problem = Problem::not_found("sector", name, self.sectors.keys());
            return Err(problem.followed_by(": `sectors` in colony.yaml does not define it"));
        };
        let Some(path) = relative(sector.value.path.trim()) else {
            let message = format!("the path of the sector `{name}` leaves the colony");
            return Err(Problem::new(message)
                .at(&sector.at)
                .hint("give a path relative to the root, with no `..`"));
        };
        Ok(sector.with(path))
    }
}

/// A cleaned path that stays below its base.
pub fn relative(path: &str) -> Option<PathBuf> {
    let mut clean = PathBuf::new();
    for part in Path::new(path).components() {
        match part {
            Component::Normal(name) => clean.push(name),
            Component::CurDir => {}
            Component::ParentDir if !clean.as_os_str().is_empty() => {
                clean.pop();
            }
            _ => return None,
        }
    }
    Some(clean)
}

/// A warning for each of the keys that is there. They belong to parts of Paseka that this product leaves out.
pub(super) fn not_acted_on<'a>(
    keys: impl IntoIterator<Item = (&'a str, &'a Option<Declared<Ignored>>)>,
) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for (name, key) in keys {
        let Some(key) = key else { continue };
        let problem = Problem::new(format!("`{name}` is not acted on")).at(&key.at);
        warnings
            .push(problem.hint("it loads for compatibility; remove it if nothing else reads it"));
    }
    warnings
}
