//! The `.env` file of an MCP server.

use std::path::Path;

use super::problem_on_line;
use crate::base::files;
use crate::base::problem::{Place, Problem};
use crate::base::text;

/// Stands in for a dollar that must not be expanded. It is from Unicode's private area.
const PLAIN_DOLLAR: &str = "\u{f8f0}";

/// Whether `$NAME` in the file brings in a variable of the launcher's.
#[derive(Clone, Copy, PartialEq)]
pub enum Dollars {
    Expand,
    Plain,
}

/// Its variables in order, or `None` if there is no such file.
pub fn read_env_file(
    path: &Path,
    dollars: Dollars,
) -> Result<Option<Vec<(String, String)>>, Problem> {
    let Some(mut text) = files::read_text(path)? else {
        return Ok(None);
    };
    if dollars == Dollars::Plain {
        text = text.replace('$', PLAIN_DOLLAR);
    }
    let variables: Result<Vec<_>, _> = dotenvy::from_read_iter(text.as_bytes()).collect();
    match variables {
        Ok(variables) => {
            let with_dollars =
                |(name, value): (String, String)| (name, value.replace(PLAIN_DOLLAR, "$"));
            Ok(Some(variables.into_iter().map(with_dollars).collect()))
        }
        Err(error) => Err(unreadable(path, &text, &error)),
    }
}

/// The error's own words would quote the line.
fn unreadable(path: &Path, file_text: &str, error: &dotenvy::Error) -> Problem {
    let message = "this is not of the form NAME=value";
    let mut problem = Problem::new(message).at(&Place::file(path));
    if let dotenvy::Error::LineParse(faulty, _) = error
        && let Some(offset) = file_text.find(faulty.trim())
    {
        problem = problem_on_line(path, text::line_of(file_text, offset), message);
    }
    problem.hint("put a value that has spaces or symbols in single quotes")
}
