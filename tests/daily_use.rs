//! `exec`, patches, changed configuration and `prune`.

use serde_json::json;

use crate::support::*;

#[test]
fn exec_runs_in_any_folder_and_leaves_nothing_in_it() {
    let folder = Colony::folder().stand_in("claude", "init; result \"$(cat)\"");
    let outcome = folder
        .run("exec claude -b {{.Task}} --timeout 10m --model m --json")
        .ok()
        .last();
    assert_eq!(outcome["summary"], "{{.Task}}");
    assert_eq!(std::fs::read_dir(&folder.root).unwrap().count(), 0);
    assert_eq!(
        folder
            .run(&format!(
                "session resume {} -b more",
                text(&outcome["agentId"])
            ))
            .ok()
            .stdout,
        "more\n"
    );
    has_all(&folder.argv(), &["--resume s-1", "--model m"]);
}

#[test]
fn exec_records_into_out_and_keeps_that_out_of_the_patch() {
    let folder = Colony::folder().file("a", "").committed();
    folder
        .run_with(
            "exec script --out record --diff -- sh -c",
            &["echo new > b"],
        )
        .ok();
    let patch = folder.read("record/changes.patch");
    assert!(
        patch.contains("+new") && !patch.contains("record/"),
        "{patch}"
    );
    assert_eq!(folder.sessions("").len(), 1);
    folder
        .run("exec script --out record -- true")
        .refused(&["is not empty"]);
}

#[test]
fn a_patch_has_only_the_runs_changes_even_if_it_fails() {
    let code = "echo run >> dirty; echo new > 'new fïle'; printf '\\0\\1' > binary; rm gone; echo c > committed; git add committed; git commit -qm x committed; exit 1";
    let colony = Colony::new()
        .script("s", code, "")
        .file("dirty", "base\n")
        .file("gone", "x")
        .committed()
        .file("dirty", "base\nuser\n")
        .file("staged", "user");
    colony.sh("git add staged; cp -R . ../before").ok();
    let outcome = colony.outcome("s --diff");
    assert_eq!(outcome["status"], "failed");
    assert_eq!(
        colony.sh("git diff --cached --name-only").stdout,
        "staged\n"
    );
    colony
        .sh(&format!(
            "cd ../before; git apply '{}'; diff -r -x .git -x runs . \"$OLDPWD\"",
            text(&outcome["patch"])
        ))
        .ok();
}

#[test]
fn configuration_is_fixed_at_launch_and_its_changes_are_listed() {
    let colony = Colony::new().script(
        "s",
        "echo 'post_exec: touch after' >> .paseka/bees/s.yaml; touch .paseka/bees/new.yaml",
        "",
    );
    assert_eq!(
        colony.outcome("s")["configChanged"],
        json!([".paseka/bees/new.yaml", ".paseka/bees/s.yaml"])
    );
    assert!(!colony.has("after"));
}

#[test]
fn prune_spares_live_dirty_and_unmerged_work() {
    let code = "case $PASEKA_TRACE_ID in live) touch \"$PASEKA_COLONY_ROOT/started\"; sleep 600;; dirty) touch x;; unmerged|merged) git commit -q --allow-empty -m $PASEKA_TRACE_ID;; esac";
    let colony = Colony::new()
        .script("s", code, "worktree: true")
        .committed();
    let cache = colony.outside("cache");
    let colony = colony.env("XDG_CACHE_HOME", cache.to_str().unwrap());
    ["clean", "dirty", "unmerged", "merged"]
        .iter()
        .for_each(|trace| {
            assert_eq!(
                colony.outcome(&format!("s --trace {trace}"))["status"],
                "completed"
            )
        });
    let _live = colony.spawn("bee run s --trace live", &[]);
    colony.wait_for_file("started");
    colony.sh("git merge -q paseka/merged").ok();
    colony.write(cache.join("paseka/compiled/abc.old-engine"), "");

    assert_eq!(
        colony.run("prune --older-than 1h --dry-run --json").json()["traces"],
        json!([])
    );
    let (rehearsal, pruned) = (
        colony.run("prune --dry-run --json").ok().json(),
        colony.run("prune --json").ok().json(),
    );
    has_fields(
        &pruned,
        json!({"traces": ["clean", "merged"], "kept": rehearsal["kept"], "compiled": [cache.join("paseka/compiled/abc.old-engine")]}),
    );
    let left = colony
        .sh("ls .paseka/runs; ls .paseka/worktrees; git branch --format='%(refname:short)'")
        .stdout
        .replace('\n', " ");
    assert_eq!(
        left,
        "dirty live unmerged dirty live unmerged main paseka/dirty paseka/live paseka/unmerged "
    );
}

#[test]
fn a_pipe_is_read_only_on_request_and_goes_after_the_task() {
    let folder = Colony::folder().stand_in("claude", "cat > \"$HOME/prompt\"; init; result");
    let unread = folder.pipe("the diff", "exec claude -b Review").ok();
    has_all(&unread.stderr, &["--body-file -"]);

    let read = folder
        .pipe("the diff", "exec claude -b Review --body-file -")
        .ok();
    assert!(!read.stderr.contains("--body-file"));
    assert_eq!(
        folder.read(folder.home.join("prompt")),
        "Review\n\nthe diff"
    );
}

#[test]
fn the_artifacts_folder_exists_when_a_prompt_names_it() {
    let colony = Colony::with_agent(
        r#"test -d "$(cat "$PASEKA_PROMPT_FILE")" && init && result"#,
        "prompt_template: p.md",
    )
    .file(".paseka/prompts/p.md", "{{.ArtifactsDir}}");
    colony.plan("b");
    assert!(!colony.has(".paseka/runs"));
    assert_eq!(colony.outcome("b")["status"], "completed");
}
