//! Calendar months, counted from January 1970, in UTC.

use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};

/// The mean length of a month in the Gregorian calendar, in seconds.
pub(crate) const MONTH: i64 = 2_629_746;

/// The month in which `time` lies. Beyond the calendar's ends, months are of even length.
pub(crate) fn month_of(time: i64) -> i64 {
    let date = Timestamp::from_second(time).map(|moment| Offset::UTC.to_datetime(moment));
    date.map_or(time.div_euclid(MONTH), |date| {
        12 * (i64::from(date.year()) - 1970) + i64::from(date.month()) - 1
    })
}

/// When `month` begins.
pub(crate) fn month_start(month: i64) -> i64 {
    let start = || {
        let year = i16::try_from(1970 + month.div_euclid(12)).ok()?;
        let first = Date::new(year, month.rem_euclid(12) as i8 + 1, 1).ok()?;
        Some(Offset::UTC.to_timestamp(first.into()).ok()?.as_second())
    };
    start().unwrap_or(month.saturating_mul(MONTH))
}

/// `seconds` after `time`, or before it. A whole number of mean months stands for calendar months.
pub(crate) fn time_after(time: i64, seconds: i64) -> i64 {
    let by_calendar = || {
        let months = Span::new().try_months((seconds % MONTH == 0).then_some(seconds / MONTH)?).ok()?;
        let moved = Offset::UTC.to_datetime(Timestamp::from_second(time).ok()?).checked_add(months).ok()?;
        Some(Offset::UTC.to_timestamp(moved).ok()?.as_second())
    };
    by_calendar().unwrap_or(time + seconds)
}
