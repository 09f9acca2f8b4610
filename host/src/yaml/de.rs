//! A serde deserializer over the tree: lenient about spelling, strict about meaning.

use std::cell::RefCell;
use std::path::Path;

use serde::de::value::SeqDeserializer;
use serde::de::{
    self, DeserializeOwned, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor,
};
use serde_json::Value;

use super::declared::WITH_PLACE;
use super::fault::{self, Fault};
use super::tree::{Entry, Kind, Mark, Node};
use crate::base::problem::{Findings, Problem};
use crate::base::text::clip;

/// The most errors, and the most warnings, reported for one file.
const PROBLEM_LIMIT: usize = 20;

/// Serde stops at the first error, so each one is noted, its key is left out, and reading starts again.
pub fn read<T: DeserializeOwned>(root: &Node, path: &Path, findings: &mut Findings) -> Option<T> {
    let mut file = File {
        path,
        left_out: Vec::new(),
        warnings: RefCell::default(),
    };
    while file.left_out.len() < PROBLEM_LIMIT {
        file.warnings.get_mut().clear();
        let reader = Reader {
            node: root,
            key: "",
            mark: root.mark,
            file: &file,
        };
        let fault = match T::deserialize(reader) {
            Ok(value) => {
                findings.warnings.extend(file.warnings.take());
                return Some(value);
            }
            Err(fault) => fault,
        };

        let mark = fault.mark.unwrap_or(root.mark);
        if !fault.echo {
            findings.error(fault.problem.at(&mark.in_file(path)));
        }
        if fault.mark.is_none() || file.is_left_out(mark) {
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
    fn is_left_out(&self, mark: Mark) -> bool {
        self.left_out.contains(&mark)
    }

    fn warn(&self, problem: Problem, mark: Mark) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < PROBLEM_LIMIT {
            warnings.push(problem.at(&mark.in_file(self.path)));
        }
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

    fn entries(self, entries: &'a [Entry], fields: Option<&'a [&'a str]>) -> Entries<'a> {
        Entries {
            parent: self,
            entries: entries.iter(),
            fields,
            value: None,
        }
    }

    fn whole_number<T: std::str::FromStr + Into<i128>>(&self) -> Option<i64> {
        let number: T = self.text()?.trim().parse().ok()?;
        i64::try_from(number.into()).ok()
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
        let mut fault = match visitor.visit_map(self.entries(entries, fields)) {
            Ok(value) => return Ok(value),
            Err(fault) => fault,
        };
        let is_about_the_map = fault.mark.is_none();
        let lacks_a_key = entries
            .iter()
            .any(|entry| self.file.is_left_out(entry.mark));
        if is_about_the_map && lacks_a_key {
            fault.echo = true;
        }
        Err(fault)
    }
}

macro_rules! whole_numbers {
    ($($method:ident $type:ty)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            let Some(number) = self.whole_number::<$type>() else {
                let hint = format!("write one from {} up, such as 3", <$type>::MIN);
                return Err(self.wrong("a whole number", &hint));
            };
            visitor.visit_i64(number)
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
            Kind::Scalar { text, quoted: true } => visitor.visit_str(text),
            Kind::Scalar {
                text,
                quoted: false,
            } => match serde_json::from_str(text) {
                Ok(value @ (Value::Bool(_) | Value::Number(_))) => {
                    value.deserialize_any(visitor).map_err(de::Error::custom)
                }
                _ => visitor.visit_str(text),
            },
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.text().and_then(super::parse_bool) {
            Some(value) => visitor.visit_bool(value),
            None => Err(self.wrong("true or false", "write `true` or `false`")),
        }
    }

    whole_numbers!(deserialize_i32 i32 deserialize_u32 u32 deserialize_u64 u64);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if let Some(text) = self.text() {
            return visitor.visit_str(text);
        }
        let hint = match self.node.kind {
            Kind::Map(_) => {
                "put the value in quotes; without them, YAML reads a map at `{`, at `: ` and at a last `:`"
            }
            _ => "write one value, in quotes if it has symbols",
        };
        Err(self.wrong("text", hint))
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
            super::MAP_OR_OTHER if matches!(self.node.kind, Kind::Map(_)) => {
                self.map(None, visitor)
            }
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
            let entries = self.entries(entries, None);
            return visitor.visit_enum(de::value::MapAccessDeserializer::new(entries));
        }
        let Some(text) = self.text() else {
            let hint = format!("choose from: {}", variants.join(", "));
            return Err(self.wrong("a word", &hint));
        };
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

impl<'a> Entries<'a> {
    fn next_entry(&mut self) -> Option<&'a Entry> {
        let is_struct = self.fields.is_some();
        self.entries.find(|entry| {
            let holds_anchors = is_struct && entry.key.starts_with("x-");
            !holds_anchors && !self.parent.file.is_left_out(entry.mark)
        })
    }

    /// What is wrong with a key that the struct does not have.
    fn unknown_key(&self, key: &str) -> Option<Problem> {
        let fields = self.fields?;
        if fields.contains(&key) {
            return None;
        }
        Some(fault::unknown_key(self.parent.key, key, fields))
    }
}

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Fault;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Fault> {
        let Some(entry) = self.next_entry() else {
            return Ok(None);
        };
        let file = self.parent.file;
        self.value = Some(Reader {
            node: &entry.value,
            key: &entry.key,
            mark: entry.mark,
            file,
        });
        let key = seed.deserialize(IntoDeserializer::<Fault>::into_deserializer(
            entry.key.as_str(),
        ));

        // A struct that denies unknown fields makes such a key an error. Any other ignores it.
        match (key, self.unknown_key(&entry.key)) {
            (Ok(key), None) => Ok(Some(key)),
            (Ok(key), Some(unknown)) => {
                file.warn(unknown.followed_by(" has no effect"), entry.mark);
                Ok(Some(key))
            }
            (Err(fault), None) => Err(fault.or_at(entry.mark)),
            (Err(_), Some(unknown)) => Err(Fault::from(unknown).or_at(entry.mark)),
        }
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
        let file = self.parent.file;
        let Some(node) = self.items.find(|node| !file.is_left_out(node.mark)) else {
            return Ok(None);
        };
        let reader = Reader {
            node,
            mark: node.mark,
            ..self.parent
        };
        match seed.deserialize(reader) {
            Ok(item) => Ok(Some(item)),
            Err(fault) => Err(fault.or_at(node.mark)),
        }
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
        let Reader { file, mark, .. } = self.reader;
        let element = match self.part {
            1 => seed.deserialize(file.path.to_string_lossy().into_deserializer()),
            2 => seed.deserialize(mark.line.into_deserializer()),
            3 => seed.deserialize(mark.column.into_deserializer()),
            _ => seed.deserialize(self.reader),
        };
        element.map(Some)
    }
}
