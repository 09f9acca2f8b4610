//! The first stage: all that a launch is to be, with every layer merged.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::Plan;
use super::Site;
use super::confinement::Confinement;
use super::merge::environment::Environment;
use super::merge::layers::{Merged, Model};
use super::merge::origin::{Field, Sourced};
use super::merge::providers::Provider;
use super::proof::Proof;
use super::set_up::SetUp;
use super::spending::Spending;
use crate::adapter::{Adapter, contract};
use crate::base::environ::Environ;
use crate::base::problem::Problem;
use crate::config::bee::Bee;
use crate::git::Repository;
use crate::model::event::{EventType, Proposal};
use crate::process::Runner;
use crate::secret::Secrets;
use crate::store::RunDir;
use crate::store::documents::RequestFile;
use crate::yaml::Declared;

/// `Colony::spec` makes it, and nothing changes it once it is in a `Run`.
pub struct Spec {
    pub bee: Bee,
    pub site: Site,
    pub agent: Agent,
    /// There is one if the launch is confined.
    pub confinement: Option<Confinement>,
    pub set_up: SetUp,
    pub proof: Proof,

    pub skills: super::skills::Skills,
    pub spending: Spending,
    /// The launches that may take over from it, in order. Starting it takes them away.
    pub fallbacks: Vec<Plan>,
    pub fallback_profiles: Vec<String>,
    /// What `request.json` will say.
    pub record: RequestFile,
    pub secrets: Secrets,
    pub resumed: Option<Resumed>,
    /// `--diff` was given.
    pub demands_patch: bool,
    /// Its events are queued too, if the colony has a queue.
    pub on_bus: bool,
    /// Why this launch can be shown but not started.
    pub missing_task: Option<Problem>,
    pub warnings: Vec<Problem>,
    pub environ: Arc<Environ>,
    pub runner: Runner,
}

/// The agent to run: which adapter, with which settings, and what it is told.
pub struct Agent {
    pub adapter: Adapter,
    /// Every layer that named an adapter.
    pub choice: Field<String>,
    pub form: Form,
    pub params: Merged,
    pub model: Model,
    pub provider: Provider,
    /// The wrapper's arguments, without reserved flags.
    pub prefix: Vec<String>,
    /// The words of the bee's own command, before substitution.
    pub command: Option<Vec<String>>,
    /// What the bee and the profile add for this adapter, lowest layer first.
    pub extra_args: Vec<Sourced<Vec<String>>>,
    /// Before the credential and the adapter's changes.
    pub base_env: Environment,
    /// The variables that a version probe must not see.
    pub credentials: BTreeSet<String>,
    pub allowed_versions: Option<Declared<semver::VersionReq>>,
    /// The adapter's request, less what differs from one attempt to the next.
    pub briefing: contract::Request,
}

impl Agent {
    /// A command line of the executable's name, the wrapper's prefix and then `args`.
    pub fn with_executable(&self, args: &[String]) -> Vec<String> {
        let mut words = Vec::new();
        words.extend(self.provider.binary.get().cloned());
        words.extend_from_slice(&self.prefix);
        words.extend_from_slice(args);
        words
    }
}

/// Who builds the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// The adapter, from the params.
    Params,
    /// The bee, for an agent.
    Command,
    /// The bee, for an adapter that has no agent of its own.
    Script,
}

/// The run that this one continues.
#[derive(Clone, Debug)]
pub struct Resumed {
    pub agent_id: String,
    pub session: contract::Resume,
    /// The task that the session began with, for an agent that has lost its history.
    pub first_prompt: String,
    /// The run that it began with.
    pub first_run: RunDir,
}

impl Spec {
    pub fn is_chat(&self) -> bool {
        self.agent.briefing.mode == contract::Mode::Interactive
    }

    /// Whether the agent is to be stopped at a provider's long limit, since the run can do better than sit it out.
    pub fn stops_at_limit(&self, has_fallback: bool) -> bool {
        let can_wait = !self.agent.params.endurance.longest_wait().is_zero();
        !self.is_chat() && (can_wait || has_fallback)
    }

    /// The time limit of the whole run.
    pub fn timeout(&self) -> Option<Duration> {
        self.agent.briefing.timeout
    }

    /// The kind of proposal that the bee makes from this workspace, if it declares one.
    pub fn proposal(&self) -> Option<Proposal> {
        let proposal = match self.site.worktree {
            Some(_) => Proposal::Isolated,
            None => Proposal::Root,
        };
        let is_declared = self.bee.publishes(EventType::Mutation, proposal.kind());
        is_declared.then_some(proposal)
    }

    pub fn wants_patch(&self) -> bool {
        let watches_files =
            self.proof.watches_files() && Repository::containing(&self.site.workspace).is_some();
        self.demands_patch
            || self.site.worktree.is_some()
            || self.proposal().is_some()
            || watches_files
    }

    /// Whether the launcher may have more to do than to start the agent once.
    pub fn has_stages(&self) -> bool {
        let may_go_on = self.proof.most_repairs() > 0
            || !self.fallback_profiles.is_empty()
            || !self.agent.params.endurance.longest_wait().is_zero();
        may_go_on || !self.set_up.is_empty() || !self.proof.checks.is_empty()
    }

    /// The rules of the bee's completion contract, for this run's intent.
    pub fn contract(&self) -> &[Declared<crate::config::contract::Requirement>] {
        self.bee.completion_contract.rules_for(&self.record.intent)
    }
}
