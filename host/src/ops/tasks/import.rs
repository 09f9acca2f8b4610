//! Reading a file of tasks: a Markdown list, or a list in YAML or JSON.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::composed;
use super::create::{Draft, Existing, Made, make_all};
use super::markdown::{self, Stray};
use crate::base::problem::{Findings, Kind, Place, Problem, Result};
use crate::base::{id, text};
use crate::model::task::{Review, Task};
use crate::plan::Colony;
use crate::yaml::{self, Declared, MAP_OR_OTHER};

const MOST_TASKS: usize = 10_000;
const MOST_STRAYS: usize = 20;
const SLUG_LENGTH: usize = 24;

/// An item of a YAML or JSON list: a task's text, or a map.
#[derive(Default)]
struct Item(Fields);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Fields {
    title: Option<String>,
    body: Option<String>,
    #[serde(alias = "taskId", alias = "task_id", alias = "task")]
    id: Option<String>,
    #[serde(alias = "traceId", alias = "trace_id")]
    trace: Option<String>,
    bee: Option<String>,
    sector: Option<String>,
    intent: Option<String>,
    review: Option<Review>,
    #[serde(alias = "dependsOn", alias = "depends-on")]
    depends_on: Option<Vec<String>>,
}

/// The list, at the top or under `tasks`.
struct Items(Vec<Declared<Item>>);

/// `defaults` has what the flags give to every task. A task that an earlier import has made is left as it is.
pub fn import(
    colony: &Colony,
    content: &str,
    path: &Path,
    defaults: &Draft,
    autorun: bool,
    warnings: &mut Vec<Problem>,
) -> Result<Vec<Made>> {
    let content = content.replace("\r\n", "\n").replace('\r', "\n");
    let items = read(&content, path, warnings)?;
    if items.len() > MOST_TASKS {
        return Err(Problem::of(
            Kind::TooLarge,
            format!("the file has over {MOST_TASKS} tasks"),
        )
        .at(&Place::file(path))
        .hint("split it")
        .into());
    }
    let mut repeats = HashMap::<String, usize>::new();
    let mut drafts = Vec::new();
    for Declared {
        value: Item(own),
        at,
    } in items
    {
        let review = own.review.map_or(serde_json::Value::Null, |review| {
            text::name_of(&review).into()
        });
        let written = Task {
            task_id: own.id.unwrap_or_default(),
            title: own.title,
            body: own.body,
            bee: own.bee,
            sector: own.sector,
            intent: own.intent,
            depends_on: own.depends_on,
            review,
        };
        let mut task = written.over(&defaults.task);
        let name = name_by_content(&task, &mut repeats);
        let trace_id = own
            .trace
            .map(|name| composed(name.trim()))
            .or(text::non_empty(&defaults.trace_id));
        if task.task_id.is_empty() {
            task.task_id = if trace_id.is_some() {
                name.clone()
            } else {
                "task-1".into()
            };
        }
        drafts.push(Draft {
            trace_id: trace_id.unwrap_or(name),
            task,
            at: Some(at),
        });
    }
    make_all(colony, drafts, autorun, Existing::IsKept, warnings)
}

fn read(content: &str, path: &Path, warnings: &mut Vec<Problem>) -> Result<Vec<Declared<Item>>> {
    let extension = path
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let is_data = match extension.as_str() {
        "yaml" | "yml" | "json" => true,
        "md" | "markdown" => false,
        _ => looks_like_data(content),
    };
    if is_data {
        let mut findings = Findings::default();
        let plain = as_plain_json(content);
        let items = yaml::parse::<Items>(plain.as_deref().unwrap_or(content), path, &mut findings);
        warnings.extend(findings.into_result()?);
        return Ok(items
            .filter(|items| !items.0.is_empty())
            .ok_or_else(|| no_list(path))?
            .0);
    }
    // Text from a web page has no-break spaces, and one after a dash makes no list.
    let listed = markdown::read(&content.replace('\u{a0}', " "));
    if listed.items.is_empty() {
        return Err(no_list(path).into());
    }
    warnings.extend(left_out(&listed, path));
    let mut items = Vec::new();
    for item in listed.items.into_iter().filter(|item| !item.is_ticked) {
        let fields = Fields {
            title: text::non_empty(item.title),
            body: text::non_empty(item.body),
            ..Fields::default()
        };
        items.push(Declared {
            value: Item(fields),
            at: Place::new(path, item.line, 1),
        });
    }
    Ok(items)
}

