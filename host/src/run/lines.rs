//! Cutting a stream of bytes into batches of whole lines.

use crate::secret::Secrets;

/// The longest line on stdout.
pub const LINE_LIMIT: usize = 32 << 20;

/// Holds what is not a whole line yet. Bytes are decoded only after the cut, so no character is split.
#[derive(Default)]
pub struct Framer {
    pending: Vec<u8>,
    /// Where the last, unfinished line starts.
    open_line: usize,
}

impl Framer {
    /// Adds bytes, and gives the lines that are now whole. Lines that could be the start of a secret
    /// of several lines wait for the rest.
    pub fn push(&mut self, bytes: &[u8], secrets: &Secrets) -> Option<Vec<u8>> {
        let start = self.pending.len();
        self.pending.extend_from_slice(bytes);
        self.open_line = start + memchr::memrchr(b'\n', bytes)? + 1;
        let cut = match secrets.open_end(&self.pending[..self.open_line]) {
            0 => self.open_line,
            held => {
                let line = memchr::memrchr(b'\n', &self.pending[..self.open_line - held])? + 1;
                // An earlier secret may end on that line. Going back a line for each could hold output for ever.
                secrets.cut_outside(&self.pending[..self.open_line], line)
            }
        };
        (cut > 0).then(|| self.take(cut))
    }

    /// The length that the unfinished line will have once `bytes` are added.
    pub fn line_length_with(&self, bytes: &[u8]) -> usize {
        self.pending.len() - self.open_line + memchr::memchr(b'\n', bytes).unwrap_or(bytes.len())
    }

    /// Cuts a line that is too long to wait for, outside any character or secret.
    pub fn force(&mut self, secrets: &Secrets) -> Vec<u8> {
        // The last character may not be whole, so the cut is before its first byte.
        let starts_a_long_character = |byte: &u8| byte & 0xC0 == 0xC0;
        let mut last_bytes = self.pending.iter().rev().take(4);
        let uncertain = last_bytes
            .position(starts_a_long_character)
            .map_or(0, |back| back + 1);
        let whole = self.pending.len() - uncertain;
        self.take(whole - secrets.open_end(&self.pending[..whole]))
    }

    /// All that is left, at the end of the stream.
    pub fn finish(&mut self) -> Vec<u8> {
        self.take(self.pending.len())
    }

    fn take(&mut self, cut: usize) -> Vec<u8> {
        let rest = self.pending.split_off(cut);
        self.open_line = self.open_line.saturating_sub(cut);
        std::mem::replace(&mut self.pending, rest)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn batches(bytes: &[u8], step: usize, secrets: &Secrets) -> Vec<Vec<u8>> {
        let mut framer = Framer::default();
        let mut batches: Vec<_> = bytes
            .chunks(step)
            .filter_map(|chunk| framer.push(chunk, secrets))
            .collect();
        batches.push(framer.finish());
        batches
    }

    #[test]
    fn a_secret_is_not_cut_when_another_starts_on_its_last_line() {
        let (mut secrets, value) = (Secrets::default(), "abc\nde\nfgh");
        secrets.add("KEY", value);
        for step in 1..20 {
            let batches = batches(format!("{value} ").repeat(50).as_bytes(), step, &secrets);
            assert!(batches.iter().all(|batch| batch.len() < 50));
            let hide = |batch: &Vec<u8>| {
                secrets
                    .hide_lines(str::from_utf8(batch).unwrap())
                    .into_owned()
            };
            assert_eq!(
                batches.iter().map(hide).collect::<String>(),
                "[secret:KEY] ".repeat(50)
            );
        }
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn batches_are_whole_lines_and_lose_nothing(text in "[aé🐝\n]{0,40}", step in 1usize..9) {
            let batches = batches(text.as_bytes(), step, &Secrets::default());
            prop_assert!(batches[..batches.len() - 1].iter().all(|batch| batch.ends_with(b"\n")));
            prop_assert_eq!(batches.concat(), text.as_bytes());
        }

        #[test]
        fn no_run_of_a_secrets_own_pieces_lets_it_through(
            value in "[ab][ab\n]{6,10}[ab]\n?",
            pieces in prop::collection::vec((0usize..8, 0usize..20), 1..8),
            step in 1usize..30,
        ) {
            let mut secrets = Secrets::default();
            secrets.add("KEY", &value);
            let piece = |&(start, length): &(usize, usize)| value.get(start..start + length).unwrap_or(&value);
            let batches = batches(pieces.iter().map(piece).collect::<String>().as_bytes(), step, &secrets);
            let shown: String = batches.iter().map(|batch| secrets.hide_lines(&String::from_utf8_lossy(batch)).into_owned()).collect();
            prop_assert!(!shown.contains(value.trim()), "{shown:?}");
        }

        #[test]
        fn a_secret_of_several_lines_is_never_cut(before in "[ab\n]{0,12}", step in 1usize..9) {
            let (mut secrets, value) = (Secrets::default(), "abc\nde\nfgh");
            secrets.add("KEY", value);
            let batches = batches(format!("{before}{value}\nend\n").as_bytes(), step, &secrets);
            let shown: String = batches.iter().map(|batch| secrets.hide_lines(&String::from_utf8_lossy(batch)).into_owned()).collect();
            prop_assert_eq!(shown, format!("{before}[secret:KEY]\nend\n"));
        }
    }
}
