//! A serde deserializer over the tree: lenient about spelling, strict about meaning.

use std::cell::RefCell;
use std::fmt;
use std::path::Path;

use serde::de::value::SeqDeserializer;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor,
};

use super::declared::WITH_PLACE;
use super::tree::{Entry, Kind, Mark, Node};
use crate::base::problem::{Findings, Place, Problem};
use crate::base::text::clip;

/// The most errors, and the most warnings, reported for one file.
const PROBLEM_LIMIT: usize = 20;
/// Separates a message from its hint, since serde's custom errors carry only text.
const HINT: char = '\0';

/// Fails a `Deserialize` implementation with a message and a hint.
pub fn raise<E: de::Error>(problem: Problem) -> E {
    E::custom(format_args!(
        "{}{HINT}{}",
        problem.message,
        problem.hint.unwrap_or_default()
    ))
}

/// Serde stops at the first error, so each one is noted, its key is left out, and reading starts again.
pub fn read<T: DeserializeOwned>(root: &Node, path: &Path, findings: &mut Findings) -> Option<T> {
    let mut file = File {
        path,
        left_out: Vec::new(),
        warnings: RefCell::default(),
    };
    while file.left_out.len() < PROBLEM_LIMIT {
        file.warnings.take();
        let fault = match T::deserialize(Reader {
            node: root,
            key: "",
            mark: root.mark,
            file: &file,
        }) {
            Ok(value) => {
                findings.warnings.extend(file.warnings.take());
                return Some(value);
            }
            Err(fault) => fault,
        };
        let mark = fault.mark.unwrap_or(root.mark);
        if !fault.echo {
            findings.errors.push(fault.problem.at(&file.place(mark)));
        }
        if fault.mark.is_none() || file.left_out.contains(&mark) {
            break;
        }
        file.left_out.push(mark);
    }
    None
}

struct File<'a> {
    path: &'a Path,
    left_out: Vec<Mark>,
    warnings: RefCell<Vec<Problem>>,
}

impl File<'_> {
    fn place(&self, (line, column): Mark) -> Place {
        Place::new(self.path, line, column)
    }
}

#[derive(Debug)]
struct Fault {
    problem: Box<Problem>,
    mark: Option<Mark>,
    /// It only follows from leaving out a key that was already reported.
    echo: bool,
}

impl Fault {
    fn or_at(mut self, mark: Mark) -> Self {
        self.mark.get_or_insert(mark);
        self
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self {
            problem: Box::new(problem),
            mark: None,
            echo: false,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.problem.fmt(f)
    }
}

impl std::error::Error for Fault {}

impl de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        match message.rsplit_once(HINT) {
            Some((message, hint)) => Problem::new(message).hint(hint).into(),
            None => Problem::new(message).into(),
        }
    }

    fn missing_field(field: &'static str) -> Self {
        Problem::new(format!("the key `{field}` is missing"))
            .hint("add it")
            .into()
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    node: &'a Node,
    /// The nearest key above the node.
    key: &'a str,
    mark: Mark,
    file: &'a File<'a>,
}

impl<'a> Reader<'a> {
    fn wrong(&self, wanted: &str, hint: &str) -> Fault {
        let found = match &self.node.kind {
            Kind::Null => "nothing".into(),
            Kind::Scalar { text, .. } => format!("`{}`", clip(text, 60)),
            Kind::List(_) => "a list".into(),
            Kind::Map(_) => "a map".into(),
        };
        let what = if self.key.is_empty() {
            "the file".into()
        } else {
            format!("`{}`", self.key)
        };
        Problem::new(format!("{what} must be {wanted}, not {found}"))
            .hint(hint)
            .into()
    }

    fn text(&self) -> Option<&'a str> {
        if let Kind::Scalar { text, .. } = &self.node.kind {
            Some(text)
        } else {
            None
        }
    }

    fn map<'de, V: Visitor<'de>>(
        self,
        fields: Option<&'a [&'a str]>,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        let entries = match &self.node.kind {
            Kind::Map(entries) => entries.as_slice(),
            Kind::Null => &[],
            _ => {
                return Err(self.wrong(
                    "a map",
                    "write `key: value` lines, with a space after the colon",
                ));
            }
        };
        visitor
            .visit_map(Entries {
                parent: self,
                entries: entries.iter(),
                fields,
                value: None,
            })
            .map_err(|mut fault| {
                fault.echo |= fault.mark.is_none()
                    && entries
                        .iter()
                        .any(|entry| self.file.left_out.contains(&entry.mark));
                fault
            })
    }
}

