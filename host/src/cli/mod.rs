//! The command line. It parses, calls `ops` or starts a run, and prints.

mod adapter;
mod attach;
mod bee;
mod cells;
mod chat;
mod compare;
mod completions;
#[cfg(feature = "console")]
mod console;

mod cue;
mod doctor;
mod event;
mod exec;
mod export;
mod global;
mod help;
mod init;
mod invite;
mod launch_args;
mod ledger;
mod offers;
mod output;
mod progress;
mod proposal;
mod prune;
mod purge;
mod reactor;
mod report;
mod sandbox;
mod schema;
mod session;
mod skills;
mod status;
mod supervise;
mod task;
mod trace;
mod usage;

use std::ffi::OsString;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{CommandFactory, Parser, Subcommand};

use self::global::Global;
use crate::adapter::compile;
use crate::base::problem::Result;
use crate::base::threads;
use crate::plan::HOOK_COMMAND;
use crate::process::{keeper, warden};
use crate::run::hook;

const EXAMPLES: &str = "\
Examples:
  paseka init                                    Make a colony here
  paseka bee run builder -b 'Fix the login'      Run one of its bees
  paseka doctor --explain builder                See where each setting comes from
  paseka exec ADAPTER -b TEXT --timeout 10m      Run one task in any folder
  paseka task import tonight.md --autorun        Queue a list of tasks
  paseka run --until-idle                        Work through the queue
  paseka report --since 12h                      See what came of it
  paseka trace merge TRACE                       Merge checked work

Exit codes: 0 completed, 1 failed, 2 usage or configuration, 124 timeout or watchdog, 130 cancelled.";

/// Launches coding agents from a colony's YAML, through sandboxed WebAssembly adapters
#[derive(Parser)]
#[command(name = "paseka", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

// With `defer`, only the flags of the command that is run get built.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Make a small colony that runs at once
    Init(init::Args),
    /// List, plan, run or chat with the colony's bees
    #[command(
        subcommand,
        after_help = "Example:\n  paseka bee run builder -b 'Fix the login'"
    )]
    Bee(bee::Command),
    /// Run one task in any folder, with no colony
    Exec(exec::Args),
    /// Look at, steer, stop or resume runs and chats
    #[command(
        subcommand,
        after_help = "Example:\n  paseka session list --state running"
    )]
    Session(session::Command),
    /// Queue tasks, and see or change their state
    #[command(
        subcommand,
        after_help = "Example:\n  paseka task import tonight.md --autorun"
    )]
    Task(task::Command),
    /// Look at a trace's work, and merge or discard it
    #[command(
        subcommand,
        visible_alias = "trail",
        after_help = "Example:\n  paseka trace diff TRACE && paseka trace merge TRACE"
    )]
    Trace(trace::Command),
    /// Approve or reject the tasks that wait for you
    #[command(
        subcommand,
        after_help = "Example:\n  paseka proposal approve --trace TRACE --task TASK"
    )]
    Proposal(proposal::Command),
    /// List cues, or start work with one
    #[command(subcommand)]
    Cue(cue::Command),
    /// List, show, check or load skills
    #[command(subcommand, alias = "skill")]
    Skills(skills::Command),
    /// Write a trace into one HTML or Markdown file
    Export(export::Args),
    /// Remove records, worktrees or queue state, finished or not
    Purge(purge::Args),

    /// Show the reactor, the tasks and what needs attention
    Status(status::Args),
    /// Show or top up a trace's energy
    #[command(subcommand)]
    Energy(ledger::EnergyCommand),
    /// Send one event
    Signal(ledger::SignalArgs),
    /// List a trace's events
    Replay(ledger::ReplayArgs),
    /// Cancel a trace's tasks and runs for good
    Kill(ledger::KillArgs),
    /// Show what ran, what it cost, and what needs you
    Report(report::Args),
    /// Enter a bee's sandbox, or empty its private home
    #[command(subcommand)]
    Sandbox(sandbox::Command),
    /// Check the colony, or explain one bee's settings
    Doctor(doctor::Args),
    /// Remove finished traces, their worktrees and stale compiled code
    Prune(prune::Args),
    /// Send the events by which bees talk to each other
    #[command(subcommand)]
    Event(event::Command),
    /// List, pin, write, test and publish adapters
    #[command(
        subcommand,
        after_help = "Example:\n  paseka adapter add oci://registry.example/team/mytool:1.2.0"
    )]
    Adapter(adapter::Command),
    /// Run the reactor, which starts bees for queued tasks and events
    Run(reactor::Args),
    /// List, accept or reject invites to a chat
    #[command(subcommand)]
    Invite(invite::Command),
    /// Serve the Console, a web page for this colony
    #[cfg(feature = "console")]
    Console(console::Args),
    /// Print a completion script for a shell
    Completions(completions::Args),
    /// Print a JSON Schema for editors
    Schema(schema::Args),
}

