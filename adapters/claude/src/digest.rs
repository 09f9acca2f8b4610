//! A short stand-in for a text.
//!
//! Stored sessions hold these digests, so the value must never change, which Rust's own hasher does
//! not promise. This is SipHash-1-3 with a key of zero, over the text and the byte 0xff.

const INITIAL_STATE: [u64; 4] = [
    0x736f_6d65_7073_6575,
    0x646f_7261_6e64_6f6d,
    0x6c79_6765_6e65_7261,
    0x7465_6462_7974_6573,
];
const FINAL_ROUNDS: usize = 3;

pub fn of(text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    bytes.push(0xff);

    // The last word is filled with zeros, and ends with the lowest byte of the length.
    let length = bytes.len();
    bytes.resize(length / 8 * 8 + 7, 0);
    bytes.push(length.to_le_bytes()[0]);

    let mut state = INITIAL_STATE;
    let (words, _) = bytes.as_chunks();
    for word in words {
        let word = u64::from_le_bytes(*word);
        state[3] ^= word;
        state = round(state);
        state[0] ^= word;
    }

    state[2] ^= 0xff;
    for _ in 0..FINAL_ROUNDS {
        state = round(state);
    }
    let [a, b, c, d] = state;
    format!("{:016x}", a ^ b ^ c ^ d)
}

fn round([mut a, mut b, mut c, mut d]: [u64; 4]) -> [u64; 4] {
    a = a.wrapping_add(b);
    b = b.rotate_left(13) ^ a;
    a = a.rotate_left(32);
    c = c.wrapping_add(d);
    d = d.rotate_left(16) ^ c;
    a = a.wrapping_add(d);
    d = d.rotate_left(21) ^ a;
    c = c.wrapping_add(b);
    b = b.rotate_left(17) ^ c;
    c = c.rotate_left(32);
    [a, b, c, d]
}
