//! The placeholders of an MCP config, as shells, editors and other agents spell them.

use crate::base::environ::is_variable_name;
use crate::base::text::split_while;

/// Defaults inside defaults are followed this far.
const DEEPEST_DEFAULT: usize = 8;

#[derive(Debug, PartialEq)]
pub enum Placeholder<'a> {
    /// `$NAME`.
    Bare(&'a str),
    /// `${NAME}`, `${NAME:-default}`, `${env:NAME}` or `{env:NAME}`.
    Variable {
        name: &'a str,
        default: Option<String>,
    },
    /// Whatever else stands between `${` and `}`, such as `input:key`.
    Other(&'a str),
}

/// Fills the placeholders in, in one pass. `$$` is a dollar. One with no value stays as written.
pub fn expand(text: &str, value_of: &mut impl FnMut(Placeholder<'_>) -> Option<String>) -> String {
    expand_within(text, DEEPEST_DEFAULT, value_of)
}

fn expand_within(
    text: &str,
    depth: usize,
    value_of: &mut impl FnMut(Placeholder<'_>) -> Option<String>,
) -> String {
    let mut expanded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(start) = rest.find(['$', '{']) {
        expanded.push_str(&rest[..start]);
        rest = &rest[start..];
        if let Some(after) = rest.strip_prefix("$$") {
            expanded.push('$');
            rest = after;
            continue;
        }

        let (placeholder, after) = match placeholder_at(rest, depth, value_of) {
            Some((placeholder, after)) => (Some(placeholder), after),
            None => (None, &rest[1..]),
        };
        let as_written = &rest[..rest.len() - after.len()];
        let value = placeholder.and_then(&mut *value_of);
        expanded.push_str(value.as_deref().unwrap_or(as_written));
        rest = after;
    }
    expanded + rest
}

/// The placeholder that `text` starts with, and what follows it.
fn placeholder_at<'a>(
    text: &'a str,
    depth: usize,
    value_of: &mut impl FnMut(Placeholder<'_>) -> Option<String>,
) -> Option<(Placeholder<'a>, &'a str)> {
    let after_dollar = text.strip_prefix('$');
    if let Some(after_dollar) = after_dollar
        && !after_dollar.starts_with('{')
    {
        let (name, after) = split_while(after_dollar, is_name_char);
        return is_variable_name(name).then_some((Placeholder::Bare(name), after));
    }
    // Without a dollar, a brace is most likely JSON.
    if after_dollar.is_none() && !text.starts_with("{env:") {
        return None;
    }

    let (inside, after) = between_braces(after_dollar.unwrap_or(text))?;
    let variable = inside.strip_prefix("env:").unwrap_or(inside);
    let (name, after_name) = split_while(variable, is_name_char);
    let default = after_name
        .strip_prefix(":-")
        .or(after_name.strip_prefix('-'));
    let has_more = !after_name.is_empty() && default.is_none();
    if !is_variable_name(name) || has_more || depth == 0 {
        return Some((Placeholder::Other(inside), after));
    }
    let default = default.map(|default| expand_within(default, depth - 1, value_of));
    Some((Placeholder::Variable { name, default }, after))
}

/// What the brace at the start of `text` encloses, and what follows its partner.
fn between_braces(text: &str) -> Option<(&str, &str)> {
    let mut open = 0;
    for (at, brace) in text.match_indices(['{', '}']) {
        open += if brace == "{" { 1 } else { -1 };
        if open == 0 {
            return Some((&text[1..at], &text[at + 1..]));
        }
    }
    None
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Only `SET` is set, and its value looks like a placeholder.
    fn expanded(text: &str) -> String {
        expand(text, &mut |placeholder| match placeholder {
            Placeholder::Bare("SET") | Placeholder::Variable { name: "SET", .. } => {
                Some("$X".into())
            }
            Placeholder::Variable { default, .. } => default,
            _ => None,
        })
    }

    #[test]
    fn every_spelling_of_a_variable_is_filled_in_once() {
        assert_eq!(
            expanded("$SET ${SET} ${env:SET} {env:SET} ${SET:-no}"),
            "$X $X $X $X $X"
        );
        assert_eq!(expanded("${A:-4100} ${A:-} ${A:-${B:-${SET}}}"), "4100  $X");
        assert_eq!(
            expanded(r#"{"a": "${SET}"} $$SET ${A} ${input:k} ${"#),
            r#"{"a": "$X"} $SET ${A} ${input:k} ${"#
        );
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn text_with_no_value_to_fill_in_stays_as_it_is(text in "(\\$?[{}:é-]|\\$?A|env:){0,12}") {
            prop_assert_eq!(expand(&text, &mut |_| None), text);
        }
    }
}
