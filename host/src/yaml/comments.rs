//! Noticing text that YAML has cut short, as in `Fix issue #12`.

use std::path::Path;

use super::tree::{Kind, Node};
use crate::base::problem::{Findings, Problem};

const MOST_WARNINGS: usize = 20;

/// Warns of each value without quotes that is followed by `#` and a number.
pub fn warn_of_cut_text(root: &Node, source: &str, path: &Path, findings: &mut Findings) {
    let lines: Vec<Option<&str>> = source.lines().map(before_a_number_sign).collect();
    if lines.iter().all(Option::is_none) {
        return;
    }
    let mut cut = Vec::new();
    collect_cut(root, &lines, &mut cut);
    for node in cut.into_iter().take(MOST_WARNINGS) {
        let problem = Problem::new("the text ends at its `#`, where YAML starts a comment");
        findings.warn(
            problem
                .at(&node.mark.in_file(path))
                .hint("put it in quotes"),
        );
    }
}

/// `lines` has the result of [`before_a_number_sign`] for each line of the file.
fn collect_cut<'a>(node: &'a Node, lines: &[Option<&str>], cut: &mut Vec<&'a Node>) {
    match &node.kind {
        Kind::Scalar {
            text,
            quoted: false,
        } => {
            let before_the_sign = lines.get(node.mark.line - 1).copied().flatten();
            if before_the_sign.is_some_and(|start| start.ends_with(text.as_str())) {
                cut.push(node);
            }
        }
        Kind::List(items) => {
            for item in items {
                collect_cut(item, lines, cut);
            }
        }
        Kind::Map(entries) => {
            for entry in entries {
                collect_cut(&entry.value, lines, cut);
            }
        }
        Kind::Scalar { .. } | Kind::Null => {}
    }
}

/// The start of a line, if its first ` #` is followed by a digit.
fn before_a_number_sign(line: &str) -> Option<&str> {
    let (start, rest) = line.split_once(" #")?;
    rest.starts_with(|c: char| c.is_ascii_digit())
        .then_some(start)
}
