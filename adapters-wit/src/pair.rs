//! String-keyed sets, which the contract passes as lists of pairs.

use crate::Pair;

impl Pair {
    /// One entry of a string-keyed set.
    pub fn new(key: impl Into<String>, value: impl Into<String>) -> Self {
        Self {
            key: key.into(),
            value: value.into(),
        }
    }
}

/// The value of the first pair that has this key.
pub(crate) fn lookup<'a>(pairs: &'a [Pair], key: &str) -> Option<&'a str> {
    let pair = pairs.iter().find(|pair| pair.key == key)?;
    Some(&pair.value)
}
