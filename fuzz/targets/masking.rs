//! Masking and line framing: however output is cut, nothing is lost and no secret is shown.

#![no_main]

use paseka_fuzz::lines::Framer;
use paseka_fuzz::secret::{Fragments, SHORTEST, Secrets, copy_hidden};

libfuzzer_sys::fuzz_target!(|input: (u8, &str, &str, &str)| {
    let (step, before, after, value) = input;
    // A value with these could be spelled anew by a label and what stands beside it.
    if value.trim().len() < SHORTEST || value.contains(['[', ']']) || "secret:KEY".contains(value) {
        return;
    }
    let mut secrets = Secrets::default();
    secrets.add("KEY", value);
    let (output, step) = (format!("{before}{value}{after}"), usize::from(step) + 1);
    let check =
        |way: &str, shown: &str| assert!(!shown.contains(value), "{way} shows it: {shown:?}");

    check("whole text", &secrets.hide(&output));

    let mut framer = Framer::default();
    let mut batches: Vec<_> = output
        .as_bytes()
        .chunks(step)
        .filter_map(|chunk| framer.push(chunk, &secrets))
        .collect();
    batches.push(framer.finish());
    assert_eq!(batches.concat(), output.as_bytes());
    let lines = batches
        .iter()
        .map(|batch| str::from_utf8(batch).expect("whole characters"));
    check(
        "lines",
        &lines
            .map(|lines| secrets.hide_lines(lines))
            .collect::<String>(),
    );

    let (mut fragments, characters) = (Fragments::default(), output.chars().collect::<Vec<_>>());
    let shown: String = characters
        .chunks(step)
        .map(|piece| fragments.push(&secrets, piece.iter().collect()))
        .collect();
    check("fragments", &(shown + &fragments.flush(&secrets)));

    let mut copy = Vec::new();
    copy_hidden(&secrets, &mut output.as_bytes(), &mut copy).expect("memory takes it");
    check("a copy", &String::from_utf8_lossy(&copy));
});
