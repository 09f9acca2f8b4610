//! Prompt templates, in the syntax of Go's `text/template`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::time::Duration;

use gtmpl_ng::{Context, ErrorContext, ExecError, Limits, ParseError, Template, TemplateError, Value};

use super::Config;
use super::bee::Bee;
use super::manifest::relative;
use crate::base::problem::{Place, Problem};
use crate::yaml::Declared;

const RENDER_LIMIT: Duration = Duration::from_secs(5);
const PARENTHESES_LIMIT: usize = 16;
/// The name of the template that is rendered, which no partial's stem can be.
const MAIN: &str = "/main";

/// What a template can print.
#[derive(Default)]
pub struct Variables {
    pub bee: String,
    pub adapter: String,
    pub trace_id: String,
    pub agent_id: String,
    pub task_id: String,
    pub colony_root: String,
    pub workspace: String,
    pub result_file: String,
    pub artifacts_dir: String,
    pub sector: String,
    pub sector_path: String,
    pub task: String,
    pub intent: String,
    pub intent_raw: String,
    pub trace_title: String,
    pub worktree_branch: String,
    pub insights: Vec<String>,
    pub interactive: bool,
    pub is_last_work_task: bool,
}

impl Variables {
    fn fields(&self) -> HashMap<String, Value> {
        let texts = [
            ("Bee", &self.bee),
            ("Adapter", &self.adapter),
            ("TraceID", &self.trace_id),
            ("AgentID", &self.agent_id),
            ("TaskID", &self.task_id),
            ("ColonyRoot", &self.colony_root),
            ("Workspace", &self.workspace),
            ("ResultFile", &self.result_file),
            ("ArtifactsDir", &self.artifacts_dir),
            ("Sector", &self.sector),
            ("SectorPath", &self.sector_path),
            ("Task", &self.task),
            ("Intent", &self.intent),
            ("IntentRaw", &self.intent_raw),
            ("TraceTitle", &self.trace_title),
            ("WorktreeBranch", &self.worktree_branch),
        ];
        let (blank, empty) = (|| Value::String(String::new()), || Value::Array(Vec::new()));
        let inventory = [("TraceID", blank()), ("TraceTitle", blank()), ("Tasks", empty())];
        let others = [
            ("Insights", Value::Array(self.insights.iter().cloned().map(Value::String).collect())),
            ("Interactive", Value::Bool(self.interactive)),
            ("IsLastWorkTask", Value::Bool(self.is_last_work_task)),
            // Only Paseka's end-of-trace review fills these, but shared templates mention them.
            ("SuppressPRBody", Value::Bool(false)),
            ("AnalysisOf", blank()),
            ("RetainedEvidence", empty()),
            (
                "TrailInventory",
                Value::Object(inventory.into_iter().map(|(name, value)| (name.into(), value)).collect()),
            ),
        ];
        let texts = texts.into_iter().map(|(name, text)| (name, Value::String(text.clone())));
        texts.chain(others).map(|(name, value)| (name.into(), value)).collect()
    }
}

/// A colony's `prompts/` folder.
pub struct Prompts<'a> {
    config: &'a Config,
    pub dir: PathBuf,
}

impl<'a> Prompts<'a> {
    pub fn of(config: &'a Config) -> Self {
        Self { config, dir: config.dir().join("prompts") }
    }

    pub fn render_file(&self, name: &Declared<String>, variables: &Variables) -> Result<String, Problem> {
        let fail = |message: String, hint: &str| Problem::new(message).at(&name.at).hint(hint);
        let below = relative(&name.value).filter(|_| !name.value.contains(".."));
        let path = self.dir.join(below.ok_or_else(|| {
            fail(
                format!("the template `{}` would leave prompts/", name.value),
                "give a relative path with no `..`",
            )
        })?);
        let missing = || {
            fail(format!("the template {} does not exist", path.display()), "create it, or correct the name")
        };
        self.render(&self.config.read_text(&path)?.ok_or_else(missing)?, &path, variables)
    }

