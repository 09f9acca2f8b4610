//! Rules about the host's own source.

use std::path::PathBuf;

use crate::support::*;

fn sources() -> Vec<(PathBuf, String)> {
    let (root, mut files) = (repository().join("host/src"), Vec::new());
    for file in walkdir::WalkDir::new(&root)
        .into_iter()
        .flatten()
        .filter(|file| file.file_type().is_file())
    {
        files.push((
            file.path().strip_prefix(&root).unwrap().into(),
            std::fs::read_to_string(file.path()).unwrap(),
        ));
    }
    assert!(files.len() > 50);
    files
}

#[test]
fn the_host_names_no_vendor() {
    let listed = Colony::folder().run("adapter list --json").json();
    let ids = Vec::from_iter(
        listed
            .as_array()
            .unwrap()
            .iter()
            .map(|row| text(&row["id"]))
            .chain(["anthropic", "openai"]),
    );
    for (path, source) in sources().iter().filter(|(path, _)| {
        path.extension().unwrap() == "rs" && !path.ends_with("plan/merge/legacy.rs")
    }) {
        let code = Vec::from_iter(
            source
                .lines()
                .filter(|line| !line.trim_start().starts_with("//")),
        )
        .join("\n")
        .to_lowercase();
        let words = Vec::from_iter(code.split(|c: char| !c.is_alphanumeric()));
        // These two ids are plain words as well, so only their use as a value counts.
        let named = |id: &&&str| {
            if ["script", "dim"].contains(id) {
                code.contains(&format!("\"{id}\""))
            } else {
                words.contains(id)
            }
        };
        // A teardown has no agent, so the host names the adapter that runs a plain command, once.
        let allowed = path.ends_with("adapter/builtin.rs").then_some(&"script");
        assert_eq!(ids.iter().find(named), allowed, "{}", path.display());
    }
}

#[test]
fn imports_run_one_way() {
    let library = std::fs::read_to_string(repository().join("host/src/lib.rs")).unwrap();
    let order = Vec::from_iter(library.lines().filter_map(|line| {
        line.trim_start_matches("pub ")
            .strip_prefix("mod ")?
            .strip_suffix(';')
    }));
    let rank = |module: &str| order.iter().position(|known| *known == module);
    let home = |name: &str| {
        library.lines().find_map(|line| {
            line.strip_prefix("pub use ")
                .filter(|line| {
                    line.split([' ', ',', '{', '}', ':', ';'])
                        .any(|word| word == name)
                })?
                .split("::")
                .next()
        })
    };
    for (path, source) in sources() {
        let Some(own) = rank(
            path.with_extension("")
                .iter()
                .next()
                .unwrap()
                .to_str()
                .unwrap(),
        ) else {
            continue;
        };
        let code = Vec::from_iter(
            source
                .lines()
                .filter(|line| !line.trim_start().starts_with("//")),
        )
        .join("\n");
        for rest in code.split("crate::").skip(1) {
            let names = rest.strip_prefix('{').map_or_else(
                || {
                    rest.split(|c: char| !c.is_alphanumeric() && c != '_')
                        .next()
                },
                |list| list.split('}').next(),
            );
            for name in names
                .unwrap()
                .split(',')
                .map(str::trim)
                .filter(|name| !name.is_empty())
            {
                assert!(
                    rank(home(name).unwrap_or(name)).unwrap() <= own,
                    "{} imports {name}",
                    path.display()
                );
            }
        }
    }
}
