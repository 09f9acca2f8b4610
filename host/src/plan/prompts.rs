//! Choosing and rendering a launch's two prompts.

use std::path::Path;

use super::Colony;
use super::site::Placed;
use crate::adapter::{Descriptor, Feature};
use crate::base::problem::{Findings, Problem};
use crate::config::bee::Bee;
use crate::config::prompt::Variables;
use crate::plan::Request;
use crate::store::RunDir;
use crate::yaml::Declared;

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
    pub unstartable: Option<Problem>,
}

impl Colony {
    pub(super) fn render(
        &self,
        bee: &Bee,
        agent: &Descriptor,
        request: &Request,
        placed: &Placed,
        findings: &mut Findings,
    ) -> Option<Rendered> {
        let given = |text: &Option<String>| text.clone().filter(|text| !text.trim().is_empty());
        let (body, inline, optional) = (
            given(&request.body),
            given(&request.prompt),
            agent.has(Feature::OptionalPrompt),
        );
        if body.as_ref().is_some_and(|body| body.len() > BODY_LIMIT) {
            findings.errors.push(
                Problem::new("the task is over 32 MiB")
                    .hint("put the text in a file, and name the file in the task"),
            );
            return None;
        }
        let silent = body.is_none() && inline.is_none() && request.words.is_none();
        let lacks_task = silent && !optional && !request.chat;
        let task = body.unwrap_or_else(|| {
            if lacks_task {
                NO_TASK.into()
            } else {
                String::new()
            }
        });

        let default = |key: &Option<Declared<String>>| key.as_ref().and_then(Declared::non_blank);
        let defaults = &self.config.manifest.defaults;
        let system = bee
            .system_template
            .clone()
            .or_else(|| default(&defaults.system_template));
        let template = bee
            .prompt_template
            .clone()
            .or_else(|| default(&defaults.prompt_template).filter(|_| !optional));
        // A chat with nothing to say opens empty, unless its system prompt expects the template's opening.
        let template = template.filter(|_| !(request.chat && silent && system.is_none()));

        let (prompts, asked) = (self.prompts(), request.intent.trim());
        let (known, intent) = if self.standalone {
            Default::default()
        } else {
            prompts.intent(bee, asked)
        };
        if !asked.is_empty() && asked.to_lowercase() != intent {
            let problem = Problem::unknown("intent", asked, &known);
            findings.warnings.push(Problem {
                message: format!("{}, so `.Intent` is \"{intent}\"", problem.message),
                ..problem
            });
        }
        let path = |path: &Path| path.display().to_string();
        let variables = Variables {
            bee: bee.role().into(),
            adapter: agent.id.clone(),
            trace_id: placed.trace_id.clone(),
            agent_id: placed.agent_id.clone(),
            task_id: request.task_id.clone(),
            colony_root: path(&self.config.root),
            workspace: path(&placed.site.workspace),
            result_file: path(&placed.site.run.file(RunDir::SUMMARY)),
            artifacts_dir: path(&self.store.dir.join(&placed.trace_id).join("artifacts")),
            sector: placed.sector.get().cloned().unwrap_or_default(),
            sector_path: path(&placed.sector_path),
            task,
            intent,
            intent_raw: asked.into(),
            trace_title: placed.trace.title(),
            worktree_branch: placed.branch.clone(),
            insights: if request.chat {
                Vec::new()
            } else {
                placed.trace.insights(&request.task_id)
            },
            interactive: request.chat,
            is_last_work_task: request.last_task,
        };
        if let Some(name) = inline
            .as_deref()
            .filter(|text| prompts.dir.join(text).is_file())
        {
            findings.warnings.push(
                Problem::new(format!(
                    "`--prompt` is a template's text, so the prompt is just \"{name}\""
                ))
                .hint(
                    "to use that file, pass its content, or name it in the bee's `prompt_template`",
                ),
            );
        }
        let template_at = template
            .as_ref()
            .filter(|_| inline.is_none())
            .map(|template| template.at.clone());
        let prompt = findings.take(match (&request.words, inline, template) {
            (Some(words), ..) => Ok(words.clone()),
            (_, Some(inline), _) => prompts.render(&inline, Path::new("--prompt"), &variables),
            (_, _, Some(template)) => prompts.render_file(&template, &variables),
            _ => Ok(variables.task.clone()),
        });
        let system = findings.take(system.map_or(Ok(String::new()), |system| {
            prompts.render_file(&system, &variables)
        }));
        let (prompt, system) = prompt.zip(system)?;
        if prompt.trim().is_empty() && !optional && !request.chat && bee.command.is_none() {
            findings.errors.push(
                Problem::new("the prompt renders as nothing")
                    .at_some(template_at.as_ref())
                    .hint("have the template print `{{.Task}}`"),
            );
        }
        let no_task = match request.body {
            Some(_) => Problem::new("the task is empty")
                .hint("check the text, or the file that it comes from"),
            None => Problem::new("there is no task")
                .hint("give one with `-b TEXT`, `--body-file FILE` or `--prompt TEMPLATE`"),
        };
        Some(Rendered {
            prompt,
            system,
            intent: variables.intent,
            insights: variables.insights,
            unstartable: lacks_task.then_some(no_task),
        })
    }
}
