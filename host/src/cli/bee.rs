//! `paseka bee`.

use std::time::Duration;

use clap::Subcommand;
use serde::Serialize;

use super::global::Global;
use super::launch_args::RunFlags;
use super::output::{self, DIM, Fields, paint};
use super::{chat, supervise};
use crate::base::hosts::HostRule;
use crate::base::problem::Result;
use crate::base::{duration, text};
use crate::ops::{self, doctor};
use crate::plan::view::{PlanView, SandboxView};
use crate::plan::{Colony, Plan, Request};
use crate::process::Access;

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
        /// Use this adapter, whatever the files say
        #[arg(long, value_name = "ID")]
        adapter: Option<String>,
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
        /// Use this adapter, whatever the files say
        #[arg(long, value_name = "ID")]
        adapter: Option<String>,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Give one task to several profiles at once, and rank the results
    #[command(
        after_help = "Example:\n  paseka bee compare builder --profiles fast,careful -b 'Fix the login'"
    )]
    Compare(super::compare::Args),
    /// Chat with a bee on this terminal
    #[command(
        after_help = "Examples:\n  paseka bee chat scout where is the login handled\n  paseka bee chat scout --detach"
    )]
    Chat(chat::Args),
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::List => list(global),
        Command::Compare(args) => super::compare::run(args, global),
        Command::Plan {
            role,
            chat,
            adapter,
            flags,
        } => {
            // It writes nothing, and so leaves lost runs for another command to record.
            let colony = Colony::open(global.start(), &global.settings()?)?;
            let mut request = flags.apply(Request::bee(role))?;
            request.chat = chat;
            request.overrides.adapter = adapter;
            show_plan(&colony.plan(request)?, global.json);
            Ok(0)
        }
        Command::Run {
            role,
            adapter,
            flags,
        } => {
            let colony = ops::open_colony(global.start(), &global.settings_for_a_run()?)?;
            let mut request = flags.apply(Request::bee(role))?;
            request.overrides.adapter = adapter;
            supervise::run(&colony, colony.plan(request)?, global.json)
        }
        Command::Chat(args) => chat::run(args, global),
    }
}

fn list(global: &Global) -> Result<u8> {
    let bees = doctor::roster(&global.colony()?);
    if global.json {
        output::json(&bees);
    } else {
        output::table(
            ["BEE", "ADAPTER", "MODEL", "MODE", "WORKSPACE"],
            bees.iter().map(bee_row),
        );
    }
    output::warnings(bees.iter().flat_map(|bee| &bee.errors));
    Ok(0)
}

fn bee_row(bee: &doctor::BeeRow) -> [String; 5] {
    let adapter = bee.adapter.as_deref().unwrap_or("-");
    let model = if bee.errors.is_empty() {
        bee.model.as_deref().unwrap_or("-")
    } else {
        "(does not load)"
    };
    let mode = if bee.plan {
        "plan"
    } else if bee.yolo {
        "yolo"
    } else {
        "-"
    };
    let mut workspace = String::from(if bee.worktree { "worktree" } else { "root" });
    if let Some(sector) = &bee.sector {
        workspace += &format!("/{sector}");
    }
    [
        bee.role.clone(),
        adapter.into(),
        model.into(),
        mode.into(),
        workspace,
    ]
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct WithPrompts<'a> {
    #[serde(flatten)]
    view: PlanView,
    prompt: &'a str,
    system_prompt: &'a str,
}

