//! A cue's `schedule`: a cron expression, and the time zone in which it is read.

use std::fmt;

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::base::problem::Problem;
use crate::base::text;
use crate::yaml::{MAP_OR_OTHER, raise};

#[derive(Clone)]
pub struct Schedule {
    cron: Cron,
    zone: TimeZone,
    /// As people are shown it.
    pub written: String,
    pub text: Option<String>,
}

/// A cron expression, or a map with its time zone.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the key to editors")]
pub enum ScheduleKey {
    Line(String),
    Map(Fields),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    /// Five fields, or six with the seconds first.
    cron: String,
    /// Such as `Europe/Lisbon`. The default is UTC, since a colony's machines may differ.
    #[serde(default, alias = "time_zone", alias = "tz", alias = "zone")]
    timezone: Option<String>,
    /// The cue's `.Text`. The default is its description.
    #[serde(default)]
    text: Option<String>,
}

impl Schedule {
    fn new(fields: Fields) -> Result<Self, Problem> {
        let (expression, own_zone) = split_zone(fields.cron.trim());
        if let (Some(own), Some(key)) = (own_zone, &fields.timezone)
            && !own.eq_ignore_ascii_case(key.trim())
        {
            return Err(Problem::new("both `cron` and `timezone` name a time zone")
                .hint("keep one of them"));
        }
        let zone_name = fields
            .timezone
            .as_deref()
            .or(own_zone)
            .unwrap_or("UTC")
            .trim();
        let zone = TimeZone::get(zone_name).map_err(|_| {
            let problem = Problem::new(format!(
                "this machine knows no time zone `{}`",
                text::one_line(zone_name, 60)
            ));
            problem.hint("write one such as `Europe/Lisbon` or `UTC`; the package tzdata has them")
        })?;
        let unreadable = |why: String| {
            let problem = Problem::new(format!(
                "`{}` is no schedule: {why}",
                text::one_line(expression, 60)
            ));
            problem.hint(
                "write the minute, hour, day, month and weekday, and then any time zone, such as \"30 2 * * MON-FRI Europe/Lisbon\"",
            )
        };
        let cron = expression
            .parse()
            .map_err(|error: croner::errors::CronError| unreadable(error.to_string()))?;
        let schedule = Self {
            cron,
            zone,
            written: format!("{expression} {zone_name}"),
            text: fields.text,
        };
        if schedule.next_after(Timestamp::now()).is_none() {
            return Err(unreadable("that time never comes".into()));
        }
        Ok(schedule)
    }

    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let whole_seconds = Timestamp::from_second(time.as_second()).ok()?;
        let next = self
            .cron
            .find_next_occurrence(&whole_seconds.to_zoned_datetime(self.zone.clone()), false);
        Some(next.ok()?.timestamp())
    }
}

/// A line may have its zone in front, as `CRON_TZ=ZONE`, or as its last word.
fn split_zone(line: &str) -> (&str, Option<&str>) {
    if let Some(rest) = line.strip_prefix("CRON_TZ=").or(line.strip_prefix("TZ="))
        && let Some((zone, expression)) = rest.split_once(' ')
    {
        return (expression.trim(), Some(zone));
    }
    let names_a_zone = |word: &str| {
        let has_a_region = word
            .split_once('/')
            .is_some_and(|(_, city)| city.starts_with(char::is_alphabetic));
        has_a_region || word.eq_ignore_ascii_case("UTC")
    };
    match line.rsplit_once(' ') {
        Some((expression, zone)) if names_a_zone(zone) => (expression.trim(), Some(zone)),
        _ => (line, None),
    }
}

impl<'de> Deserialize<'de> for Schedule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = deserializer.deserialize_newtype_struct(MAP_OR_OTHER, FieldsVisitor)?;
        Self::new(fields).map_err(raise)
    }
}

struct FieldsVisitor;

impl<'de> Visitor<'de> for FieldsVisitor {
    type Value = Fields;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a schedule")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, line: D) -> Result<Fields, D::Error> {
        Ok(Fields {
            cron: String::deserialize(line)?,
            timezone: None,
            text: None,
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<Fields, A::Error> {
        Fields::deserialize(MapAccessDeserializer::new(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(cron: &str, after: &str, count: usize) -> Vec<String> {
        let schedule = Schedule::new(Fields {
            cron: cron.into(),
            timezone: None,
            text: None,
        })
        .unwrap();
        let first = schedule.next_after(after.parse().unwrap());
        let all = std::iter::successors(first, |time| schedule.next_after(*time));
        all.take(count).map(|time| time.to_string()).collect()
    }

    #[test]
    fn a_time_that_the_clocks_skip_or_repeat_comes_once() {
        let spring = times("30 2 * * * Europe/Berlin", "2027-03-27T12:00:00Z", 2);
        assert_eq!(spring, ["2027-03-28T01:00:00Z", "2027-03-29T00:30:00Z"]);
        let autumn = times(
            "CRON_TZ=Europe/Berlin 30 2 * * *",
            "2027-10-30T12:00:00Z",
            2,
        );
        assert_eq!(autumn, ["2027-10-31T00:30:00Z", "2027-11-01T01:30:00Z"]);
    }

    #[test]
    fn two_zones_are_refused() {
        let fields = Fields {
            cron: "0 9 * * * Asia/Tokyo".into(),
            timezone: Some("Europe/Lisbon".into()),
            text: None,
        };
        assert!(Schedule::new(fields).is_err_and(|problem| problem.message.contains("both")));
    }

    #[test]
    fn with_no_zone_it_is_utc() {
        assert_eq!(
            times("0 3 * * MON-FRI/2", "2027-01-01T03:00:00.5Z", 1),
            ["2027-01-04T03:00:00Z"]
        );
    }
}
