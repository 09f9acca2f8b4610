//! Ending an agent's background tools, while the agent itself goes on.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::tree::{self, Process};
use crate::base::bounds::TICK;

/// A process may start a moment before the launcher has read of its tool call.
const READING_DELAY: Duration = Duration::from_secs(1);
/// From SIGTERM to SIGKILL. The agent's output is not read meanwhile.
const GRACE: Duration = Duration::from_secs(1);

/// The tree below one keeper, and the ages by which its background tools are told.
pub struct Search {
    pub keeper: i32,
    pub agent: i32,
    /// How long ago the agent called its first tool. What is older is the agent's own.
    pub since_first_tool: Duration,
    /// How long ago the oldest tool began that is known to go on in the background.
    pub since_reported_tool: Option<Duration>,
}

impl Search {
    /// Ends the background tools, and gives the names of their processes.
    pub fn stop(&self) -> Vec<String> {
        let found = self.find(tree::snapshot());
        let mut left: Vec<i32> = found.iter().map(|process| process.pid).collect();
        tree::signal_each(&left, Signal::TERM);
        tree::signal_each(&left, Signal::CONT);

        let started = Instant::now();
        while !left.is_empty() && started.elapsed() < GRACE {
            std::thread::sleep(TICK);
            left.retain(|pid| tree::is_alive(*pid));
        }
        tree::signal_each(&left, Signal::KILL);
        found.into_iter().map(|process| process.name).collect()
    }

    /// The background processes with all of their descendants, parents first.
    fn find(&self, processes: Vec<Process>) -> Vec<Process> {
        let mut children_of = HashMap::<i32, Vec<Process>>::new();
        for process in processes {
            children_of.entry(process.parent).or_default().push(process);
        }

        let mut found = Vec::new();
        let mut parents = vec![Parent {
            pid: self.keeper,
            ignores_interrupts: false,
            is_background: false,
        }];
        while let Some(parent) = parents.pop() {
            for child in children_of.remove(&parent.pid).unwrap_or_default() {
                let is_background = parent.is_background || self.is_background(&child, &parent);
                parents.push(Parent {
                    pid: child.pid,
                    ignores_interrupts: child.ignores_interrupts,
                    is_background,
                });
                if is_background {
                    found.push(child);
                }
            }
        }
        found
    }

    fn is_background(&self, process: &Process, parent: &Parent) -> bool {
        let started_within = |time: Duration| process.age <= time + READING_DELAY;
        if process.pid == self.agent || !started_within(self.since_first_tool) {
            return false;
        }
        let has_outlived_its_shell = parent.pid == self.keeper;
        // That is how a shell without job control starts `command &`.
        let is_a_job = process.ignores_interrupts && !parent.ignores_interrupts;
        has_outlived_its_shell || is_a_job || self.since_reported_tool.is_some_and(started_within)
    }
}

/// The ids that the host has for a sandbox's keeper and its agent, given the agent's id inside.
pub fn seen_from_outside(bubblewrap: i32, inner_agent: i32) -> Option<(i32, i32)> {
    let parents: HashMap<i32, i32> = tree::snapshot()
        .iter()
        .map(|process| (process.pid, process.parent))
        .collect();
    let is_a_keeper =
        |pid: &i32| parents.get(pid).and_then(|warden| parents.get(warden)) == Some(&bubblewrap);
    let (agent, keeper) = parents.iter().find(|(pid, parent)| {
        is_a_keeper(parent) && tree::innermost_id(**pid) == Some(inner_agent)
    })?;
    Some((*keeper, *agent))
}

struct Parent {
    pid: i32,
    ignores_interrupts: bool,
    is_background: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(since_reported_tool: Option<Duration>) -> Vec<String> {
        let process = |pid, parent, name: &str, minutes, ignores_interrupts| Process {
            pid,
            parent,
            name: name.into(),
            age: Duration::from_mins(minutes),
            ignores_interrupts,
        };
        let processes = vec![
            process(2, 1, "wrapper", 60, false),
            process(3, 2, "agent", 60, true),
            process(4, 1, "agent's service", 59, false),
            process(5, 1, "orphan", 30, false),
            process(6, 5, "orphan's child", 30, false),
            process(7, 3, "shell", 10, false),
            process(8, 7, "job", 10, true),
            process(9, 99, "stranger", 1, true),
        ];
        let search = Search {
            keeper: 1,
            agent: 2,
            since_first_tool: Duration::from_mins(50),
            since_reported_tool,
        };
        let mut names: Vec<String> = search
            .find(processes)
            .into_iter()
            .map(|process| process.name)
            .collect();
        names.sort();
        names
    }

    #[test]
    fn jobs_and_orphans_since_the_first_tool_are_background_tools() {
        assert_eq!(found(None), ["job", "orphan", "orphan's child"]);
    }

    #[test]
    fn so_is_all_that_began_with_a_reported_tool() {
        let names = found(Some(Duration::from_mins(10)));
        assert_eq!(names, ["job", "orphan", "orphan's child", "shell"]);
    }
}
