//! `paseka completions`.

use clap::Command;

use super::output;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'source <(paseka completions bash)' >> ~/.bashrc
  echo 'source <(paseka completions zsh)' >> ~/.zshrc
  echo 'paseka completions fish | source' >> ~/.config/fish/config.fish")]
pub struct Args {
    /// The shell that is to read it
    shell: clap_complete::Shell,
}

pub fn run(args: &Args, mut paseka: Command) -> u8 {
    let mut script = Vec::new();
    paseka.build();
    let mut offered = visible(Box::leak(paseka.into()));
    clap_complete::generate(args.shell, &mut offered, "paseka", &mut script);
    output::raw(&script);
    0
}

/// A built command without its hidden flags, which the generator would offer. clap wants names to be static.
fn visible(command: &'static Command) -> Command {
    let flags = command
        .get_arguments()
        .filter(|arg| !arg.is_hide_set())
        .map(|arg| arg.clone().global(false));
    Command::new(command.get_name())
        .about(command.get_about().cloned().unwrap_or_default())
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .disable_version_flag(true)
        .args(flags)
        .subcommands(command.get_subcommands().map(visible))
}
