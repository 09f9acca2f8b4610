//! `paseka completions`. clap writes the script that knows commands and flags, and a few lines of
//! ours have it ask [`offers`](super::offers) for the names in a colony.

use clap::{Arg, ArgAction, Command};
use clap_complete::Shell;

use super::offers;
use super::output;

/// In bash and zsh, clap's function has this start. Ours takes its name, and calls it as `_paseka_syntax`.
const ENTRY: &str = "_paseka() {\n";

const BASH: &str = r#"_paseka() {
    local offers offer
    if ! offers=$(paseka __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null); then
        _paseka_syntax "$@"
        return
    fi
    COMPREPLY=()
    compopt +o default +o bashdefault 2>/dev/null
    while IFS= read -r offer; do
        [ -z "$offer" ] || COMPREPLY+=("$(printf %q "$offer")")
    done <<< "$offers"
}
"#;

const ZSH: &str = r#"_paseka() {
    local offers
    if ! offers=$(paseka __complete "${(@Q)words[2,CURRENT]}" 2>/dev/null); then
        _paseka_syntax "$@"
        return
    fi
    compset -P '--*='
    compadd -- ${(f)offers}
}
"#;

const FISH: &str = r#"
function __paseka_offers
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    paseka __complete $words[2..-1] "$current" 2>/dev/null
end
complete -c paseka -f -n '__paseka_offers > /dev/null' -a '(__paseka_offers)'
"#;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'source <(paseka completions bash)' >> ~/.bashrc
  echo 'source <(paseka completions zsh)' >> ~/.zshrc
  echo 'paseka completions fish | source' >> ~/.config/fish/config.fish")]
pub struct Args {
    /// The shell that is to read it
    shell: Shell,
}

pub fn run(args: &Args, mut paseka: Command) -> u8 {
    let mut script = Vec::new();
    paseka.build();
    let mut offered = visible(Box::leak(paseka.into()));
    clap_complete::generate(args.shell, &mut offered, "paseka", &mut script);
    let script = String::from_utf8_lossy(&script);
    output::raw(with_offers(&script, args.shell).as_bytes());
    0
}

fn with_offers(script: &str, shell: Shell) -> String {
    let wrapped = |own: &str| script.replacen(ENTRY, &format!("{own}\n_paseka_syntax() {{\n"), 1);
    match shell {
        Shell::Bash => wrapped(BASH),
        Shell::Zsh => wrapped(ZSH),
        Shell::Fish => {
            let mut script = format!("{script}{FISH}");
            for (flag, _) in offers::FLAGS {
                script += &format!("complete -c paseka -l {flag} -x -a '(__paseka_offers)'\n");
            }
            script
        }
        _ => script.into(),
    }
}

/// A built command without its hidden flags, which the generator would offer. clap wants names to be static.
fn visible(command: &'static Command) -> Command {
    let flags = command
        .get_arguments()
        .filter(|arg| !arg.is_hide_set())
        .map(as_offered);
    Command::new(command.get_name())
        .about(command.get_about().cloned().unwrap_or_default())
        .version(env!("CARGO_PKG_VERSION"))
        .disable_help_flag(true)
        .disable_help_subcommand(true)
        .disable_version_flag(true)
        .args(flags)
        .subcommands(command.get_subcommands().map(visible))
}

/// A switch takes a value only after `=`, so the word that follows it is none of its business.
fn as_offered(arg: &'static Arg) -> Arg {
    match arg.get_long().filter(|_| arg.is_require_equals_set()) {
        Some(long) => {
            let help = arg.get_help().cloned().unwrap_or_default();
            Arg::new(long)
                .long(long)
                .help(help)
                .action(ArgAction::SetTrue)
        }
        None => arg.clone().global(false),
    }
}
