//! Setting worktrees up, tearing them down, and where they start and lie.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

const PASSWORD: &str = "correct-horse-7";

/// Its bee `s` runs its task as shell code, in a worktree.
fn with_worktrees(keys: &str) -> Colony {
    Colony::new()
        .manifest(&format!("worktrees:\n  {keys}"))
        .bee(
            "s",
            "adapter: script\ncommand: [sh, -ec, $PROMPT]\nworktree: true",
        )
        .file(".gitignore", ".env*\nlocal/\ninstalled\n")
}

fn answer(colony: &Colony, flags: &str, code: &str) -> String {
    text(
        &colony
            .run_with(&format!("bee run s --json {flags} -b"), &[code])
            .ok()
            .last()["summary"],
    )
    .into()
}

#[test]
fn set_up_runs_once_and_again_only_when_it_has_changed_or_the_folder_is_new() {
    let colony =
        with_worktrees("setup: [sh, -c, 'echo one >> installed; touch generated']").committed();
    let first = colony
        .run_with("bee run s --trace t --json -b", &["cat installed"])
        .ok()
        .last();
    assert_eq!(
        (
            text(&first["summary"]),
            colony.record(&first, "changes.patch").as_str()
        ),
        ("one", "")
    );
    assert_eq!(answer(&colony, "--trace t", "cat installed"), "one");

    let colony = colony.manifest("worktrees: {setup: ['sh -c \"echo two >> installed\"', [sh, -c, 'echo three >> installed']]}");
    assert_eq!(
        answer(&colony, "--trace t", "cat installed"),
        "one\ntwo\nthree"
    );
    colony.sh("rm -r .paseka/worktrees/t").ok();
    assert_eq!(answer(&colony, "--trace t", "cat installed"), "two\nthree");
    answer(&colony, "--worktree=false", "test ! -e installed");
}

#[test]
fn launches_at_once_wait_for_one_set_up() {
    let colony = with_worktrees("setup: [sh, -c, 'sleep 1; echo one >> installed']").committed();
    let runs = [0, 1, 2].map(|_| colony.spawn("bee run s --trace t -b", &["cat installed"]));
    assert_eq!(runs.map(|run| run.wait().ok().stdout), ["one\n"; 3]);
}

#[test]
fn a_failed_set_up_starts_no_agent_and_is_tried_again() {
    let colony =
        with_worktrees("setup: [sh, -c, 'echo no registry >&2; test -e ~/mended']").committed();
    let outcome = colony
        .run_with("bee run s --trace t --repair 2 --json -b", &["touch ~/ran"])
        .exits(1)
        .last();
    assert_eq!(outcome["reason"], "setup_failed");
    has_all(text(&outcome["error"]), &["exit 1", "no registry"]);
    has_all(&colony.record(&outcome, "setup.log"), &["no registry"]);
    assert!(!colony.home.join("ran").exists());
    colony.sh("touch ~/mended").ok();
    answer(&colony, "--trace t", "true");
}

#[test]
fn a_set_up_that_hangs_ends_at_its_limit_or_at_a_signal() {
    let colony = with_worktrees("setup: [sh, -c, 'touch ../../../started; sleep 600']").committed();
    let run = colony.spawn("bee run s -b true --json", &[]);
    colony.wait_for_file("started");
    run.signal(Signal::INT);
    assert_eq!(run.wait().exits(130).last()["reason"], "signal");
    let colony = colony.manifest("worktrees: {setup: sleep 600, setup_timeout: 1s}");
    has_all(
        text(&colony.run("bee run s -b true --json").exits(1).last()["hint"]),
        &["setup_timeout"],
    );
    colony.assert_nothing_left();
}

#[test]
fn ignored_files_are_copied_and_their_secrets_masked() {
    let colony = with_worktrees("copy: [.env, missing]")
        .file(
            ".worktreeinclude",
            "\u{feff}# A comment.\r\nlocal/\r\nuntracked\r\n",
        )
        .committed()
        .file(
            ".env",
            &format!("MODE=development\nexport DB_PASSWORD='{PASSWORD}' # ours\n"),
        )
        .file(".env.other", "")
        .file("untracked", "")
        .file("local/deep/tool", "");
    colony.sh("chmod 750 local/deep/tool").ok();
    let code = "cat .env; test -x local/deep/tool; test ! -e .env.other; test ! -e untracked; git status --short";
    let outcome = colony.run_with("bee run s --json -b", &[code]).ok().last();
    assert_eq!(
        outcome["summary"],
        "MODE=development\nexport DB_PASSWORD='[secret:DB_PASSWORD]' # ours"
    );
    has_all(
        &outcome["warnings"].to_string(),
        &["`missing` matches no file"],
    );
    colony.assert_nowhere(".paseka/runs", PASSWORD);
}

