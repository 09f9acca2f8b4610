//! Arguments that were written for one agent never reach another.

use crate::support::*;

fn colony(extra_args: &str, profile: &str) -> Colony {
    Colony::new()
        .bee("b", &format!("adapter: claude\nextra_args: {extra_args}"))
        .file(".paseka/profiles/other.yaml", profile)
        .program("claude", "")
        .program("pi", "")
}

#[test]
fn a_list_is_left_out_when_a_profile_switches_the_agent() {
    let colony = colony("[--for-claude]", "adapter: pi");
    has_all(&joined(&colony.plan("b")["argv"]), &["--for-claude"]);

    let switched = colony.plan("b --profile other");
    assert!(!joined(&switched["argv"]).contains("--for-claude"));
    has_all(&switched["warnings"].to_string(), &["written for `claude`"]);
}

#[test]
fn a_map_gives_each_agent_its_own_in_bees_and_profiles() {
    let profile = "adapter: pi\nextra_args: {pi: [--from-profile], claude: [--unused]}";
    let colony = colony("{claude: [--for-claude], PI: [--for-pi]}", profile);
    let argv = joined(&colony.plan("b --profile other")["argv"]);
    has_all(&argv, &["--for-pi --from-profile"]);
    assert!(!argv.contains("--for-claude") && !argv.contains("--unused"));
}

#[test]
fn a_misspelt_adapter_in_the_map_is_named() {
    let plan = colony("{claud: [--x]}", "").plan("b");
    has_all(&plan["warnings"].to_string(), &["claud", "extra_args"]);
}