const FAILED: u8 = 1;
const USAGE: u8 = 2;
const TIMED_OUT: u8 = 124;
const CANCELLED: u8 = 130;

/// The `paseka` binary. It is public only so that the binary's own crate can call it.
pub fn main() -> ExitCode {
    let mut args: Vec<OsString> = std::env::args_os().collect();
    skills::respell_path_flag(&mut args);
    let first_word = args.get(1).and_then(|word| word.to_str());
    if first_word == Some(keeper::COMMAND) {
        return keeper::main();
    }
    if first_word == Some(warden::COMMAND) {
        return warden::main();
    }
    if first_word == Some(HOOK_COMMAND)
        && let Some(socket) = args.get(2)
    {
        return hook::main(socket.as_ref());
    }
    survive_resource_limits();
    if first_word == Some(compile::COMMAND) {
        return compile::main();
    }
    if first_word == Some(offers::COMMAND) {
        return offers::main(Cli::command(), &args[2..]);
    }

    let Cli { command, global } = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        // Only a line that fails needs the grouped help, so no run pays for making it.
        Err(error) => {
            let with_groups = help::grouped(Cli::command()).try_get_matches_from(&args);
            usage::exit(with_groups.err().unwrap_or(error), &args)
        }
    };
    global.set_up_output();
    let result = match threads::calling_library(|| dispatch(command, &global)) {
        Ok(result) => result,
        Err(problem) => Err(problem.into()),
    };
    match result {
        Ok(code) => code.into(),
        Err(error) => {
            output::refusal(&error, global.json);
            USAGE.into()
        }
    }
}

/// Makes two of the system's limits show as errors that can be reported.
fn survive_resource_limits() {
    // With a handler, a write past `ulimit -f` fails instead of killing the process.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());

    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if !threads::is_lack_of_threads(panic.payload()) {
            print_panic(panic);
        }
    }));
}

/// The exit code of a command that checks something.
fn exit_code_of(ok: bool) -> u8 {
    if ok { 0 } else { FAILED }
}

fn dispatch(command: Command, global: &Global) -> Result<u8> {
    match command {
        Command::Init(args) => init::run(&args, global),
        Command::Bee(command) => bee::run(command, global),
        Command::Exec(args) => exec::run(args, global),
        Command::Session(command) => session::run(command, global),
        Command::Task(command) => task::run(command, global),
        Command::Trace(command) => trace::run(command, global),
        Command::Proposal(command) => proposal::run(command, global),
        Command::Cue(command) => cue::run(command, global),
        Command::Skills(command) => skills::run(command, global),
        Command::Export(args) => export::run(args, global),
        Command::Purge(args) => purge::run(args, global),

        Command::Status(args) => status::run(&args, global),
        Command::Energy(command) => ledger::energy(command, global),
        Command::Signal(args) => ledger::signal(args, global),
        Command::Replay(args) => ledger::replay(&args, global),
        Command::Kill(args) => ledger::kill(&args, global),
        Command::Report(args) => report::run(&args, global),
        Command::Sandbox(command) => sandbox::run(command, global),
        Command::Doctor(args) => doctor::run(&args, global),
        Command::Prune(args) => prune::run(&args, global),
        Command::Event(command) => event::run(command, global),
        Command::Adapter(command) => adapter::run(command, global),
        Command::Run(args) => reactor::run(&args, global),
        Command::Invite(command) => invite::run(command, global),
        #[cfg(feature = "console")]
        Command::Console(args) => console::run(&args, global),
        Command::Schema(args) => Ok(schema::run(&args)),
        Command::Completions(args) => Ok(completions::run(&args, Cli::command())),
    }
}

#[test]
fn every_command_and_argument_has_help() {
    fn check(command: &clap::Command) {
        assert!(command.get_about().is_some(), "{}", command.get_name());
        for arg in command.get_arguments() {
            assert!(
                arg.get_help().is_some(),
                "{} {}",
                command.get_name(),
                arg.get_id()
            );
        }
        for subcommand in command.get_subcommands() {
            check(subcommand);
        }
    }
    let mut paseka = Cli::command();
    paseka.build();
    check(&paseka);
}
