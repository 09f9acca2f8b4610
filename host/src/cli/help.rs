//! `paseka --help`, which lists the commands by job.

use clap::Command;

use super::output::BOLD;

const GROUPS: [(&str, &[&str]); 6] = [
    (
        "Set up",
        &["init", "doctor", "adapter", "skills", "sandbox"],
    ),
    ("Run an agent", &["bee", "exec", "session", "invite"]),
    (
        "Queue work",
        &["task", "cue", "run", "status", "energy", "kill"],
    ),
    (
        "Review and merge",
        &["report", "trace", "proposal", "console", "export"],
    ),
    ("Events", &["event", "signal", "replay"]),
    ("Upkeep", &["prune", "purge", "completions", "schema"]),
];

/// clap has one list of subcommands, so this takes its place.
pub fn grouped(paseka: Command) -> Command {
    let mut groups = String::new();
    for (job, names) in GROUPS {
        groups += &format!("{BOLD}{job}:{BOLD:#}\n");
        for command in names.iter().filter_map(|name| paseka.find_subcommand(name)) {
            let about = command
                .get_about()
                .map(ToString::to_string)
                .unwrap_or_default();
            groups += &format!("  {BOLD}{:13}{BOLD:#}{about}\n", command.get_name());
        }
        groups.push('\n');
    }
    paseka.help_template(format!("{{about}}\n\n{{usage-heading}} {{usage}}\n\n{groups}{BOLD}Options:{BOLD:#}\n{{options}}{{after-help}}"))
}

#[test]
fn every_command_is_in_one_group() {
    let paseka = <super::Cli as clap::CommandFactory>::command();
    let mut commands = Vec::from_iter(paseka.get_subcommands().map(Command::get_name));
    let mut grouped = GROUPS.map(|(_, names)| names).concat();
    commands.sort();
    grouped.sort();
    assert_eq!(grouped, commands);
}
