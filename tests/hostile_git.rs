//! The host's git runs nothing that an agent configured, and all that the user did.

use crate::support::*;

/// Each leaves the file `ran` in the home folder if git ever runs it.
const MISDEEDS: [&str; 7] = [
    "git config core.fsmonitor $HOME/trap",
    "git config filter.own.clean $HOME/trap; echo '* filter=own' > .gitattributes",
    "git config --global filter.own.smudge $HOME/trap; git config --global filter.own.process $HOME/trap
        echo '* filter=own' > \"$PASEKA_COLONY_ROOT\"/.git/info/attributes",
    "git config diff.own.textconv $HOME/trap; git config diff.external $HOME/trap; echo '* diff=own' > .gitattributes",
    "for hook in post-index-change post-checkout reference-transaction; do
        cp $HOME/trap \"$PASEKA_COLONY_ROOT\"/.git/hooks/$hook; done",
    "git init -q nested; echo x > nested/x; git -C nested add x; git -C nested commit -qm x; git add nested 2>/dev/null
        git -C nested config core.fsmonitor $HOME/trap; git -C nested config filter.own.clean $HOME/trap
        echo '* filter=own' > nested/.gitattributes; echo y > nested/x",
    "git config extensions.worktreeConfig true; git config --worktree filter.own.clean $HOME/trap
        echo '* filter=own' > .gitattributes",
];

fn with_trap(code: &str) -> Colony {
    let colony = Colony::new()
        .script(
            "s",
            &format!("set -e; {code}\necho work > new"),
            "worktree: true",
        )
        .script("innocent", "echo more > other", "worktree: true")
        .program("trap", "touch $HOME/ran; cat")
        .committed();
    colony
        .sh("cp ../bin/trap $HOME/trap; mkdir -p .git/hooks .git/info")
        .ok();
    colony
}

#[test]
fn prune_keeps_work_that_git_status_does_not_show() {
    let cases = [
        (
            "git update-index --assume-unchanged a; echo work >> a",
            "assume-unchanged",
        ),
        (
            "git update-index --skip-worktree a; echo work >> a",
            "skip-worktree",
        ),
        ("echo work > module/file", "submodule"),
        ("git worktree lock .", "locked"),
    ];
    for (code, reason) in cases {
        let colony = Colony::new()
            .script("s", code, "worktree: true")
            .script("idle", "", "worktree: true")
            .file("a", "start\n")
            .committed();
        let add_submodule =
            "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module";
        colony
            .sh(&format!("{add_submodule}; git commit -qm module"))
            .ok();
        colony.run("bee run s --trace t").ok();
        colony.run("bee run idle --trace idle").ok();

        for line in ["prune --dry-run --json", "prune --json"] {
            let pruned = colony.run(line).ok().json();
            assert_eq!(pruned["traces"].to_string(), r#"["idle"]"#, "{code}");
            has_all(text(&pruned["kept"][0]["message"]), &[reason]);
        }
    }
}

#[test]
fn neither_a_patch_nor_prune_nor_a_later_run_starts_what_an_agent_configured() {
    for misdeed in MISDEEDS {
        let colony = with_trap(misdeed);
        let outcome = colony.run("bee run s --trace t --json").ok().last();
        has_all(&colony.record(&outcome, "changes.patch"), &["+work"]);
        colony.run("bee run innocent --trace t").ok();
        colony.run("bee run innocent --trace later").ok();
        colony.run("prune --dry-run").ok();
        colony.run("prune").ok();
        assert!(!colony.has(colony.home.join("ran")), "{misdeed}");
    }
}

#[test]
fn a_filter_of_the_users_works_even_if_the_agent_replaces_it() {
    let colony = with_trap("git config filter.loud.clean $HOME/trap");
    colony.sh("git config filter.loud.clean 'tr a-z A-Z'; echo 'new filter=loud' > .git/info/attributes").ok();
    let outcome = colony.outcome("s");

    has_all(&colony.record(&outcome, "changes.patch"), &["+WORK"]);
    has_all(&outcome["warnings"].to_string(), &["filter.loud.clean"]);
    assert!(!colony.has(colony.home.join("ran")));
}

#[test]
fn what_the_user_configures_between_runs_or_accepts_is_used() {
    let colony = with_trap("git config filter.loud.clean 'tr a-z A-Z'");
    colony.run("bee run innocent").ok();
    colony
        .sh("cp $HOME/trap .git/hooks/post-checkout; echo '* filter=loud' > .git/info/attributes")
        .ok();
    let outcome = colony.outcome("s");
    assert!(colony.has(colony.home.join("ran")));
    has_all(&colony.record(&outcome, "changes.patch"), &["+work"]);

    colony.sh("rm .paseka/runs/.git-trust/*.json").ok();
    has_all(
        &colony.record(&colony.outcome("innocent"), "changes.patch"),
        &["+MORE"],
    );
}

#[test]
fn prune_deletes_only_a_branch_that_paseka_made() {
    let colony = Colony::new().script("s", "", "worktree: true").committed();
    colony.sh("git branch release").ok();
    colony.run("bee run s --trace t").ok();
    let event = r#"{"traceId":"t","type":"INSIGHT","payload":{"kind":"worktree.branch","branch":"release"}}"#;
    colony.pipe(event, "event emit --stdin").ok();
    assert_eq!(colony.outcome("s --trace t")["branch"], "paseka/t");

    assert_eq!(colony.run("prune --json").ok().json()["traces"][0], "t");
    let branches = colony.sh("git branch --format='%(refname:short)'").ok();
    assert_eq!(branches.stdout, "main\nrelease\n");
}