/// JSON may have comments and escaped pairs of surrogates, which YAML lacks. This has neither, and each token on its own line still.
fn as_plain_json(content: &str) -> Option<String> {
    use jsonc_parser::tokens::Token;

    let strict = jsonc_parser::ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        ..Default::default()
    };
    let collect = jsonc_parser::CollectOptions {
        tokens: true,
        ..Default::default()
    };
    let tokens = jsonc_parser::parse_to_ast(content, &collect, &strict)
        .ok()?
        .tokens?;
    let (mut plain, mut end) = (String::new(), 0);
    for entry in tokens {
        plain.extend(content[end..entry.range.start].matches('\n'));
        match &entry.token {
            Token::String(words) => plain += &text::json(words),
            _ => plain += &content[entry.range.start..entry.range.end],
        }
        plain.push(' ');
        end = entry.range.end;
    }
    Some(plain)
}

/// For stdin, and for a file whose name does not say.
fn looks_like_data(content: &str) -> bool {
    const OF_A_MAP: [&str; 8] = [
        "tasks:",
        "- {",
        "- title:",
        "- body:",
        "- id:",
        "- taskId:",
        "- trace:",
        "- bee:",
    ];
    let has_a_map = |line: &str| OF_A_MAP.iter().any(|start| line.starts_with(start));
    content.trim_start().starts_with(['[', '{']) || content.lines().any(has_a_map)
}

/// Warnings for text that may have been meant for a task, and reaches none.
fn left_out(list: &markdown::List, path: &Path) -> Vec<Problem> {
    let mut warnings = Vec::new();
    let mut warn = |line, message, hint| {
        warnings.push(
            Problem::new(message)
                .at(&Place::new(path, line, 1))
                .hint(hint),
        );
    };
    for item in &list.items {
        if item.is_ticked && item.body.contains("[ ]") {
            warn(
                item.line,
                "this item is ticked, so the open ones below it are skipped too",
                "untick it, or move them out",
            );
        }
    }
    for (line, stray) in list.strays.iter().take(MOST_STRAYS) {
        match stray {
            Stray::Code => warn(
                *line,
                "this code is not part of the task above it",
                "indent it below the item",
            ),
            Stray::Prose => warn(
                *line,
                "this text is not part of any task",
                "if it belongs to one, indent it below that item",
            ),
            Stray::CrampedItem => warn(
                *line,
                "this line is not a task of its own",
                "put a space after its dash",
            ),
        }
    }
    warnings
}

fn no_list(path: &Path) -> Problem {
    Problem::new("the file has no list of tasks")
        .at(&Place::file(path))
        .hint("start each task on a line of its own, with `- `")
}

/// The same task gets the same name at each import, wherever it stands in the file.
fn name_by_content(task: &Task, repeats: &mut HashMap<String, usize>) -> String {
    let content = composed(&text::json(&(
        &task.task_id,
        task.text().trim(),
        &task.bee,
        &task.sector,
    )));
    let repeat = repeats.entry(content.clone()).or_default();
    *repeat += 1;
    let digest = id::derived_from(format!("{repeat} {content}").as_bytes());
    let heading = composed(&task.heading()).to_ascii_lowercase();
    let mut slug = String::new();
    for word in heading
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if slug.len() + word.len() > SLUG_LENGTH {
            break;
        }
        slug = format!("{slug}{word}-");
    }
    format!("{slug}{}", &digest[..10])
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(MAP_OR_OTHER, ItemVisitor)
    }
}

struct ItemVisitor;

impl<'de> Visitor<'de> for ItemVisitor {
    type Value = Item;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a task")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, text: D) -> Result<Item, D::Error> {
        Ok(Item(Fields {
            body: Some(String::deserialize(text)?),
            ..Fields::default()
        }))
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Item, A::Error> {
        Fields::deserialize(MapAccessDeserializer::new(entries)).map(Item)
    }
}

impl<'de> Deserialize<'de> for Items {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(MAP_OR_OTHER, ItemsVisitor)
    }
}

struct ItemsVisitor;

impl<'de> Visitor<'de> for ItemsVisitor {
    type Value = Items;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of tasks")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, list: D) -> Result<Items, D::Error> {
        Vec::deserialize(list).map(Items)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Items, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct UnderAKey {
            tasks: Vec<Declared<Item>>,
        }
        UnderAKey::deserialize(MapAccessDeserializer::new(entries)).map(|file| Items(file.tasks))
    }
}
