//! Whether an adapter can do what is asked of it. Nothing that a user set is dropped in silence.

use std::collections::BTreeMap;
use std::path::Path;

use super::merge::origin::{Layer, Sourced};
use super::subject::{Layered, Subject};
use super::{Colony, Form};
use crate::adapter::reserved::{self, Filtered};
use crate::adapter::{Descriptor, Feature, Param};
use crate::base::problem::{Findings, Kind, Place, Problem};

const SEE_THE_LIST: &str = "`paseka adapter list` shows what each adapter can do";

/// One launch's wishes, beside one adapter's abilities.
pub struct Validator<'a> {
    colony: &'a Colony,
    subject: &'a Subject,
    layered: &'a Layered,
    about: &'a Descriptor,
    /// The user gives the whole command line, in the bee or after `--`.
    has_own_command: bool,
}

impl<'a> Validator<'a> {
    pub fn new(colony: &'a Colony, subject: &'a Subject, layered: &'a Layered) -> Self {
        let has_words =
            subject.bee.command.is_some() || !subject.request.overrides.extra_args.is_empty();
        Self {
            colony,
            subject,
            layered,
            about: layered.adapter.about(),
            has_own_command: layered.form != Form::Params && has_words,
        }
    }

    pub fn maps_mcp(&self) -> bool {
        self.about.has(Feature::Mcp) && !self.has_own_command
    }

    pub fn check_abilities(&self, findings: &mut Findings) {
        self.refuse_the_impossible(findings);
        self.warn_of_the_unmapped(findings);
        self.warn_of_idle_settings(findings);
    }

    fn refuse_the_impossible(&self, findings: &mut Findings) {
        let about = self.about;
        let request = &self.subject.request;
        let plan = &self.layered.params.plan;
        let chosen_at = self.subject.adapter_choice.place();
        let is_script = about.has(Feature::NeedsCommand);
        let mut refuse = |what: &str, at: Option<&Place>, hint: &str| {
            let message = format!("the adapter `{}` {what}", about.id);
            findings.error(
                Problem::of(Kind::Unsupported, message)
                    .at_some(at)
                    .hint(hint),
            );
        };

        if is_script && !self.has_own_command {
            refuse(
                "needs a `command`",
                chosen_at,
                "add one to the bee, or give it after `--`",
            );
        }
        let can_chat = !is_script && (about.has(Feature::Chat) || self.has_own_command);
        if request.chat && !can_chat {
            refuse("cannot hold a chat", chosen_at, "use `paseka bee run`");
        }
        if request.steerable && (!about.has(Feature::Steer) || self.has_own_command) {
            refuse("cannot be steered here", None, SEE_THE_LIST);
        }
        if request.raw && !about.has(Feature::Raw) && !self.has_own_command {
            let hint = "leave `--raw` out; stdout.log has what the agent prints";
            refuse("has no plain output", None, hint);
        }
        if plan.is_on() && !about.maps(Param::Plan) {
            refuse("cannot enforce `plan`", plan.place(), SEE_THE_LIST);
        }
        if !self.has_own_command && !is_script && self.layered.provider.binary.get().is_none() {
            let hint = "set `params.binary`, or use `--provider-bin`";
            refuse("has no default executable", chosen_at, hint);
        }
    }

    fn warn_of_the_unmapped(&self, findings: &mut Findings) {
        let about = self.about;
        let Layered {
            params, provider, ..
        } = self.layered;
        let mut warn = |what: &str, at: Option<&Place>| {
            let message = format!(
                "the adapter `{}` cannot map {what} here, so it has no effect",
                about.id
            );
            findings.warn(
                Problem::of(Kind::Unsupported, message)
                    .at_some(at)
                    .hint(SEE_THE_LIST),
            );
        };

        if params.model.declared().is_some() && !about.maps(Param::Model) {
            warn("`model`", params.model.place());
        }
        if params.reasoning.declared().is_some() && !about.maps(Param::Reasoning) {
            warn("`reasoning`", params.reasoning.place());
        }
        if params.yolo.declared().is_some() && !params.plan.is_on() && !about.maps(Param::Yolo) {
            warn("`yolo`", params.yolo.place());
        }
        if let Some(mcp_config) = &self.subject.bee.mcp_config
            && !self.maps_mcp()
        {
            warn("`mcp_config`", Some(&mcp_config.at));
        }
        if provider.config.declared().is_some() && !about.has(Feature::Config) {
            warn("a config file", provider.config.place());
        }
    }