    /// `path` names the text in errors.
    pub fn render(&self, text: &str, path: &Path, variables: &Variables) -> Result<String, Problem> {
        let (mut template, mut paths) = (Template::with_name(MAIN), BTreeMap::new());
        template.limits = Limits::default().with_deadline(RENDER_LIMIT);
        let (mut queue, mut sources) =
            (vec![(MAIN.to_owned(), path.to_owned(), text.to_owned())], Vec::new());
        paths.insert(MAIN.to_owned(), path.to_owned());
        while let Some((name, path, text)) = queue.pop() {
            for called in called_names(&text) {
                let partial = self.partial(called);
                if paths.insert(called.to_owned(), partial.clone()).is_none() {
                    queue.extend(
                        self.config.read_text(&partial)?.map(|text| (called.to_owned(), partial, text)),
                    );
                }
            }
            sources.push((name, path, text));
        }
        // The engine starts a thread for each text that it parses, so plain partials go in together.
        let (plain, sources): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|(name, _, text)| is_plain(name, text));
        if !plain.is_empty() {
            let defines =
                plain.iter().map(|(name, _, text)| ["{{define \"", name, "\"}}", text, "{{end}}"].concat());
            add(&mut template, "/plain".into(), defines.collect(), path)?;
        }
        // The main template goes last, so that its `define` wins over a partial.
        for (name, path, text) in sources.into_iter().rev() {
            add(&mut template, name, text, &path)?;
        }
        let fields = variables.fields();
        let mut names: Vec<String> = fields.keys().cloned().collect();
        names.sort();
        let rendered = template.render(&Context::from(Value::Object(fields)));
        rendered.map_err(|error| self.render_problem(&error, path, &paths, &names))
    }

    /// Parses every partial, used or not.
    pub fn check_partials(&self) -> Vec<Problem> {
        let check = |name: String| {
            let path = self.partial(&name);
            let text = self.config.read_text(&path)?.unwrap_or_default();
            add(&mut Template::default(), name, text, &path)
        };
        self.partials().into_iter().filter_map(|name| check(name).err()).collect()
    }

    /// The bee's intents, and the one that `asked` stands for.
    pub fn intent(&self, bee: &Bee, asked: &str) -> (Vec<String>, String) {
        let normal = |intent: &str| intent.trim().to_lowercase();
        let mut known: Vec<String> =
            bee.intents.iter().map(|intent| normal(intent)).filter(|intent| !intent.is_empty()).collect();
        if known.is_empty() {
            let prefix = format!("{}-intent-", bee.role());
            known =
                self.partials().iter().filter_map(|name| name.strip_prefix(&prefix)).map(normal).collect();
            known.sort();
        }
        let wanted = [asked, bee.default_intent.as_deref().unwrap_or_default(), "general"].map(normal);
        let intent =
            wanted.into_iter().find(|intent| known.contains(intent)).or_else(|| known.first().cloned());
        (known, intent.unwrap_or_default())
    }

    fn partials(&self) -> Vec<String> {
        let names = self.config.names(&self.dir.join("_partials"));
        names
            .iter()
            .filter(|name| !name.starts_with('.'))
            .filter_map(|name| name.strip_suffix(".md"))
            .map(String::from)
            .collect()
    }

    fn partial(&self, name: &str) -> PathBuf {
        self.dir.join("_partials").join(format!("{name}.md"))
    }

    fn render_problem(
        &self,
        error: &ExecError,
        main: &Path,
        paths: &BTreeMap<String, PathBuf>,
        variables: &[String],
    ) -> Problem {
        let (message, context) = match error.as_structured() {
            Some(error) => (error.message.clone(), Some(&error.context)),
            None => (error.to_string(), None),
        };
        let between = |before: &str, after: &str| Some(message.strip_prefix(before)?.split_once(after)?.0);
        // The engine's words for an unknown field print every variable, the task included.
        let problem = match (between("no field `", "`"), between("template ", " not defined")) {
            (Some(field), _) => Problem::unknown("template variable", field, variables),
            (_, Some(name)) => Problem::new(format!("the partial `{name}` does not exist"))
                .hint(format!("create {}", self.partial(name).display())),
            _ if message.contains("nesting depth") => Problem::new(format!("the template {message}"))
                .hint("look for a partial that includes itself"),
            _ => Problem::new(format!(
                "cannot render the template: {}",
                crate::base::text::clip(&message, 200)
            ))
            .hint(SYNTAX),
        };
        let path = context.and_then(|context| paths.get(&context.name)).filter(|path| path.exists());
        problem.at(&place(path.map_or(main, PathBuf::as_path), context))
    }
}

