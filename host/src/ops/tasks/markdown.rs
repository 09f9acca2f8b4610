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
}

/// Text outside the items that may have been meant for a task.
#[derive(Debug, PartialEq)]
pub enum Stray {
    /// Code right after an open item, without the indent that would make it part of that.
    Code,
    /// A paragraph after the first item.
    Prose,
    /// A line that would be an item if its dash had a space after it.
    CrampedItem,
}

#[derive(Default)]
pub struct List {
    pub items: Vec<Item>,
    /// Each with its line, from 1.
    pub strays: Vec<(usize, Stray)>,
}

/// Headings, prose, quotes, code and front matter are passed over.
pub fn read(markdown: &str) -> List {
    let mut list = List::default();
    let mut follows_a_list = false;
    let mut depth = 0;
    let (mut line, mut counted_up_to) = (1, 0);
    let parser = Parser::new_ext(markdown, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    for (event, range) in parser.into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 || (depth == 1 && tag == Tag::Item) {
                    line += markdown[counted_up_to..range.start].matches('\n').count();
                    counted_up_to = range.start;
                    list.add_block(&tag, &markdown[range], line, follows_a_list);
                }
                if depth == 0 {
                    follows_a_list = matches!(tag, Tag::List(_));
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    list.items
        .retain(|item| !item.title.is_empty() || !item.body.is_empty());
    list
}

impl List {
    fn add_block(&mut self, tag: &Tag<'_>, source: &str, line: usize, follows_a_list: bool) {
        let cramped = source.lines().position(is_a_cramped_item);
        if let (Tag::Item | Tag::Paragraph, Some(offset)) = (tag, cramped) {
            self.strays.push((line + offset, Stray::CrampedItem));
        }
        let follows_an_open_item =
            follows_a_list && self.items.last().is_some_and(|last| !last.is_ticked);
        match tag {
            Tag::Item => self.items.push(item(source, line)),
            Tag::CodeBlock(_) if follows_an_open_item => self.strays.push((line, Stray::Code)),
            Tag::Paragraph if cramped.is_none() && !self.items.is_empty() => {
                self.strays.push((line, Stray::Prose))
            }
            _ => {}
        }
    }
}

fn is_a_cramped_item(line: &str) -> bool {
    let after_the_dash = line.strip_prefix('-').unwrap_or_default();
    after_the_dash.starts_with(|c: char| c.is_alphabetic() || c == '[')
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
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    #[test]
    fn text_that_reaches_no_task_is_noticed() {
        let file = "Intro.\n\n-First\n- Second\n-[ ] Third\n\n```\n-code\n```\n\n## Later\nDo not touch the database.\n";
        let strays = [
            (3, Stray::CrampedItem),
            (5, Stray::CrampedItem),
            (7, Stray::Code),
            (12, Stray::Prose),
        ];
        assert_eq!(read(file).strays, strays);
    }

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
            let read: Vec<_> = read(&file).items.into_iter().map(|item| (item.title, item.body, item.is_ticked)).collect();
            let written: Vec<_> = tasks.into_iter().map(|(title, body, is_ticked)| (title, body.join("\n"), is_ticked)).collect();
            prop_assert_eq!(read, written);
        }

        #[test]
        fn any_text_is_read_without_a_panic(text in "[-*1.>` \t\n\\[\\]xé\u{a0}]{0,60}") {
            prop_assert!(read(&text).items.iter().all(|item| item.line <= text.lines().count()));
        }
    }
}
