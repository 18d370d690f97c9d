//! Moments and lengths of time, in whole seconds.

use std::fmt;
use std::str::FromStr;

use jiff::{Span, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};

use super::{MONTH, ParseError, month_of, month_start};

const DAY: i64 = 86_400;
/// A century. The bound keeps sums of times and durations far from overflow.
const LONGEST: i64 = 36_525 * DAY;
/// Times before 1980 are taken to be a log's own seconds, with no calendar.
const FIRST_CALENDAR_TIME: i64 = 3652 * DAY;

/// Any run of calendar months is within this many seconds of as many mean ones.
const MONTH_SLACK: i64 = 3 * DAY;

/// The length of one step of a series: at least a second. In JSON it is a number of seconds.
///
/// A multiple of the mean month, 2,629,746 seconds, stands for calendar months, which differ in length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "i64", into = "i64")]
pub struct Step {
    seconds: i64,
    /// Whether it was written as `1w`, a week from Monday, and not as `7d`.
    is_calendar_week: bool,
}

impl Step {
    /// One minute.
    pub const MINUTE: Self = Self::of(60);
    /// One hour.
    pub const HOUR: Self = Self::of(3600);
    /// 24 hours.
    pub const DAY: Self = Self::of(DAY);
    /// Seven days.
    pub const WEEK: Self = Self::of(7 * DAY);
    /// A calendar month.
    pub const MONTH: Self = Self::of(MONTH);
    /// Three calendar months.
    pub const QUARTER: Self = Self::of(3 * MONTH);

    const fn of(seconds: i64) -> Self {
        Self { seconds, is_calendar_week: false }
    }

    /// How many calendar months it is, if it is made of those.
    pub fn months(self) -> Option<i64> {
        (self.seconds % MONTH == 0).then_some(self.seconds / MONTH)
    }

    /// Whether its steps begin where the calendar says: on a Monday, or on the first of a month.
    pub fn follows_calendar(self) -> bool {
        self.is_calendar_week || self.months().is_some()
    }

    /// The time `steps` steps after `start`, or before it.
    pub fn after(self, start: i64, steps: i64) -> i64 {
        let Some(months) = self.months() else { return start + steps * self.seconds };
        let first = month_of(start);
        month_start(first + steps * months) + (start - month_start(first))
    }

    /// The length in seconds. For months, it is the mean length.
    pub const fn seconds(self) -> i64 {
        self.seconds
    }

    /// The latest multiple of this step that is not after `time`.
    pub const fn floor(self, time: i64) -> i64 {
        time - time.rem_euclid(self.seconds)
    }

    /// How many steps it takes to cover `seconds`.
    pub fn count_in(self, seconds: i64) -> usize {
        let slack = if self.months().is_some() && seconds > MONTH_SLACK { MONTH_SLACK } else { 0 };
        (seconds - slack).max(0).unsigned_abs().div_ceil(self.seconds.unsigned_abs()) as usize
    }
}

impl From<Step> for i64 {
    fn from(step: Step) -> Self {
        step.seconds
    }
}

impl TryFrom<i64> for Step {
    type Error = ParseError;

    fn try_from(seconds: i64) -> Result<Self, ParseError> {
        if (1..=LONGEST).contains(&seconds) {
            Ok(Self::of(seconds))
        } else {
            Err(ParseError(format!("{seconds} s is not between a second and a century")))
        }
    }
}

impl FromStr for Step {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let step = Self::try_from(parse_duration(text)?)?;
        Ok(Self { is_calendar_week: step == Self::WEEK && text.contains(['w', 'W']), ..step })
    }
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&show_duration(self.seconds))
    }
}

/// Reads `6mo`, `1q`, `2y` or `month` as a number of months.
fn parse_months(text: &str) -> Option<i64> {
    let (count, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit())?);
    let months = match unit.trim_start() {
        "mo" | "month" | "months" => 1,
        "q" | "quarter" | "quarters" => 3,
        "y" | "year" | "years" => 12,
        _ => return None,
    };
    Some(months * if count.is_empty() { 1 } else { i64::from(count.parse::<u16>().ok()?) })
}

/// Reads `90s`, `5m`, `1h30m`, `7d`, `2w`, `6mo`, `1q`, `1y` or `0` as seconds. A day is 24 hours, and a month is
/// a twelfth of the mean year.
pub fn parse_duration(text: &str) -> Result<i64, ParseError> {
    let text = text.trim();
    if text == "0" {
        return Ok(0);
    } else if let Some(months) = parse_months(text).filter(|months| months * MONTH <= LONGEST) {
        return Ok(months * MONTH);
    }
    let text = if text == "week" { "1w" } else { text };
    let length = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    match length {
        Ok(length) if length.subsec_nanos() != 0 => {
            Err(ParseError(format!("{text:?} is not a whole number of seconds")))
        }
        Ok(length) if (0..=LONGEST).contains(&length.as_secs()) => Ok(length.as_secs()),
        _ => Err(ParseError(format!("{text:?} is not a duration such as 90s, 5m, 24h, 7d or 6mo"))),
    }
}

/// Writes seconds in the form that [`parse_duration`] reads.
pub fn show_duration(seconds: i64) -> String {
    match (seconds / MONTH, seconds % MONTH) {
        (months @ 1.., 0) if months % 12 == 0 => return format!("{}y", months / 12),
        (months @ 1.., 0) => return format!("{months}mo"),
        _ => {}
    }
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

/// Reads Unix seconds, RFC 3339, or a date for its start in UTC.
pub fn parse_time(text: &str) -> Result<i64, ParseError> {
    let text = text.trim();
    let time = match text.parse::<i64>() {
        Ok(seconds) => Timestamp::from_second(seconds),
        Err(_) if text.len() == "2024-03-01".len() => format!("{text}T00:00Z").parse(),
        Err(_) => text.parse(),
    };
    time.map(Timestamp::as_second).map_err(|_| {
        ParseError(format!("{text:?} is not Unix seconds, a date, or a time such as 2024-03-01T09:00:00Z"))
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
        for (text, seconds) in
            [("5m", 300), ("1h30m", 5400), ("24h", DAY), ("7d", 7 * DAY), ("6mo", 6 * MONTH)]
        {
            assert_eq!(parse_duration(text), Ok(seconds));
            assert_eq!(show_duration(seconds), text);
        }
        for text in ["1ms", "5", "-1h", "0mo", "soon", "0s"] {
            assert!(text.parse::<Step>().is_err(), "{text}");
        }
    }

    #[test]
    fn times_are_read_and_shown() {
        assert_eq!(parse_time("2011-05-01T19:00:00-04:00"), Ok(1_304_290_800));
        assert_eq!(parse_time("2011-05-02"), Ok(1_304_294_400));
        assert!(parse_time("05/02/2011").is_err() && parse_time("2011-05-02T09:00").is_err());
        assert_eq!(show_time(1_304_290_800), "2011-05-01 23:00Z");
        assert_eq!(show_time(DAY + 600), "day 1 00:10");
        assert_eq!(Step::HOUR.floor(-1), -3600);
    }
}
