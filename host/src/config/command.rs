//! Command lines in YAML. No shell is involved.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::base::problem::Problem;
use crate::yaml::{Declared, MAP_OR_OTHER, TEXT_OR_LIST, raise};

/// A longer one comes before its own start.
const SHELL_SIGNS: [&str; 9] = ["&&", "||", "$(", "|", "&", ";", ">", "<", "`"];

/// Words, written as a list or as one string.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words(pub Vec<String>);

/// As [`Words`], but a string is read by [`split_strictly`].
#[derive(JsonSchema)]
#[schemars(transparent)]
pub struct StrictWords(pub Words);

/// More arguments for an agent: words for one adapter, or a map of them by adapter id.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged)]
pub enum ExtraArgs {
    List(Words),
    ByAdapter(BTreeMap<String, Declared<Words>>),
}

/// Splits at whitespace. Quotes of either kind group and vanish, a backslash is ordinary, and empty words go.
pub fn split(line: &str) -> Result<Vec<String>, Problem> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut open_quote = None;
    for c in line.chars() {
        match open_quote {
            None if c == '"' || c == '\'' => open_quote = Some(c),
            None if c.is_whitespace() => words.push(std::mem::take(&mut word)),
            Some(quote) if c == quote => open_quote = None,
            _ => word.push(c),
        }
    }
    words.push(word);

    if let Some(quote) = open_quote {
        return Err(
            Problem::new(format!("the command has a {quote} that is never closed"))
                .hint("close it, or write the command as a list"),
        );
    }
    words.retain(|word| !word.is_empty());
    Ok(words)
}

/// As [`split`], for a command whose exit code decides something. Without a shell, `a; b` or a
/// second line would only be arguments of `a`, and so pass whenever `a` does.
pub fn split_strictly(line: &str) -> Result<Vec<String>, Problem> {
    let mut open_quote = None;
    let line = line.trim();
    for (index, c) in line.char_indices() {
        let rest = &line[index..];
        match open_quote {
            Some(quote) if c == quote => open_quote = None,
            Some(_) => {}
            None if c == '"' || c == '\'' => open_quote = Some(c),
            None if c == '\n' => return Err(needs_a_shell("several lines")),
            None => {
                if let Some(sign) = SHELL_SIGNS.iter().find(|sign| rest.starts_with(**sign)) {
                    return Err(needs_a_shell(&format!("`{sign}`")));
                }
            }
        }
    }
    split(line)
}

fn needs_a_shell(what: &str) -> Problem {
    Problem::new(format!("the command has {what}, and no shell is involved"))
        .hint("list each command by itself, or write `sh -c '…'`; in quotes, a sign is plain text")
}

/// Refuses an empty command, and one that is written for a shell. Without one, `a && b` would
/// pass whenever `a` does.
pub fn require_a_program(words: &[String]) -> Result<(), Problem> {
    if words.is_empty() {
        return Err(Problem::new("the command is empty").hint("name a program"));
    }
    let is_a_test = ["test", "["].contains(&words[0].as_str());
    if is_a_test && words.iter().any(|word| word.contains("$(")) {
        return Err(needs_a_shell("`$(`").hint("write `sh -c '…'`"));
    }
    let is_an_operator = |word: &&String| ["&&", "||", "|"].contains(&word.as_str());
    let Some(operator) = words.iter().find(is_an_operator) else {
        return Ok(());
    };
    Err(needs_a_shell(&format!("`{operator}`")))
}

impl<'de> Deserialize<'de> for Words {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(TEXT_OR_LIST, WordsVisitor { split })
    }
}

impl<'de> Deserialize<'de> for StrictWords {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let visitor = WordsVisitor {
            split: split_strictly,
        };
        deserializer
            .deserialize_newtype_struct(TEXT_OR_LIST, visitor)
            .map(Self)
    }
}

struct WordsVisitor {
    split: fn(&str) -> Result<Vec<String>, Problem>,
}

impl<'de> Visitor<'de> for WordsVisitor {
    type Value = Words;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a command line or a list of words")
    }

    fn visit_str<E: Error>(self, line: &str) -> Result<Words, E> {
        (self.split)(line).map(Words).map_err(raise)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Words, A::Error> {
        let mut words = Vec::new();
        while let Some(word) = items.next_element::<String>()? {
            if word.trim().is_empty() {
                let problem = Problem::new("the list has an empty word").hint("remove it");
                return Err(raise(problem));
            }
            words.push(word.trim().into());
        }
        Ok(Words(words))
    }
}

impl<'de> Deserialize<'de> for ExtraArgs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(MAP_OR_OTHER, ExtraArgsVisitor)
    }
}

struct ExtraArgsVisitor;

impl<'de> Visitor<'de> for ExtraArgsVisitor {
    type Value = ExtraArgs;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("arguments, or a map of them by adapter")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, words: D) -> Result<ExtraArgs, D::Error> {
        Words::deserialize(words).map(ExtraArgs::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<ExtraArgs, A::Error> {
        BTreeMap::deserialize(MapAccessDeserializer::new(entries)).map(ExtraArgs::ByAdapter)
    }
}

impl JsonSchema for Words {
    fn schema_name() -> Cow<'static, str> {
        "Words".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": ["string", "number", "boolean"]}})
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn quotes_group_and_a_backslash_is_ordinary() {
        assert_eq!(
            split(r#" a --x="b c" '' d\e 'f"g' "#).unwrap(),
            ["a", "--x=b c", r"d\e", "f\"g"]
        );
        assert!(split("a 'b").is_err());
    }

    #[test]
    fn what_only_a_shell_would_understand_is_refused() {
        for line in [
            "a\nb", "a \\\n b", "a; b", "a|b", "a&&b", "a > out", "a 2>&1", "a $(b)", "a `b`",
            "a &",
        ] {
            let refusal = split_strictly(line).unwrap_err();
            assert!(refusal.message.contains("no shell"), "{line}");
        }
        assert_eq!(
            split_strictly("sh -c 'a; b\nc' \"d|e\" $RESULT\n").unwrap(),
            ["sh", "-c", "a; b\nc", "d|e", "$RESULT"]
        );
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn quoted_words_come_back(words in prop::collection::vec("[a-z \\\\\"$é]{1,6}", 0..6)) {
            let line: Vec<String> = words.iter().map(|word| format!("'{word}'")).collect();
            prop_assert_eq!(split(&line.join(" \t")).unwrap(), words);
        }
    }
}
