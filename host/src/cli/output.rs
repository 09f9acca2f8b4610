//! Printing. Data goes to stdout, and all else to stderr. Text from elsewhere never drives the terminal.

use std::io::{self, Write};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::base::problem::{Error, Kind, Place, Problem};
use crate::base::{files, text};

/// A longer cell pushes the rest of its own row to the right, and no other row.
const WIDEST_COLUMN: usize = 60;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const WARN: Style = AnsiColor::Yellow.on_default().bold();

/// Text made safe, in a style.
pub fn paint(style: Style, text: impl AsRef<str>) -> String {
    format!("{style}{}{style:#}", text::printable(text.as_ref()))
}

/// A closed pipe is no error: whoever reads has seen enough.
fn written(result: io::Result<()>) {
    if let Err(error) = result
        && error.kind() != io::ErrorKind::BrokenPipe
    {
        note(format!(
            "{}: cannot write to stdout: {error}",
            paint(BAD, "error")
        ));
        std::process::exit(super::FAILED.into());
    }
}

pub fn raw(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    written(stdout.write_all(bytes).and_then(|()| stdout.flush()));
}

/// A line of data. Its parts must have been painted.
pub fn line(painted: impl AsRef<str>) {
    written(write_line(io::stdout().lock(), painted.as_ref()));
}

/// A line of data that is just text.
pub fn plain(text: impl AsRef<str>) {
    line(paint(PLAIN, text));
}

/// A line for the person, not for a pipe. Its parts must have been painted.
pub fn note(painted: impl AsRef<str>) {
    let _ = write_line(io::stderr().lock(), painted.as_ref());
}

/// A note that only helps along, such as what to do next.
pub fn aside(text: impl AsRef<str>) {
    note(paint(DIM, text));
}

/// One write for the line, so that runs which share a log do not cut into each other's lines.
fn write_line(mut stream: impl RawStream, painted: &str) -> io::Result<()> {
    let line = match AutoStream::choice(&stream) {
        ColorChoice::Never => format!("{}\n", anstream::adapter::strip_str(painted)),
        _ => format!("{painted}\n"),
    };
    stream.write_all(line.as_bytes())
}

pub fn json(value: &impl Serialize) {
    match files::pretty_json(value) {
        Ok(json) => raw(&json),
        Err(error) => written(Err(error.into())),
    }
}

/// Prints a command's result as JSON, or else as its first line for people.
pub fn json_or(is_json: bool, value: &impl Serialize, line: &str) {
    if is_json {
        json(value)
    } else {
        plain(text::one_line(line, 4096))
    }
}

pub fn json_line(value: &impl Serialize) {
    raw((text::json(value) + "\n").as_bytes());
}

/// Rows in columns, under a header.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let mut all = vec![header.map(String::from)];
    all.extend(rows);
    for (index, row) in aligned(all).iter().enumerate() {
        let style = if index == 0 { DIM } else { PLAIN };
        line(paint(style, row));
    }
}

/// A line of the form that scripts parse: indented, with a colon, and with its value in this column.
pub fn labelled(label: &str, value: impl ToString, width: usize) {
    plain(format!(
        "  {:width$} {}",
        format!("{label}:"),
        text::one_line(&value.to_string(), 4096)
    ));
}

/// Asks on a terminal, and says whether the answer is yes.
pub fn confirm(question: &str) -> bool {
    note(paint(PLAIN, format!("{question} [y/N]")));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

/// Values with a label before each.
#[derive(Default)]
pub struct Fields(pub Vec<[String; 2]>);

impl Fields {
    pub fn add(&mut self, label: &str, value: impl ToString) {
        self.0.push([label.into(), value.to_string()]);
    }

    pub fn add_some(&mut self, label: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.add(label, value);
        }
    }

    pub fn print(self) {
        for row in aligned(self.0) {
            plain(row);
        }
    }
}

