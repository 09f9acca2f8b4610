//! A trace as one file, for someone who has no access to the colony.

mod document;
mod extras;

use std::path::PathBuf;

use self::document::{Block, Document};
pub use self::extras::Extra;
use super::traces::{self, Shown};
use crate::base::problem::Problem;
use crate::base::{files, text};
use crate::plan::Colony;
use crate::secret::Secrets;

const PAYLOAD_LIMIT: usize = 4 << 10;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Html,
    #[value(alias = "markdown")]
    Md,
}

/// Writes the file into the current folder, and gives its path.
pub fn export(
    colony: &Colony,
    trace_id: &str,
    format: Format,
    extras: &[Extra],
) -> Result<PathBuf, Problem> {
    let mut shown = traces::show(colony, trace_id)?;
    shown.runs.reverse();
    shown.tasks.sort_by_key(|task| task.created_at);

    let mut blocks = overview(&shown);
    blocks.extend(tasks(&shown));
    blocks.extend(runs(colony, &shown));
    blocks.extend(events(colony, trace_id));
    for extra in std::collections::BTreeSet::from_iter(extras) {
        blocks.extend(extra.blocks(colony, &shown));
    }
    mask(colony, &mut blocks);

    let document = Document {
        title: format!("Trace {trace_id}"),
        blocks,
    };
    let (content, extension) = match format {
        Format::Html => (document.to_html(), "html"),
        Format::Md => (document.to_markdown(), "md"),
    };
    let path = colony.environ.cwd.join(format!(
        "paseka-export-{}-{trace_id}.{extension}",
        colony.slug()
    ));
    files::replace(&path, content.as_bytes(), 0o600)?;
    Ok(path)
}

/// Records are masked already, but artifacts and a colony's files are not.
fn mask(colony: &Colony, blocks: &mut [Block]) {
    let mut secrets = Secrets::beside(Vec::new());
    for (name, value) in &colony.environ.variables {
        secrets.add_inherited(&name.to_string_lossy(), &value.to_string_lossy());
    }
    for name in colony.catalog.credentials() {
        if let Some(value) = colony.environ.get(name) {
            secrets.add(name, value);
        }
    }
    for block in blocks {
        match block {
            Block::Heading(words) | Block::Subheading(words) | Block::Verbatim(words) => {
                secrets.hide_in(words)
            }
            Block::Table(rows) => rows
                .iter_mut()
                .flatten()
                .for_each(|cell| secrets.hide_in(cell)),
        }
    }
}

fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Block {
    let mut all = vec![header.map(String::from).to_vec()];
    all.extend(rows.into_iter().map(Vec::from));
    Block::Table(all)
}

fn time(time: jiff::Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

fn overview(shown: &Shown) -> Vec<Block> {
    let row = &shown.row;
    let cells = [
        row.title.clone(),
        text::name_of(&row.state),
        row.branch.clone().unwrap_or_default(),
        row.task_count.to_string(),
        row.run_count.to_string(),
        row.updated_at.map(time).unwrap_or_default(),
    ];
    vec![
        Block::Heading("Overview".into()),
        table(
            ["Title", "State", "Branch", "Tasks", "Runs", "Last change"],
            [cells],
        ),
    ]
}

fn tasks(shown: &Shown) -> Vec<Block> {
    let rows = shown.tasks.iter().map(|task| {
        [
            task.task_id.clone(),
            text::name_of(&task.status),
            task.bee.clone(),
            task.title.clone(),
            task.summary.clone().unwrap_or_default(),
        ]
    });
    let mut blocks = vec![
        Block::Heading("Tasks".into()),
        table(["Task", "Status", "Bee", "Title", "Summary"], rows),
    ];
    for task in &shown.tasks {
        if let Some(body) = task.body.as_ref().filter(|body| **body != task.title) {
            blocks.extend([
                Block::Subheading(task.task_id.clone()),
                Block::Verbatim(body.clone()),
            ]);
        }
    }
    blocks
}

fn runs(colony: &Colony, shown: &Shown) -> Vec<Block> {
    let mut blocks = vec![Block::Heading("Runs".into())];
    for run in &shown.runs {
        let cells = [
            text::name_of(&run.state),
            run.adapter.clone(),
            time(run.started_at),
            run.task.clone(),
            run.error.clone().unwrap_or_default(),
        ];
        blocks.push(Block::Subheading(format!("{} {}", run.bee, run.agent_id)));
        blocks.push(table(
            ["State", "Adapter", "Started", "Task", "Error"],
            [cells],
        ));
        let summary = colony
            .store
            .run(&run.trace_id, &run.agent_id)
            .result()
            .map(|result| result.summary);
        blocks.extend(summary.and_then(text::non_empty).map(Block::Verbatim));
    }
    blocks
}

fn events(colony: &Colony, trace_id: &str) -> Vec<Block> {
    let rows = colony
        .store
        .trace(trace_id)
        .events
        .into_iter()
        .map(|mut event| {
            // A proposal's patch is exported only on request.
            event.payload.fields.remove("diff");
            let fields = text::clip(&text::json(&event.payload.fields), PAYLOAD_LIMIT).into();
            [
                time(event.created_at),
                text::name_of(&event.r#type),
                event.payload.kind,
                event.agent_id,
                fields,
            ]
        });
    vec![
        Block::Heading("Events".into()),
        table(["Time", "Type", "Kind", "Sender", "Fields"], rows),
    ]
}