const SYNTAX: &str =
    "templates have the syntax of Go's text/template; write {{\"{{\"}} for two literal braces";

/// A partial with no action, which reads the same inside a `define`.
fn is_plain(name: &str, text: &str) -> bool {
    let simple = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    simple && !text.trim().is_empty() && !text.contains("{{") && !text.ends_with('{')
}

fn add(template: &mut Template, name: String, text: String, path: &Path) -> Result<(), Problem> {
    if let Some(at) = too_deep(&text) {
        let place = Place::new(path, text[..at].matches('\n').count() + 1, 1);
        return Err(Problem::new(format!(
            "an action has more than {PARENTHESES_LIMIT} levels of parentheses"
        ))
        .at(&place)
        .hint("use variables"));
    }
    template.add_template(name, text).map_err(|error| syntax_problem(&error, path))
}

/// Where an action's parentheses pass the limit. The engine's parser would overflow its stack on them.
fn too_deep(text: &str) -> Option<usize> {
    let (bytes, mut at, mut closer, mut depth) = (text.as_bytes(), 0, Some("{{"), 0_usize);
    // `closer` ends the text, string or comment that is being skipped. Without one, this is an action.
    while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty()) {
        at += 1;
        match (closer, rest) {
            (Some("\"" | "'"), [b'\\', ..]) => at += 1,
            (Some(end), _) if rest.starts_with(end.as_bytes()) => (closer, at) = (None, at + end.len() - 1),
            (None, [b'}', b'}', ..]) => (closer, depth) = (Some("{{"), 0),
            (None, [b'/', b'*', ..]) => closer = Some("*/"),
            (None, [b'"', ..]) => closer = Some("\""),
            (None, [b'\'', ..]) => closer = Some("'"),
            (None, [b'`', ..]) => closer = Some("`"),
            (None, [b')', ..]) => depth = depth.saturating_sub(1),
            (None, [b'(', ..]) if depth == PARENTHESES_LIMIT => return Some(at),
            (None, [b'(', ..]) => depth += 1,
            _ => {}
        }
    }
    None
}

fn syntax_problem(error: &TemplateError, path: &Path) -> Problem {
    let (message, context) = match error {
        TemplateError::ParseError(ParseError::WithContext(context, message)) => {
            (message.clone(), Some(context))
        }
        other => (other.to_string(), None),
    };
    Problem::new(format!("invalid template: {message}")).at(&place(path, context)).hint(SYNTAX)
}

fn place(path: &Path, context: Option<&ErrorContext>) -> Place {
    context.map_or_else(|| Place::file(path), |context| Place::new(path, context.line, context.col.max(1)))
}

/// The names after the word `template`. Finding too many is harmless, since only those files are parsed.
fn called_names(text: &str) -> impl Iterator<Item = &str> {
    let after_keyword = text.match_indices("template").map(|(at, keyword)| &text[at + keyword.len()..]);
    let names =
        after_keyword.filter_map(|rest| rest.trim_start().strip_prefix(['"', '`'])?.split(['"', '`']).next());
    names.filter(|name| crate::base::id::check_name("partial", name).is_ok())
}
