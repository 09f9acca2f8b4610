//! `paseka task`. Scripts parse its lines, indentation included.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde::Serialize;

use super::global::Global;
use super::launch_args::read_input;
use super::output::{self, labelled};
use super::supervise::forward_events;
use crate::base::problem::Result;
use crate::base::text;
use crate::model::task::{Review, Task, TaskStatus};
use crate::ops::tasks::{self, Draft, TaskRow};
use crate::plan::Colony;
use crate::queue::desk::{self, TaskRun};
use crate::store::events::SIZE_LIMIT;

const FILE_LIMIT: usize = 8 << 20;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a task
    #[command(after_help = "Example:\n  paseka task create --body 'Fix the login' --autorun")]
    Create(Box<CreateArgs>),
    /// Make a trace and a task of each item of a Markdown, YAML or JSON list
    #[command(after_help = "Example:\n  paseka task import tonight.md --autorun")]
    Import {
        /// The file, or `-` for stdin
        file: PathBuf,
        #[command(flatten)]
        common: Common,
    },
    /// List tasks
    List {
        /// Only this trace's
        #[arg(long, value_name = "ID")]
        trace: Option<String>,
        /// Only those in this state
        #[arg(long, alias = "state")]
        status: Option<TaskStatus>,
    },
    /// Show a task with its runs
    Show(TaskId),
    /// Queue a planned task
    Start {
        /// Its trace
        #[arg(long, value_name = "ID")]
        trace: String,
        /// The default is the first that needs nothing more
        #[arg(long, value_name = "ID")]
        task: Option<String>,
    },
    /// Queue a failed task again
    #[command(after_help = "Example:\n  paseka task retry --failed")]
    Retry {
        /// Its trace
        #[arg(long, value_name = "ID", required_unless_present = "failed")]
        trace: Option<String>,
        /// Its id
        #[arg(long, value_name = "ID", required_unless_present = "failed")]
        task: Option<String>,
        /// Every failed task, of the colony or of `--trace`
        #[arg(long, conflicts_with = "task")]
        failed: bool,
    },
    /// Cancel a task, and end its run
    Cancel {
        #[command(flatten)]
        id: TaskId,
        /// Why
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct TaskId {
    /// The task's trace
    #[arg(long, value_name = "ID")]
    pub trace: String,
    /// The task's id, from `paseka task list`
    #[arg(long, value_name = "ID")]
    pub task: String,
}

#[derive(clap::Args)]
pub struct CreateArgs {
    /// The default is the body's first line
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    title: Option<String>,
    /// What is to be done
    #[arg(
        short,
        long,
        value_name = "TEXT",
        allow_hyphen_values = true,
        group = "text"
    )]
    body: Option<String>,
    /// Read the body from a file
    #[arg(long, value_name = "FILE", alias = "body-file", group = "text")]
    file: Option<PathBuf>,
    /// Read the body from stdin
    #[arg(long, group = "text")]
    stdin: bool,
    /// The task's id. The default is a new one
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    #[command(flatten)]
    common: Common,
}

// What `create` and `import` both take.
#[derive(clap::Args)]
pub struct Common {
    /// Join this trace. The default is a new one for each task
    #[arg(long, value_name = "ID")]
    trace: Option<String>,
    /// Who is to do it. The default is `defaults.default_bee`, or `builder`
    #[arg(long, value_name = "ROLE")]
    bee: Option<String>,
    /// Work in this sector of the colony
    #[arg(long, value_name = "NAME")]
    sector: Option<String>,
    /// One of the bee's intents
    #[arg(long)]
    intent: Option<String>,
    /// Who decides that it is done
    #[arg(long, ignore_case = true)]
    review: Option<Review>,
    /// Tasks of the same trace that must complete first (repeatable, or with commas)
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    depends_on: Vec<String>,
    /// Queue it at once
    #[arg(long)]
    autorun: bool,
}

