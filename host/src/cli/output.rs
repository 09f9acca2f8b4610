//! Printing. Data goes to stdout, and all else to stderr. Text from elsewhere never drives the terminal.

use std::io::{self, Write};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::base::problem::{Error, Problem};
use crate::base::{files, text};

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
    if let Some(error) = result
        .err()
        .filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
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

/// One write for the line, so that runs which share a log do not cut into each other's lines.
fn write_line(mut stream: impl RawStream, painted: &str) -> io::Result<()> {
    let line = match AutoStream::choice(&stream) {
        ColorChoice::Never => format!("{}\n", anstream::adapter::strip_str(painted)),
        _ => format!("{painted}\n"),
    };
    stream.write_all(line.as_bytes())
}

pub fn json(value: &impl Serialize) {
    written(
        files::pretty_json(value)
            .map(|json| raw(&json))
            .map_err(Into::into),
    );
}

pub fn json_line(value: &impl Serialize) {
    raw((text::json(value) + "\n").as_bytes());
}

/// Rows in columns, under a header unless that is empty.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
    let cells =
        |row: [String; N]| row.map(|cell| text::printable(&cell).replace(['\n', '\t'], " "));
    let titled = header.iter().any(|title| !title.is_empty());
    let rows: Vec<_> = titled
        .then(|| header.map(String::from))
        .into_iter()
        .chain(rows)
        .map(cells)
        .collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
            .min(60)
    });
    for (index, row) in rows.iter().enumerate() {
        let padded: Vec<String> = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}"))
            .collect();
        line(paint(
            if titled && index == 0 { DIM } else { PLAIN },
            padded.join("  ").trim_end(),
        ));
    }
}

/// Text with the current folder left out of the paths in it, which makes them short and still right.
#[allow(clippy::disallowed_methods)]
pub fn near(text: &str) -> String {
    let here = std::env::current_dir()
        .ok()
        .filter(|here| here.parent().is_some())
        .map(|here| format!("{}/", here.display()));
    let Some(here) = here else { return text.into() };
    let words = text.split_inclusive(&here).map(|part| {
        let before = part
            .strip_suffix(&here)
            .filter(|before| before.is_empty() || before.ends_with([' ', '\n']));
        before.unwrap_or(part)
    });
    words.collect()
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

pub fn warnings<'a>(problems: impl IntoIterator<Item = &'a Problem>) {
    problems
        .into_iter()
        .for_each(|problem| note(warning_line(&problem.to_string())));
}

/// An error with the line that it is about.
pub fn error_text(problem: &Problem) -> String {
    let (message, file) = (
        near(&text::printable(&problem.message)),
        problem
            .place
            .as_ref()
            .map(|place| text::printable(&path(&place.file)).into_owned()),
    );
    let source = problem.place.as_ref().and_then(|place| {
        let text = files::read_text(&place.file).ok()??;
        Some(
            text::clip(text.lines().nth(place.line.checked_sub(1)?)?, 400)
                .replace(|c: char| c.is_control() && c != '\t', "\u{fffd}"),
        )
    });
    let mut report = Group::with_title(Level::ERROR.primary_title(message));
    match (&problem.place, &file, &source) {
        (Some(place), Some(file), Some(source)) => {
            let start = source
                .char_indices()
                .nth(place.column.saturating_sub(1))
                .map_or(source.len(), |(at, _)| at);
            let length = source[start..]
                .find([':', ' '])
                .unwrap_or(source.len() - start);
            let span = AnnotationKind::Primary.span(start..start + length);
            report = report.element(
                Snippet::source(source)
                    .line_start(place.line)
                    .path(file)
                    .annotation(span),
            );
        }
        (Some(place), Some(file), None) if place.line > 0 => {
            report = report.element(
                Origin::path(file)
                    .line(place.line)
                    .char_column(place.column),
            )
        }
        (_, Some(file), _) => report = report.element(Origin::path(file)),
        _ => {}
    }
    let hint = problem.hint.as_ref().map(|hint| {
        Level::HELP
            .with_name("hint")
            .message(near(&text::printable(hint)))
    });
    Renderer::styled().render(&[report.elements(hint)])
}

/// Says why a command was refused. With `--json` that is also the last line of stdout.
pub fn refusal(error: &Error, as_json: bool) {
    error
        .problems()
        .iter()
        .for_each(|problem| note(error_text(problem)));
    if as_json {
        refusal_line(error);
    }
}

pub fn refusal_line(error: &Error) {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "refused")]
    struct Refused<'a> {
        error: String,
        problems: &'a [Problem],
    }
    json_line(&Refused {
        error: error.to_string(),
        problems: error.problems(),
    });
}
