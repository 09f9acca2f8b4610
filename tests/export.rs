//! `paseka export`.

use crate::support::*;

const HOSTILE: &str = "<script>alert(1)</script> ``` | [link](javascript:x) <img src=x onerror=y>";
const KEY: &str = "ghp_Zq8w3Lm0vTb7NcY4kPd9Zq8w3Lm0vTb7NcY4";

fn after_a_task() -> Colony {
    let code = r#"cd "$PASEKA_RUN_DIR/../artifacts"; cp "$PASEKA_PROMPT_FILE" '<b>.md'; echo $GITHUB_TOKEN > leak.txt; echo unseen > .hidden
cp '<b>.md' "$PASEKA_WORKSPACE/new.txt"; cat '<b>.md'"#;
    let colony = Colony::new()
        .script("builder", code, "worktree: true")
        .committed()
        .env("GITHUB_TOKEN", KEY);
    colony
        .run_with("task create --trace t --autorun --body", &[HOSTILE])
        .ok();
    colony.run("run --until-idle").ok();
    colony
}

#[test]
fn in_html_all_text_stays_text() {
    let colony = after_a_task();
    let printed = colony.run("export t").ok().stdout;
    assert_eq!(
        printed,
        format!("{}/paseka-export-test-t.html\n", colony.root.display())
    );
    let plain = colony.read(printed.trim());
    has_all(
        &plain,
        &[
            "<h2>Tasks</h2>",
            "<h2>Runs</h2>",
            "task.ready",
            "&lt;script&gt;",
        ],
    );
    assert!(!plain.contains("+++ b/new.txt"));

    let every = "usage,durations,bees,colony,cues,artifacts,agent-logs,transcript,reasoning,patches,config,skills";
    colony
        .run(&format!("export --trace t --include {every}"))
        .ok();
    let page = colony.read(printed.trim());
    has_all(
        &page,
        &[
            "<h3>&lt;b&gt;.md</h3>",
            "+++ b/new.txt",
            "worktree: true",
            "slug: test",
            "<h2>Usage</h2>",
        ],
    );
    for unwanted in ["<script", "<img", "<b>", KEY, "unseen\n"] {
        assert!(!page.contains(unwanted), "{unwanted}");
    }
}

#[test]
fn a_bee_with_a_role_of_another_name_is_included() {
    let colony = Colony::new().script("stem", "true", "role: other");
    colony.run("bee run stem --trace t").ok();
    let path = colony
        .run("export t --format md --include bees")
        .ok()
        .stdout;
    has_all(&colony.read(path.trim()), &["role: other"]);
}

#[test]
fn in_markdown_all_text_stays_text() {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    let colony = after_a_task();
    let page = colony.read(
        colony
            .run("export t --format md --include artifacts --include patches")
            .ok()
            .stdout
            .trim(),
    );
    let mut words = String::new();
    for event in Parser::new_ext(&page, Options::ENABLE_TABLES) {
        match event {
            Event::Text(part) => words += &part,
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. }) => {
                panic!("{event:?}")
            }
            _ => {}
        }
    }
    has_all(&words, &[HOSTILE]);
    colony.run("export u").refused(&["no trace `u`"]);
}
