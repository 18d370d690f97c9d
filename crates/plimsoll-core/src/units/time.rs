//! Moments and lengths of time, in whole seconds.

use std::fmt;
use std::str::FromStr;

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};

use super::ParseError;

const DAY: i64 = 86_400;
/// A century. The bound keeps sums of times and durations far from overflow.
const LONGEST: i64 = 36_525 * DAY;
/// Times before 1980 are taken to be a log's own seconds, with no calendar.
const FIRST_CALENDAR_TIME: i64 = 3652 * DAY;

/// The length of one step of a series: at least a second. In JSON it is a number of seconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct Step(i64);

impl Step {
    /// One minute.
    pub const MINUTE: Self = Self(60);
    /// One hour.
    pub const HOUR: Self = Self(3600);
    /// 24 hours.
    pub const DAY: Self = Self(DAY);
    /// Seven days.
    pub const WEEK: Self = Self(7 * 86_400);

    /// The length in seconds.
    pub const fn seconds(self) -> i64 {
        self.0
    }

    /// The latest multiple of this step that is not after `time`.
    pub const fn floor(self, time: i64) -> i64 {
        time - time.rem_euclid(self.0)
    }

    /// How many steps it takes to cover `seconds`.
    pub fn count_in(self, seconds: i64) -> usize {
        seconds.max(0).unsigned_abs().div_ceil(self.0.unsigned_abs()) as usize
    }
}

impl TryFrom<i64> for Step {
    type Error = ParseError;

    fn try_from(seconds: i64) -> Result<Self, ParseError> {
        if (1..=LONGEST).contains(&seconds) {
            Ok(Self(seconds))
        } else {
            Err(ParseError(format!("{seconds} s is not between a second and a century")))
        }
    }
}

impl FromStr for Step {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::try_from(parse_duration(text)?)
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&show_duration(self.0))
    }
}

/// Reads `90s`, `5m`, `1h30m`, `7d` or `0` as seconds. A day is 24 hours.
pub fn parse_duration(text: &str) -> Result<i64, ParseError> {
    let text = text.trim();
    if text == "0" {
        return Ok(0);
    }
    let length = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    match length {
        Ok(length) if length.subsec_nanos() != 0 => {
            Err(ParseError(format!("{text:?} is not a whole number of seconds")))
        }
        Ok(length) if (0..=LONGEST).contains(&length.as_secs()) => Ok(length.as_secs()),
        _ => Err(ParseError(format!("{text:?} is not a duration such as 90s, 5m, 24h or 7d"))),
    }
}

/// Writes seconds in the form that [`parse_duration`] reads.
pub fn show_duration(seconds: i64) -> String {
    let mut left = seconds;
    let mut text = String::new();
    for (length, symbol) in [(DAY, 'd'), (3600, 'h'), (60, 'm'), (1, 's')] {
        // People say "24h" and "36h", but "7d".
        if left >= length && (length != DAY || left >= 2 * DAY) {
            text += &format!("{}{symbol}", left / length);
            left %= length;
        }
    }
    if text.is_empty() { format!("{seconds}s") } else { text }
}

/// Reads Unix seconds or RFC 3339.
pub fn parse_time(text: &str) -> Result<i64, ParseError> {
    let text = text.trim();
    let time = text.parse::<i64>().map_or_else(|_| text.parse::<Timestamp>(), Timestamp::from_second);
    time.map(Timestamp::as_second).map_err(|_| {
        ParseError(format!("{text:?} is not Unix seconds or a time such as 2024-03-01T09:00:00Z"))
    })
}

/// Whether `time` is a date, and not the seconds of a log with no calendar.
pub fn has_calendar(time: i64) -> bool {
    time >= FIRST_CALENDAR_TIME
}

/// Writes a time in UTC, or as `day 3 14:00` for a log with no calendar.
pub fn show_time(time: i64) -> String {
    let clock = if time % 60 == 0 { "%H:%M" } else { "%H:%M:%S" };
    match Timestamp::from_second(time) {
        Ok(moment) if has_calendar(time) => {
            format!("{} {}Z", moment.strftime("%F"), moment.strftime(clock))
        }
        Ok(moment) => format!("day {} {}", time.div_euclid(DAY), moment.strftime(clock)),
        Err(_) => time.to_string(),
    }
}

/// Reads the name of a time zone.
pub fn parse_zone(name: &str) -> Result<jiff::tz::TimeZone, ParseError> {
    let unknown = "there is no such time zone; write a name such as Europe/Berlin or UTC";
    jiff::tz::TimeZone::get(name).map_err(|_| ParseError(unknown.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_survive_a_round_trip() {
        for (text, seconds) in [("5m", 300), ("1h30m", 5400), ("24h", DAY), ("7d", 7 * DAY)] {
            assert_eq!(parse_duration(text), Ok(seconds));
            assert_eq!(show_duration(seconds), text);
        }
        for text in ["1ms", "5", "-1h", "1mo", "soon", "0s"] {
            assert!(text.parse::<Step>().is_err(), "{text}");
        }
    }

    #[test]
    fn times_are_read_and_shown() {
        assert_eq!(parse_time("2011-05-01T19:00:00-04:00"), Ok(1_304_290_800));
        assert_eq!(show_time(1_304_290_800), "2011-05-01 23:00Z");
        assert_eq!(show_time(DAY + 600), "day 1 00:10");
        assert_eq!(Step::HOUR.floor(-1), -3600);
    }
}
