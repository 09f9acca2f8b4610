//! The items of a turn, and how those that are tool calls are shown.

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
    pub changes: Option<Raw>,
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
    /// Codex echoes the prompt before it has reached the model, so the echo shows no progress.
    pub fn is_prompt_echo(&self) -> bool {
        matches!(self.r#type.as_str(), "userMessage" | "hookPrompt")
    }

    pub fn is_tool_call(&self) -> bool {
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
    pub fn show_tool_use(&mut self, out: &mut Output) {
        let name = self.take_tool_name();
        let input = self.take_tool_input();
        out.tool_use(&self.id, name, input);
    }

    pub fn show_tool_result(self, out: &mut Output) {
        let status = self.status.unwrap_or_default();
        let exited_badly = self.exit_code.is_some_and(|code| code != 0);
        let failed = status == "failed" || status == "declined" || exited_badly;

        let output = if let Some(error) = self.error {
            mcp_error_text(&error)
        } else if let Some(result) = self.result {
            mcp_result_text(&result)
        } else if let Some(output) = self.aggregated_output {
            output
        } else if failed {
            status
        } else {
            String::new()
        };
        out.tool_result(self.id, output, failed);
    }

    fn take_tool_name(&mut self) -> String {
        let tool = self.tool.take().unwrap_or_default();
        match self.r#type.as_str() {
            "commandExecution" => "exec_command".into(),
            "fileChange" => "apply_patch".into(),
            "webSearch" => "web_search".into(),
            "collabAgentToolCall" => tool,
            _ => match &self.server {
                Some(server) => format!("mcp__{server}__{tool}"),
                None => tool,
            },
        }
    }

    /// The call's input, as JSON text.
    fn take_tool_input(&mut self) -> String {
        match self.r#type.as_str() {
            "commandExecution" => json!({"command": self.command}).to_string(),
            "fileChange" => {
                let changes = match &self.changes {
                    Some(changes) => changes.get(),
                    None => "[]",
                };
                format!(r#"{{"changes":{changes}}}"#)
            }
            "webSearch" => json!({"query": self.query}).to_string(),
            "collabAgentToolCall" => json!({"prompt": self.prompt}).to_string(),
            _ => json::input(self.arguments.take()),
        }
    }
}

fn mcp_error_text(error: &Raw) -> String {
    match json::from_raw(error) {
        Some(McpError { message }) => message,
        None => json::text(error),
    }
}

/// The result's text blocks, or the whole result if it has none.
fn mcp_result_text(result: &Raw) -> String {
    let Some(McpResult { content }) = json::from_raw(result) else {
        return json::text(result);
    };

    let texts: Vec<String> = content.into_iter().filter_map(|block| block.text).collect();
    if texts.is_empty() {
        return json::text(result);
    }
    texts.join("\n")
}