impl Common {
    fn draft(&self) -> Draft {
        let dependencies: Vec<String> = self
            .depends_on
            .iter()
            .filter_map(|task_id| text::non_blank(task_id))
            .map(String::from)
            .collect();
        let task = Task {
            bee: self.bee.clone(),
            sector: self.sector.clone(),
            intent: self.intent.clone(),
            review: self.review.map_or(serde_json::Value::Null, |review| {
                text::name_of(&review).into()
            }),
            depends_on: (!dependencies.is_empty()).then_some(dependencies),
            ..Task::default()
        };
        Draft {
            trace_id: self.trace.clone().unwrap_or_default(),
            task,
            at: None,
        }
    }
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    let is_a_new_task = matches!(command, Command::Create(_) | Command::Import { .. });
    let colony = if is_a_new_task {
        global.colony()?
    } else {
        global.colony_as_it_is()?
    };
    let json = global.json;
    match command {
        Command::List { trace, status } => return list(&colony, trace.as_deref(), status, json),
        Command::Show(id) => {
            return show(&colony, &tasks::find(&colony, &id.trace, &id.task)?, json);
        }
        Command::Create(args) => create(&colony, *args, json)?,
        Command::Import { file, common } => import(&colony, &file, &common, json)?,
        Command::Start { trace, task } => {
            announced(&tasks::start(&colony, &trace, task.as_deref())?, "", json)
        }
        Command::Retry {
            trace: Some(trace),
            task: Some(task),
            ..
        } => announced(&tasks::retry(&colony, &trace, &task)?, "retry of ", json),
        Command::Retry { trace, .. } => {
            retried(&tasks::retry_failed(&colony, trace.as_deref())?, json)
        }
        Command::Cancel { id, reason } => {
            let row = tasks::cancel(&colony, &id.trace, &id.task, reason.as_deref())?;
            output::json_or(
                json,
                &row,
                &format!("Cancelled task {} on trace {}", id.task, id.trace),
            );
        }
    }
    forward_events(&colony);
    Ok(0)
}

fn create(colony: &Colony, args: CreateArgs, json: bool) -> Result<()> {
    let mut draft = args.common.draft();
    let source = args
        .file
        .as_deref()
        .or(args.stdin.then_some(Path::new("-")));
    let from_file = source
        .map(|path| {
            read_input(
                path,
                SIZE_LIMIT,
                "put the text in a file of the workspace, and name that in the task",
            )
        })
        .transpose()?;
    draft.task.body = args
        .body
        .or(from_file.map(|body| body.replace("\r\n", "\n")));
    draft.task.title = args.title;
    draft.task.task_id = args.task.unwrap_or_default();
    let mut warnings = Vec::new();
    let made = tasks::create(colony, draft, args.common.autorun, &mut warnings)?;
    output::warnings(&warnings);
    output::json_or(json, &made, "Created task");
    if !json {
        labelled("trace", &made.row.trace_id, 6);
        labelled("task", &made.row.task_id, 6);
        labelled("bee", &made.row.bee, 6);
    }
    Ok(())
}

fn import(colony: &Colony, file: &Path, common: &Common, json: bool) -> Result<()> {
    let content = read_input(file, FILE_LIMIT, "split it")?;
    let mut warnings = Vec::new();
    let made = tasks::import(
        colony,
        &content,
        &colony.environ.cwd.join(file),
        &common.draft(),
        common.autorun,
        &mut warnings,
    )?;
    output::warnings(&warnings);
    let new = made.iter().filter(|task| task.created).count();
    let known = if new < made.len() {
        format!("; {} had been imported before", made.len() - new)
    } else {
        String::new()
    };
    output::json_or(
        json,
        &made,
        &format!("Imported {}{known}", text::count(new, "task")),
    );
    if json || made.is_empty() {
        return Ok(());
    }
    let rows = made.iter().map(|task| {
        [
            task.row.trace_id.clone(),
            task.row.task_id.clone(),
            text::name_of(&task.row.status),
            text::one_line(&task.row.title, 70),
        ]
    });
    output::table(["TRACE", "TASK", "STATUS", "TITLE"], rows);
    let has = |status| made.iter().any(|task| task.row.status == status);
    if has(TaskStatus::Ready) {
        output::aside("`paseka run --until-idle` runs them.");
    } else if has(TaskStatus::Planned) {
        output::aside("They are only planned. The same command with `--autorun` queues them.");
    }
    Ok(())
}

