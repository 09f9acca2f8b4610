//! Choosing and rendering a launch's two prompts.

use std::path::Path;

use super::subject::Subject;
use super::{Colony, Request, Site};
use crate::adapter::{Descriptor, Feature};
use crate::base::problem::{Findings, Kind, Problem};
use crate::config::bee::Bee;
use crate::config::prompt::{Variables, choose_intent};
use crate::store::RunDir;
use crate::store::trace::Trace;
use crate::yaml::{self, Declared};

/// Stands for the task in a plan that was given none.
const NO_TASK: &str = "<task>";
/// The size limit of a task.
pub const BODY_LIMIT: usize = 32 << 20;

#[derive(Default)]
pub struct Rendered {
    pub prompt: String,
    pub system: String,
    pub intent: String,
    pub insights: Vec<String>,
    /// Why there is nothing to start an agent with.
    pub missing_task: Option<Problem>,
}

/// Where the prompt comes from.
enum Source<'a> {
    /// What a person typed to open a chat.
    Words(&'a str),
    /// The text of a template, from `--prompt`.
    Inline(&'a str),
    File(Declared<String>),
    /// With no template, the task is the prompt.
    Task,
}

impl Request {
    /// Whether it has nothing to say to the agent.
    fn is_silent(&self) -> bool {
        given(&self.body).is_none() && given(&self.prompt).is_none() && self.words.is_none()
    }
}

impl Colony {
    pub(super) fn render(
        &self,
        subject: &Subject,
        agent: &Descriptor,
        site: &Site,
        trace: &Trace,
        findings: &mut Findings,
    ) -> Option<Rendered> {
        let Subject { request, bee, .. } = subject;
        if given(&request.body).is_some_and(|body| body.len() > BODY_LIMIT) {
            let problem = Problem::of(Kind::TooLarge, "the task is over 32 MiB");
            findings.error(problem.hint("put the text in a file, and name the file in the task"));
            return None;
        }
        let needs_prompt = !agent.has(Feature::OptionalPrompt) && !request.chat;
        let lacks_task = needs_prompt && request.is_silent();

        let mut variables = self.variables(subject, agent, site, trace);
        variables.intent = self.intent(bee, request.intent.trim(), findings);
        if lacks_task {
            variables.task = NO_TASK.into();
        }

        let system_template = bee.system_template.clone().or(yaml::non_blank(
            &self.config.manifest.defaults.system_template,
        ));
        let source = self.source(subject, agent, system_template.is_some());
        let prompt = self.render_prompt(&source, &variables, findings);
        let system = match &system_template {
            Some(name) => findings.take(self.prompts().render_file(name, &variables))?,
            None => String::new(),
        };
        let prompt = prompt?;

        if prompt.trim().is_empty() && needs_prompt && bee.command.is_none() {
            let mut problem = Problem::new("the prompt renders as nothing");
            if let Source::File(name) = &source {
                problem = problem.at(&name.at);
            }
            findings.error(problem.hint("have the template print `{{.Task}}`"));
        }
        if let (Source::File(name), Some(task)) = (&source, given(&request.body))
            && !prompt.contains(task.trim())
            && !system.contains(task.trim())
        {
            let problem =
                Problem::new("the template leaves the task out, so the agent does not get it");
            findings.warn(problem.at(&name.at).hint("have it print `{{.Task}}`"));
        }
        Some(Rendered {
            prompt,
            system,
            intent: variables.intent,
            insights: variables.insights,
            missing_task: lacks_task.then(|| missing_task(request)),
        })
    }

    fn source<'a>(
        &self,
        subject: &'a Subject,
        agent: &Descriptor,
        has_system_prompt: bool,
    ) -> Source<'a> {
        let request = &subject.request;
        if let Some(words) = &request.words {
            return Source::Words(words);
        }
        if let Some(text) = given(&request.prompt) {
            return Source::Inline(text);
        }
        // A chat with nothing to say opens empty, unless its system prompt expects an opening.
        if request.chat && request.is_silent() && !has_system_prompt {
            return Source::Task;
        }
        if let Some(own) = &subject.bee.prompt_template {
            return Source::File(own.clone());
        }
        match yaml::non_blank(&self.config.manifest.defaults.prompt_template) {
            Some(default) if !agent.has(Feature::OptionalPrompt) => Source::File(default),
            _ => Source::Task,
        }
    }

    fn render_prompt(
        &self,
        source: &Source<'_>,
        variables: &Variables,
        findings: &mut Findings,
    ) -> Option<String> {
        let prompts = self.prompts();
        match source {
            Source::Words(words) => Some(words.to_string()),
            Source::Task => Some(variables.task.clone()),
            Source::File(name) => findings.take(prompts.render_file(name, variables)),
            Source::Inline(text) => {
                if prompts.dir.join(text).is_file() {
                    let message = format!(
                        "`--prompt` is a template's text, so the prompt is just \"{text}\""
                    );
                    let hint = "to use that file, pass its content, or name it in the bee's \
                        `prompt_template`";
                    findings.warn(Problem::new(message).hint(hint));
                }
                findings.take(prompts.render(text, Path::new("--prompt"), variables))
            }
        }
    }

    /// The intent that a bee takes when it is asked for one. An unknown one gives a warning.
    pub fn intent(&self, bee: &Bee, asked: &str, findings: &mut Findings) -> String {
        let known = if self.standalone {
            Vec::new()
        } else {
            self.prompts().intents(bee)
        };
        let intent = choose_intent(bee, &known, asked);
        if !asked.is_empty() && asked.to_lowercase() != intent {
            let problem = Problem::unknown("intent", asked, &known);
            findings.warn(problem.followed_by(&format!(", so `.Intent` is \"{intent}\"")));
        }
        intent
    }

    /// All but the intent.
    fn variables(
        &self,
        subject: &Subject,
        agent: &Descriptor,
        site: &Site,
        trace: &Trace,
    ) -> Variables {
        let request = &subject.request;
        let text_of = |path: &Path| path.display().to_string();
        let insights = if request.chat {
            Vec::new()
        } else {
            trace.insights(&request.task_id)
        };
        Variables {
            bee: subject.bee.role().into(),
            adapter: agent.id.clone(),
            trace_id: site.trace_id.clone(),
            agent_id: site.agent_id.clone(),
            task_id: request.task_id.clone(),
            colony_root: text_of(self.root()),
            workspace: text_of(&site.workspace),
            result_file: text_of(&site.run.file(RunDir::SUMMARY)),
            artifacts_dir: text_of(&site.artifacts_dir()),
            sector: site.sector.get().cloned().unwrap_or_default(),
            sector_path: text_of(&site.sector_path),
            task: given(&request.body).unwrap_or_default().into(),
            intent: String::new(),
            intent_raw: request.intent.trim().into(),
            trace_title: trace.title(),
            worktree_branch: site.trace_branch.clone(),
            insights,
            interactive: request.chat,
            is_last_work_task: request.last_task,

            suppress_pr_body: request.precedes_closing,
            inventory: request.is_closing.then(|| trace.ledger()),
        }
    }
}

/// The text as it is, unless it is blank.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

fn missing_task(request: &Request) -> Problem {
    if request.body.is_some() {
        return Problem::new("the task is empty")
            .hint("check the text, or the file that it comes from");
    }
    Problem::new("there is no task")
        .hint("give one with `-b TEXT`, `--body-file FILE` or `--prompt TEMPLATE`")
}
