//! Prompt templates, in the syntax of Go's `text/template`.

mod scan;
mod variables;

use std::collections::{BTreeMap, BTreeSet, HashMap};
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
use crate::base::problem::{Kind, Place, Problem};
use crate::base::text;
use crate::model::ledger::Ledger;
use crate::yaml::Declared;

const RENDER_LIMIT: Duration = Duration::from_secs(5);
/// What a function such as `printf` may return. It has room for the largest task.
const TEXT_LIMIT: usize = 64 << 20;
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
        let below = match relative(&name.value) {
            Some(below) if !name.value.contains("..") => below,
            _ => {
                let message = format!("the template `{}` would leave prompts/", name.value);
                let hint = "give a relative path with no `..`";
                return Err(Problem::new(message).at(&name.at).hint(hint));
            }
        };
        let path = self.dir.join(below);
        let Some(text) = self.config.read_text(&path)? else {
            let message = format!("the template {} does not exist", path.display());
            let hint = "create it, or correct the name";
            return Err(Problem::of(Kind::NotFound, message).at(&name.at).hint(hint));
        };
        self.render(&text, &path, variables)
    }

    /// `path` names the text in errors.
    pub fn render(
        &self,
        text: &str,
        path: &Path,
        variables: &Variables,
    ) -> Result<String, Problem> {
        self.render_fields(text, path, variables.fields())
    }

    /// The words of a final gate.
    pub fn render_gate(
        &self,
        template: &Declared<String>,
        trace_id: &str,
        trace_title: &str,
        ledger: &Ledger,
    ) -> Result<String, Problem> {
        self.render_key(
            template,
            variables::of_a_gate(trace_id, trace_title, ledger),
        )
    }

    /// A template of a cue, which sees only these texts.
    pub fn render_cue(
        &self,
        template: &Declared<String>,
        texts: &BTreeMap<String, String>,
    ) -> Result<String, Problem> {
        let fields = texts
            .iter()
            .map(|(name, text)| (name.clone(), Value::String(text.clone())));
        self.render_key(template, fields.collect())
    }

    /// For a template that is the value of a key, so that an error has that key's line.
    fn render_key(
        &self,
        template: &Declared<String>,
        fields: HashMap<String, Value>,
    ) -> Result<String, Problem> {
        let rendered = self.render_fields(&template.value, &template.at.file, fields);
        rendered.map_err(|problem| problem.at(&template.at))
    }

    /// Says whether a key's template parses.
    pub fn check_key(&self, template: &Declared<String>) -> Result<(), Problem> {
        let sources = self.sources(&template.value, &template.at.file)?;
        parse_apart(&sources)
            .map(drop)
            .map_err(|problem| problem.at(&template.at))
    }

    fn render_fields(
        &self,
        text: &str,
        path: &Path,
        fields: HashMap<String, Value>,
    ) -> Result<String, Problem> {
        let sources = self.sources(text, path)?;
        let names: BTreeSet<String> = fields.keys().cloned().collect();
        let context = Context::from(Value::Object(fields));

        let started = Instant::now();
        if let Some(template) = parse_together(&sources) {
            match template.render(&context) {
                Ok(rendered) => return Ok(rendered),
                // Finding the line would take as long again.
                Err(error) if started.elapsed() >= RENDER_LIMIT => {
                    return Err(self.render_problem(&error, &names).at(&Place::file(path)));
                }
                Err(_) => {}
            }
        }

        let template = parse_apart(&sources)?;
        template.render(&context).map_err(|error| {
            let place = place_of_failure(&error, &sources, path);
            self.render_problem(&error, &names).at(&place)
        })
    }

    /// The text, then the partials that it may call.
    fn sources(&self, text: &str, path: &Path) -> Result<Vec<Source>, Problem> {
        let mut unscanned = vec![Source {
            name: MAIN.into(),
            path: path.into(),
            text: text.into(),
        }];
        let mut seen = BTreeSet::new();
        let mut sources = Vec::new();
        while let Some(source) = unscanned.pop() {
            for name in scan::called_names(&source.text) {
                if seen.insert(name.to_owned()) {
                    unscanned.extend(self.read_partial(name)?);
                }
            }
            sources.push(source);
        }
        Ok(sources)
    }

    fn read_partial(&self, name: &str) -> Result<Option<Source>, Problem> {
        let path = self.partial(name);
        let Some(text) = self.config.read_text(&path)? else {
            return Ok(None);
        };
        Ok(Some(Source {
            name: name.into(),
            path,
            text,
        }))
    }

    /// Parses every partial, used or not.
    pub fn check_partials(&self) -> Vec<Problem> {
        let names = self.partials();
        names
            .iter()
            .filter_map(|name| self.check_partial(name).err())
            .collect()
    }

    fn check_partial(&self, name: &str) -> Result<(), Problem> {
        match self.read_partial(name)? {
            Some(source) => add(&mut Template::default(), &source),
            None => Ok(()),
        }
    }

    /// The values that `--intent` may take for the bee.
    pub fn intents(&self, bee: &Bee) -> Vec<String> {
        let mut intents: Vec<String> = bee
            .intents
            .iter()
            .map(|intent| normal_intent(intent))
            .collect();
        intents.retain(|intent| !intent.is_empty());
        if !intents.is_empty() {
            return intents;
        }

        let prefix = format!("{}-intent-", bee.role());
        for partial in self.partials() {
            if let Some(intent) = partial.strip_prefix(&prefix) {
                intents.push(normal_intent(intent));
            }
        }
        intents.sort();
        intents
    }

    fn partials(&self) -> Vec<String> {
        let mut stems = Vec::new();
        for name in self.config.names(&self.dir.join("_partials")) {
            if let Some(stem) = name.strip_suffix(".md")
                && !name.starts_with('.')
            {
                stems.push(stem.to_owned());
            }
        }
        stems
    }

    fn partial(&self, name: &str) -> PathBuf {
        self.dir.join("_partials").join(format!("{name}.md"))
    }

    fn render_problem(&self, error: &ExecError, variables: &BTreeSet<String>) -> Problem {
        let message = match error.as_structured() {
            Some(structured) => structured.message.clone(),
            None => error.to_string(),
        };
        // The engine's words for an unknown field print every variable, the task included.
        if let Some(field) = between(&message, "no field `", "`") {
            return Problem::unknown("template variable", field, variables);
        }
        if let Some(name) = between(&message, "template ", " not defined") {
            return Problem::new(format!("the partial `{name}` does not exist"))
                .hint(format!("create {}", self.partial(name).display()));
        }
        if message.contains("nesting depth") {
            return Problem::new(format!("the template {message}"))
                .hint("look for a partial that includes itself");
        }
        let message = text::clip(&message, 200);
        Problem::new(format!("cannot render the template: {message}")).hint(SYNTAX)
    }
}

