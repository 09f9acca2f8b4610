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

#[derive(Default)]
pub struct Filtered {
    pub kept: Vec<String>,
    /// The names of the flags that were dropped, without their values.
    pub dropped: Vec<String>,
}

pub fn filter_args(args: &[String], reserved: &[Reserved]) -> Filtered {
    filter(args, reserved, |_| true)
}

/// As [`filter_args`], for a wrapper's prefix, whose own subcommands must survive.
pub fn filter_prefix(args: &[String], reserved: &[Reserved]) -> Filtered {
    filter(args, reserved, |word| word.starts_with('-'))
}

fn filter(args: &[String], reserved: &[Reserved], may_drop: fn(&str) -> bool) -> Filtered {
    let mut filtered = Filtered::default();
    let mut words = args.iter().peekable();
    while let Some(word) = words.next() {
        let bare = unquote(word);
        let name = bare.split('=').next().unwrap_or(bare);
        let Some(flag) = reserved
            .iter()
            .find(|flag| flag.name == name && may_drop(name))
        else {
            filtered.kept.push(word.clone());
            continue;
        };
        filtered.dropped.push(flag.name.clone());

        let next_is_its_value = match flag.arity {
            _ if bare.contains('=') => false,
            Arity::None => false,
            Arity::Required => true,
            Arity::Optional => words.peek().is_some_and(|next| !next.starts_with('-')),
        };
        if next_is_its_value {
            words.next();
        }
    }
    filtered
}

fn unquote(word: &str) -> &str {
    for quote in ['"', '\''] {
        if let Some(rest) = word.strip_prefix(quote) {
            return rest.strip_suffix(quote).unwrap_or(word);
        }
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    type Filter = fn(&[String], &[Reserved]) -> Filtered;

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
        assert_eq!(filter(&args, &reserved).kept.join(" "), kept);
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
