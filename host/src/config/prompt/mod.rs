//! Prompt templates, in the syntax of Go's `text/template`.

mod scan;
mod variables;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use gtmpl_ng::{
    Context, ErrorContext, ExecError, Limits, ParseError, Template, TemplateError, Value,
};

pub use variables::Variables;

use self::scan::PARENTHESES_LIMIT;
use super::Config;
use super::bee::Bee;
use super::manifest::relative;
use crate::base::problem::{Place, Problem};
use crate::yaml::Declared;

const RENDER_LIMIT: Duration = Duration::from_secs(5);
/// The name of the template that is rendered, which no partial's stem can be.
const MAIN: &str = "/main";

/// A colony's `prompts/` folder.
pub struct Prompts<'a> {
    config: &'a Config,
    pub dir: PathBuf,
}

impl<'a> Prompts<'a> {
    pub fn of(config: &'a Config) -> Self {
        Self {
            config,
            dir: config.dir().join("prompts"),
        }
    }

    pub fn render_file(
        &self,
        name: &Declared<String>,
        variables: &Variables,
    ) -> Result<String, Problem> {
        let fail = |message: String, hint: &str| Problem::new(message).at(&name.at).hint(hint);
        let below = relative(&name.value).filter(|_| !name.value.contains(".."));
        let path = self.dir.join(below.ok_or_else(|| {
            fail(
                format!("the template `{}` would leave prompts/", name.value),
                "give a relative path with no `..`",
            )
        })?);
        let missing = || {
            fail(
                format!("the template {} does not exist", path.display()),
                "create it, or correct the name",
            )
        };
        self.render(
            &self.config.read_text(&path)?.ok_or_else(missing)?,
            &path,
            variables,
        )
    }

    /// `path` names the text in errors.
    pub fn render(
        &self,
        text: &str,
        path: &Path,
        variables: &Variables,
    ) -> Result<String, Problem> {
        let (sources, fields) = (self.sources(text, path)?, variables.fields());
        let names: BTreeSet<String> = fields.keys().cloned().collect();
        let (context, started) = (Context::from(Value::Object(fields)), Instant::now());
        match parse_together(&sources).map(|template| template.render(&context)) {
            Some(Ok(rendered)) => Ok(rendered),
            // Finding the line would take as long again.
            Some(Err(error)) if started.elapsed() >= RENDER_LIMIT => {
                Err(self.render_problem(&error, &names).at(&Place::file(path)))
            }
            _ => parse_apart(&sources)?.render(&context).map_err(|error| {
                let context = error.as_structured().map(|error| &error.context);
                let source = sources
                    .iter()
                    .find(|source| context.is_some_and(|at| at.name == source.name));
                self.render_problem(&error, &names)
                    .at(&place(source.map_or(path, |source| &source.path), context))
            }),
        }
    }

    /// The text, then the partials that it may call.
    fn sources(&self, text: &str, path: &Path) -> Result<Vec<Source>, Problem> {
        let mut queue = vec![Source {
            name: MAIN.into(),
            path: path.into(),
            text: text.into(),
        }];
        let (mut seen, mut sources) = (BTreeSet::new(), Vec::new());
        while let Some(source) = queue.pop() {
            for name in
                scan::called_names(&source.text).filter(|name| seen.insert(name.to_string()))
            {
                let path = self.partial(name);
                queue.extend(self.config.read_text(&path)?.map(|text| Source {
                    name: name.into(),
                    path,
                    text,
                }));
            }
            sources.push(source);
        }
        Ok(sources)
    }

    /// Parses every partial, used or not.
    pub fn check_partials(&self) -> Vec<Problem> {
        let check = |name: String| {
            let path = self.partial(&name);
            let text = self.config.read_text(&path)?.unwrap_or_default();
            add(&mut Template::default(), &Source { name, path, text })
        };
        self.partials()
            .into_iter()
            .filter_map(|name| check(name).err())
            .collect()
    }

