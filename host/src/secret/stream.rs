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
        let mut text = fragment;
        text.insert_str(0, &self.held);
        let certain = text.len() - secrets.open_end(text.as_bytes());
        self.held = text.split_off(text.floor_char_boundary(certain));
        secrets.hide_in(&mut text);
        text
    }

    pub fn held(&self) -> &str {
        &self.held
    }

    /// What was held back, once nothing more can follow.
    pub fn flush(&mut self, secrets: &Secrets) -> String {
        let mut text = std::mem::take(&mut self.held);
        secrets.hide_in(&mut text);
        text
    }
}

/// Copies any bytes with secrets hidden, in bounded memory, and says whether there were any.
pub fn copy_hidden(
    secrets: &Secrets,
    from: &mut impl Read,
    to: &mut impl Write,
) -> io::Result<bool> {
    let Some(matcher) = secrets.matcher() else {
        io::copy(from, to)?;
        return Ok(false);
    };
    let mut chunk = [0; 16 << 10];
    let mut pending = Vec::new();
    let mut found_any = false;
    loop {
        let read = from.read(&mut chunk)?;
        let at_end = read == 0;
        pending.extend(&chunk[..read]);
        let held = if at_end {
            0
        } else {
            secrets.open_end(&pending)
        };
        let certain = pending.len() - held;

        let mut written = 0;
        for found in matcher.automaton.find_iter(&pending[..certain]) {
            let secret = &secrets.all[matcher.secret_index(&found)];
            to.write_all(&pending[written..found.start()])?;
            to.write_all(secret.label.as_bytes())?;
            written = found.end();
            found_any = true;
        }
        to.write_all(&pending[written..certain])?;
        pending.drain(..certain);
        if at_end {
            return Ok(found_any);
        }
    }
}
