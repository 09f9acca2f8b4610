//! Writing the values that `codex -c KEY=VALUE` takes.

use paseka_adapter::json;
use serde_json::Value;

/// An inline TOML value. It is spelt as in JSON, except for tables and the DEL character.
pub fn inline(value: &Value) -> String {
    let Value::Object(table) = value else {
        return json::to_string(value).replace('\x7f', "\\u007f");
    };

    let mut entries = Vec::new();
    for (key, value) in table {
        let quoted_key = inline(&Value::from(key.as_str()));
        entries.push(format!("{quoted_key}={}", inline(value)));
    }
    format!("{{{}}}", entries.join(","))
}
