//! Builds a bounded tree from the parser's events. Scalars keep their spelling, so `4.10` stays `4.10`.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use crate::base::problem::{Place, Problem};

const DEPTH_LIMIT: usize = 32;
/// The size of a document with its aliases written out.
const EXPANDED_LIMIT: usize = 4 << 20;
/// What a node counts for in that size, beyond its text.
const NODE_SIZE: usize = 8;

/// A line and a column, both from 1.
pub type Mark = (usize, usize);

pub struct Node {
    pub kind: Kind,
    pub mark: Mark,
    size: usize,
    depth: usize,
}

pub enum Kind {
    Null,
    Scalar { text: String, quoted: bool },
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

#[derive(Clone)]
pub struct Entry {
    pub key: String,
    pub mark: Mark,
    pub value: Rc<Node>,
}

pub fn parse(text: &str, path: &Path) -> Result<Rc<Node>, Problem> {
    let mut builder = Builder {
        parser: Parser::new_from_str(text),
        anchors: HashMap::new(),
        text,
        path,
    };
    if let Some(line) = text.lines().position(|line| line.starts_with("<<<<<<< ")) {
        let hint = "keep one side of each conflict, and remove the marker lines";
        return Err(builder.problem(
            (line + 1, 1),
            "the file has an unresolved merge conflict",
            hint,
        ));
    }
    let mut root = Rc::new(Node {
        kind: Kind::Null,
        mark: (1, 1),
        size: 0,
        depth: 0,
    });
    loop {
        match builder.next()? {
            (Event::StreamEnd, _) => return Ok(root),
            (
                Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing,
                _,
            ) => {}
            (event, mark) => match (builder.node(event, mark, 0)?, &root.kind) {
                (document, Kind::Null) => root = document,
                (document, _) if matches!(document.kind, Kind::Null) => {}
                _ => {
                    return Err(builder.problem(
                        mark,
                        "the file has a second document",
                        "remove the `---` above it",
                    ));
                }
            },
        }
    }
}

struct Builder<'a> {
    parser: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Rc<Node>>,
    text: &'a str,
    path: &'a Path,
}

