//! The names that a shell's completion offers: bees, profiles, adapters, traces, tasks and sessions.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{Arg, Command};

use super::output;
use crate::config::{profile, root, skills};
use crate::plan::{Colony, Settings};
use crate::store::Filter;

/// The hidden command. It takes the words of a command line up to the one that is being typed, and prints
/// a name on each line. It fails if that word is no such name, so that the shell completes it in another way.
pub const COMMAND: &str = "__complete";

const MOST_SESSIONS: usize = 200;

#[derive(Clone, Copy)]
pub enum Names {
    Bees,
    Profiles,
    Adapters,
    Pins,
    Traces,
    Tasks,
    Sessions,
    Cues,
    Skills,
}

/// The flags whose value is a name.
pub const FLAGS: [(&str, Names); 9] = [
    ("adapter", Names::Adapters),
    ("bee", Names::Bees),
    ("depends-on", Names::Tasks),
    ("explain", Names::Bees),
    ("from-run", Names::Sessions),
    ("profile", Names::Profiles),
    ("profiles", Names::Profiles),
    ("task", Names::Tasks),
    ("trace", Names::Traces),
];

/// What the words so far have said.
struct Line<'a> {
    command: &'a Command,
    path: Vec<&'a str>,
    /// The flag whose value comes next.
    open_flag: Option<&'a Arg>,
    positionals: usize,
    dir: &'a str,
    trace: &'a str,
}

pub fn main(mut paseka: Command, words: &[OsString]) -> ExitCode {
    paseka.build();
    let words = Vec::from_iter(words.iter().map(|word| word.to_string_lossy().into_owned()));
    let Some((typed, earlier)) = words.split_last() else {
        return ExitCode::FAILURE;
    };
    let mut line = Line {
        command: &paseka,
        path: Vec::new(),
        open_flag: None,
        positionals: 0,
        dir: ".",
        trace: "",
    };
    for word in earlier {
        line.read(word);
    }
    let mut typed = typed.strip_prefix('=').unwrap_or(typed);
    if let Some((flag, value)) = typed.split_once('=').filter(|_| typed.starts_with("--")) {
        line.read(flag);
        typed = value;
    }
    let Some(wanted) = line.wanted().filter(|_| !typed.starts_with('-')) else {
        return ExitCode::FAILURE;
    };

    // A list with commas keeps what it has.
    let (kept, start) = typed.split_at(typed.rfind(',').map_or(0, |comma| comma + 1));
    for name in open(line.dir)
        .iter()
        .flat_map(|colony| wanted.list(colony, line.trace))
    {
        if name.starts_with(start) && !name.contains(char::is_control) {
            output::raw(format!("{kept}{name}\n").as_bytes());
        }
    }
    ExitCode::SUCCESS
}

/// It only reads, and reaches no server.
fn open(dir: &str) -> Option<Colony> {
    let (dir, settings) = (Path::new(dir), Settings::default());
    match root::find(dir).ok()? {
        Some(_) => Some(Colony::examine(dir, &settings).ok()?.0),
        None => Colony::standalone(dir, &settings).ok(),
    }
}

impl<'a> Line<'a> {
    fn read(&mut self, word: &'a str) {
        // bash makes three words of `--flag=value`.
        if word == "=" {
            return;
        }
        if let Some(flag) = self.open_flag.take() {
            match flag.get_id().as_str() {
                "path" => self.dir = word,
                "trace" => self.trace = word,
                _ => {}
            }
        } else if let Some((flag, value)) = word.split_once('=').filter(|_| word.starts_with("--"))
        {
            self.read(flag);
            if self.open_flag.is_some() {
                self.read(value);
            }
        } else if word.starts_with('-') {
            let wants_a_value =
                |flag: &&Arg| flag.get_action().takes_values() && !flag.is_require_equals_set();
            self.open_flag = self
                .command
                .get_arguments()
                .find(|flag| is_spelt(flag, word))
                .filter(wants_a_value);
        } else if let Some(subcommand) = self.command.find_subcommand(word) {
            self.command = subcommand;
            self.path.push(subcommand.get_name());
        } else {
            self.positionals += 1;
        }
    }

    fn wanted(&self) -> Option<Names> {
        if let Some(flag) = self.open_flag {
            let (_, names) = FLAGS
                .iter()
                .find(|(name, _)| flag.get_long() == Some(name))?;
            return Some(*names);
        }
        match self.path[..] {
            ["adapter", "pin"] => Some(Names::Adapters),
            _ if self.positionals > 0 || self.command.get_positionals().next().is_none() => None,
            ["bee" | "sandbox", _] => Some(Names::Bees),
            ["exec"] | ["adapter", "inspect"] => Some(Names::Adapters),
            ["adapter", "update" | "rollback" | "remove" | "versions"] => Some(Names::Pins),
            ["trace", _] | ["export" | "replay"] => Some(Names::Traces),
            ["session", _] => Some(Names::Sessions),
            ["cue", _] => Some(Names::Cues),
            ["skills", _] => Some(Names::Skills),
            _ => None,
        }
    }
}

fn is_spelt(flag: &Arg, word: &str) -> bool {
    let long = flag.get_long().map(|name| format!("--{name}"));
    let short = flag.get_short().map(|letter| format!("-{letter}"));
    long.iter().chain(&short).any(|spelling| spelling == word)
}

impl Names {
    fn list(self, colony: &Colony, trace_id: &str) -> Vec<String> {
        match self {
            Self::Bees => Vec::from_iter(colony.bees()),
            Self::Profiles => {
                let mut names = Vec::from_iter(profile::committed_names(&colony.config));
                names.extend(profile::machine_names(&colony.config));
                names
            }
            Self::Adapters => colony.catalog.ids().into_iter().map(String::from).collect(),
            Self::Pins => colony
                .catalog
                .lock
                .pins
                .iter()
                .map(|pin| pin.value.id.clone())
                .collect(),
            Self::Traces => colony.store.traces(),
            Self::Tasks => {
                let tasks = crate::ops::tasks::list(colony, Some(trace_id)).unwrap_or_default();
                tasks.into_iter().map(|task| task.task_id).collect()
            }
            Self::Sessions => {
                let newest = colony.store.list(&Filter {
                    limit: Some(MOST_SESSIONS),
                    ..Filter::default()
                });
                newest.into_iter().map(|run| run.agent_id).collect()
            }
            Self::Cues => colony.config.cue_ids(),
            Self::Skills => skills::names(&colony.skills_dir()),
        }
    }
}
