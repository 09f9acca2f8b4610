//! Durations as colonies write them: `45s`, `1h30m`, `1.5m`.

use std::time::Duration;

use super::problem::Problem;
use super::text::split_while;

const UNITS: [(&str, f64); 8] = [
    ("ns", 1e-9),
    ("us", 1e-6),
    ("µs", 1e-6),
    ("μs", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
];

/// Far beyond any run, and small enough to add to any instant.
const LONGEST: Duration = Duration::from_secs(10 * 365 * 86_400);

/// Reads a positive duration.
pub fn parse(text: &str) -> Result<Duration, Problem> {
    let duration = parse_with(text, &[])?;
    if duration.is_zero() {
        return Err(Problem::new(format!("the duration `{text}` is zero"))
            .hint("give a positive one, such as `10m`, or leave it out"));
    }
    Ok(duration)
}

/// Reads an age, which may also be zero or be given in days.
pub fn parse_age(text: &str) -> Result<Duration, Problem> {
    parse_with(text, &[("d", 86_400.0)])
}

fn parse_with(text: &str, more_units: &[(&str, f64)]) -> Result<Duration, Problem> {
    let text = text.trim();
    let invalid = || {
        Problem::new(format!("`{text}` is not a duration")).hint(
            "write a number and a unit (ms, s, m, h), such as `45s` or `1h30m`; a day is `24h`",
        )
    };
    if text.is_empty() {
        return Err(invalid());
    }
    if text.chars().all(is_numeric) {
        let hint = format!("write `{text}s` for seconds or `{text}m` for minutes");
        return Err(Problem::new(format!("the duration `{text}` has no unit")).hint(hint));
    }

    let mut seconds = 0.0;
    let mut rest = text;
    while !rest.is_empty() {
        let (number, after_number) = split_while(rest, is_numeric);
        let (unit, after_unit) = split_while(after_number, |c| !is_numeric(c));
        let number: f64 = number.parse().map_err(|_| invalid())?;
        let mut units = UNITS.iter().chain(more_units);
        let Some((_, unit_seconds)) = units.find(|(name, _)| *name == unit.trim()) else {
            return Err(invalid());
        };
        seconds += number * unit_seconds;
        rest = after_unit;
    }

    match Duration::try_from_secs_f64(seconds) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        _ => Err(Problem::new(format!("`{text}` is over ten years")).hint("give less")),
    }
}

fn is_numeric(c: char) -> bool {
    c.is_ascii_digit() || c == '.'
}

/// The whole milliseconds, as JSON and adapters get them.
pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// Writes a duration that [`parse`] reads back, to the millisecond.
pub fn format(duration: Duration) -> String {
    let ms = duration.as_millis();
    let parts = [
        (ms / 3_600_000, "h"),
        (ms / 60_000 % 60, "m"),
        (ms / 1000 % 60, "s"),
        (ms % 1000, "ms"),
    ];
    let mut text = String::new();
    for (count, unit) in parts {
        if count > 0 {
            text += &format!("{count}{unit}");
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}

/// Writes a measured time for people, with no more digits than they need.
pub fn rounded(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        1..60 => format!("{:.1}s", duration.as_secs_f64()),
        seconds => format(Duration::from_secs(seconds)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn pairs_and_decimals_add_up() {
        assert_eq!(parse("1h30m").unwrap().as_secs(), 5400);
        assert_eq!(parse(" 1.5m ").unwrap().as_secs(), 90);
        assert_eq!(parse_age("2d").unwrap().as_secs(), 172_800);
    }

    #[test]
    fn what_is_not_a_positive_duration_is_refused() {
        for text in [
            "",
            "30",
            "0s",
            "-5s",
            "1d",
            "s",
            "1.2.3s",
            "5m3",
            "99999999999h",
        ] {
            assert!(parse(text).is_err(), "{text}");
        }
        assert!(parse("30").unwrap_err().hint.unwrap().contains("`30s`"));
    }

    proptest! {
        #![proptest_config(crate::base::seeded())]

        #[test]
        fn what_is_written_reads_back(ms in 1u64..1_000_000_000) {
            let read = parse(&format(Duration::from_millis(ms))).unwrap();
            prop_assert!(read.abs_diff(Duration::from_millis(ms)) < Duration::from_micros(1));
        }

        #[test]
        fn any_text_is_read_or_refused_with_a_hint(text in "[0-9.hmsµn é-]{0,12}") {
            prop_assert!(parse(&text).map_or_else(|problem| problem.hint.is_some(), |read| !read.is_zero()));
        }
    }
}