fn show_plan(plan: &Plan, json: bool) {
    let view = plan.view();
    let request = &plan.invocation.request;
    let prompt = &plan.spec.secrets.hide(&request.prompt);
    let system_prompt = &plan.spec.secrets.hide(&request.system_prompt);
    if json {
        return output::json(&WithPrompts {
            view,
            prompt,
            system_prompt,
        });
    }

    let mut fields = launch_fields(&view);
    for (name, value) in &view.env {
        let is_the_sandboxes = view.sandbox.is_some() && !plan.is_chosen_for_the_agent(name);
        let is_set_for_every_run =
            name.starts_with("PASEKA_") || name == "PWD" || name == "PATH" || is_the_sandboxes;
        match value {
            _ if is_set_for_every_run => {}
            Some(value) => fields.add("env", format!("{name}={value}")),
            None => fields.add("env", format!("{name} is removed")),
        }
    }
    fields.add_some("timeout", view.params.timeout.as_ref());
    add_proof_and_limits(&view, &mut fields);
    fields.print();

    for (title, body) in [("system prompt:", system_prompt), ("prompt:", prompt)] {
        if !body.is_empty() {
            output::line(format!("\n{}", paint(DIM, title)));
            output::plain(body.trim_end());
        }
    }
    output::warnings(&plan.warnings());
}

/// What starts, where and how.
pub fn launch_fields(view: &PlanView) -> Fields {
    let adapter = &view.adapter;
    let source = output::near(&adapter.source.source);
    let pin = if adapter.source.pinned {
        "pinned"
    } else {
        "not pinned"
    };
    let form = text::name_of(&view.form);
    let words: Vec<_> = view.argv.iter().map(|word| text::clip(word, 200)).collect();

    let mut fields = Fields::default();
    fields.add(
        "adapter",
        format!("{} {} ({source}, {pin})", adapter.id, adapter.version),
    );
    fields.add("sha256", &adapter.sha256);
    fields.add("form", format!("{form}, {}", text::name_of(&view.mode)));
    fields.add("dir", view.dir.display());
    fields.add("command", text::shell_line(&words));
    fields.add("stdin", text::name_of(&view.stdin));
    for file in &view.files {
        fields.add("file", file);
    }
    for step in &view.steps {
        let limit = duration::format(Duration::from_millis(step.timeout_ms));
        fields.add(
            step.when,
            format!("{}: {} (within {limit})", step.name, step.action),
        );
    }
    if let Some(sandbox) = &view.sandbox {
        add_sandbox_fields(sandbox, &mut fields);
    }
    fields
}

fn add_proof_and_limits(view: &PlanView, fields: &mut Fields) {
    let params = &view.params;
    for (label, items) in [
        ("copy", &view.copy),
        ("allow", &params.allow),
        ("protect", &view.protect),
        ("fallback", &params.fallback),
    ] {
        if !items.is_empty() {
            fields.add(label, text::clip(&items.join(", "), 400));
        }
    }
    for words in &view.setup {
        fields.add("set-up", text::shell_line(words));
    }
    for check in &view.checks {
        let limit = duration::format(Duration::from_millis(check.timeout_ms));
        fields.add(
            "check",
            format!("{} (within {limit})", text::shell_line(&check.command)),
        );
    }
    fields.add_some("schema", view.output_schema.as_ref());
    fields.add_some("repair", Some(view.repair).filter(|times| *times > 0));
    fields.add_some("budget", params.budget.usd.map(|usd| format!("${usd}")));
    fields.add_some(
        "budget",
        params
            .budget
            .tokens
            .map(|tokens| format!("{tokens} tokens")),
    );
    fields.add_some("wait", params.wait_for_limit.as_ref());
}

fn add_sandbox_fields(sandbox: &SandboxView, fields: &mut Fields) {
    for mount in &sandbox.mounts {
        let mut line = format!(
            "{:9} {}",
            text::name_of(&mount.access),
            mount.path.display()
        );
        match (mount.access, &mount.source) {
            (Access::Link, _) => continue,
            (Access::Read | Access::Write, Some(source)) => {
                line += &format!(" (is {})", output::path(source))
            }
            _ => {}
        }
        fields.add("mount", line);
    }
    let names = |hosts: &[HostRule]| {
        text::list_or_none(&hosts.iter().map(HostRule::to_string).collect::<Vec<_>>())
    };
    fields.add("hosts", names(&sandbox.hosts));
    for key in &sandbox.keys {
        fields.add(
            "key",
            format!(
                "{} is hidden, and goes only to {}",
                key.name,
                names(&key.hosts)
            ),
        );
    }
    for name in &sandbox.visible_keys {
        fields.add("key", format!("{name} is visible to the agent"));
    }
}
