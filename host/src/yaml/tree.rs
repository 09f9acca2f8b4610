//! Builds a bounded tree from the parser's events. Scalars keep their spelling, so `4.10` stays `4.10`.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, StrInput};

use crate::base::problem::{Place, Problem};

const DEPTH_LIMIT: usize = 32;
/// The size of a document with its aliases written out.
const EXPANDED_LIMIT: usize = 4 << 20;
/// What a node counts for in that size, beyond its text.
const NODE_SIZE: usize = 8;

/// A line and a column, both from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    pub line: usize,
    pub column: usize,
}

impl Mark {
    fn of(marker: &Marker) -> Self {
        Self {
            line: marker.line(),
            column: marker.col() + 1,
        }
    }

    /// The start of the line that has this index, from 0.
    fn start_of(index: usize) -> Self {
        Self {
            line: index + 1,
            column: 1,
        }
    }

    pub fn in_file(self, path: &Path) -> Place {
        Place::new(path, self.line, self.column)
    }
}

pub struct Node {
    pub kind: Kind,
    pub mark: Mark,
    size: usize,
    depth: usize,
}

impl Node {
    fn new(kind: Kind, mark: Mark) -> Self {
        let mut size = NODE_SIZE;
        let mut depth = 0;
        match &kind {
            Kind::Null => {}
            Kind::Scalar { text, .. } => size += text.len(),
            Kind::List(items) => {
                for item in items {
                    size += item.size;
                    depth = depth.max(item.depth + 1);
                }
            }
            Kind::Map(entries) => {
                for entry in entries {
                    size += entry.key.len() + entry.value.size;
                    depth = depth.max(entry.value.depth + 1);
                }
            }
        }
        Self {
            kind,
            mark,
            size,
            depth,
        }
    }

    fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }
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
    if let Some(index) = text.lines().position(|line| line.starts_with("<<<<<<< ")) {
        let message = "the file has an unresolved merge conflict";
        let hint = "keep one side of each conflict, and remove the marker lines";
        return Err(builder.problem(Mark::start_of(index), message, hint));
    }

    let mut root = Rc::new(Node::new(Kind::Null, Mark::start_of(0)));
    loop {
        let (event, mark) = builder.next()?;
        match event {
            Event::StreamEnd => return Ok(root),
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd | Event::Nothing => {
                continue;
            }
            _ => {}
        }
        let document = builder.node(event, mark, 0)?;
        if root.is_null() {
            root = document;
        } else if !document.is_null() {
            let message = "the file has a second document";
            return Err(builder.problem(mark, message, "remove the `---` above it"));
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
            Some(Ok((event, span))) => Ok((event, Mark::of(&span.start))),
            Some(Err(error)) => Err(self.syntax(Mark::of(error.marker()), error.info())),
            None => Ok((Event::StreamEnd, Mark::start_of(0))),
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
                let text = text.into_owned();
                let kind = if null {
                    Kind::Null
                } else {
                    Kind::Scalar { text, quoted }
                };
                (kind, anchor)
            }
            Event::SequenceStart(anchor, _) => (Kind::List(self.children(level)?), anchor),
            Event::MappingStart(anchor, _) => {
                let children = self.children(level)?;
                (Kind::Map(self.entries(&children)?), anchor)
            }
            _ => return Err(self.syntax(mark, "the document ends too early")),
        };
        let node = Rc::new(Node::new(kind, mark));
        if node.size > EXPANDED_LIMIT {
            return Err(self.too_large(mark));
        }
        if node.depth > DEPTH_LIMIT {
            return Err(self.too_deep(mark));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn children(&mut self, level: usize) -> Result<Vec<Rc<Node>>, Problem> {
        let mut children = Vec::new();
        let mut size = 0;
        loop {
            let (event, mark) = self.next()?;
            if matches!(event, Event::SequenceEnd | Event::MappingEnd) {
                return Ok(children);
            }
            let child = self.node(event, mark, level + 1)?;
            size += child.size;
            if size > 2 * EXPANDED_LIMIT {
                return Err(self.too_large(mark));
            }
            children.push(child);
        }
    }

    /// Pairs keys with values. A map's own keys win over those that `<<` brings in.
    fn entries(&self, children: &[Rc<Node>]) -> Result<Vec<Entry>, Problem> {
        let mut entries = Vec::new();
        let mut merged_maps = Vec::new();
        let mut line_of_key = HashMap::new();
        let (pairs, _) = children.as_chunks::<2>();
        for [key, value] in pairs {
            let Kind::Scalar { text, quoted } = &key.kind else {
                let hint = "put a value that starts with `{` in quotes";
                return Err(self.problem(key.mark, "a key must be text", hint));
            };
            if text == "<<" && !quoted {
                match &value.kind {
                    Kind::List(maps) => merged_maps.extend(maps),
                    _ => merged_maps.push(value),
                }
                continue;
            }
            if let Some(line) = line_of_key.insert(text.as_str(), key.mark.line) {
                let hint = format!("it is also on line {line}; keep one of the two");
                return Err(self.problem(key.mark, &format!("duplicate key `{text}`"), &hint));
            }
            entries.push(Entry {
                key: text.clone(),
                mark: key.mark,
                value: value.clone(),
            });
        }

        for map in merged_maps {
            let Kind::Map(inherited) = &map.kind else {
                let hint = "point it at a map's anchor";
                return Err(self.problem(map.mark, "`<<` can merge only maps", hint));
            };
            for entry in inherited {
                if !line_of_key.contains_key(entry.key.as_str()) {
                    line_of_key.insert(&entry.key, entry.mark.line);
                    entries.push(entry.clone());
                }
            }
        }
        Ok(entries)
    }

    /// Names the usual causes of a syntax error, which the parser's own words do not.
    fn syntax(&self, mark: Mark, info: &str) -> Problem {
        for (index, line) in self.text.lines().enumerate().take(mark.line) {
            if line.contains(":\u{a0}") || line.starts_with('\u{a0}') {
                let message = "the line has a no-break space where YAML needs a space";
                return self.problem(Mark::start_of(index), message, "retype it");
            }
        }

        let lines_before = mark.line.saturating_sub(1);
        for (index, line) in self.text.lines().enumerate().skip(lines_before).take(2) {
            if line.trim_start_matches(' ').starts_with('\t') && !line.trim().is_empty() {
                let message = "YAML does not allow tabs for indentation";
                return self.problem(Mark::start_of(index), message, "indent with spaces");
            }
        }

        let hint = "check the indentation, and put quotes around a value that has `: ` or starts \
        with a symbol";
        self.problem(mark, &format!("invalid YAML: {info}"), hint)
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

    fn problem(&self, mark: Mark, message: &str, hint: &str) -> Problem {
        Problem::new(message)
            .at(&mark.in_file(self.path))
            .hint(hint)
    }
}
