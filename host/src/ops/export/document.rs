//! A document that can be written as HTML or as Markdown. All text in it stays text.

use crate::base::text::markdown_escaped;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::base::text;

const STYLE: &str = "
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; }
body { max-width: 72rem; margin: 2rem auto; padding: 0 1rem; }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #8884; }
table { border-collapse: collapse; display: block; overflow-x: auto; }
th, td { padding: .3rem 1rem .3rem 0; border-bottom: 1px solid #8882; text-align: left; vertical-align: top; }
pre { padding: .75rem; background: #8881; border-radius: 6px; white-space: pre-wrap; overflow-wrap: anywhere; }
";

pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

pub enum Block {
    Heading(String),
    Subheading(String),
    /// Its first row is the header.
    Table(Vec<Vec<String>>),
    /// Shown as it is, with its lines.
    Verbatim(String),
}

impl Document {
    pub fn to_html(&self) -> String {
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (self.title) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    h1 { (self.title) }
                    @for block in &self.blocks { (block.to_html()) "\n" }
                }
            }
        };
        text::printable(&page.into_string()).into()
    }

    pub fn to_markdown(&self) -> String {
        let mut parts = vec![format!("# {}", markdown_escaped(&self.title))];
        parts.extend(self.blocks.iter().map(Block::to_markdown));
        text::printable(&(parts.join("\n\n") + "\n")).into()
    }
}

impl Block {
    fn to_html(&self) -> Markup {
        html! {
            @match self {
                Self::Heading(words) => h2 { (words) },
                Self::Subheading(words) => h3 { (words) },
                Self::Verbatim(words) => pre { (words) },
                Self::Table(rows) => table {
                    @for (index, row) in rows.iter().enumerate() {
                        tr { @for cell in row { @if index == 0 { th { (cell) } } @else { td { (cell) } } } }
                    }
                },
            }
        }
    }

    fn to_markdown(&self) -> String {
        match self {
            Self::Heading(words) => format!("## {}", markdown_escaped(words)),
            Self::Subheading(words) => format!("### {}", markdown_escaped(words)),
            Self::Verbatim(words) => {
                let longest_run = words.split(|c| c != '`').map(str::len).max().unwrap_or(0);
                let fence = "`".repeat(longest_run.max(2) + 1);
                format!("{fence}text\n{}\n{fence}", words.trim_end())
            }
            Self::Table(rows) => {
                let line = |row: &Vec<String>| {
                    format!(
                        "| {} |",
                        Vec::from_iter(row.iter().map(|cell| markdown_escaped(cell))).join(" | ")
                    )
                };
                let mut lines: Vec<String> = rows.iter().map(line).collect();
                let columns = rows.first().map_or(0, Vec::len);
                lines.insert(lines.len().min(1), format!("|{}", "---|".repeat(columns)));
                lines.join("\n")
            }
        }
    }
}
