//! The launches that take over when a provider turns the agent down.
//!
//! They are planned with the first, so that a bad one is refused at once, and so that no agent can
//! change what follows it.

use std::sync::Arc;

use super::merge::layers;
use super::merge::origin::Layer;
use super::{Colony, Plan, Request, Spec, Target};
use crate::base::problem::{Findings, Problem};
use crate::config::profile;
use crate::yaml::Declared;

impl Colony {
    /// The same colony under another profile.
    pub fn with_profile(&self, name: &str, findings: &mut Findings) -> Option<Self> {
        let known = [
            profile::committed_names(&self.config),
            profile::machine_names(&self.config),
        ]
        .concat();
        if self.config.frozen.is_none() && !known.iter().any(|other| other == name) {
            findings.error(Problem::not_found("profile", name, known));
            return None;
        }
        let errors_before = findings.errors.len();
        let mut colony = self.clone();
        colony.config = self.config.with_profile(name, &self.environ, findings);
        colony.settings.profile = profile::Choice::Named(name.into());
        colony.aliases = layers::aliases(&colony.config, findings);
        (findings.errors.len() == errors_before).then_some(colony)
    }

    pub(super) fn fallbacks(
        &self,
        first: &Spec,
        request: &Request,
        findings: &mut Findings,
    ) -> Vec<Plan> {
        let has_a_bee = !first.bee.path.as_os_str().is_empty();
        let Some(list) = first.agent.params.endurance.fallback.winner() else {
            return Vec::new();
        };
        if request.no_fallback || request.chat || !has_a_bee {
            return Vec::new();
        }
        let mut chain = Chain {
            colony: self,
            first,
            request,
            path: Vec::new(),
            seen: vec![self.profile_name().into()],
            plans: Vec::new(),
            findings,
        };
        if matches!(list.origin.layer, Layer::Profile | Layer::MachineProfile) {
            chain.path.push(self.profile_name().into());
        }
        chain.add_all(&list.value);
        chain.plans
    }
}

struct Chain<'a> {
    colony: &'a Colony,
    first: &'a Spec,
    request: &'a Request,
    /// The profiles whose own `fallback` has led to here.
    path: Vec<String>,
    seen: Vec<String>,
    plans: Vec<Plan>,
    findings: &'a mut Findings,
}

impl Chain<'_> {
    fn add_all(&mut self, names: &[Declared<String>]) {
        for entry in names {
            let name = entry.value.trim().to_owned();
            if self.path.contains(&name) {
                let message = format!(
                    "the fallbacks go in a circle: {} → {name}",
                    self.path.join(" → ")
                );
                self.findings.error(
                    Problem::new(message)
                        .at(&entry.at)
                        .hint("remove this entry"),
                );
            } else if !self.seen.contains(&name) {
                self.seen.push(name.clone());
                self.add(&entry.with(name));
            }
        }
    }

    fn add(&mut self, entry: &Declared<String>) {
        let name = &entry.value;
        let mut own = Findings::default();
        let colony = self.colony.with_profile(name, &mut own);
        let plan = colony.and_then(|colony| colony.resolve(self.request(), &mut own));
        for problem in own.errors {
            self.findings.error(
                problem
                    .followed_by(&format!(", in the fallback `{name}`"))
                    .or_at(Some(&entry.at)),
            );
        }
        let Some(plan) = plan else { return };
        let further = match plan.spec.agent.params.endurance.fallback.winner() {
            Some(list) if matches!(list.origin.layer, Layer::Profile | Layer::MachineProfile) => {
                list.value.clone()
            }
            _ => Vec::new(),
        };
        match &plan.invocation.executable {
            Ok(_) => {
                self.findings
                    .warnings
                    .extend(self.asks_less(&plan).map(|problem| problem.at(&entry.at)));
                self.plans.push(plan);
            }
            Err(missing) => {
                let problem = Problem::of(
                    missing.kind,
                    format!("the fallback `{name}` is passed over: {}", missing.message),
                );
                self.findings.warn(
                    problem
                        .at(&entry.at)
                        .hint("install its agent, or remove the entry"),
                );
            }
        }
        self.path.push(name.clone());
        self.add_all(&further);
        self.path.pop();
    }

    /// The same task in the same place, without what was meant for the first agent.
    fn request(&self) -> Request {
        let first = self.first;
        let mut request = self.request.clone();
        request.target = Target::Bee(first.bee.name.clone());
        request.trace = Some(first.site.trace_id.clone());
        request.overrides.worktree = Some(first.site.worktree.is_some());
        request.overrides.base = None;
        request.overrides.adapter = None;
        request.overrides.model = None;
        request.overrides.extra_args.clear();
        request.takes_over_from = Some(Arc::new(first.agent.params.clone()));
        request.no_fallback = true;
        if let Some(resumed) = &first.resumed {
            let now = request
                .body
                .as_deref()
                .map_or(String::new(), |body| format!("\n\nAnd now:\n\n{body}"));
            request.words = Some(format!("{}{now}", resumed.first_prompt.trim()));
            request.intent = first.record.intent.clone();
        }
        request
    }

    /// With some agents, leaving `yolo` off does not keep them from running commands.
    fn asks_less(&self, plan: &Plan) -> Option<Problem> {
        let params = &plan.spec.agent.params;
        let about = plan.spec.agent.adapter.about();
        let was_free = self.first.agent.params.yolo.is_on()
            || self.first.agent.adapter.about().runs_commands_unasked();
        if was_free
            || params.plan.is_on()
            || params.sandbox.is_on()
            || !about.runs_commands_unasked()
        {
            return None;
        }
        let message = format!(
            "the fallback's agent, `{}`, runs commands without asking permission",
            about.id
        );
        Some(Problem::new(message).hint("confine it with `sandbox: true`"))
    }
}
