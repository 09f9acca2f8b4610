//! Passing the blocks of a message on to the host.

use paseka_adapter::{Output, json};

use crate::event::{Block, BlockKind, Message};
use crate::warnings::Warnings;

/// How the message starts with which the agent asks the model to go on after a cut-off answer.
const OUTPUT_LIMIT_MESSAGE: &str = "Output token limit hit";

pub fn assistant_block(block: Block, out: &mut Output) {
    match block.kind {
        BlockKind::Text => out.paragraph(block.text.unwrap_or_default()),
        BlockKind::Thinking => {
            let thinking = block.thinking.or(block.text);
            out.thinking(thinking.unwrap_or_default());
        }
        BlockKind::RedactedThinking => out.progress(),
        BlockKind::ToolUse => {
            let call_id = block.id.unwrap_or_default();
            let tool = block.name.unwrap_or_default();
            out.tool_use(call_id, tool, json::input(block.input));
        }
        BlockKind::ToolResult | BlockKind::Other => {}
    }
}

/// A `user` line holds what the agent tells the model: mostly the results of tools.
pub fn user_message(message: Message, warnings: &Warnings, out: &mut Output) {
    for block in message.content {
        if block.kind == BlockKind::ToolResult
            && let Some(call_id) = block.tool_use_id
        {
            let is_error = block.is_error.unwrap_or(false);
            out.tool_result(call_id, block.content.text, is_error);
        } else if let Some(text) = block.text
            && text.starts_with(OUTPUT_LIMIT_MESSAGE)
        {
            warnings.output_limit_reached(out);
        }
    }
}
