//! `paseka bee`.

use std::time::Duration;

use clap::Subcommand;
use serde::Serialize;

use super::global::Global;
use super::launch_args::RunFlags;
use super::output::{self, DIM, paint};
use super::{chat, supervise};
use crate::base::problem::Result;
use crate::base::{duration, text};
use crate::ops::doctor::roster;
use crate::plan::view::PlanView;
use crate::{Colony, LaunchPlan, Request};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the bees
    List,
    /// Show what a run would start. It starts nothing, and writes nothing in the colony
    #[command(after_help = "Example:\n  paseka bee plan builder -b 'Fix the login' --model high")]
    Plan {
        /// A bee from `paseka bee list`
        role: String,
        /// Plan a chat instead of a run
        #[arg(long)]
        chat: bool,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Run a bee unattended
    #[command(
        after_help = "Examples:\n  paseka bee run builder -b 'Fix the login' --timeout 20m\n  git diff | paseka bee run guard --body-file - --json"
    )]
    Run {
        /// A bee from `paseka bee list`
        role: String,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Chat with a bee on this terminal
    #[command(
        after_help = "Examples:\n  paseka bee chat scout where is the login handled\n  paseka bee chat scout --detach"
    )]
    Chat(chat::Args),
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::List => list(global),
        Command::Plan { role, chat, flags } => {
            let colony = Colony::open_with(global.start(), &global.settings()?)?;
            show_plan(
                &colony.plan(flags.apply(Request {
                    chat,
                    ..Request::bee(role)
                })?)?,
                global.json,
            );
            Ok(0)
        }
        Command::Run { role, flags } => {
            let colony = global.colony()?;
            supervise::run(
                &colony,
                colony.plan(flags.apply(Request::bee(role))?)?,
                global.json,
            )
        }
        Command::Chat(args) => chat::run(args, global),
    }
}

fn list(global: &Global) -> Result<u8> {
    let bees = roster(&global.colony()?);
    if global.json {
        output::json(&bees);
    } else {
        let row = |bee: &crate::ops::doctor::BeeRow| {
            let mode = if bee.plan {
                "plan"
            } else if bee.yolo {
                "yolo"
            } else {
                "-"
            };
            let workspace = [if bee.worktree { "worktree" } else { "root" }]
                .into_iter()
                .chain(bee.sector.as_deref())
                .collect::<Vec<_>>()
                .join("/");
            let model = if bee.errors.is_empty() {
                bee.model.clone().unwrap_or("-".into())
            } else {
                "(does not load)".into()
            };
            [
                bee.role.clone(),
                bee.adapter.clone().unwrap_or("-".into()),
                model,
                mode.into(),
                workspace,
            ]
        };
        output::table(
            ["BEE", "ADAPTER", "MODEL", "MODE", "WORKSPACE"],
            bees.iter().map(row),
        );
    }
    output::warnings(bees.iter().flat_map(|bee| &bee.errors));
    Ok(0)
}

fn show_plan(plan: &LaunchPlan, json: bool) {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct WithPrompts<'a> {
        #[serde(flatten)]
        view: PlanView,
        prompt: &'a str,
        system_prompt: &'a str,
    }
    let (view, prompt, system_prompt) = (
        plan.view(),
        plan.secrets.hide(&plan.request.prompt),
        plan.secrets.hide(&plan.request.system_prompt),
    );
    if json {
        return output::json(&WithPrompts {
            view,
            prompt: &prompt,
            system_prompt: &system_prompt,
        });
    }
    let mut rows = launch_rows(&view);
    let changes = view.env.iter().filter(|(name, _)| {
        !name.starts_with("PASEKA_") && !["PWD", "PATH"].contains(&name.as_str())
    });
    rows.extend(changes.map(|(name, value)| {
        [
            "env".into(),
            value
                .as_ref()
                .map_or(format!("{name} is removed"), |value| {
                    format!("{name}={value}")
                }),
        ]
    }));
    rows.extend(view.params.timeout.map(|limit| ["timeout".into(), limit]));
    output::table([""; 2], rows);
    for (title, body) in [("system prompt", &system_prompt), ("prompt", &prompt)]
        .into_iter()
        .filter(|(_, body)| !body.is_empty())
    {
        output::line(format!("\n{}", paint(DIM, format!("{title}:"))));
        output::plain(body.trim_end());
    }
    output::warnings(&plan.warnings());
}

/// What starts, where and how.
pub fn launch_rows(view: &PlanView) -> Vec<[String; 2]> {
    let adapter = &view.adapter;
    let pin = if adapter.source.pinned {
        "pinned"
    } else {
        "not pinned"
    };
    let rows = [
        (
            "adapter",
            format!(
                "{} {} ({}, {pin})",
                adapter.id,
                adapter.version,
                output::near(&adapter.source.source)
            ),
        ),
        ("sha256", adapter.sha256.clone()),
        (
            "form",
            format!(
                "{}, {}",
                text::name_of(&view.form),
                text::name_of(&view.mode)
            ),
        ),
        ("dir", view.dir.display().to_string()),
        (
            "command",
            text::shell_line(
                &view
                    .argv
                    .iter()
                    .map(|word| text::clip(word, 200))
                    .collect::<Vec<_>>(),
            ),
        ),
        ("stdin", text::name_of(&view.stdin)),
    ];
    let files = view.files.iter().map(|file| ("file", file.clone()));
    let steps = view.steps.iter().map(|step| {
        let limit = duration::format(Duration::from_millis(step.timeout_ms));
        (
            step.when,
            format!("{}: {} (within {limit})", step.name, step.action),
        )
    });
    rows.into_iter()
        .chain(files)
        .chain(steps)
        .map(|(label, value)| [label.into(), value])
        .collect()
}