fn aligned<const N: usize>(mut rows: Vec<[String; N]>) -> Vec<String> {
    let mut widths = [0; N];
    for row in &mut rows {
        for (cell, width) in row.iter_mut().zip(&mut widths) {
            *cell = text::printable(cell).replace(['\n', '\t'], " ");
            let length = cell.chars().count().min(WIDEST_COLUMN);
            *width = length.max(*width);
        }
    }

    let mut lines = Vec::new();
    for row in rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &format!("{cell:width$}  ");
        }
        lines.push(line.trim_end().into());
    }
    lines
}

/// Text with the current folder left out of the paths in it, which makes them short and still right.
#[allow(clippy::disallowed_methods)]
pub fn near(text: &str) -> String {
    let here = match std::env::current_dir() {
        Ok(dir) if dir.parent().is_some() => format!("{}/", dir.display()),
        _ => return text.into(),
    };
    let mut shortened = String::new();
    for part in text.split_inclusive(&here) {
        match part.strip_suffix(&here) {
            // It counts only where a path starts with it.
            Some(before) if before.is_empty() || before.ends_with([' ', '\n']) => {
                shortened += before
            }
            _ => shortened += part,
        }
    }
    shortened
}

pub fn path(path: &Path) -> String {
    near(&path.display().to_string())
}

pub fn warning_line(warning: &str) -> String {
    format!(
        "{}: {}",
        paint(WARN, "warning"),
        paint(PLAIN, near(warning))
    )
}

pub fn warn(warning: impl ToString) {
    note(warning_line(&warning.to_string()));
}

pub fn warnings<'a>(problems: impl IntoIterator<Item = &'a Problem>) {
    for problem in problems {
        warn(problem);
    }
}

/// An error with the line that it is about.
pub fn error_text(problem: &Problem) -> String {
    let shown = |text: &str| near(&text::printable(text));
    let mut report = Group::with_title(Level::ERROR.primary_title(shown(&problem.message)));

    if let Some(place) = &problem.place {
        let file = text::printable(&path(&place.file)).into_owned();
        if let Some(source) = source_line(place) {
            let word = AnnotationKind::Primary.span(word_at(&source, place.column));
            let snippet = Snippet::source(source).line_start(place.line).path(file);
            report = report.element(snippet.annotation(word));
        } else if place.line > 0 {
            report = report.element(
                Origin::path(file)
                    .line(place.line)
                    .char_column(place.column),
            );
        } else {
            report = report.element(Origin::path(file));
        }
    }
    if let Some(hint) = &problem.hint {
        report = report.element(Level::HELP.with_name("hint").message(shown(hint)));
    }
    Renderer::styled().render(&[report])
}

fn source_line(place: &Place) -> Option<String> {
    let index = place.line.checked_sub(1)?;
    let file = files::read_text(&place.file).ok()??;
    let line = text::clip(file.lines().nth(index)?, 400);
    Some(line.replace(|c: char| c.is_control() && c != '\t', "\u{fffd}"))
}

/// The bytes of the key or the word that starts in this column, from 1.
fn word_at(line: &str, column: usize) -> std::ops::Range<usize> {
    let start = match line.char_indices().nth(column.saturating_sub(1)) {
        Some((offset, _)) => offset,
        None => line.len(),
    };
    let (word, _) = text::split_while(&line[start..], |c| c != ':' && c != ' ');
    start..start + word.len()
}

/// Says why a command was refused. With `--json` that is also the last line of stdout.
pub fn refusal(error: &Error, as_json: bool) {
    for problem in error.problems() {
        note(error_text(problem));
    }
    if as_json {
        refusal_line(error);
    }
}

pub fn refusal_line(error: &Error) {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "refused")]
    struct Refused<'a> {
        error: String,
        code: Kind,
        problems: &'a [Problem],
    }
    json_line(&Refused {
        error: error.to_string(),
        code: error.kind(),
        problems: error.problems(),
    });
}
