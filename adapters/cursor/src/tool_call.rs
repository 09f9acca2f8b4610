//! The `tool_call` field of a line, whose keys name the tool and say how the call ended.

use std::collections::BTreeMap;
use std::fmt;

use paseka_adapter::json::Raw;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

const SUCCESS: &str = "success";

/// A call, which comes as `{"readToolCall": {...}}` or as `{"function": {"name": ...}}`.
#[derive(Default)]
pub struct ToolCall {
    pub name: String,
    pub args: Option<Raw>,
    /// It is `None` until the call has ended, and for a result that does not say how.
    pub ending: Option<CallEnding>,
    /// Its command goes on after this result.
    pub is_background: bool,
}

/// How a call ended.
pub struct CallEnding {
    /// `success`, `rejected`, `error` and so on.
    kind: String,
    pub detail: Raw,
}

impl CallEnding {
    pub fn is_error(&self) -> bool {
        self.kind != SUCCESS
    }

    pub fn is_denial(&self) -> bool {
        matches!(
            self.kind.as_str(),
            "rejected" | "permissionDenied" | "writePermissionDenied"
        )
    }

    /// Picks the field of a `result` that says how the call ended. Beside it may be others, such
    /// as `isBackground`, but only an ending holds an object or a string.
    fn from_result(mut fields: BTreeMap<String, Raw>) -> Option<Self> {
        if let Some((kind, detail)) = fields.remove_entry(SUCCESS) {
            return Some(Self { kind, detail });
        }

        for (kind, detail) in fields {
            let is_object_or_string = detail.get().starts_with(['{', '"']);
            if is_object_or_string {
                return Some(Self { kind, detail });
            }
        }
        None
    }
}

/// What is under the key that names the tool.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CallBody {
    /// Only a `function` call has its name here.
    name: String,
    #[serde(alias = "arguments")]
    args: Option<Raw>,
    result: Option<BTreeMap<String, Raw>>,
}

impl From<CallBody> for ToolCall {
    fn from(body: CallBody) -> Self {
        let background = body
            .result
            .as_ref()
            .and_then(|result| result.get("isBackground"));
        Self {
            is_background: background.is_some_and(|value| value.get() == "true"),
            name: body.name,
            args: body.args,
            ending: body.result.and_then(CallEnding::from_result),
        }
    }
}

impl<'de> Deserialize<'de> for ToolCall {
    fn deserialize<D: Deserializer<'de>>(field: D) -> Result<Self, D::Error> {
        field.deserialize_map(ToolCallVisitor)
    }
}

struct ToolCallVisitor;

impl<'de> Visitor<'de> for ToolCallVisitor {
    type Value = ToolCall;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a tool call")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<ToolCall, M::Error> {
        let mut body = CallBody::default();
        while let Some(key) = map.next_key::<String>()? {
            if let Some(tool) = key.strip_suffix("ToolCall") {
                body = map.next_value()?;
                body.name = tool.into();
            } else if key == "function" {
                body = map.next_value()?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(body.into())
    }
}