/// The one of `intents` that `asked` stands for. It is empty if the bee has none.
pub fn choose_intent(bee: &Bee, intents: &[String], asked: &str) -> String {
    let default = bee.default_intent.as_deref().unwrap_or_default();
    for wanted in [asked, default, "general"] {
        let wanted = normal_intent(wanted);
        if intents.contains(&wanted) {
            return wanted;
        }
    }
    intents.first().cloned().unwrap_or_default()
}

pub(super) fn normal_intent(intent: &str) -> String {
    intent.trim().to_lowercase()
}

/// What follows `start` at the beginning of a message, up to `end`.
fn between<'a>(message: &'a str, start: &str, end: &str) -> Option<&'a str> {
    let (inner, _) = message.strip_prefix(start)?.split_once(end)?;
    Some(inner)
}

fn place_of_failure(error: &ExecError, sources: &[Source], main_path: &Path) -> Place {
    let Some(structured) = error.as_structured() else {
        return Place::file(main_path);
    };
    let context = &structured.context;
    match sources.iter().find(|source| source.name == context.name) {
        Some(source) => place(&source.path, context),
        None => place(main_path, context),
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
    template.limits = Limits::default()
        .with_deadline(RENDER_LIMIT)
        .with_function_output(TEXT_LIMIT);
    template
}

/// The engine starts a thread for each text that it parses, so this gives it one. Its errors name the wrong lines.
fn parse_together(sources: &[Source]) -> Option<Template> {
    let needs_no_escape = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let mut all = String::new();
    for Source { name, text, .. } in sources {
        if !scan::shape(text).self_contained {
            return None;
        }
        if name == MAIN {
            all.push_str(text);
        } else if name.chars().all(needs_no_escape) {
            all.extend(["{{define \"", name, "\"}}", text, "{{end}}"]);
        } else {
            return None;
        }
    }
    let mut template = engine();
    template.parse(all).ok()?;
    Some(template)
}

/// The main template is the first source. It is added last, so that its `define` wins over a partial.
fn parse_apart(sources: &[Source]) -> Result<Template, Problem> {
    let mut template = engine();
    for source in sources.iter().rev() {
        add(&mut template, source)?;
    }
    Ok(template)
}

fn add(template: &mut Template, source: &Source) -> Result<(), Problem> {
    if let Some(offset) = scan::shape(&source.text).too_deep {
        let place = Place::new(&source.path, text::line_of(&source.text, offset), 1);
        let message = format!("an action has more than {PARENTHESES_LIMIT} levels of parentheses");
        return Err(Problem::new(message).at(&place).hint("use variables"));
    }
    template
        .add_template(&source.name, &source.text)
        .map_err(|error| syntax_problem(&error, &source.path))
}

fn syntax_problem(error: &TemplateError, path: &Path) -> Problem {
    let (message, place) = match error {
        TemplateError::ParseError(ParseError::WithContext(context, message)) => {
            (message.clone(), place(path, context))
        }
        other => (other.to_string(), Place::file(path)),
    };
    let hint = match error {
        TemplateError::ParseError(ParseError::MaxParseDepth(_)) => {
            "move the inner blocks into a partial"
        }
        _ if message.contains("unexpected EOF") => {
            "an `if`, `range`, `with` or `define` has no `{{end}}`"
        }
        _ => SYNTAX,
    };
    Problem::new(format!("invalid template: {message}"))
        .at(&place)
        .hint(hint)
}

fn place(path: &Path, context: &ErrorContext) -> Place {
    Place::new(path, context.line, context.col.max(1))
}

#[cfg(test)]
mod tests;
