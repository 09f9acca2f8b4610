//! What agy leaves on disk. It exits 0 on some failures that only its log names, and may print no answer.

use paseka_adapter::{Request, json};
use serde::Deserialize;

/// Where the conversations are, from the home folder.
pub const BRAIN: &str = ".gemini/antigravity-cli/brain";

pub fn log_path(request: &Request) -> String {
    format!("{}/agy.log", request.private_dir)
}

#[derive(Default)]
pub struct Log {
    pub conversation: Option<String>,
    pub failure: Option<String>,
    data_dir: Option<String>,
}

impl Log {
    pub fn parse(log: &str) -> Self {
        let after = |marker: &'static str| {
            log.lines()
                .rev()
                .filter_map(move |line| Some(line.split_once(marker)?.1))
        };
        let timeout = after("Print mode: timed out")
            .next()
            .map(|rest| format!("agy timed out{rest}"));
        Self {
            conversation: after("conversation=")
                .find_map(|rest| rest.get(..36).filter(|id| is_uuid(id)))
                .map(Into::into),
            failure: timeout.or_else(|| {
                after("agent executor error:")
                    .next()
                    .map(|rest| rest.trim().into())
            }),
            data_dir: after("CLI app data directory:")
                .next()
                .map(|rest| rest.trim().into()),
        }
    }

    /// The conversation's transcript, if it is where this adapter may read.
    pub fn transcript_path(&self, home: &str) -> Option<String> {
        let (brain, id) = (format!("{home}/{BRAIN}"), self.conversation.as_deref()?);
        let moved = self
            .data_dir
            .as_ref()
            .is_some_and(|dir| format!("{dir}/brain") != brain);
        (!moved).then(|| format!("{brain}/{id}/.system_generated/logs/transcript.jsonl"))
    }
}

/// The model's last words in the latest turn. Earlier turns of a resumed conversation are in the file too.
pub fn last_answer(transcript: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Record {
        r#type: String,
        source: Option<String>,
        status: Option<String>,
        content: Option<String>,
    }

    let records = transcript.lines().rev().filter_map(json::parse::<Record>);
    records
        .take_while(|record| record.r#type != "USER_INPUT")
        .filter(|record| record.r#type == "PLANNER_RESPONSE")
        .filter(|record| {
            record.source.as_deref() == Some("MODEL") && record.status.as_deref() == Some("DONE")
        })
        .find_map(|record| record.content.filter(|content| !content.trim().is_empty()))
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text
            .bytes()
            .all(|byte| byte == b'-' || byte.is_ascii_hexdigit())
}
