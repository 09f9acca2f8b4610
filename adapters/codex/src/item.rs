//! The items of a turn that are tool calls.

use paseka_adapter::Output;
use paseka_adapter::json::{self, Raw};
use serde::Deserialize;
use serde_json::json;

/// The fields of every kind of item that is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Item {
    pub r#type: String,
    pub id: String,
    pub text: Option<String>,
    pub phase: Option<String>,
    #[serde(deserialize_with = "json::lenient")]
    pub summary: Vec<String>,
    status: Option<String>,
    command: Option<String>,
    aggregated_output: Option<String>,
    exit_code: Option<i64>,
    changes: Option<Raw>,
    server: Option<String>,
    tool: Option<String>,
    arguments: Option<Raw>,
    query: Option<String>,
    prompt: Option<String>,
    result: Option<Raw>,
    error: Option<Raw>,
}

#[derive(Deserialize)]
struct McpResult {
    content: Vec<McpBlock>,
}

#[derive(Deserialize)]
struct McpBlock {
    text: Option<String>,
}

#[derive(Deserialize)]
struct McpError {
    message: String,
}

impl Item {
    pub fn is_tool(&self) -> bool {
        matches!(
            self.r#type.as_str(),
            "commandExecution"
                | "fileChange"
                | "mcpToolCall"
                | "dynamicToolCall"
                | "collabAgentToolCall"
                | "webSearch"
        )
    }

    /// Shows the call, under the name that the model knows the tool by.
    pub fn show_use(&mut self, out: &mut Output) {
        let tool = self.tool.take().unwrap_or_default();
        let (tool, input) = match self.r#type.as_str() {
            "commandExecution" => (
                "exec_command".into(),
                json!({"command": self.command}).to_string(),
            ),
            "fileChange" => {
                let changes = self
                    .changes
                    .as_deref()
                    .map_or("[]", |changes| changes.get());
                ("apply_patch".into(), format!(r#"{{"changes":{changes}}}"#))
            }
            "webSearch" => (
                "web_search".into(),
                json!({"query": self.query}).to_string(),
            ),
            "collabAgentToolCall" => (tool, json!({"prompt": self.prompt}).to_string()),
            _ => match &self.server {
                Some(server) => (
                    format!("mcp__{server}__{tool}"),
                    json::input(self.arguments.take()),
                ),
                None => (tool, json::input(self.arguments.take())),
            },
        };
        out.tool_use(&self.id, tool, input);
    }

    pub fn show_result(self, out: &mut Output) {
        let status = self.status.unwrap_or_default();
        let failed = matches!(status.as_str(), "failed" | "declined")
            || self.exit_code.is_some_and(|code| code != 0);
        let output = match (self.error, self.result) {
            (Some(error), _) => json::from_raw(&error)
                .map_or_else(|| json::text(&error), |McpError { message }| message),
            (None, Some(result)) => mcp_text(&result),
            (None, None) if failed => self.aggregated_output.unwrap_or(status),
            (None, None) => self.aggregated_output.unwrap_or_default(),
        };
        out.tool_result(self.id, output, failed);
    }
}

fn mcp_text(result: &Raw) -> String {
    let blocks = json::from_raw(result)
        .map(|McpResult { content }| content)
        .unwrap_or_default();
    let texts: Vec<String> = blocks.into_iter().filter_map(|block| block.text).collect();
    if texts.is_empty() {
        json::text(result)
    } else {
        texts.join("\n")
    }
}
