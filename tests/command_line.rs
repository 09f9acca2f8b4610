//! Help at the prompt, and the manual's account of `--json`.

use crate::support::*;

#[test]
fn a_stray_word_gets_a_tip() {
    let colony = Colony::new();
    colony.run("bee run builder fix").refused(&["`-b TEXT`"]);
    colony
        .run("bee run builder --yolo false")
        .refused(&["`--yolo=false`"]);
    colony
        .run("run builder")
        .refused(&["`paseka bee run ROLE`"]);
}

#[test]
fn bash_completes_nested_commands_and_offers_no_hidden_flag() {
    let colony = Colony::folder();
    colony.write("script", colony.run("completions bash").ok().stdout);
    let offers = |words: &str| {
        let code = format!(
            "source ./script; COMP_WORDS=(paseka {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _paseka paseka ${{COMP_WORDS[COMP_CWORD]}} ${{COMP_WORDS[COMP_CWORD - 1]}}; echo ${{COMPREPLY[@]}}"
        );
        Running::start(&mut colony.command("bash", &["-c", &code]), b"")
            .wait()
            .ok()
            .stdout
    };
    assert_eq!(offers("session res"), "resume\n");
    assert_eq!(offers("bee run --bo"), "--body --body-file\n");
    assert_eq!(
        offers("bee run --provider"),
        "--provider-bin --provider-config\n"
    );
    assert_eq!(offers("bee run --cl"), "\n");
}

#[test]
fn a_file_name_given_as_the_prompt_warns() {
    let colony = Colony::new()
        .bee("b", "adapter: claude")
        .file(".paseka/prompts/other.md", "{{.Task}}");
    has_all(
        &colony
            .run("bee plan b -b task --prompt other.md")
            .ok()
            .stderr,
        &["is a template's text"],
    );
}

#[test]
fn sessions_are_found_by_a_bees_file_name_and_by_its_role() {
    let colony = Colony::new().script("file", "", "role: other");
    colony.run("bee run file").ok();
    assert_eq!(
        ["--bee file", "--bee other"].map(|filter| colony.sessions(filter).len()),
        [1, 1]
    );
}

#[test]
fn the_manual_names_every_field_that_a_command_prints() {
    let (colony, manual) = (
        Colony::folder(),
        std::fs::read_to_string(repository().join("docs/json.md")).unwrap(),
    );
    let check = |line: &str| {
        let stdout = colony.run(&format!("{line} --json")).stdout;
        let printed: serde_json::Value = serde_json::Deserializer::from_str(&stdout)
            .into_iter()
            .last()
            .unwrap()
            .unwrap();
        for field in printed
            .get(0)
            .unwrap_or(&printed)
            .as_object()
            .unwrap()
            .keys()
        {
            let named = ['`', '"']
                .iter()
                .any(|quote| manual.contains(&format!("{quote}{field}{quote}")));
            assert!(named, "`{line}` prints `{field}`");
        }
        printed
    };
    check("init");
    check(&format!(
        "session show {}",
        text(&check("bee run hello")["agentId"])
    ));
    let lines = "bee list,bee plan hello,bee plan nobody,doctor,doctor --explain hello,session list,prune,adapter list,\
        adapter inspect script,adapter pin script,adapter update script,adapter verify,adapter remove script,adapter new mine,\
        adapter test script";
    lines.split(',').for_each(|line| drop(check(line)));
}

#[test]
fn the_help_groups_the_commands_by_job() {
    let help = Colony::folder().run("--help").ok().stdout;
    has_all(
        &help,
        &[
            "Queue work:\n  task ",
            "Review and merge:\n  report ",
            "--profile",
            "Examples:",
        ],
    );
}