fn announced(row: &TaskRow, what: &str, json: bool) {
    let TaskRow {
        task_id,
        trace_id,
        bee,
        ..
    } = row;
    let line = if row.status == TaskStatus::Ready {
        format!("Published task.ready for {what}{task_id} on trace {trace_id} (bee={bee})")
    } else {
        format!("Planned {task_id} again on trace {trace_id}")
    };
    output::json_or(json, row, &line);
}

fn retried(rows: &[TaskRow], json: bool) {
    if json {
        return output::json(&rows);
    }
    if rows.is_empty() {
        output::plain("No task has failed");
    }
    for row in rows {
        announced(row, "retry of ", false);
    }
}

fn list(
    colony: &Colony,
    trace_id: Option<&str>,
    status: Option<TaskStatus>,
    json: bool,
) -> Result<u8> {
    let mut rows = tasks::list(colony, trace_id)?;
    rows.retain(|row| status.is_none_or(|status| row.status == status));
    let source = format!(
        "{} ({})",
        if colony.store.is_on_nats {
            "jetstream-kv"
        } else {
            "sqlite"
        },
        colony.root().display()
    );
    if json {
        output::json(&rows);
    } else if rows.is_empty() {
        output::plain(format!(
            "No tasks found{} ({source})",
            trace_id.map_or(String::new(), |trace_id| format!(" for trace {trace_id}"))
        ));
    } else {
        table(&rows, trace_id.is_none());
        output::plain(format!("Source: {source}"));
    }
    Ok(0)
}

pub fn table(rows: &[TaskRow], with_traces: bool) {
    let or_dash = |words: &str| text::non_empty(words).unwrap_or("-".into());
    let cells = |row: &TaskRow| {
        [
            row.task_id.clone(),
            text::name_of(&row.status),
            row.phase.into(),
            or_dash(&row.bee),
            or_dash(row.sector.as_deref().unwrap_or_default()),
            text::one_line(&row.title, 120),
        ]
    };
    if !with_traces {
        return output::table(
            ["TASK", "STATUS", "PHASE", "BEE", "SECTOR", "TITLE"],
            rows.iter().map(cells),
        );
    }
    let with_trace = |row: &TaskRow| {
        let [task, status, phase, bee, sector, title] = cells(row);
        [
            row.trace_id.clone(),
            task,
            status,
            phase,
            bee,
            sector,
            title,
        ]
    };
    output::table(
        ["TRACE", "TASK", "STATUS", "PHASE", "BEE", "SECTOR", "TITLE"],
        rows.iter().map(with_trace),
    );
}

fn show(colony: &Colony, row: &TaskRow, json: bool) -> Result<u8> {
    #[derive(Serialize)]
    struct Shown<'a> {
        #[serde(flatten)]
        row: &'a TaskRow,
        projection: &'a Path,
        runs: &'a [TaskRun],
    }
    let projection = desk::task_file(colony, &row.trace_id, &row.task_id);
    let runs = desk::runs_of(colony, &row.trace_id, &row.task_id);
    output::json_or(
        json,
        &Shown {
            row,
            projection: &projection,
            runs: &runs,
        },
        &format!("Task {} on trace {}", row.task_id, row.trace_id),
    );
    if json {
        return Ok(0);
    }
    let fields = [
        ("status", Some(text::name_of(&row.status))),
        ("phase", Some(row.phase.into())),
        ("bee", Some(row.bee.clone())),
        ("sector", row.sector.clone()),
        ("title", Some(row.title.clone())),
        ("depends", Some(row.depends_on.join(", "))),
        ("summary", row.summary.clone()),
        ("commit", row.commit.clone()),
        (
            "updated",
            Some(row.updated_at.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()),
        ),
    ];
    for (label, value) in fields {
        if let Some(value) = value.and_then(text::non_empty) {
            labelled(label, value, 10);
        }
    }
    if let Some(body) = &row.body {
        output::plain(format!("\nDescription:\n{}", body.trim_end()));
    }
    output::plain(format!("\nProjection: {}", projection.display()));
    if !runs.is_empty() {
        output::plain("\nRuns:");
    }
    for (index, run) in runs.iter().enumerate() {
        output::plain(format!(
            "  {}. agent={} status={} bee={} dir={}",
            index + 1,
            run.agent_id,
            text::name_of(&run.run_status),
            run.bee,
            run.run_dir.display()
        ));
    }
    Ok(0)
}
