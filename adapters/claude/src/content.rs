//! The `content` of a tool's result or of a notice, read as text.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Content that comes as null, as a string, as one block or as a list of those.
#[derive(Default)]
pub struct Content {
    pub text: String,
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        let text = field.deserialize_any(TextVisitor)?;
        Ok(Self { text })
    }
}

struct TextVisitor;

impl<'de> Visitor<'de> for TextVisitor {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("text or blocks")
    }

    fn visit_unit<E>(self) -> Result<String, E> {
        Ok(String::new())
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.into())
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<String, M::Error> {
        let block = ContentBlock::deserialize(MapAccessDeserializer::new(map))?;
        Ok(block.into_text())
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut items: S) -> Result<String, S::Error> {
        let mut texts = Vec::new();
        while let Some(item) = items.next_element::<Content>()? {
            texts.push(item.text);
        }
        Ok(texts.join("\n"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContentBlock {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
}

impl ContentBlock {
    /// An image or a document is shown by its kind alone.
    fn into_text(self) -> String {
        self.text.unwrap_or_else(|| format!("[{}]", self.kind))
    }
}
