//! Keeping the user's extra arguments from breaking an adapter's protocol. This is no security boundary.

use serde::{Deserialize, Serialize};

/// A flag that the adapter owns.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reserved {
    pub name: String,
    pub arity: Arity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Arity {
    None,
    Required,
    Optional,
}

/// The arguments that stay, and the names of the flags that were dropped.
pub fn filter_args(args: &[String], reserved: &[Reserved]) -> (Vec<String>, Vec<String>) {
    filter(args, reserved, |_| true)
}

/// As [`filter_args`], for a wrapper's prefix, whose own subcommands must survive.
pub fn filter_prefix(args: &[String], reserved: &[Reserved]) -> (Vec<String>, Vec<String>) {
    filter(args, reserved, |word| word.starts_with('-'))
}

fn filter(
    args: &[String],
    reserved: &[Reserved],
    candidate: fn(&str) -> bool,
) -> (Vec<String>, Vec<String>) {
    let (mut kept, mut dropped, mut words) = (Vec::new(), Vec::new(), args.iter().peekable());
    while let Some(word) = words.next() {
        let bare = unquote(word);
        let (name, value) = bare
            .split_once('=')
            .map_or((bare, None), |(name, value)| (name, Some(value)));
        let Some(flag) = reserved
            .iter()
            .find(|flag| flag.name == name && candidate(name))
        else {
            kept.push(word.clone());
            continue;
        };
        dropped.push(flag.name.clone());
        words.next_if(|next| match flag.arity {
            Arity::None => false,
            Arity::Required => value.is_none(),
            Arity::Optional => value.is_none() && !next.starts_with('-'),
        });
    }
    (kept, dropped)
}

fn unquote(word: &str) -> &str {
    ['"', '\'']
        .iter()
        .find_map(|&quote| word.strip_prefix(quote)?.strip_suffix(quote))
        .unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    type Filter = fn(&[String], &[Reserved]) -> (Vec<String>, Vec<String>);

    fn check(filter: Filter, args: &str, kept: &str) {
        let flags = [
            ("serve", Arity::None),
            ("--format", Arity::Required),
            ("-w", Arity::Optional),
        ];
        let reserved = flags.map(|(name, arity)| Reserved {
            name: name.into(),
            arity,
        });
        let args: Vec<String> = args.split(' ').map(String::from).collect();
        assert_eq!(filter(&args, &reserved).0.join(" "), kept);
    }

    #[test]
    fn a_reserved_flag_goes_with_its_value() {
        check(
            filter_args,
            "a --format text b --format=x c '--format' y d",
            "a b c d",
        );
        check(filter_args, "-w tree -w --keep serve", "--keep");
    }

    #[test]
    fn a_wrappers_subcommand_stays() {
        check(filter_prefix, "serve --format x profile", "serve profile");
    }
}
