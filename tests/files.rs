//! A file as people really save it reads as the clean one does.

use serde_json::json;

use crate::support::*;

const BEE: &str =
    "adapter: claude\nprompt_template: t.md\nparams:\n  model: modèle\n  yolo: true\n";
const TEMPLATE: &str = "蜂 {{.Task}}\nend\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes)
        .collect()
}

#[test]
fn encodings_and_line_endings_make_no_difference() {
    let spellings: [fn(&str) -> Vec<u8>; 4] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for spell in spellings {
        let colony = Colony::new();
        [
            (".paseka/bees/b.yaml", BEE),
            (".paseka/prompts/t.md", TEMPLATE),
            ("task", "a\nb"),
        ]
        .iter()
        .for_each(|(path, text)| colony.write(path, spell(text)));
        let plan = colony.run("bee plan b --body-file task --json").ok().json();
        has_fields(
            &plan,
            json!({"params": {"model": "modèle", "yolo": true}, "prompt": "蜂 a\nb\nend\n", "attribution": {"yolo": {"line": 5}}}),
        );
    }
}

#[test]
fn another_encoding_is_named() {
    let colony = Colony::new();
    colony.write(".paseka/bees/b.yaml", b"adapter: claude\n# caf\xe9\n");
    colony
        .run("bee plan b")
        .refused(&["b.yaml:2", "save it as UTF-8"]);
}

#[test]
fn yml_empty_and_comment_only_files_load() {
    let colony = Colony::folder()
        .file(".paseka/colony.yml", "# nothing yet\n")
        .file(".paseka/bees/b.yml", "")
        .file(".paseka/profiles/p.yml", "---\n");
    assert_eq!(colony.plan("b --profile p")["adapter"]["id"], "cursor");
    colony
        .bee("b", "")
        .run("bee plan b")
        .refused(&["both b.yaml and b.yml"]);
}

#[test]
fn anchors_merge_keys_and_other_spellings_work() {
    let colony = Colony::new().bee("b", "x-base: &base {model: 4.10, yolo: 'Yes', plan: ON}\nadapter: claude\nparams:\n  <<: *base\n  plan: \"FALSE\"\n");
    has_fields(
        &colony.plan("b")["params"],
        json!({"model": "4.10", "yolo": true, "plan": false}),
    );
}

#[test]
fn a_machine_path_may_start_with_a_tilde() {
    let colony = Colony::new()
        .bee("b", "adapter: claude")
        .machine("adapters/claude.yaml", "binary: ~/my tools/claude");
    assert_eq!(
        colony.plan("b")["argv"][0],
        format!("{}/my tools/claude", colony.home.display())
    );
}
