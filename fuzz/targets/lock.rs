//! The lock, and the YAML reader under it: what is read is written, and read again as the same.

#![no_main]

use std::path::Path;

use paseka_fuzz::adapter::lock::{self, Pin};

fn pins(text: &str) -> Option<Vec<Pin>> {
    Some(
        lock::parse(text, Path::new("adapters.lock"))
            .ok()?
            .into_iter()
            .map(|pin| pin.value)
            .collect(),
    )
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(read) = pins(text) {
        assert_eq!(
            pins(&lock::render(&read).expect("it is written")),
            Some(read)
        );
    }
});
