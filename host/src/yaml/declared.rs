//! Field types for the structs that files are read into.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{Error, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::fault::raise;
use crate::base::problem::Place;
use crate::base::{duration, text};

/// The newtype name on which the deserializer gives a place before the value.
pub(super) const WITH_PLACE: &str = "$declared";

/// A value, and the place of the key that set it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declared<T> {
    pub value: T,
    pub at: Place,
}

impl<T> Declared<T> {
    /// Another value from the same place.
    pub fn with<U>(&self, value: U) -> Declared<U> {
        Declared {
            value,
            at: self.at.clone(),
        }
    }
}

/// The trimmed text of a key, unless it is blank or left out.
pub fn non_blank(key: &Option<Declared<String>>) -> Option<Declared<String>> {
    let key = key.as_ref()?;
    let trimmed = text::non_blank(&key.value)?;
    Some(key.with(trimmed.to_owned()))
}

/// Where a key is declared, if it is.
pub fn place_of<T>(key: &Option<Declared<T>>) -> Option<&Place> {
    key.as_ref().map(|key| &key.at)
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Declared<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct WithPlace<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for WithPlace<T> {
            type Value = Declared<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a place and a value")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Self::Value, A::Error> {
                let missing = || A::Error::custom("no place was given");
                let file: String = parts.next_element()?.ok_or_else(missing)?;
                let line = parts.next_element()?.ok_or_else(missing)?;
                let column = parts.next_element()?.ok_or_else(missing)?;
                Ok(Declared {
                    at: Place::new(file, line, column),
                    value: parts.next_element()?.ok_or_else(missing)?,
                })
            }
        }

        deserializer.deserialize_newtype_struct(WITH_PLACE, WithPlace(PhantomData))
    }
}

impl<T: JsonSchema> JsonSchema for Declared<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// Any value, for a key that loads and has no effect.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[schemars(inline)]
#[serde(transparent)]
pub struct Ignored(#[schemars(with = "serde_json::Value")] IgnoredAny);

/// A positive duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        duration::parse(&text).map(Self).map_err(raise)
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Duration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "pattern": "^([0-9.]+(ns|us|µs|ms|s|m|h))+$", "examples": ["45s", "1h30m"]})
    }
}
