//! Turning a cue and its text into a signal or a task.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::base::problem::{Kind, Problem, Result};
use crate::base::{id, text};
use crate::branch;
use crate::config::cue::{Cue, Standing};
use crate::model::event::{Event, EventType, Payload};
use crate::model::event_input;
use crate::model::ledger::{CLI, ENERGY_SEEDED, ENERGY_STIPEND, Entry, PLAN, READY};
use crate::model::task::{Task, TaskStatus};
use crate::ops::tasks::{self, Draft};
use crate::plan::Colony;
use crate::queue::desk::Desk;
use crate::store::events::SIZE_LIMIT;
use crate::yaml::Declared;

const TITLE_LIMIT: usize = 200;

pub struct Firing<'a> {
    pub text: &'a str,
    pub trace_id: Option<&'a str>,
    /// More names for the templates. They win over the usual ones.
    pub values: &'a [(String, String)],
    /// `cli` or `schedule`.
    pub source: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fired {
    pub trace_id: String,
    pub r#type: EventType,
    pub kind: String,
    pub task_id: Option<String>,
}

enum Message {
    Signal(Event),
    Task(Box<Task>),
}

/// Nothing is sent unless all of it can be.
pub fn fire(colony: &Colony, cue: &Cue, firing: &Firing<'_>) -> Result<Fired> {
    let trace_id = trace_of(cue, firing.trace_id)?;
    let message = compose(colony, cue, firing, &trace_id)?;
    colony.store.start_queue()?;
    // Two firings of a standing cue must not both find its trace at rest.
    let _turn = colony.store.take_turn(&trace_id, "cue")?;
    let mut desk = Desk::open(colony, &trace_id)?;
    if let Err(mut problem) = tasks::require_alive(&trace_id, &desk.ledger) {
        if cue.standing.is_some() {
            let purge = text::shell_line(&["paseka", "purge", "--bus", "--trace", &trace_id]);
            problem = problem.hint(format!("`{purge}` lets it start afresh"));
        }
        return Err(problem.into());
    }
    if let Some(standing) = &cue.standing {
        require_rest(&desk)?;
        pay_stipend(&mut desk, cue, &standing.value)?;
    } else if let Some(budget) = cue
        .energy_budget
        .as_ref()
        .filter(|_| !has_had_energy(&desk))
    {
        desk.send(desk.event(
            CLI,
            EventType::Signal,
            ENERGY_SEEDED,
            json!({"budget": budget.value}),
        ))?;
    }

    match message {
        Message::Signal(event) => {
            let kind = event.payload.kind.clone();
            desk.send(event)?;
            Ok(Fired {
                trace_id,
                r#type: EventType::Signal,
                kind,
                task_id: None,
            })
        }
        Message::Task(task) => {
            drop(desk);
            let made = tasks::create(
                colony,
                Draft {
                    trace_id: trace_id.clone(),
                    task: *task,
                    at: None,
                },
                cue.autorun,
                &mut Vec::new(),
            )?;
            let (r#type, kind) = if cue.autorun {
                (EventType::Signal, READY)
            } else {
                (EventType::Insight, PLAN)
            };
            Ok(Fired {
                trace_id,
                r#type,
                kind: kind.into(),
                task_id: Some(made.row.task_id),
            })
        }
    }
}

/// A scheduled cue gets no `--set`, so its templates can be tried beforehand.
pub(super) fn rehearse(colony: &Colony, cue: &Cue) -> Result<(), Problem> {
    if cue.schedule.is_none() {
        return Ok(());
    }
    compose(colony, cue, &Firing::on_schedule(cue), "trace").map(drop)
}

impl<'a> Firing<'a> {
    pub(super) fn on_schedule(cue: &'a Cue) -> Self {
        let own_text = cue
            .schedule
            .as_ref()
            .and_then(|schedule| schedule.value.text.as_deref());
        let text = own_text
            .or(text::non_blank(&cue.description))
            .unwrap_or(&cue.id);
        Self {
            text,
            trace_id: None,
            values: &[],
            source: "schedule",
        }
    }
}

fn trace_of(cue: &Cue, asked: Option<&str>) -> Result<String, Problem> {
    let standing = cue
        .standing
        .as_ref()
        .map(|standing| standing.value.trace.as_str());
    if let (Some(own), Some(other)) = (standing, asked)
        && own != other
    {
        let problem = Problem::new(format!(
            "the cue `{}` always uses its standing trace `{own}`",
            cue.id
        ));
        return Err(problem.hint("leave `--trace` out"));
    }
    let trace_id = standing.or(asked).map_or_else(id::new_trace, String::from);
    id::check_name("trace id", &trace_id)?;
    Ok(trace_id)
}

/// A task that only lacks energy does not count, since the stipend skips it.
fn require_rest(desk: &Desk<'_>) -> Result<(), Problem> {
    let trace_id = &desk.trace_id;
    if let Some(agent_id) = branch::live_run(desk.colony, trace_id, true) {
        let problem = Problem::of(
            Kind::StillActive,
            format!("the run {agent_id} of the standing trace `{trace_id}` is live"),
        );
        return Err(problem.hint("wait for it"));
    }
    let is_open = |entry: &&Entry| entry.status != TaskStatus::Failed && !entry.lacks_energy();
    if let Some(entry) = desk.ledger.open_work().find(is_open) {
        let message = format!(
            "the standing trace `{trace_id}` has the open task `{}`",
            entry.id()
        );
        return Err(Problem::of(Kind::StillActive, message)
            .hint("let it finish, or end it with `paseka task cancel`"));
    }
    Ok(())
}

