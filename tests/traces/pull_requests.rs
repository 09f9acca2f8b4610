//! `trace pr`, with a real bare remote. `gh` needs an account, so a stand-in takes its documented flags.

use serde_json::json;

use super::colony;
use crate::support::*;

const GH: &str = r#"set -eu
[ "$1" = pr ]; verb=$2; shift 2
[ ! -e ~/logged-out ] || { echo 'To get started with GitHub CLI, please run:  gh auth login' >&2; exit 4; }
if [ $verb = edit ]; then [ "$1" = https://forge.example/pull/1 ]; shift; fi
while [ $# -gt 0 ]; do
  case "$verb $1" in
    'list --head' | 'list --state' | 'list --json') ;;
    'create --head' | 'create --base') git --git-dir ../remote.git rev-parse --verify --quiet "$2" > /dev/null;;
    'create --title' | 'edit --title') printf %s "$2" > ~/title;;
    'create --body-file' | 'edit --body-file') cp "$2" ~/body;;
    *) echo "unknown flag: $1" >&2; exit 1;;
  esac
  shift 2
done
case $verb in
  list) if [ -e ~/open ]; then echo '[{"url":"https://forge.example/pull/1"}]'; else echo '[]'; fi;;
  create) mkdir ~/open; echo https://forge.example/pull/1;;
  edit) echo https://forge.example/pull/1;;
esac"#;

fn with_a_remote(colony: Colony) -> Colony {
    let colony = colony.committed();
    colony.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -q origin main").ok();
    colony
}

#[test]
fn the_first_call_opens_it_and_the_second_updates_it() {
    let colony = with_a_remote(colony("").program("gh", GH));
    let code = "--version 2> /dev/null || touch a; echo '$(id) `id` --web'";
    colony.work_in("t", &format!(": {code}; touch a"));
    let opened = colony.run("trace pr t --json").ok().json();
    has_fields(
        &opened,
        json!({"created": true, "url": "https://forge.example/pull/1", "branch": "paseka/t", "target": "main"}),
    );
    assert_eq!(colony.read("../home/title"), format!(": {code}; touch a"));
    assert_eq!(colony.read("../home/body"), "$(id) `id` --web");

    colony.work_in("t", "touch b");
    has_all(
        &colony.run("trace pr t").ok().stdout,
        &["Updated", "pull/1"],
    );
    assert_eq!(
        colony.prints("git --git-dir ../remote.git diff --name-only main paseka/t"),
        "a\nb\n"
    );
    assert_eq!(
        colony.run("trace show t --json").json()["pullRequest"],
        opened["url"]
    );
}

#[test]
fn commits_that_someone_else_has_pushed_are_not_overwritten() {
    let colony = with_a_remote(colony("").program("gh", GH));
    colony.work_in("t", "touch a");
    colony.sh("git push -q origin $(git commit-tree -m theirs -p main main^{tree}):refs/heads/paseka/t").ok();
    assert_eq!(
        colony.run("trace pr t --json").exits(1).json()["reason"],
        "forge"
    );
    assert_eq!(
        colony.prints("git --git-dir ../remote.git log -1 --format=%s paseka/t"),
        "theirs\n"
    );
}

#[test]
fn a_missing_remote_or_login_is_named() {
    let colony = colony("").program("gh", GH).committed();
    colony.work_in("t", "touch a");
    colony.run("trace pr t").refused(&["git remote add"]);
    colony.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git; touch ~/logged-out").ok();
    has_all(
        &colony.run("trace pr t").exits(1).stderr,
        &["gh auth login", "the branch is pushed"],
    );
}

#[test]
fn another_forge_gets_its_own_command() {
    let colony = colony("")
        .manifest("forge: {command: [offer, $BRANCH, $BASE, $TITLE, $BODY_FILE, $URL]}")
        .program("offer", "printf '%s|' \"$1\" \"$2\" \"$3\" \"$(cat \"$4\")\" \"$5\" >> ~/offers; echo https://forge.example/7");
    let colony = with_a_remote(colony);
    colony.work_in("t", "touch a; echo '$BASE'");
    colony.run("trace pr t").ok();
    colony.run("trace pr t").ok();
    let told = "paseka/t|main|touch a; echo '$BASE'|$BASE|";
    assert_eq!(
        colony.read("../home/offers"),
        format!("{told}|{told}https://forge.example/7|")
    );
}

#[test]
fn work_that_a_merge_would_stop_is_offered_with_warnings() {
    let keys = "checks: [test ! -e bad]\nprotect: [shared.txt]";
    let colony = with_a_remote(colony(keys).program("gh", GH));
    for code in ["touch bad", "echo two > shared.txt"] {
        colony.fail_in("t", code);
    }
    has_all(
        &colony.run("trace pr t").ok().stderr,
        &["failed its last check", "protected files: shared.txt"],
    );
}
