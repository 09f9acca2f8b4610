//! What a confined agent can see and change.

use super::{Lab, User, shell_colony};
use crate::support::*;

for_each_user! {
    the_users_files_are_out_of_reach
    the_colony_and_the_records_cannot_be_changed
    a_colony_opens_and_closes_paths
    the_private_home_lasts_and_is_the_bees_own
    planted_links_lead_nowhere_in_the_next_run
}

fn with_decoys(colony: Colony) -> Colony {
    colony.write(colony.home.join(".ssh/id"), "decoy");
    colony.write(colony.home.join(".bashrc"), "");
    colony.write(colony.home.join(".cargo/credentials.toml"), "decoy");
    colony.write(colony.home.join(".cargo/bin/tool"), "");
    colony.write(colony.home.join(".nvm/.npmrc"), "decoy");
    colony.write(colony.outside("neighbour/file"), "decoy");
    colony.committed()
}

fn the_users_files_are_out_of_reach(user: User) {
    let lab = Lab::new(
        user,
        with_decoys(shell_colony("true", "")).env("SOME_SETTING", "decoy"),
    );
    for code in [
        "cat ~/.ssh/id",
        "cat ~/.cargo/credentials.toml",
        "grep decoy ~/.nvm/.npmrc",
        "cat ../neighbour/file",
        "echo x > ~/.cargo/bin/tool",
        "env | grep decoy",
        "grep -q 'bee.run.s' /proc/$(sed 's/.*) . \\([0-9]*\\).*/\\1/' /proc/$PPID/stat)/cmdline",
    ] {
        lab.stops("", code);
    }
    if user == User::Root && std::fs::read("/etc/shadow").is_ok() {
        lab.stops("", "test -r /etc/shadow && : < /etc/shadow");
    }

    lab.confined("echo planted >> ~/.bashrc; echo planted > ../planted; test -e ~/.cargo/bin/tool")
        .ok();
    assert_eq!(lab.read(lab.home.join(".bashrc")), "");
    assert!(!lab.has("../planted"));
    assert_eq!(
        lab.answer("", "grep CapEff /proc/self/status | tr -d '[:space:]0'"),
        "CapEff:"
    );
    lab.confined("readlink /proc/1/fd/3 || readlink /proc/$PPID/fd/0")
        .exits(1);

    let with_an_open_file = |flags| {
        lab.sh(&format!(
            "\"$PASEKA\" bee run s {flags} -b 'cat <&7' 7< ~/.ssh/id"
        ))
        .stdout
    };
    assert_eq!(
        [with_an_open_file(""), with_an_open_file("--no-sandbox")],
        ["", "decoy\n"]
    );
}

fn the_colony_and_the_records_cannot_be_changed(user: User) {
    let colony =
        shell_colony("true", "").bee("other", "adapter: claude\nmcp_config: tools/mcp.json");
    let colony = colony.file("tools/mcp.json", "{}").committed();
    colony
        .sh("git remote add origin https://me:decoy-login-7@git.example/a")
        .ok();
    let lab = Lab::new(user, colony);
    lab.shell("--trace old", "echo earlier").ok();
    for code in [
        "echo '#' >> .paseka/bees/s.yaml",
        "touch .git/hooks/post-commit",
        "git config core.pager cat",
        "grep decoy-login .git/config",
        "mv .git moved; mv moved .git",
        "mv .paseka moved; mv moved .paseka",
        "echo >> tools/mcp.json",
        "mv tools moved; mv moved tools",
        "cat .paseka/runs/old/*/stdout.log",
        "ls .paseka/runs/.live/*",
        r#"cat "$PASEKA_RUN_DIR/meta.json""#,
    ] {
        lab.stops("", code);
    }

    let forge = r#"cd "$PASEKA_RUN_DIR"; echo mine > notes; echo forged > events.ndjson; ln -s ~/.ssh/id link
        echo '{"traceId":"t","type":"INSIGHT","payload":{"kind":"trace.title","title":"forged"}}' > ../artifacts/events.ndjson"#;
    let outcome = lab.shell("--trace t", forge).ok().last();
    assert_eq!(lab.record(&outcome, "notes"), "mine\n");
    has_all(&outcome["warnings"].to_string(), &["events.ndjson, link"]);
    let title = lab
        .run_with(
            "bee plan s --trace t --json --prompt",
            &["<{{.TraceTitle}}>"],
        )
        .ok()
        .json();
    assert_eq!(title["prompt"], "<>");
}

