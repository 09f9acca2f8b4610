//! What must be known about a template before the engine parses it.

/// The engine's parser would overflow its stack on many more.
pub const PARENTHESES_LIMIT: usize = 16;

pub struct Shape {
    /// Where an action's parentheses pass the limit.
    pub too_deep: Option<usize>,
    /// It means the same beside other text, or inside a `define`: it closes all that it opens, and defines nothing.
    pub self_contained: bool,
}

/// What the scan is in the middle of.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Prose,
    Action,
    Comment,
    /// A string or a character, with the byte that closes it.
    Quotes(u8),
}

pub fn shape(text: &str) -> Shape {
    let bytes = text.as_bytes();
    let mut within = Within::Prose;
    let mut parentheses = 0_usize;
    // `None` once the text has closed a block that it did not open, or has defined one.
    let mut open_blocks = Some(0_usize);

    let mut at = 0;
    while at < bytes.len() {
        let rest = &bytes[at..];
        at += 1;
        match (within, rest) {
            (Within::Prose, [b'{', b'{', action @ ..]) => {
                within = Within::Action;
                open_blocks = open_blocks.and_then(|open| blocks_after(action, open));
                at += 1;
            }
            (Within::Prose, [_, prose @ ..]) => {
                at += memchr::memchr(b'{', prose).unwrap_or(prose.len())
            }
            (Within::Comment, [b'*', b'/', ..]) => {
                within = Within::Action;
                at += 1;
            }
            (Within::Quotes(b'"' | b'\''), [b'\\', ..]) => at += 1,
            (Within::Quotes(quote), [byte, ..]) if *byte == quote => within = Within::Action,
            (Within::Action, [b'}', b'}', ..]) => {
                within = Within::Prose;
                parentheses = 0;
            }
            (Within::Action, [b'/', b'*', ..]) => within = Within::Comment,
            (Within::Action, [quote @ (b'"' | b'\'' | b'`'), ..]) => {
                within = Within::Quotes(*quote)
            }
            (Within::Action, [b')', ..]) => parentheses = parentheses.saturating_sub(1),
            (Within::Action, [b'(', ..]) if parentheses == PARENTHESES_LIMIT => {
                return Shape {
                    too_deep: Some(at),
                    self_contained: false,
                };
            }
            (Within::Action, [b'(', ..]) => parentheses += 1,
            _ => {}
        }
    }

    let is_closed = within == Within::Prose && open_blocks == Some(0) && !text.ends_with('{');
    // The engine treats a blank `define` as none at all.
    let is_blank = text.trim().is_empty();
    Shape {
        too_deep: None,
        self_contained: is_closed && !is_blank,
    }
}

/// How many blocks are open after an action, if the text can still be self-contained.
fn blocks_after(action: &[u8], open: usize) -> Option<usize> {
    match keyword(action) {
        b"if" | b"range" | b"with" => Some(open + 1),
        b"end" => open.checked_sub(1),
        b"define" | b"block" => None,
        _ => Some(open),
    }
}

/// The first word of an action.
fn keyword(action: &[u8]) -> &[u8] {
    let action = action
        .strip_prefix(b"-")
        .unwrap_or(action)
        .trim_ascii_start();
    action
        .split(|byte| !byte.is_ascii_alphanumeric())
        .next()
        .unwrap_or_default()
}

/// The names after the word `template`. Finding too many is harmless, since only those files are parsed.
pub fn called_names(text: &str) -> Vec<&str> {
    const QUOTES: [char; 2] = ['"', '`'];
    let mut names = Vec::new();
    for (at, keyword) in text.match_indices("template") {
        let argument = text[at + keyword.len()..].trim_start();
        let Some(quoted) = argument.strip_prefix(QUOTES) else {
            continue;
        };
        let name = quoted.split(QUOTES).next().unwrap_or_default();
        if crate::base::id::is_name(name) {
            names.push(name);
        }
    }
    names
}
