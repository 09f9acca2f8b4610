//! `$NAME` and `${NAME}`, in one pass: inserted text is never scanned again.

use crate::base::environ::is_variable_name;
use crate::base::text::split_while;

/// For a word of `command` or `post_exec`. An unknown name stays as written, and there is no escape.
pub fn word(text: &str, lookup: impl FnMut(&str) -> Option<String>) -> String {
    expand(text, false, lookup)
}

/// For a value of `env`, where `$$` is a dollar.
pub fn value(text: &str, lookup: impl FnMut(&str) -> Option<String>) -> String {
    expand(text, true, lookup)
}

fn expand(text: &str, escapes: bool, mut lookup: impl FnMut(&str) -> Option<String>) -> String {
    let mut expanded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after_dollar)) = rest.split_once('$') {
        expanded.push_str(before);
        if escapes && let Some(after_escape) = after_dollar.strip_prefix('$') {
            expanded.push('$');
            rest = after_escape;
        } else if let Some((name, after_name)) = reference(after_dollar)
            && let Some(value) = lookup(name)
        {
            expanded.push_str(&value);
            rest = after_name;
        } else {
            expanded.push('$');
            rest = after_dollar;
        }
    }
    expanded + rest
}

/// The name after a dollar, and what follows it.
fn reference(text: &str) -> Option<(&str, &str)> {
    let is_name_char = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let (name, after) = match text.strip_prefix('{') {
        Some(braced) => {
            let (name, after) = split_while(braced, is_name_char);
            (name, after.strip_prefix('}')?)
        }
        None => split_while(text, is_name_char),
    };
    is_variable_name(name).then_some((name, after))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_word_keeps_what_it_does_not_know() {
        let known = |name: &str| (name == "A").then(|| "x".into());
        assert_eq!(
            word("$A/${A}b $AB ${B} $ ${} ${A $1 $$A", known),
            "x/xb $AB ${B} $ ${} ${A $1 $x"
        );
    }

    #[test]
    fn a_value_has_an_escape() {
        assert_eq!(
            value("a-$A/bin $$A $$$A 5$", |_| Some("x".into())),
            "a-x/bin $A $x 5$"
        );
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn inserted_text_is_never_scanned(inserted in "[$A{}é ]{0,10}") {
            prop_assert_eq!(word("<${A}|$A>", |_| Some(inserted.clone())), format!("<{inserted}|{inserted}>"));
        }

        #[test]
        fn doubling_every_dollar_makes_any_value_literal(text in "[$A{}é ]{0,12}") {
            prop_assert_eq!(value(&text.replace('$', "$$"), |_| Some("wrong".into())), text);
        }
    }
}
