//! The lock, and the YAML reader under it: what is read is written, and read again as the same.

#![no_main]

use std::path::Path;

use paseka_fuzz::adapter::lock::{self, Pin};

libfuzzer_sys::fuzz_target!(|text: &str| check_round_trip(text));

fn check_round_trip(text: &str) {
    let Some(pins) = parse_pins(text) else {
        return;
    };
    let written = lock::render(&pins).expect("it is written");
    assert_eq!(parse_pins(&written), Some(pins));
}

fn parse_pins(text: &str) -> Option<Vec<Pin>> {
    let declared = lock::parse(text, Path::new("adapters.lock")).ok()?;
    Some(declared.into_iter().map(|pin| pin.value).collect())
}
