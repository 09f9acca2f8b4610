//! What the stand-in agents print, in Claude's format.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

pub const RESULT_LINE: &str =
    r#"{"type":"result","subtype":"success","is_error":false,"result":"Done.","session_id":"s"}"#;
pub const TEXT_LINE: &str =
    r#"{"type":"assistant","message":{"content":[{"type":"text","text":"Working."}]}}"#;
pub const SENTENCE: &str =
    "The handler reads the \"session\" cookie, and returns 401 when it is missing.\n";

pub const STREAM_MEGABYTES: usize = 100;
const STREAM_BYTES: usize = STREAM_MEGABYTES * 1_000_000;
const SENTENCES_IN_TEXT: usize = 3;
/// About 2 KB.
const SENTENCES_IN_TOOL_RESULT: usize = 25;
const SESSION_ID: &str = "c545966e-1747-4060-8e9b-54654af434d4";

pub fn write_stream(path: &Path) -> Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    let mut bytes_written = 0;
    let mut step = 0;
    while bytes_written < STREAM_BYTES {
        for line in lines_of_step(step) {
            writeln!(file, "{line}")?;
            bytes_written += line.len() + 1;
        }
        step += 1;
    }
    file.flush()?;
    Ok(())
}

/// A text, a tool call, and its result.
fn lines_of_step(step: usize) -> [String; 3] {
    let call_id = format!("toolu_{step:020}");
    let text = json!({
        "type": "text",
        "text": SENTENCE.repeat(SENTENCES_IN_TEXT),
    });
    let tool_call = json!({
        "type": "tool_use",
        "id": call_id,
        "name": "Read",
        "input": {"file_path": format!("/colony/src/file{step}.rs")},
    });
    let tool_result = json!({
        "type": "tool_result",
        "tool_use_id": call_id,
        "content": SENTENCE.repeat(SENTENCES_IN_TOOL_RESULT),
    });
    [
        assistant_line(step, &text),
        assistant_line(step, &tool_call),
        user_line(&tool_result),
    ]
}

fn assistant_line(step: usize, block: &Value) -> String {
    let message = json!({
        "id": format!("msg_{step:020}"),
        "role": "assistant",
        "model": "model-1",
        "content": [block],
        "usage": {"input_tokens": 101, "cache_read_input_tokens": 1003, "output_tokens": 1},
    });
    line("assistant", &message)
}

fn user_line(block: &Value) -> String {
    let message = json!({"role": "user", "content": [block]});
    line("user", &message)
}

fn line(kind: &str, message: &Value) -> String {
    format!(
        r#"{{"type":"{kind}","message":{message},"parent_tool_use_id":null,"session_id":"{SESSION_ID}"}}"#
    )
}
