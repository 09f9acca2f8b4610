//! What a bee's launch would warn of, and what only doctor mentions because it may well be meant.

use crate::adapter::Param;
use crate::adapter::risks;
use crate::base::problem::{Place, Problem};
use crate::config::bee::Bee;
use crate::config::skills::Delivery;
use crate::model::event::{BARE_PROPOSAL, Proposal};
use crate::plan::{Colony, Form, Plan, Spec};

const CONFINE_IT: &str = "put `sandbox: true` in the params, or `sandbox: false` if that is meant";

/// The spec's own warnings are not repeated.
pub fn advice(colony: &Colony, plan: &Plan) -> Vec<Problem> {
    let spec = &plan.spec;
    let bee_file = Place::file(&spec.bee.path);
    let mut advice = Vec::new();
    for warning in plan.invocation.all_warnings() {
        advice.push(warning.or_at(Some(&bee_file)));
    }
    advice.extend(plan.assumptions());
    advice.extend(unreachable_skills(plan));
    advice.extend(acts_unasked(spec, &bee_file).or_else(|| undeclared_yolo(spec, &bee_file)));
    advice.extend(unconfined(spec, &bee_file));
    advice.extend(post_exec_outside(spec));
    advice.extend(adapter_runs_anything(spec, &bee_file));
    advice.extend(missing_credential(plan));
    advice.extend(unreachable_contract(plan));
    advice.extend(passed_over_by_profile(colony, spec));
    advice.extend(deprecated_kinds(&spec.bee));
    advice
}

/// With some agents, leaving `yolo` off protects less than one would think.
fn acts_unasked(spec: &Spec, bee_file: &Place) -> Option<Problem> {
    let about = spec.agent.adapter.about();
    let params = &spec.agent.params;
    let what = about.acts_unasked.as_ref()?;
    let is_settled =
        params.yolo.is_on() || params.plan.is_on() || params.sandbox.switch.declared().is_some();
    if spec.agent.form != Form::Params || is_settled || !about.runs_commands_unasked() {
        return None;
    }
    let message = format!(
        "`{}` {what} without asking permission, even with `yolo` off",
        about.id
    );
    let at = params.yolo.place().unwrap_or(bee_file);
    Some(Problem::new(message).at(at).hint(CONFINE_IT))
}

/// A layer that says `sandbox: false` has thought about it.
fn unconfined(spec: &Spec, bee_file: &Place) -> Option<Problem> {
    let agent = &spec.agent;
    let params = &agent.params;

    let runs_commands = params.yolo.is_on() || agent.form == Form::Command;
    if !runs_commands || params.plan.is_on() || params.sandbox.switch.declared().is_some() {
        return None;
    }
    let problem =
        Problem::new("its agent can run commands unasked, with all your files and keys in reach");
    Some(problem.at(bee_file).hint(CONFINE_IT))
}

fn adapter_runs_anything(spec: &Spec, bee_file: &Place) -> Option<Problem> {
    let adapter = &spec.agent.adapter;
    let risk = risks::any_command(adapter.about())?;
    if spec.agent.form != Form::Params || spec.agent.params.sandbox.switch.declared().is_some() {
        return None;
    }
    let problem = Problem::new(format!("the adapter `{}` could {risk}", adapter.id()));
    Some(problem.at(bee_file).hint(CONFINE_IT))
}

fn post_exec_outside(spec: &Spec) -> Option<Problem> {
    spec.confinement.as_ref()?;
    let problem =
        Problem::new("`post_exec` runs outside the sandbox, and could run what the agent wrote");
    let hint = "let it run nothing from the workspace, such as a script, a build or a test";
    Some(problem.at(&spec.bee.post_exec.as_ref()?.at).hint(hint))
}

fn undeclared_yolo(spec: &Spec, bee_file: &Place) -> Option<Problem> {
    let agent = &spec.agent;
    let would_matter = agent.form == Form::Params
        && agent.adapter.about().maps(Param::Yolo)
        && !agent.params.plan.is_on();
    if !would_matter || agent.params.yolo.declared().is_some() {
        return None;
    }
    let mut message = String::from(
        "no layer declares `yolo`, so it is off: what the agent asks permission for is refused",
    );
    if let Some(what) = &agent.adapter.about().acts_unasked {
        message += &format!(", but it {what} without asking permission");
    }
    Some(
        Problem::new(message)
            .at(bee_file)
            .hint("write `yolo: false` if that is meant, or `yolo: true`"),
    )
}

fn missing_credential(plan: &Plan) -> Option<Problem> {
    let agent = &plan.spec.agent;
    let name = plan.invocation.launch.credential.as_ref()?;
    let is_set = plan.spec.environ.get(name).is_some() || agent.base_env.get(name).is_some();
    // The invocation warns of an `api_key_env` that is not set.
    if is_set || agent.provider.api_key_env.get().is_some() {
        return None;
    }
    let message = format!(
        "the credential {name} of `{}` is not set",
        agent.adapter.id()
    );
    let hint = "export it or set `api_key_env`, unless the agent has a login of its own";
    Some(Problem::new(message).hint(hint))
}

fn unreachable_contract(plan: &Plan) -> Option<Problem> {
    let required = plan.spec.contract().first()?;
    if plan.invocation.launch.can_emit_events {
        return None;
    }
    let message = format!(
        "the completion contract is out of reach: with these params `{}` may not run `paseka \
        event emit`",
        plan.spec.agent.adapter.id()
    );
    Some(
        Problem::new(message)
            .at(&required.at)
            .hint("set `yolo: true` and no `plan`, or choose another adapter"),
    )
}

fn unreachable_skills(plan: &Plan) -> Option<Problem> {
    let skills = &plan.spec.skills;
    let needs_a_command =
        !skills.offered.is_empty() && skills.delivery.get() == Some(&Delivery::Command);
    let agent = &plan.spec.agent;
    let is_allowed = agent
        .briefing
        .allow
        .iter()
        .any(|command| command.starts_with("paseka"));
    if !needs_a_command || agent.form != Form::Params || agent.params.yolo.is_on() || is_allowed {
        return None;
    }
    let problem =
        Problem::new("with `yolo` off, the agent may not be allowed to run `paseka skills load`");
    Some(
        problem
            .at_some(skills.delivery.place())
            .hint("add `paseka skills load` to `params.allow`, or use `skills_delivery: path`"),
    )
}

fn passed_over_by_profile(colony: &Colony, spec: &Spec) -> Option<Problem> {
    let files = colony.config.profile_files();
    let general = files.filter_map(|file| file.adapter.as_ref()).last()?;
    let is_the_same = colony.catalog.canonical(&general.value) == Some(spec.agent.adapter.id());
    if spec.bee.command.is_none() || is_the_same {
        return None;
    }
    let message = format!(
        "the profile's `adapter` passes over `{}`, which has its own `command`",
        spec.bee.name
    );
    Some(Problem::new(message).at(&general.at))
}

fn deprecated_kinds(bee: &Bee) -> Vec<Problem> {
    let mut warnings = Vec::new();
    for pattern in bee.publishes.iter().cloned().chain(bee.subscribed()) {
        if pattern.value.kind.as_deref() == Some(BARE_PROPOSAL) {
            let problem = Problem::new(format!("`{BARE_PROPOSAL}` is deprecated")).at(&pattern.at);
            warnings.push(problem.hint(format!("use `{}`", Proposal::Isolated.kind())));
        }
    }
    warnings
}