impl<'a> Builder<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Mark), Problem> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, (span.start.line(), span.start.col() + 1))),
            Some(Err(error)) => Err(self.syntax(
                (error.marker().line(), error.marker().col() + 1),
                error.info(),
            )),
            None => Ok((Event::StreamEnd, (0, 0))),
        }
    }

    fn node(&mut self, event: Event<'a>, mark: Mark, level: usize) -> Result<Rc<Node>, Problem> {
        if level > DEPTH_LIMIT {
            return Err(self.too_deep(mark));
        }
        let (kind, anchor) = match event {
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).cloned();
                return node.ok_or_else(|| {
                    self.problem(mark, "an alias refers to itself", "write the value out")
                });
            }
            Event::Scalar(_, _, _, Some(tag)) if !tag.is_yaml_core_schema() => {
                return Err(self.problem(
                    mark,
                    &format!("`{tag}` reads as a YAML tag"),
                    "put the value in quotes",
                ));
            }
            Event::Scalar(text, style, anchor, tag) => {
                let quoted =
                    style != ScalarStyle::Plain || tag.is_some_and(|tag| tag.suffix == "str");
                let null = !quoted && matches!(text.as_ref(), "" | "~" | "null" | "Null" | "NULL");
                (
                    if null {
                        Kind::Null
                    } else {
                        Kind::Scalar {
                            text: text.into_owned(),
                            quoted,
                        }
                    },
                    anchor,
                )
            }
            Event::SequenceStart(anchor, _) => (Kind::List(self.children(level)?), anchor),
            Event::MappingStart(anchor, _) => {
                let children = self.children(level)?;
                (Kind::Map(self.entries(&children)?), anchor)
            }
            _ => return Err(self.syntax(mark, "the document ends too early")),
        };
        let add = |(size, depth): (usize, usize), node: &Node| {
            (size + node.size, depth.max(node.depth + 1))
        };
        let (size, depth) = match &kind {
            Kind::Null => (NODE_SIZE, 0),
            Kind::Scalar { text, .. } => (NODE_SIZE + text.len(), 0),
            Kind::List(items) => items
                .iter()
                .fold((NODE_SIZE, 0), |sum, item| add(sum, item)),
            Kind::Map(entries) => entries.iter().fold((NODE_SIZE, 0), |sum, e| {
                add((sum.0 + e.key.len(), sum.1), &e.value)
            }),
        };
        if size > EXPANDED_LIMIT {
            return Err(self.too_large(mark));
        }
        if depth > DEPTH_LIMIT {
            return Err(self.too_deep(mark));
        }
        let node = Rc::new(Node {
            kind,
            mark,
            size,
            depth,
        });
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn children(&mut self, level: usize) -> Result<Vec<Rc<Node>>, Problem> {
        let (mut children, mut size) = (Vec::new(), 0);
        loop {
            match self.next()? {
                (Event::SequenceEnd | Event::MappingEnd, _) => return Ok(children),
                (event, mark) => {
                    let child = self.node(event, mark, level + 1)?;
                    size += child.size;
                    if size > 2 * EXPANDED_LIMIT {
                        return Err(self.too_large(mark));
                    }
                    children.push(child);
                }
            }
        }
    }

    /// Pairs keys with values. A map's own keys win over those that `<<` brings in.
    fn entries(&self, children: &[Rc<Node>]) -> Result<Vec<Entry>, Problem> {
        let (mut entries, mut merged, mut seen) = (Vec::new(), Vec::new(), HashMap::new());
        for [key, value] in children.as_chunks::<2>().0 {
            let Kind::Scalar { text, quoted } = &key.kind else {
                return Err(self.problem(
                    key.mark,
                    "a key must be text",
                    "put a value that starts with `{` in quotes",
                ));
            };
            if text == "<<" && !quoted {
                merged.extend(if let Kind::List(maps) = &value.kind {
                    maps.as_slice()
                } else {
                    std::slice::from_ref(value)
                });
            } else if let Some(line) = seen.insert(text.as_str(), key.mark.0) {
                let hint = format!("it is also on line {line}; keep one of the two");
                return Err(self.problem(key.mark, &format!("duplicate key `{text}`"), &hint));
            } else {
                entries.push(Entry {
                    key: text.clone(),
                    mark: key.mark,
                    value: value.clone(),
                });
            }
        }
        for source in merged {
            let Kind::Map(inherited) = &source.kind else {
                return Err(self.problem(
                    source.mark,
                    "`<<` can merge only maps",
                    "point it at a map's anchor",
                ));
            };
            entries.extend(
                inherited
                    .iter()
                    .filter(|entry| seen.insert(&entry.key, 0).is_none())
                    .cloned(),
            );
        }
        Ok(entries)
    }

    fn syntax(&self, mark: Mark, info: &str) -> Problem {
        if let Some((index, _)) = self
            .text
            .lines()
            .enumerate()
            .take(mark.0)
            .find(|(_, line)| line.contains(":\u{a0}") || line.starts_with('\u{a0}'))
        {
            return self.problem(
                (index + 1, 1),
                "the line has a no-break space where YAML needs a space",
                "retype it",
            );
        }
        let indented_by_tab =
            |line: &str| line.trim_start_matches(' ').starts_with('\t') && !line.trim().is_empty();
        let mut near = self
            .text
            .lines()
            .enumerate()
            .skip(mark.0.saturating_sub(1))
            .take(2);
        match near.find(|(_, line)| indented_by_tab(line)) {
            Some((index, _)) => self.problem(
                (index + 1, 1),
                "YAML does not allow tabs for indentation",
                "indent with spaces",
            ),
            None => {
                let hint = "check the indentation, and put quotes around a value that has `: ` or starts with a symbol";
                self.problem(mark, &format!("invalid YAML: {info}"), hint)
            }
        }
    }

    fn too_deep(&self, mark: Mark) -> Problem {
        self.problem(
            mark,
            &format!("the file is nested more than {DEPTH_LIMIT} levels deep"),
            "flatten it",
        )
    }

    fn too_large(&self, mark: Mark) -> Problem {
        self.problem(
            mark,
            "with its aliases written out the file is over 4 MiB",
            "use fewer aliases",
        )
    }

    fn problem(&self, (line, column): Mark, message: &str, hint: &str) -> Problem {
        Problem::new(message)
            .at(&Place::new(self.path, line, column))
            .hint(hint)
    }
}