macro_rules! whole_numbers {
    ($($method:ident $type:ty)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            let number = self.text().and_then(|text| text.trim().parse::<$type>().ok());
            visitor.visit_i64(number.and_then(|number| i64::try_from(i128::from(number)).ok()).ok_or_else(|| {
                self.wrong("a whole number", &format!("write one from {} up, such as 3", <$type>::MIN))
            })?)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.node.kind {
            Kind::Null => visitor.visit_unit(),
            Kind::List(_) => self.deserialize_seq(visitor),
            Kind::Map(_) => self.map(None, visitor),
            Kind::Scalar { text, quoted } => {
                match serde_json::from_str(text).ok().filter(|_| !quoted) {
                    Some(value @ (serde_json::Value::Bool(_) | serde_json::Value::Number(_))) => {
                        value.deserialize_any(visitor).map_err(de::Error::custom)
                    }
                    _ => visitor.visit_str(text),
                }
            }
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let value = self.text().and_then(super::parse_bool);
        visitor.visit_bool(
            value.ok_or_else(|| self.wrong("true or false", "write `true` or `false`"))?,
        )
    }

    whole_numbers!(deserialize_i32 i32 deserialize_u32 u32 deserialize_u64 u64);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_str(
            self.text().ok_or_else(|| {
                self.wrong("text", "write one value, in quotes if it has symbols")
            })?,
        )
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if matches!(self.node.kind, Kind::Null) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &str,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match name {
            WITH_PLACE => visitor.visit_seq(Placed {
                reader: self,
                part: 0,
            }),
            super::TEXT_OR_LIST => match self.text() {
                Some(text) => visitor.visit_str(text),
                None => self.deserialize_seq(visitor),
            },
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match &self.node.kind {
            Kind::List(items) => visitor.visit_seq(Items {
                parent: self,
                items: items.iter(),
            }),
            Kind::Null => visitor.visit_seq(SeqDeserializer::new(std::iter::empty::<()>())),
            _ => Err(self.wrong("a list", "write `[a, b]`, or one `- item` a line")),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.map(None, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        fields: &'static [&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.map(Some(fields), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &'static [&str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        if let Kind::Map(entries) = &self.node.kind {
            let entries = Entries {
                parent: self,
                entries: entries.iter(),
                fields: None,
                value: None,
            };
            return visitor.visit_enum(de::value::MapAccessDeserializer::new(entries));
        }
        let text = self.text().ok_or_else(|| {
            self.wrong("a word", &format!("choose from: {}", variants.join(", ")))
        })?;
        match variants
            .iter()
            .find(|variant| variant.eq_ignore_ascii_case(text.trim()))
        {
            Some(variant) => visitor.visit_enum(variant.into_deserializer()),
            None => Err(Problem::unknown(&format!("`{}` value", self.key), text, variants).into()),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i64 u8 u16 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct identifier
    }
}

struct Entries<'a> {
    parent: Reader<'a>,
    entries: std::slice::Iter<'a, Entry>,
    fields: Option<&'a [&'a str]>,
    value: Option<Reader<'a>>,
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Fault> {
        let file = self.parent.file;
        // `x-` keys exist to hold anchors.
        let skipped = |entry: &Entry| {
            file.left_out.contains(&entry.mark)
                || (self.fields.is_some() && entry.key.starts_with("x-"))
        };
        let Some(entry) = self.entries.find(|entry| !skipped(entry)) else {
            return Ok(None);
        };
        self.value = Some(Reader {
            node: &entry.value,
            key: &entry.key,
            mark: entry.mark,
            file,
        });
        let key = seed.deserialize(IntoDeserializer::<Fault>::into_deserializer(
            entry.key.as_str(),
        ));
        let Some(fields) = self
            .fields
            .filter(|fields| !fields.contains(&entry.key.as_str()))
        else {
            return key.map(Some).map_err(|fault| fault.or_at(entry.mark));
        };
        let unknown = || {
            Problem::unknown(
                if self.parent.key == "params" {
                    "param"
                } else {
                    "key"
                },
                &entry.key,
                fields,
            )
        };
        // A struct that denies unknown fields makes this an error; any other ignores the key.
        let key = key.map_err(|_| Fault::from(unknown()).or_at(entry.mark))?;
        let mut warnings = file.warnings.borrow_mut();
        if warnings.len() < PROBLEM_LIMIT {
            let problem = unknown().at(&file.place(entry.mark));
            warnings.push(Problem {
                message: problem.message + " has no effect",
                ..problem
            });
        }
        Ok(Some(key))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Fault> {
        let value = self
            .value
            .take()
            .ok_or_else(|| Fault::from(Problem::new("a value has no key")))?;
        seed.deserialize(value)
            .map_err(|fault| fault.or_at(value.mark))
    }
}

struct Items<'a> {
    parent: Reader<'a>,
    items: std::slice::Iter<'a, std::rc::Rc<Node>>,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Fault> {
        let Some(node) = self
            .items
            .find(|node| !self.parent.file.left_out.contains(&node.mark))
        else {
            return Ok(None);
        };
        seed.deserialize(Reader {
            node,
            mark: node.mark,
            ..self.parent
        })
        .map(Some)
        .map_err(|fault| fault.or_at(node.mark))
    }
}

/// The file, the line, the column and then the value.
struct Placed<'a> {
    reader: Reader<'a>,
    part: u8,
}

impl<'de> SeqAccess<'de> for Placed<'_> {
    type Error = Fault;

    fn next_element_seed<T: DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Fault> {
        self.part += 1;
        match self.part {
            1 => seed.deserialize(self.reader.file.path.to_string_lossy().into_deserializer()),
            2 => seed.deserialize(self.reader.mark.0.into_deserializer()),
            3 => seed.deserialize(self.reader.mark.1.into_deserializer()),
            _ => seed.deserialize(self.reader),
        }
        .map(Some)
    }
}
