//! Masking and line framing: however output is cut, nothing is lost and no secret is shown.

#![no_main]

use paseka_fuzz::lines::Framer;
use paseka_fuzz::secret::{Fragments, SHORTEST, Secrets, copy_hidden};

libfuzzer_sys::fuzz_target!(|input: (u8, &str, &str, &str)| {
    let (size_choice, before, after, secret) = input;
    let piece_size = usize::from(size_choice) + 1;
    if can_be_hidden(secret) {
        let output = format!("{before}{secret}{after}");
        check_masking(&output, secret, piece_size);
    }
});

fn can_be_hidden(secret: &str) -> bool {
    let is_too_short = secret.trim().len() < SHORTEST;
    // Such a value could be spelled anew by a label and what stands beside it.
    let resembles_label = secret.contains(['[', ']']) || "secret:KEY".contains(secret);
    !is_too_short && !resembles_label
}

fn check_masking(output: &str, secret: &str, piece_size: usize) {
    let mut secrets = Secrets::default();
    secrets.add("KEY", secret);

    let whole = secrets.hide(output);
    assert_hidden(secret, "whole text", &whole);

    let lines = hide_in_lines(&secrets, output, piece_size);
    assert_hidden(secret, "lines", &lines);

    let fragments = hide_in_fragments(&secrets, output, piece_size);
    assert_hidden(secret, "fragments", &fragments);

    let copy = hide_in_copy(&secrets, output);
    assert_hidden(secret, "a copy", &copy);
}

fn assert_hidden(secret: &str, way: &str, shown: &str) {
    assert!(!shown.contains(secret), "{way} shows it: {shown:?}");
}

/// Also checks that framing loses nothing.
fn hide_in_lines(secrets: &Secrets, output: &str, piece_size: usize) -> String {
    let mut framer = Framer::default();
    let mut batches = Vec::new();
    for piece in output.as_bytes().chunks(piece_size) {
        if let Some(batch) = framer.push(piece, secrets) {
            batches.push(batch);
        }
    }
    batches.push(framer.finish());
    assert_eq!(batches.concat(), output.as_bytes());

    let mut shown = String::new();
    for batch in &batches {
        let lines = str::from_utf8(batch).expect("whole characters");
        shown.push_str(&secrets.hide_lines(lines));
    }
    shown
}

fn hide_in_fragments(secrets: &Secrets, output: &str, piece_size: usize) -> String {
    let characters: Vec<char> = output.chars().collect();
    let mut fragments = Fragments::default();
    let mut shown = String::new();
    for piece in characters.chunks(piece_size) {
        let fragment: String = piece.iter().collect();
        shown.push_str(&fragments.push(secrets, fragment));
    }
    shown.push_str(&fragments.flush(secrets));
    shown
}

fn hide_in_copy(secrets: &Secrets, output: &str) -> String {
    let mut copy = Vec::new();
    copy_hidden(secrets, &mut output.as_bytes(), &mut copy).expect("memory takes it");
    String::from_utf8_lossy(&copy).into_owned()
}
