//! The events that only become messages.

use paseka_adapter::{Output, json};

use crate::event::{self, Block, Event, name_rate_limit};

pub fn blocks(blocks: Vec<Block>, out: &mut Output) {
    for block in blocks {
        out.thinking(block.thinking.unwrap_or_default());
        out.paragraph(block.text.unwrap_or_default());
    }
}

pub fn tool_use(event: Event, out: &mut Output) {
    let Some(call_id) = event.tool_call_id else {
        return;
    };
    let tool = event.tool_name.unwrap_or_default();
    out.tool_use(call_id, tool, json::input(event.args));
}

pub fn tool_result(event: Event, out: &mut Output) {
    let Some(call_id) = event.tool_call_id else {
        return;
    };
    let output = match &event.result {
        Some(result) => event::tool_output(result),
        None => String::new(),
    };
    let failed = event.is_error == Some(true);

    let tool = event.tool_name.unwrap_or_default();
    if failed && output.contains("requires approval") {
        out.warn(format!(
            "the tool `{tool}` was refused: it needs an approval"
        ));
    } else if failed && output.starts_with(&format!("Tool \"{tool}\" is blocked by")) {
        out.warn(format!("the tool `{tool}` was denied by a permission rule"));
    }
    out.tool_result(call_id, output, failed);
}

pub fn retry(event: Event, out: &mut Output) {
    // Without words of its own, the notice would only hide those of the failed reply.
    if let Some(error) = event.error_message {
        out.log("warn", format!("retrying: {}", name_rate_limit(&error)));
    }
}

pub fn notice(event: Event, out: &mut Output) {
    let Some(message) = event.message else {
        return;
    };
    let level = match event.level.as_str() {
        "error" => "error",
        "warning" => "warn",
        _ => "info",
    };
    out.log(level, json::text(&message));
}
