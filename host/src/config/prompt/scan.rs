//! What must be known about a template before the engine parses it.

/// The engine's parser would overflow its stack on many more.
pub const PARENTHESES_LIMIT: usize = 16;

pub struct Shape {
    /// Where an action's parentheses pass the limit.
    pub too_deep: Option<usize>,
    /// It means the same beside other text, or inside a `define`: it closes all that it opens, and defines nothing.
    pub self_contained: bool,
}

pub fn shape(text: &str) -> Shape {
    let (bytes, mut at, mut closer) = (text.as_bytes(), 0, Some("{{"));
    let (mut parentheses, mut blocks) = (0_usize, Some(0_usize));
    // `closer` ends the text, string or comment that is being skipped. Without one, this is an action.
    while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty()) {
        at += 1;
        match (closer, rest) {
            (Some("{{"), [b'{', b'{', action @ ..]) => {
                (closer, at) = (None, at + 1);
                blocks = match keyword(action) {
                    b"if" | b"range" | b"with" => blocks.map(|open| open + 1),
                    b"end" => blocks.and_then(|open| open.checked_sub(1)),
                    b"define" | b"block" => None,
                    _ => blocks,
                };
            }
            (Some("{{"), [_, prose @ ..]) => {
                at += memchr::memchr(b'{', prose).unwrap_or(prose.len())
            }
            (Some("\"" | "'"), [b'\\', ..]) => at += 1,
            (Some(end), _) if rest.starts_with(end.as_bytes()) => {
                (closer, at) = (None, at + end.len() - 1)
            }
            (None, [b'}', b'}', ..]) => (closer, parentheses) = (Some("{{"), 0),
            (None, [b'/', b'*', ..]) => closer = Some("*/"),
            (None, [b'"', ..]) => closer = Some("\""),
            (None, [b'\'', ..]) => closer = Some("'"),
            (None, [b'`', ..]) => closer = Some("`"),
            (None, [b')', ..]) => parentheses = parentheses.saturating_sub(1),
            (None, [b'(', ..]) if parentheses == PARENTHESES_LIMIT => {
                return Shape {
                    too_deep: Some(at),
                    self_contained: false,
                };
            }
            (None, [b'(', ..]) => parentheses += 1,
            _ => {}
        }
    }
    // The engine treats a blank `define` as none at all.
    let closed = closer == Some("{{") && blocks == Some(0) && !text.ends_with('{');
    Shape {
        too_deep: None,
        self_contained: closed && !text.trim().is_empty(),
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
pub fn called_names(text: &str) -> impl Iterator<Item = &str> {
    let after_keyword = text
        .match_indices("template")
        .map(|(at, keyword)| &text[at + keyword.len()..]);
    let names = after_keyword.filter_map(|rest| {
        rest.trim_start()
            .strip_prefix(['"', '`'])?
            .split(['"', '`'])
            .next()
    });
    names.filter(|name| crate::base::id::check_name("partial", name).is_ok())
}
