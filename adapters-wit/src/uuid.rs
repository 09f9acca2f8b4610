//! Ids for agents that want a UUID. An adapter has no randomness but the request's seed.

/// In version 7, this many random bits follow the 48 bits of the time.
const V7_RANDOM_BITS: u32 = 80;
/// The two bits `10`, which start the fourth group of a standard UUID.
const VARIANT: u64 = 0x8000;

/// A version 4 UUID. The same bits, such as [`Request::seed`](crate::Request::seed), give the same
/// id.
pub fn uuid_v4(random: u128) -> String {
    format_uuid(4, random)
}

/// A version 7 UUID, which sorts by time. It uses the low bits of `random`, so adding one gives a
/// new id.
pub fn uuid_v7(now_ms: u64, random: u128) -> String {
    let time_bits = u128::from(now_ms) << V7_RANDOM_BITS;
    let random_bits = random & ((1 << V7_RANDOM_BITS) - 1);
    format_uuid(7, time_bits | random_bits)
}

/// The version replaces the top four bits of the third group, and the variant the top two of the
/// fourth.
fn format_uuid(version: u8, bits: u128) -> String {
    let first = (bits >> 96) as u64;
    let second = (bits >> 80) as u64 & 0xffff;
    let third = (bits >> 64) as u64 & 0x0fff;
    let fourth = VARIANT | ((bits >> 48) as u64 & 0x3fff);
    let fifth = bits as u64 & 0xffff_ffff_ffff;
    format!("{first:08x}-{second:04x}-{version}{third:03x}-{fourth:04x}-{fifth:012x}")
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
