//! The rogue component of `tests/rogue`, and variants of it.

use super::{Colony, repository};

pub fn rogue() -> Vec<u8> {
    std::fs::read(repository().join("tests/fixtures/rogue.wasm")).unwrap()
}

/// The component with each text swapped for another of the same length.
pub fn patched(mut wasm: Vec<u8>, swaps: &[(&str, &str)]) -> Vec<u8> {
    for (old, new) in swaps {
        let places: Vec<usize> = memchr::memmem::find_iter(&wasm, old).collect();
        assert!(!places.is_empty() && old.len() == new.len());
        places
            .into_iter()
            .for_each(|at| wasm[at..at + old.len()].copy_from_slice(new.as_bytes()));
    }
    wasm
}

/// The rogue with one more core module, which it instantiates when it starts.
pub fn with_module(text: &str) -> Vec<u8> {
    const CORE_MODULE: u8 = 1;
    const CORE_INSTANCE: u8 = 2;
    let (mut wasm, mut at, mut modules) = (rogue(), 8, 0);
    while at < wasm.len() {
        modules += u8::from(wasm[at] == CORE_MODULE);
        let digits = wasm[at + 1..]
            .iter()
            .position(|byte| byte & 0x80 == 0)
            .unwrap()
            + 1;
        at += 1
            + digits
            + wasm[at + 1..=at + digits]
                .iter()
                .rev()
                .fold(0, |size, byte| size << 7 | usize::from(byte & 0x7f));
    }
    for (id, body) in [
        (CORE_MODULE, wat::parse_str(text).unwrap()),
        (CORE_INSTANCE, vec![1, 0, modules, 0]),
    ] {
        wasm.push(id);
        wasm.extend((0..5).map(|digit| {
            (body.len() >> (7 * digit)) as u8 & 0x7f | if digit < 4 { 0x80 } else { 0 }
        }));
        wasm.extend(body);
    }
    wasm
}

impl Colony {
    /// The component with a custom section that names the scratch folder, so that no cache has it.
    pub fn uncached(&self, mut wasm: Vec<u8>) -> Vec<u8> {
        let scratch = self.home.parent().unwrap();
        let name = scratch.file_name().unwrap().as_encoded_bytes();
        wasm.extend([0, name.len() as u8 + 1, name.len() as u8]);
        wasm.extend(name);
        wasm
    }

    /// The bee `b` on the rogue adapter, which is in `rogue.wasm`, and an agent that runs shell code.
    pub fn with_rogue(code: &str) -> Self {
        let colony = Self::new()
            .bee("b", "adapter: rogue\n")
            .stand_in("rogue-cli", code);
        colony.write("rogue.wasm", rogue());
        colony
    }
}
