//! Ids for agents that want a UUID. An adapter has no randomness but the request's seed.

/// A version 4 UUID. The same bits, such as [`Request::seed`](crate::Request::seed), give the same id.
pub fn uuid_v4(random: u128) -> String {
    spell(4, random)
}

/// A version 7 UUID, which sorts by time. It uses the low bits of `random`, so adding one gives a new id.
pub fn uuid_v7(now_ms: u64, random: u128) -> String {
    spell(7, (u128::from(now_ms) << 80) | (random & ((1 << 80) - 1)))
}

fn spell(version: u8, value: u128) -> String {
    let [a, b, c, d, e] = [(96, 32), (80, 16), (64, 12), (48, 14), (0, 48)]
        .map(|(shift, bits)| (value >> shift) as u64 & ((1 << bits) - 1));
    format!(
        "{a:08x}-{b:04x}-{version}{c:03x}-{:04x}-{e:012x}",
        d | 0x8000
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_and_the_variant_replace_random_bits() {
        assert_eq!(uuid_v4(0), "00000000-0000-4000-8000-000000000000");
        assert_eq!(uuid_v4(u128::MAX), "ffffffff-ffff-4fff-bfff-ffffffffffff");
    }

    #[test]
    fn version_7_starts_with_the_time() {
        assert_eq!(
            uuid_v7(0x0123_4567_89ab, u128::MAX),
            "01234567-89ab-7fff-bfff-ffffffffffff"
        );
    }
}
