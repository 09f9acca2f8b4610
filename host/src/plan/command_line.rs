//! Filling in the variables of a bee's `command` and `post_exec`.

use super::merge::environment::Environment;
use super::merge::{expand, legacy};
use crate::adapter::contract;
use crate::base::text;
use crate::secret::Secrets;
use crate::store::RunDir;
use crate::store::documents::RequestFile;

/// How much of a summary goes into `$RESULT`. Linux refuses one argument over 128 KiB.
const RESULT_LIMIT: usize = 100 << 10;

/// Where the values come from.
pub struct Values<'a> {
    pub request: &'a contract::Request,
    pub record: &'a RequestFile,
    pub environment: &'a Environment,
    pub secrets: &'a Secrets,
}

/// A bee's own command with its variables filled in, then the extra arguments as they are.
pub fn own_command(words: &[String], values: &Values<'_>, joins_prompts: bool) -> Vec<String> {
    let request = values.request;
    let lookup = |name: &str| match name {
        "PROMPT" if joins_prompts => {
            let mut parts = vec![request.system_prompt.as_str(), &request.prompt];
            parts.retain(|part| !part.is_empty());
            Some(values.unmasked(&parts.join("\n")))
        }
        "SYSTEM_PROMPT" => Some(values.unmasked(&request.system_prompt)),
        "SYSTEM_FILE" => Some(request.system_file.display().to_string()),
        _ => values.common(name),
    };
    let mut line: Vec<String> = words
        .iter()
        .map(|word| expand::word(word, lookup))
        .collect();
    line.extend(request.extra_args.iter().map(|arg| values.unmasked(arg)));
    line
}

pub fn post_exec(words: &[String], values: &Values<'_>, summary: &str) -> Vec<String> {
    let lookup = |name: &str| match name {
        "RESULT" => Some(text::clip(summary, RESULT_LIMIT).replace('\0', "")),
        "META" => Some(
            values
                .request
                .run_dir
                .join(RunDir::META)
                .display()
                .to_string(),
        ),
        _ => values.common(name),
    };
    words
        .iter()
        .map(|word| expand::word(word, lookup))
        .collect()
}

impl Values<'_> {
    fn unmasked(&self, text: &str) -> String {
        self.secrets.expand(text, false)
    }

    /// The variables that both commands have.
    fn common(&self, name: &str) -> Option<String> {
        let value = match name {
            "PROMPT" => self.unmasked(&self.request.prompt),
            "WORKSPACE" => self.request.workspace.display().to_string(),
            "COLONY_ROOT" => self.record.colony_root.display().to_string(),
            "RUN_DIR" => self.request.run_dir.display().to_string(),
            "RESULT_FILE" => self.record.result_path.display().to_string(),
            "TRACE_ID" => self.record.trace_id.clone(),
            "AGENT_ID" => self.record.agent_id.clone(),
            "TASK_ID" => self.record.task_id.clone(),
            // Each of these has a value in only one of the two commands, or is retired.
            "SYSTEM_PROMPT" | "SYSTEM_FILE" | "RESULT" | "META" | legacy::RETIRED_VARIABLE => {
                String::new()
            }
            _ => return self.environment.get(name),
        };
        Some(value)
    }
}