#[test]
fn submodules_are_checked_out_and_pruned_unless_they_have_work() {
    let colony = with_worktrees("copy: []").committed();
    let make = "for name in inner outer; do git init -q ../$name; echo $name > ../$name/file; done
        add() { git -c protocol.file.allow=always submodule -q add \"$1\" lib; }
        (cd ../inner; git add -A; git commit -qm x); (cd ../outer; add ../inner; git add -A; git commit -qm x)
        add ../outer; git -c protocol.file.allow=always submodule -q update --init --recursive; git commit -qm lib; rm -rf ../inner ../outer";
    colony.sh(make).ok();
    let outcome = colony
        .run_with(
            "bee run s --trace idle --json -b",
            &["cat lib/file lib/lib/file; git status --short"],
        )
        .ok()
        .last();
    has_fields(&outcome, json!({"summary": "outer\ninner", "warnings": []}));
    answer(&colony, "--trace edited", "echo more >> lib/lib/file");
    answer(
        &colony,
        "--trace stashed",
        "cd lib; echo more >> file; git stash -q",
    );
    assert_eq!(
        colony.run("prune --json").ok().json()["traces"],
        json!(["idle"])
    );
}

#[test]
fn teardown_comes_before_removal_and_its_failure_keeps_the_worktree() {
    let colony =
        with_worktrees("teardown: [sh, -c, 'test -e ~/ready && pwd > ~/torn']").committed();
    answer(&colony, "--trace t", "true");
    has_all(
        text(&colony.run("prune --json").json()["kept"][0]["message"]),
        &["teardown failed"],
    );
    colony.sh("touch ~/ready").ok();
    colony.run("prune --dry-run").ok();
    assert!(!colony.home.join("torn").exists());
    assert_eq!(
        colony.run("prune --json").ok().json()["traces"],
        json!(["t"])
    );
    assert!(
        colony
            .read(colony.home.join("torn"))
            .ends_with("worktrees/t\n")
    );
}

#[test]
fn a_worktree_starts_from_the_base() {
    let colony = with_worktrees("copy: []")
        .file("version", "old")
        .committed();
    colony
        .sh("git tag v1; echo new > version; git commit -qam new")
        .ok();
    assert_eq!(answer(&colony, "--trace t --base v1", "cat version"), "old");
    has_all(
        &colony
            .run("bee run s -b true --trace t --base main")
            .ok()
            .stderr,
        &["`--base` has no effect"],
    );
    colony
        .run("bee run s -b true --base nowhere")
        .refused(&["`nowhere`", "no such commit"]);
    colony
        .run("bee run s -b true --base=--all")
        .refused(&["no such commit"]);
    colony
        .run("bee run s -b true --base v1 --worktree=false")
        .refused(&["needs a worktree"]);
}

#[test]
fn worktrees_can_lie_outside_the_repository() {
    let colony = with_worktrees("dir: ~/trees").committed();
    let inside = answer(
        &colony,
        "--trace t",
        "pwd; paseka doctor --json | grep '\"root\"'",
    );
    has_all(
        &inside,
        &[
            colony.home.join("trees/t").to_str().unwrap(),
            &format!("\"{}\"", colony.root.display()),
        ],
    );
    colony.sh("git clone -q . ~/trees/other").ok();
    colony
        .run("bee run s -b true --trace other")
        .refused(&["did not make"]);

    let colony = colony.manifest("worktrees: {dir: ~/moved}");
    assert!(answer(&colony, "--trace t", "pwd").ends_with("trees/t"));
    colony.run("prune").ok();
    assert!(!colony.home.join("trees/t").exists() && colony.home.join("trees/other/.git").exists());
}

#[test]
fn a_bad_key_is_refused_with_its_line() {
    for (key, words) in [
        ("copy: [../up]", "not a path in the colony"),
        ("copy: ['[a']", "not a pattern"),
        ("setup: npm ci && npm run build", "sh -c"),
        ("setup_timeout: 10", "no unit"),
        ("set_up: a", "did you mean `setup`"),
        ("dir: .", "cannot hold"),
    ] {
        with_worktrees(key)
            .committed()
            .run("bee run s -b true")
            .refused(&["colony.yaml:3", words]);
    }
}

#[test]
fn init_chooses_the_projects_own_commands() {
    let package = r#"{"scripts": {"test": "node --test"}}"#;
    for (files, setup, checks) in [
        (
            &[("package.json", package), ("package-lock.json", "")][..],
            json!([["npm", "ci"]]),
            json!(["npm test"]),
        ),
        (
            &[("package.json", "{}"), ("pnpm-lock.yaml", "")],
            json!([["pnpm", "install", "--frozen-lockfile"]]),
            json!([]),
        ),
        (
            &[("uv.lock", ""), ("tests/test_a.py", ""), ("Cargo.toml", "")],
            json!([["uv", "sync", "--frozen"]]),
            json!(["uv run pytest", "cargo test"]),
        ),
        (
            &[("Makefile", "all:\ntest: all\n")],
            json!([]),
            json!(["make test"]),
        ),
        (&[("notes", "")], json!([]), json!([])),
    ] {
        let folder = files
            .iter()
            .fold(Colony::folder(), |folder, (name, text)| {
                folder.file(name, text)
            })
            .committed();
        let said = folder.run("init --adapter claude").ok().stdout;
        let plan = folder.plan("builder");
        let commands: Vec<String> = plan["checks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|check| joined(&check["command"]))
            .collect();
        assert_eq!(
            (
                &plan["setup"],
                &json!(commands),
                &plan["params"]["allow"],
                &plan["repair"]
            ),
            (&setup, &checks, &checks, &json!(2))
        );
        has_all(
            &said,
            &commands.iter().map(String::as_str).collect::<Vec<_>>(),
        );
    }
}
