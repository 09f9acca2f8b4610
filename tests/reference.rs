//! The Go implementation's own colony, unchanged, against its prompts as Go renders them.

use std::path::PathBuf;

use serde_json::json;

use crate::support::*;

const TASK: &str = r#"Add a "health" endpoint; keep $HOME and {{.Bee}} as typed."#;
/// A guard must give a verdict.
const AGENT: &str = r#"cat > $HOME/stdin; init
    case $PASEKA_BEE in *guard) echo "{\"traceId\":\"$PASEKA_TRACE_ID\",\"type\":\"VERIFICATION\",\"payload\":{\"kind\":\"verification.success\"}}" | paseka event emit --stdin;; esac
    result"#;

fn folder(name: &str) -> PathBuf {
    PathBuf::from(
        std::env::var_os("PASEKA_REFERENCE_COLONIES")
            .expect("PASEKA_REFERENCE_COLONIES names the folder"),
    )
    .join(name)
}

#[test]
#[ignore = "needs PASEKA_REFERENCE_COLONIES"]
fn every_bee_runs_with_the_prompts_that_go_renders() {
    let (colony, mut roles) = (
        Colony::copy_of(folder("paseka"))
            .stand_in("agent", AGENT)
            .committed(),
        std::collections::BTreeSet::new(),
    );
    for file in std::fs::read_dir(folder("paseka-expected"))
        .unwrap()
        .map(|file| file.unwrap().path())
    {
        let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let (launch, kind) = name.rsplit_once('.').unwrap();
        let (role, intent) = launch.split_once('.').unwrap_or((launch, ""));
        let outcome = colony
            .run_with("bee run --json", &[role, "-b", TASK, "--intent", intent])
            .ok()
            .last();
        let expected = colony
            .read(&file)
            .replace("@ROOT@", colony.root.to_str().unwrap())
            .replace("@TRACE@", text(&outcome["traceId"]))
            .replace("@AGENT@", text(&outcome["agentId"]));
        assert_eq!(
            colony.record(&outcome, &format!("{kind}.txt")),
            expected,
            "{name}"
        );
        assert!(colony.read(colony.home.join("stdin")).contains(&expected));
        roles.insert(role.to_owned());
    }
    assert_eq!(roles.len(), 7);
}

#[test]
#[ignore = "needs PASEKA_REFERENCE_COLONIES"]
fn doctor_reports_its_legacy_keys_and_no_error() {
    let report = Colony::copy_of(folder("paseka"))
        .stand_in("agent", AGENT)
        .committed()
        .run("doctor --json")
        .ok()
        .json();
    assert_eq!(report["errors"], json!([]));
    has_all(
        &report["warnings"].to_string(),
        &[
            "`trust` is deprecated",
            "`force` is deprecated",
            "`output_format` is deprecated",
        ],
    );
}
