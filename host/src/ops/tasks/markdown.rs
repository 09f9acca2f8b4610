//! The items of a Markdown file's outermost lists.

use pulldown_cmark::{Event, Options, Parser, Tag};

#[derive(Debug, PartialEq)]
pub struct Item {
    /// Its first line, without its marker and its box.
    pub title: String,
    /// The lines below that, as they are written, less their common indent.
    pub body: String,
    pub is_ticked: bool,
    /// From 1.
    pub line: usize,

    /// A block of code comes right after it, without the indent that would make that part of it.
    pub has_loose_code: bool,
}

/// Headings, prose, quotes, code and front matter are passed over.
pub fn items(markdown: &str) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    let mut follows_a_list = false;
    let mut depth = 0;
    let (mut line, mut counted_up_to) = (1, 0);
    for (event, range) in
        Parser::new_ext(markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter()
    {
        match event {
            Event::Start(tag) => {
                if tag == Tag::Item && depth == 1 {
                    line += markdown[counted_up_to..range.start].matches('\n').count();
                    counted_up_to = range.start;
                    items.push(item(&markdown[range], line));
                }
                if depth == 0 {
                    let is_loose_code = follows_a_list && matches!(tag, Tag::CodeBlock(_));
                    if let Some(last) = items.last_mut().filter(|_| is_loose_code) {
                        last.has_loose_code = true;
                    }
                    follows_a_list = matches!(tag, Tag::List(_));
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    items.retain(|item| !item.title.is_empty() || !item.body.is_empty());
    items
}

fn item(source: &str, line: usize) -> Item {
    let (first, rest) = source
        .trim_start()
        .split_once('\n')
        .unwrap_or((source.trim_start(), ""));
    let mut title = first
        .split_once([' ', '\t'])
        .map_or("", |(_marker, text)| text)
        .trim();
    let mut is_ticked = false;
    for (written, ticks) in [
        ("[ ]", false),
        ("[]", false),
        ("[x]", true),
        ("[X]", true),
        ("[-]", true),
    ] {
        if let Some(after) = title
            .strip_prefix(written)
            .filter(|after| !after.starts_with(['(', '[']))
        {
            (title, is_ticked) = (after.trim(), ticks);
            break;
        }
    }
    is_ticked |= title.starts_with("~~") && title.ends_with("~~");

    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let indent = rest
        .lines()
        .filter(|line| !line.trim().is_empty())
        .map(indent_of)
        .min()
        .unwrap_or(0);
    let lines: Vec<&str> = rest
        .lines()
        .map(|line| &line[indent.min(indent_of(line))..])
        .collect();
    Item {
        title: title.into(),
        body: lines.join("\n").trim_matches('\n').trim_end().into(),
        is_ticked,
        line,
        has_loose_code: false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn a_list_reads_the_same_however_it_is_marked(
            tasks in prop::collection::vec(("[A-Za-zé][a-z :#`é]{0,12}[a-z]", prop::collection::vec("(- )?[a-z][a-z .]{0,8}[a-z]", 0..3), any::<bool>()), 1..5),
            marker in select(&["-", "*", "+", "1.", "12)"][..]),
            gap in select(&["", "\n"][..]),
        ) {
            let mut file = String::from("# Tonight\n\n```\n- code\n```\n\n> - quoted\n\n");
            for (title, body, is_ticked) in &tasks {
                file += &format!("{marker} [{}] {title}\n", if *is_ticked { 'x' } else { ' ' });
                file.extend(body.iter().map(|line| format!("    {line}\n")));
                file += gap;
            }
            let read: Vec<_> = items(&file).into_iter().map(|item| (item.title, item.body, item.is_ticked)).collect();
            let written: Vec<_> = tasks.into_iter().map(|(title, body, is_ticked)| (title, body.join("\n"), is_ticked)).collect();
            prop_assert_eq!(read, written);
        }

        #[test]
        fn any_text_is_read_without_a_panic(text in "[-*1.>` \t\n\\[\\]xé\u{a0}]{0,60}") {
            prop_assert!(items(&text).iter().all(|item| item.line <= text.lines().count()));
        }
    }
}