    fn warn_of_idle_settings(&self, findings: &mut Findings) {
        let provider = &self.layered.provider;
        if self.has_own_command
            && let Some(binary) = provider.binary.winner()
            && binary.origin.layer == Layer::Cli
        {
            let flag = &binary.origin;
            findings.warn(Problem::new(format!(
                "{flag} has no effect: the bee has its own `command`"
            )));
        }
        if let Some(config) = provider.config.declared()
            && !Path::new(&config.value).exists()
        {
            let message = format!(
                "the config file {}, from {}, does not exist",
                config.value, config.origin
            );
            findings.warn(Problem::of(Kind::NotFound, message));
        }
        let request = &self.subject.request;
        if request.chat && request.overrides.timeout_ms.is_some() {
            findings.warn(Problem::new("--timeout has no effect on a chat"));
        }
    }

    /// The commands of `allow`, if the adapter can enforce them. Under `plan` there are none.
    pub fn allowed_commands(&self, findings: &mut Findings) -> Vec<String> {
        let params = &self.layered.params;
        let mut commands = Vec::new();
        for entry in &params.allow {
            let command = entry.value.trim().to_owned();
            if command.is_empty() || command.contains(['\n', '\0', '*']) {
                let problem =
                    Problem::new("an entry of `allow` must be the first words of one command")
                        .at_some(entry.origin.at.as_ref());
                findings.error(problem.hint("write it with no `*`, such as `npm test`; any arguments may follow those words"));
            } else if !commands.contains(&command) {
                commands.push(command);
            }
        }
        let Some(last) = params.allow.last().filter(|_| !params.plan.is_on()) else {
            return Vec::new();
        };
        if !self.about.maps(Param::Allow) {
            let message = format!(
                "the adapter `{}` cannot enforce `allow`, so it has no effect",
                self.about.id
            );
            findings.warn(
                Problem::of(Kind::Unsupported, message)
                    .at_some(last.origin.at.as_ref())
                    .hint(SEE_THE_LIST),
            );
            return Vec::new();
        }
        commands
    }

    /// The options as the adapter expects them.
    pub fn options(&self, findings: &mut Findings) -> BTreeMap<String, String> {
        let mut options = BTreeMap::new();
        for (name, field) in &self.layered.params.options {
            let Some(option) = field.winner() else {
                continue;
            };
            let value = self.about.option_value(
                name,
                &option.value,
                &self.colony.environ,
                self.colony.root(),
            );
            match value.map_err(|problem| problem.at_some(field.place())) {
                Ok(value) => {
                    options.insert(name.clone(), value);
                }
                Err(problem) if self.may_be_for_another_adapter(name, option.origin.layer) => {
                    findings.warn(problem.followed_by(" has no effect"));
                }
                Err(problem) => findings.error(problem),
            }
        }
        options
    }

    /// It may if it is set for all bees, or if a profile has given this bee another adapter.
    fn may_be_for_another_adapter(&self, option: &str, layer: Layer) -> bool {
        let is_remapped = match &self.subject.bee.adapter {
            Some(own) => self.colony.catalog.canonical(&own.value) != Some(&self.about.id),
            None => false,
        };
        self.about.option(option).is_none() && (layer != Layer::Bee || is_remapped)
    }

    /// A wrapper's fixed arguments.
    pub fn prefix(&self, findings: &mut Findings) -> Vec<String> {
        if self.has_own_command {
            return Vec::new();
        }
        let prefix = &self.layered.provider.prefix;
        let filtered = reserved::filter_prefix(prefix.words(), &self.about.reserved);
        self.warn_of_dropped(filtered, prefix.place(), findings)
    }

    /// The machine's, the files', then the command line's. An own command gets the last two whole.
    pub fn extra_args(
        &self,
        from_files: &[Sourced<Vec<String>>],
        findings: &mut Findings,
    ) -> Vec<String> {
        let mut sources: Vec<(&[String], Option<&Place>)> = Vec::new();
        if !self.has_own_command {
            let of_machine = &self.layered.provider.extra_args;
            sources.push((of_machine.words(), of_machine.place()));
        }
        for args in from_files {
            sources.push((&args.value, args.origin.at.as_ref()));
        }
        sources.push((&self.subject.request.overrides.extra_args, None));

        let mut all = Vec::new();
        for (args, at) in sources {
            if self.has_own_command {
                all.extend_from_slice(args);
            } else {
                let filtered = reserved::filter_args(args, &self.about.reserved);
                all.extend(self.warn_of_dropped(filtered, at, findings));
            }
        }
        all
    }

    /// Gives the words that are kept.
    fn warn_of_dropped(
        &self,
        filtered: Filtered,
        at: Option<&Place>,
        findings: &mut Findings,
    ) -> Vec<String> {
        let id = &self.about.id;
        for flag in filtered.dropped {
            let message = format!("`{flag}` is dropped: the adapter `{id}` reserves it");
            findings.warn(
                Problem::new(message)
                    .at_some(at)
                    .hint("use the matching param or option"),
            );
        }
        filtered.kept
    }
}
