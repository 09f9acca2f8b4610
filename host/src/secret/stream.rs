//! Masking text that arrives in pieces.

use std::io::{self, Read, Write};

use super::Secrets;

/// Holds back the end of a fragment while it could be the start of a secret.
#[derive(Default)]
pub struct Fragments {
    held: String,
}

impl Fragments {
    /// What can be shown of the text so far.
    pub fn push(&mut self, secrets: &Secrets, fragment: String) -> String {
        let mut text = if self.held.is_empty() {
            fragment
        } else {
            std::mem::take(&mut self.held) + &fragment
        };
        self.held = text
            .split_off(text.floor_char_boundary(text.len() - secrets.open_end(text.as_bytes())));
        secrets.hide_in(&mut text);
        text
    }

    /// What was held back, once nothing more can follow.
    pub fn flush(&mut self, secrets: &Secrets) -> String {
        secrets.hide(&std::mem::take(&mut self.held)).into_owned()
    }
}

/// Copies any bytes with secrets hidden, in bounded memory, and says whether there were any.
pub fn copy_hidden(
    secrets: &Secrets,
    from: &mut impl Read,
    to: &mut impl Write,
) -> io::Result<bool> {
    let Some(matcher) = secrets.matcher() else {
        return io::copy(from, to).map(|_| false);
    };
    let (mut chunk, mut buffer, mut any) = ([0; 16 << 10], Vec::new(), false);
    loop {
        let read = from.read(&mut chunk)?;
        buffer.extend(&chunk[..read]);
        let ready = buffer.len()
            - if read == 0 {
                0
            } else {
                secrets.open_end(&buffer)
            };
        let mut done = 0;
        for found in matcher.automaton.find_iter(&buffer[..ready]) {
            to.write_all(&buffer[done..found.start()])?;
            to.write_all(
                secrets.all[matcher.spellings[found.pattern()].1]
                    .label
                    .as_bytes(),
            )?;
            (done, any) = (found.end(), true);
        }
        to.write_all(&buffer[done..ready])?;
        buffer.drain(..ready);
        if read == 0 {
            return Ok(any);
        }
    }
}
