//! What agy leaves on disk.
//!
//! agy exits 0 on some failures that only its log names. It may also print no answer, which is then
//! only in its transcript.

use paseka_adapter::{Request, json};
use serde::Deserialize;

/// Where the conversations are, from the home folder.
pub const CONVERSATIONS_DIR: &str = ".gemini/antigravity-cli/brain";

const UUID_LENGTH: usize = 36;
const UUID_GROUP_LENGTHS: [usize; 5] = [8, 4, 4, 4, 12];

pub fn log_path(request: &Request) -> String {
    format!("{}/agy.log", request.private_dir)
}

#[derive(Default)]
pub struct Log {
    pub conversation_id: Option<String>,
    pub failure: Option<String>,
    data_dir: Option<String>,
}

impl Log {
    pub fn parse(log: &str) -> Self {
        let data_dir = last_text_after(log, "CLI app data directory:");
        Self {
            conversation_id: last_conversation_id(log).map(String::from),
            failure: last_failure(log),
            data_dir: data_dir.map(|dir| dir.trim().into()),
        }
    }

    /// The conversation's transcript, if it is where this adapter may read.
    pub fn transcript_path(&self, home: &str) -> Option<String> {
        let id = self.conversation_id.as_deref()?;
        let readable_dir = format!("{home}/{CONVERSATIONS_DIR}");
        if let Some(data_dir) = &self.data_dir
            && format!("{data_dir}/brain") != readable_dir
        {
            return None;
        }
        Some(format!(
            "{readable_dir}/{id}/.system_generated/logs/transcript.jsonl"
        ))
    }
}

fn last_conversation_id(log: &str) -> Option<&str> {
    for line in log.lines().rev() {
        if let Some((_, rest)) = line.split_once("conversation=")
            && let Some(id) = rest.get(..UUID_LENGTH)
            && is_uuid(id)
        {
            return Some(id);
        }
    }
    None
}

fn last_failure(log: &str) -> Option<String> {
    if let Some(details) = last_text_after(log, "Print mode: timed out") {
        return Some(format!("agy timed out{details}"));
    }
    let error = last_text_after(log, "agent executor error:")?;
    Some(error.trim().into())
}

/// What follows `marker` on the last line that has it.
fn last_text_after<'a>(log: &'a str, marker: &str) -> Option<&'a str> {
    let (_, rest) = log.lines().rev().find_map(|line| line.split_once(marker))?;
    Some(rest)
}

fn is_uuid(text: &str) -> bool {
    let has_uuid_groups = text.split('-').map(str::len).eq(UUID_GROUP_LENGTHS);
    has_uuid_groups && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

#[derive(Deserialize)]
struct TranscriptRecord {
    #[serde(rename = "type")]
    kind: String,
    source: Option<String>,
    status: Option<String>,
    content: Option<String>,
}

impl TranscriptRecord {
    fn is_finished_model_response(&self) -> bool {
        self.kind == "PLANNER_RESPONSE"
            && self.source.as_deref() == Some("MODEL")
            && self.status.as_deref() == Some("DONE")
    }
}

/// The model's last response in the latest turn of a transcript.
pub fn last_answer(transcript: &str) -> Option<String> {
    for line in transcript.lines().rev() {
        let Some(record) = json::parse::<TranscriptRecord>(line) else {
            continue;
        };
        // The records before this one are the earlier turns of a resumed conversation.
        if record.kind == "USER_INPUT" {
            break;
        }
        if record.is_finished_model_response()
            && let Some(content) = record.content
            && !content.trim().is_empty()
        {
            return Some(content);
        }
    }
    None
}
