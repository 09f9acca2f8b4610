//! The parts of an export that a person asks for by name.

use std::collections::BTreeSet;
use std::path::Path;

use super::document::Block;
use super::table;
use crate::base::{duration, files, text};
use crate::config::skills::{self, Skill};
use crate::model::message::Message;
use crate::model::usage::dollars;
use crate::ops::traces::Shown;
use crate::plan::Colony;
use crate::secret::Secrets;
use crate::store::{RunDir, Summary, Tail};
use crate::yaml;

/// Of each file or transcript.
const TEXT_LIMIT: usize = 512 << 10;
const ELSEWHERE: &str = "It ran on another machine, and only an export made there has this.";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Extra {
    Usage,
    Durations,
    Artifacts,
    Patches,
    Transcript,
    Reasoning,
    AgentLogs,
    Skills,
    Config,
    Bees,
    Cues,
    Colony,
}

impl Extra {
    pub(super) fn blocks(self, colony: &Colony, shown: &Shown) -> Vec<Block> {
        let trace_id = &shown.row.trace_id;
        let of_each_run = |read: &dyn Fn(&RunDir) -> String| {
            let own = |run: &Summary| {
                let run_dir = colony.store.run(trace_id, &run.agent_id);
                let words = if run_dir.is_from_elsewhere() {
                    ELSEWHERE.into()
                } else {
                    read(&run_dir)
                };
                titled(format!("{} {}", run.bee, run.agent_id), &words)
            };
            shown.runs.iter().flat_map(own).collect()
        };
        let start_of = |run: &RunDir, name| {
            String::from_utf8_lossy(&run.bytes(name, TEXT_LIMIT as u64 + 1)).into_owned()
        };
        let dir = colony.config.dir();
        let (heading, mut blocks) = match self {
            Self::Usage => ("Usage", vec![usage(&shown.runs)]),
            Self::Durations => ("Durations", vec![durations(&shown.runs)]),
            Self::Artifacts => ("Artifacts", artifacts(colony, trace_id)),
            Self::Patches => ("Patches", of_each_run(&|run| start_of(run, RunDir::PATCH))),
            Self::Transcript => (
                "Transcripts",
                of_each_run(&|run| transcript(run, line_of_a_transcript)),
            ),
            Self::Reasoning => (
                "Reasoning",
                of_each_run(&|run| transcript(run, line_of_reasoning)),
            ),
            Self::AgentLogs => (
                "Agent logs",
                of_each_run(&|run| start_of(run, RunDir::STDOUT) + &start_of(run, RunDir::STDERR)),
            ),
            Self::Skills => ("Skills", skills(colony, trace_id)),
            Self::Config => (
                "Settings of each run",
                of_each_run(&|run| start_of(run, RunDir::PLAN)),
            ),
            Self::Bees => {
                let mut stems = BTreeSet::new();
                for run in &shown.runs {
                    let request = colony.store.run(trace_id, &run.agent_id).request();
                    stems.extend(request.map(|request| request.bee_stem().to_owned()));
                }
                ("Bees", yaml_files(&dir.join("bees"), stems))
            }
            Self::Cues => (
                "Cues",
                yaml_files(&dir.join("cues"), colony.config.cue_ids()),
            ),
            Self::Colony => ("Colony", yaml_files(&dir, ["colony".to_owned()])),
        };
        blocks.insert(0, Block::Heading(heading.into()));
        blocks
    }
}

fn titled(title: String, words: &str) -> Vec<Block> {
    if words.trim().is_empty() {
        return Vec::new();
    }
    vec![
        Block::Subheading(title),
        Block::Verbatim(text::clip(words, TEXT_LIMIT).into()),
    ]
}

fn usage(runs: &[Summary]) -> Block {
    let row = |run: &Summary| {
        let usage = &run.usage;
        let [input, output, read, written] = [
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
        ]
        .map(|count| count.to_string());
        let cost = dollars(usage.cost_usd_ticks) + if run.cost_unknown { " or more" } else { "" };
        [
            run.agent_id.clone(),
            run.model.clone().unwrap_or_default(),
            input,
            output,
            read,
            written,
            cost,
        ]
    };
    table(
        [
            "Run",
            "Model",
            "Input",
            "Output",
            "Cache read",
            "Cache write",
            "Cost",
        ],
        runs.iter().map(row),
    )
}

fn durations(runs: &[Summary]) -> Block {
    let row = |run: &Summary| {
        [
            run.agent_id.clone(),
            run.bee.clone(),
            duration::rounded(run.duration(jiff::Timestamp::now())),
        ]
    };
    table(["Run", "Bee", "Duration"], runs.iter().map(row))
}

fn artifacts(colony: &Colony, trace_id: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    if colony
        .store
        .folders(trace_id)
        .iter()
        .any(RunDir::is_from_elsewhere)
    {
        blocks.push(Block::Verbatim(
            "Some runs were on other machines, where artifacts over 512 KiB have stayed.".into(),
        ));
    }
    for name in colony.store.artifact_sizes(trace_id).into_keys() {
        let bytes = colony
            .store
            .read_artifact(trace_id, &name, TEXT_LIMIT as u64 + 1)
            .unwrap_or_default();
        let words = match files::decode(&bytes, Path::new(&name)) {
            _ if bytes.len() > TEXT_LIMIT => "It is over 512 KiB, and is left out.".into(),
            Ok(words) if !words.contains('\0') => words,
            _ => "It is not text, and is left out.".into(),
        };
        blocks.extend([Block::Subheading(name), Block::Verbatim(words)]);
    }
    blocks
}

fn transcript(run: &RunDir, line_of: fn(Message) -> Option<String>) -> String {
    let mut words = String::new();
    let mut messages = Tail::new(run, RunDir::MESSAGES, 0);
    while let Some(line) = messages.next_line().filter(|_| words.len() <= TEXT_LIMIT) {
        words.extend(serde_json::from_slice(line).ok().and_then(line_of));
    }
    words
}

fn line_of_a_transcript(message: Message) -> Option<String> {
    match message {
        Message::Text {
            content,
            new_paragraph: true,
        } => Some(format!("\n\n{content}")),
        Message::Text { content, .. } => Some(content),
        Message::ToolUse { tool, input, .. } => {
            Some(format!("\n[{tool}] {}\n", text::clip(&input, 2048)))
        }
        Message::ToolResult { output, .. } => Some(format!("{}\n", text::clip(&output, 2048))),
        Message::Error { content } => Some(format!("\n[error] {content}\n")),
        _ => None,
    }
}

fn line_of_reasoning(message: Message) -> Option<String> {
    match message {
        Message::Thinking { content } => Some(content),
        _ => None,
    }
}

fn skills(colony: &Colony, trace_id: &str) -> Vec<Block> {
    let shelf = colony.store.skills_dir(trace_id);
    let copies = skills::names(&shelf)
        .into_iter()
        .filter_map(|name| Skill::load(&shelf.join(name)).ok());
    copies
        .flat_map(|skill| {
            titled(
                skill.name,
                &format!("{}\n\n{}", skill.description, skill.body),
            )
        })
        .collect()
}

/// A token that someone has written into one of them is masked.
fn yaml_files(dir: &Path, stems: impl IntoIterator<Item = String>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for stem in stems {
        if let Ok(Some(path)) = yaml::find(dir, &stem)
            && let Ok(Some(content)) = files::read_text(&path)
        {
            let mut secrets = Secrets::beside(Vec::new());
            secrets.add_random_tokens("TOKEN", &content);
            blocks.extend(titled(stem, &secrets.hide(&content)));
        }
    }
    blocks
}
