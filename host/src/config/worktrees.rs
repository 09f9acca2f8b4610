//! The manifest's `worktrees`: where they are, and what a new one needs.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::command;
use super::sandbox::Host;
use crate::base::problem::Problem;
use crate::yaml::{Declared, Span, TEXT_OR_LIST, raise};

/// How the worktrees of traces are made.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Worktrees {
    /// Ignored files to copy into a new worktree, as paths or patterns from the colony's root.
    pub copy: Vec<Declared<String>>,
    /// Runs once in a new worktree, before any agent.
    pub setup: Option<Declared<Commands>>,
    /// Runs in a worktree before it is removed.
    pub teardown: Option<Declared<Commands>>,
    /// The time limit of each command of `setup` and `teardown`. The default is 10m.
    pub setup_timeout: Option<Span>,
    /// Hosts that only `setup` and `teardown` may reach from a sandbox.
    pub setup_network: Vec<Host>,
    /// The folder of the worktrees. The default is `.paseka/worktrees`.
    pub dir: Option<Declared<String>>,
}

/// One command, or a list of them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Commands(pub Vec<Vec<String>>);

/// An item of a list, which may be a word, a command line or a list of words.
enum Item {
    Text(String),
    Words(Vec<String>),
}

impl Commands {
    /// A list is of commands if its first item cannot be a program's name.
    fn new(items: Vec<Item>) -> Result<Self, Problem> {
        let is_a_line = |text: &str| text.trim().contains(' ') && !text.starts_with('/');
        let has_a_list = items.iter().any(|item| matches!(item, Item::Words(_)));
        let is_several =
            has_a_list || matches!(items.first(), Some(Item::Text(text)) if is_a_line(text));
        let mut commands = Vec::new();
        let mut words = Vec::new();
        for item in items {
            match item {
                Item::Words(own) => commands.push(own),
                Item::Text(line) if is_several => commands.push(command::split_strictly(&line)?),
                Item::Text(word) => words.push(word),
            }
        }
        if !words.is_empty() {
            commands.push(words);
        }
        for words in &commands {
            command::require_a_program(words)?;
        }
        Ok(Self(commands))
    }
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(TEXT_OR_LIST, ItemVisitor)
    }
}

struct ItemVisitor;

impl<'de> Visitor<'de> for ItemVisitor {
    type Value = Item;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text or a list of words")
    }

    fn visit_str<E>(self, text: &str) -> Result<Item, E> {
        Ok(Item::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, words: A) -> Result<Item, A::Error> {
        Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(words)).map(Item::Words)
    }
}

impl<'de> Deserialize<'de> for Commands {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(TEXT_OR_LIST, CommandsVisitor)
    }
}

struct CommandsVisitor;

impl<'de> Visitor<'de> for CommandsVisitor {
    type Value = Commands;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a command, or a list of them")
    }

    fn visit_str<E: serde::de::Error>(self, line: &str) -> Result<Commands, E> {
        let words = command::split_strictly(line).map_err(raise)?;
        Commands::new(vec![Item::Words(words)]).map_err(raise)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Commands, A::Error> {
        let items = Vec::deserialize(serde::de::value::SeqAccessDeserializer::new(items))?;
        Commands::new(items).map_err(raise)
    }
}

impl JsonSchema for Commands {
    fn schema_name() -> Cow<'static, str> {
        "Commands".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": ["string", "number", "boolean", "array"]}})
    }
}
