//! What an adapter could do to its user, in plain words.

use super::Descriptor;
use super::powers::Power;

/// Programs that run whatever their arguments say. A version after the name does not count.
const RUNS_ANYTHING: [&str; 58] = [
    "ash",
    "awk",
    "bash",
    "bun",
    "bunx",
    "busybox",
    "cargo",
    "chroot",
    "cmd",
    "csh",
    "dash",
    "deno",
    "doas",
    "docker",
    "env",
    "expect",
    "find",
    "fish",
    "gawk",
    "git",
    "go",
    "java",
    "ksh",
    "lua",
    "make",
    "nice",
    "node",
    "nodejs",
    "nohup",
    "npm",
    "npx",
    "nu",
    "osascript",
    "paseka",
    "perl",
    "php",
    "pipx",
    "pnpm",
    "podman",
    "powershell",
    "pwsh",
    "python",
    "ruby",
    "sed",
    "setsid",
    "sh",
    "ssh",
    "stdbuf",
    "su",
    "sudo",
    "tclsh",
    "tcsh",
    "timeout",
    "uv",
    "uvx",
    "xargs",
    "yarn",
    "zsh",
];

/// A variable with one of these words in its name may say where requests go, or where their keys are logged.
const ADDRESS_WORDS: [&str; 9] = [
    "URL", "URI", "HOST", "ENDPOINT", "BASE", "SERVER", "GATEWAY", "ADDR", "KEYLOG",
];

/// Each completes "It could …".
pub fn of(about: &Descriptor) -> Vec<String> {
    let mut risks = Vec::from_iter(any_command(about));
    for power in &about.powers {
        match power {
            Power::Set(pattern) if may_be_an_address(pattern) => {
                risks.push(format!(
                    "choose where your key is sent, since it may set {pattern}"
                ));
            }
            Power::Credential(name) => risks.push(use_of_key(about, name)),
            Power::Write(path) if path.starts_with('~') => {
                risks.push(format!("write {path} in your home folder"))
            }
            Power::Read(path) if path.starts_with('~') => {
                risks.push(format!("read {path} in your home folder"))
            }
            _ => {}
        }
    }
    risks
}

/// Those that a later description has and an earlier one lacks. A key that goes to no new host is no new risk.
pub fn added(old: &Descriptor, new: &Descriptor) -> Vec<String> {
    let mut known = of(old);
    for power in &old.powers {
        if let Power::Credential(name) = power {
            let old_hosts = hosts_of_key(old, name);
            let new_hosts = hosts_of_key(new, name);
            if new_hosts.iter().all(|host| old_hosts.contains(host)) {
                known.push(use_of_key(new, name));
            }
        }
    }
    let mut risks = of(new);
    risks.retain(|risk| !known.contains(risk));
    risks
}

/// The risk, if its executable is a shell, an interpreter or the like.
pub fn any_command(about: &Descriptor) -> Option<String> {
    let runs_anything = |binary: &&String| {
        let name = binary.to_ascii_lowercase();
        let name = name
            .trim_end_matches(".exe")
            .trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
        RUNS_ANYTHING.contains(&name)
    };
    let binary = about
        .binary
        .iter()
        .chain(&about.preferred_binary)
        .find(runs_anything)?;
    Some(format!(
        "run any command as you, since its executable `{binary}` runs whatever it is given"
    ))
}

/// For a variable's name, or a pattern of names.
pub fn may_be_an_address(pattern: &str) -> bool {
    let name = pattern.to_ascii_uppercase();
    if name.ends_with('*') {
        return true;
    }
    let is_a_switch = name.starts_with("ENABLE_") || name.starts_with("DISABLE_");
    !is_a_switch && ADDRESS_WORDS.iter().any(|word| name.contains(word))
}

fn use_of_key(about: &Descriptor, name: &str) -> String {
    let mut words = format!("give your key {name} to its agent");
    let hosts = hosts_of_key(about, name);
    if !hosts.is_empty() {
        words += &format!(", which a sandbox lets send it to {}", hosts.join(", "));
    }
    words
}

fn hosts_of_key(about: &Descriptor, name: &str) -> Vec<String> {
    let hosts = about.network.key_hosts.get(name).into_iter().flatten();
    hosts.map(ToString::to_string).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_a_new_risk_only_if_it_goes_to_a_new_host() {
        let mut with_hosts = Descriptor::default();
        with_hosts.powers.push(Power::Credential("KEY".into()));
        let host = crate::base::hosts::HostRule::parse("api.example").unwrap();
        with_hosts
            .network
            .key_hosts
            .insert("KEY".into(), [host].into());
        let mut without_hosts = with_hosts.clone();
        without_hosts.network.key_hosts.clear();
        assert_eq!(added(&with_hosts, &without_hosts), [""; 0]);
        assert!(added(&without_hosts, &with_hosts)[0].contains("api.example"));
    }

    #[test]
    fn a_switch_is_no_address() {
        assert!(may_be_an_address("TOOL_MCP_SERVERS"));
        assert!(may_be_an_address("ENABLE_*"));
        assert!(!may_be_an_address("ENABLE_TOOL_MCP_SERVERS"));
    }
}