    /// The bee's intents, and the one that `asked` stands for.
    pub fn intent(&self, bee: &Bee, asked: &str) -> (Vec<String>, String) {
        let normal = |intent: &str| intent.trim().to_lowercase();
        let mut known: Vec<String> = bee
            .intents
            .iter()
            .map(|intent| normal(intent))
            .filter(|intent| !intent.is_empty())
            .collect();
        if known.is_empty() {
            let prefix = format!("{}-intent-", bee.role());
            known = self
                .partials()
                .iter()
                .filter_map(|name| name.strip_prefix(&prefix))
                .map(normal)
                .collect();
            known.sort();
        }
        let wanted = [
            asked,
            bee.default_intent.as_deref().unwrap_or_default(),
            "general",
        ]
        .map(normal);
        let intent = wanted
            .into_iter()
            .find(|intent| known.contains(intent))
            .or_else(|| known.first().cloned());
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

    fn render_problem(&self, error: &ExecError, variables: &BTreeSet<String>) -> Problem {
        let message = error
            .as_structured()
            .map_or_else(|| error.to_string(), |error| error.message.clone());
        let between =
            |before: &str, after: &str| Some(message.strip_prefix(before)?.split_once(after)?.0);
        // The engine's words for an unknown field print every variable, the task included.
        match (
            between("no field `", "`"),
            between("template ", " not defined"),
        ) {
            (Some(field), _) => Problem::unknown("template variable", field, variables),
            (_, Some(name)) => Problem::new(format!("the partial `{name}` does not exist"))
                .hint(format!("create {}", self.partial(name).display())),
            _ if message.contains("nesting depth") => {
                Problem::new(format!("the template {message}"))
                    .hint("look for a partial that includes itself")
            }
            _ => Problem::new(format!(
                "cannot render the template: {}",
                crate::base::text::clip(&message, 200)
            ))
            .hint(SYNTAX),
        }
    }
}

const SYNTAX: &str =
    "templates have the syntax of Go's text/template; write {{\"{{\"}} for two literal braces";

/// A template's name, file and text.
struct Source {
    name: String,
    path: PathBuf,
    text: String,
}

fn engine() -> Template {
    let mut template = Template::with_name(MAIN);
    template.limits = Limits::default().with_deadline(RENDER_LIMIT);
    template
}

/// The engine starts a thread for each text that it parses, so this gives it one. Its errors name the wrong lines.
fn parse_together(sources: &[Source]) -> Option<Template> {
    let (mut template, mut all) = (engine(), String::new());
    for Source { name, text, .. } in sources {
        let simple = || {
            name.chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        match name.as_str() {
            _ if !scan::shape(text).self_contained => return None,
            MAIN => all.push_str(text),
            _ if simple() => all.extend(["{{define \"", name, "\"}}", text, "{{end}}"]),
            _ => return None,
        }
    }
    template.parse(all).ok().map(|()| template)
}

/// The main template is the first source. It is added last, so that its `define` wins over a partial.
fn parse_apart(sources: &[Source]) -> Result<Template, Problem> {
    let mut template = engine();
    sources
        .iter()
        .rev()
        .try_for_each(|source| add(&mut template, source))
        .map(|()| template)
}

fn add(template: &mut Template, Source { name, path, text }: &Source) -> Result<(), Problem> {
    if let Some(at) = scan::shape(text).too_deep {
        let place = Place::new(path, text[..at].matches('\n').count() + 1, 1);
        return Err(Problem::new(format!(
            "an action has more than {PARENTHESES_LIMIT} levels of parentheses"
        ))
        .at(&place)
        .hint("use variables"));
    }
    template
        .add_template(name, text)
        .map_err(|error| syntax_problem(&error, path))
}

fn syntax_problem(error: &TemplateError, path: &Path) -> Problem {
    let (message, context) = match error {
        TemplateError::ParseError(ParseError::WithContext(context, message)) => {
            (message.clone(), Some(context))
        }
        other => (other.to_string(), None),
    };
    let unclosed = "an `if`, `range`, `with` or `define` has no `{{end}}`";
    let hint = if message.contains("unexpected EOF") {
        unclosed
    } else {
        SYNTAX
    };
    Problem::new(format!("invalid template: {message}"))
        .at(&place(path, context))
        .hint(hint)
}

fn place(path: &Path, context: Option<&ErrorContext>) -> Place {
    context.map_or_else(
        || Place::file(path),
        |context| Place::new(path, context.line, context.col.max(1)),
    )
}

#[cfg(test)]
mod tests;
