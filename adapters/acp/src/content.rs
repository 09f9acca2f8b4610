//! The `content` of an update, which may be a string, a block or a list of blocks.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// The text of one block in a message chunk, or of a list of blocks in a tool call.
#[derive(Default)]
pub struct Content {
    pub text: String,
    /// The files that its diffs change.
    pub paths: Vec<String>,
}

impl Content {
    /// Adds a block's text on a new line.
    fn append(&mut self, block: Content) {
        if self.text.is_empty() {
            self.text = block.text;
        } else if !block.text.is_empty() {
            self.text.push('\n');
            self.text.push_str(&block.text);
        }

        self.paths.extend(block.paths);
    }
}

#[derive(Deserialize)]
struct Block {
    text: Option<String>,
    content: Option<Content>,
    path: Option<String>,
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        field.deserialize_any(ContentVisitor)
    }
}

/// An untagged enum would do the same, but it would buffer every chunk.
struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("content")
    }

    fn visit_str<E>(self, text: &str) -> Result<Content, E> {
        Ok(Content {
            text: text.into(),
            paths: Vec::new(),
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Content, A::Error> {
        let block = Block::deserialize(MapAccessDeserializer::new(map))?;
        let inner_text = block.content.map(|inner| inner.text);
        Ok(Content {
            text: block.text.or(inner_text).unwrap_or_default(),
            paths: Vec::from_iter(block.path),
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<Content, A::Error> {
        let mut joined = Content::default();
        while let Some(block) = blocks.next_element()? {
            joined.append(block);
        }
        Ok(joined)
    }
}