fn a_colony_opens_and_closes_paths(user: User) {
    let sandbox = "{read: [~/sdk], write: [../fixtures], hide: [config/.env, private, '**/*.pem']}";
    let colony = shell_colony(sandbox, "")
        .file("config/.env", "decoy")
        .file("private/a", "decoy")
        .file("deep/er/key.pem", "decoy");
    colony.write(colony.home.join("sdk/tool"), "tool");
    colony.write("../fixtures/a", "");
    colony.write("../closed/a", "");
    let lab = Lab::new(user, colony);

    assert_eq!(
        lab.answer("", "echo new > ../fixtures/b; cat ~/sdk/tool"),
        "tool"
    );
    assert_eq!(lab.read("../fixtures/b"), "new\n");
    lab.stops("", "grep -r decoy config private deep");
    lab.stops("", "mv config other; mv other config");

    let to_write = lab.stops("", "touch ~/sdk/new");
    has_all(text(&to_write["hint"]), &["sandbox: {write: [", "/sdk]"]);
    let to_read = lab.stops("", &format!("cat {}", lab.outside("closed/a").display()));
    has_all(text(&to_read["hint"]), &["sandbox: {read: [", "/closed/a]"]);
}

fn the_private_home_lasts_and_is_the_bees_own(user: User) {
    let script = |home: &str| {
        format!(
            "adapter: script\ncommand: [sh, -c, 'touch ~/$PASEKA_BEE; ls ~ | xargs']\nparams: {{sandbox: {home}}}"
        )
    };
    let colony = shell_colony("true", "")
        .bee("a", &script("{home: team}"))
        .bee("b", &script("{home: team}"))
        .bee("c", &script("true"));
    let lab = Lab::new(user, colony.committed());
    lab.sh("git config --global alias.mine status").ok();

    lab.run_with(
        "sandbox shell s -- sh -c",
        &["echo login > ~/token; exit 7"],
    )
    .exits(7);
    assert_eq!(
        lab.answer("", "cat ~/token; git config --global --list"),
        "login\nuser.name=test\nuser.email=test@colony.invalid"
    );
    assert_eq!(
        ["a", "b", "c"].map(|bee| lab.outcome(bee)["summary"].clone()),
        ["a", "a b", "c"]
    );
    assert_eq!(lab.sessions("").len(), 4);

    lab.confined("mkdir -p ~/cache/in; chmod 500 ~/cache").ok();
    lab.run("sandbox reset s").ok();
    lab.confined("cat ~/token").exits(1);
    assert_eq!(lab.outcome("a")["summary"], "a b");
    assert_eq!(
        lab.run("sandbox reset --json").ok().json()["homes"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

fn planted_links_lead_nowhere_in_the_next_run(user: User) {
    let colony = with_decoys(shell_colony("true", "").bee(
        "t",
        "adapter: script\ncommand: [sh, $COLONY_ROOT/t.sh]\nparams: {sandbox: true}",
    ));
    let lab = Lab::new(user, colony);
    lab.confined("ln -s ~/.ssh/id t.sh; rm ~/.gitconfig; ln -s ~/.bashrc ~/.gitconfig; ln -s /oldroot/tmp ~/.volta").ok();
    lab.sh("mkdir ~/.volta; touch ~/.volta/real").ok();

    assert!(!lab.run("bee run t").exits(1).stderr.contains("decoy"));
    lab.confined("test -e ~/.volta/real").ok();
    assert_eq!(lab.read(lab.home.join(".bashrc")), "");
}