fn has_had_energy(desk: &Desk<'_>) -> bool {
    let has_runs = desk.colony.store.folders(&desk.trace_id).iter().any(|run| {
        run.request()
            .is_some_and(|request| request.dispatch.is_some())
    });
    has_runs
        || !desk.ledger.entries().is_empty()
        || desk.trace.of_kind(ENERGY_SEEDED).next().is_some()
}

fn pay_stipend(desk: &mut Desk<'_>, cue: &Cue, standing: &Standing) -> Result<(), Problem> {
    if has_had_energy(desk) {
        return desk.send(desk.event(
            CLI,
            EventType::Signal,
            ENERGY_STIPEND,
            json!({"amount": standing.stipend}),
        ));
    }
    desk.send(desk.event(
        CLI,
        EventType::Signal,
        ENERGY_SEEDED,
        json!({"budget": standing.stipend}),
    ))?;
    let title = text::non_blank(&cue.description).unwrap_or(&cue.id);
    desk.send(desk.event(
        CLI,
        EventType::Insight,
        "trace.title",
        json!({"title": title}),
    ))
}

fn compose(
    colony: &Colony,
    cue: &Cue,
    firing: &Firing<'_>,
    trace_id: &str,
) -> Result<Message, Problem> {
    let values = values_of(firing, trace_id);
    let title = render(colony, cue.title.as_ref(), "Title", &values)?;
    let body = render(colony, cue.body.as_ref(), "Body", &values)?;
    if title.len() + body.len() > SIZE_LIMIT / 2 {
        let problem = Problem::of(
            Kind::TooLarge,
            format!("the cue's text is over {} KiB", SIZE_LIMIT >> 11),
        );
        return Err(problem.hint("put it in a file, and name the file"));
    }
    let trimmed =
        |key: &Option<Declared<String>>| key.as_ref().map(|key| key.value.trim().to_owned());
    if cue.makes_a_task() {
        return Ok(Message::Task(Box::new(Task {
            title: Some(title),
            body: Some(body),
            bee: trimmed(&cue.bee),
            intent: trimmed(&cue.intent),
            sector: cue.sector.clone(),
            review: json!(cue.review.as_ref().map(|review| review.value)),
            ..Task::default()
        })));
    }

    let mut fields = match &cue.payload_template {
        Some(template) => render_object(colony, template, &values)?,
        None => Map::new(),
    };
    for (name, text) in &cue.r#static {
        fields.insert(name.clone(), json!(text));
    }
    fields.extend([
        ("title".into(), json!(title)),
        ("body".into(), json!(body)),
        ("source".into(), json!(values["Source"])),
    ]);
    fields.remove("kind");
    let payload = Payload {
        kind: trimmed(&cue.kind).unwrap_or_default(),
        fields,
    };
    let input = json!({"traceId": trace_id, "type": EventType::Signal, "payload": payload});
    let event = event_input::parse(&input.to_string(), Some(CLI), None).map_err(|invalid| {
        Problem::new(format!(
            "the cue's signal is not valid: {}",
            text::json(&invalid.details)
        ))
        .at_some(crate::yaml::place_of(&cue.kind))
    })?;
    Ok(Message::Signal(event))
}

fn values_of(firing: &Firing<'_>, trace_id: &str) -> BTreeMap<String, String> {
    let first_line = firing
        .text
        .lines()
        .find_map(text::non_blank)
        .unwrap_or_default();
    let usual = [
        ("Text", firing.text),
        ("Body", firing.text),
        (
            "Title",
            &first_line[..first_line.floor_char_boundary(TITLE_LIMIT)],
        ),
        ("Source", firing.source),
        ("TraceID", trace_id),
    ];
    let mut values = BTreeMap::from(usual.map(|(name, text)| (name.into(), text.into())));
    values.extend(firing.values.iter().cloned());
    values
}

/// Without a template it is the value that has the name `default`.
fn render(
    colony: &Colony,
    template: Option<&Declared<String>>,
    default: &str,
    values: &BTreeMap<String, String>,
) -> Result<String, Problem> {
    let rendered = match template {
        Some(template) => colony.prompts().render_cue(template, values)?,
        None => values[default].clone(),
    };
    text::non_empty(rendered.trim()).ok_or_else(|| {
        let problem = Problem::new(format!("the cue's {} is empty", default.to_lowercase()));
        problem
            .at_some(template.map(|template| &template.at))
            .hint("give it a text")
    })
}

/// A value that JSON would have to escape goes in as a mark, and takes that mark's place once the JSON is read.
/// So no text can end a string, or add a key.
fn render_object(
    colony: &Colony,
    template: &Declared<String>,
    values: &BTreeMap<String, String>,
) -> Result<Map<String, Value>, Problem> {
    let mut marked = values.clone();
    let mut marks = Vec::new();
    for value in marked.values_mut() {
        if value.contains(|c: char| c == '"' || c == '\\' || c.is_control()) {
            let mark = format!("<{}>", id::random_hex::<16>());
            marks.push((mark.clone(), std::mem::replace(value, mark)));
        }
    }
    let mut json = colony.prompts().render_cue(template, &marked)?;
    let not_an_object = |error: serde_json::Error| {
        let problem = Problem::new(format!(
            "`payload_template` does not give a JSON object: {error}"
        ));
        problem
            .at(&template.at)
            .hint(r#"write one such as '{"note": "{{.Text}}"}'"#)
    };
    serde_json::from_str::<Map<String, Value>>(&json).map_err(not_an_object)?;
    for (mark, original) in marks {
        let quoted = text::json(&original);
        json = json.replace(&mark, &quoted[1..quoted.len() - 1]);
    }
    serde_json::from_str(&json).map_err(not_an_object)
}
