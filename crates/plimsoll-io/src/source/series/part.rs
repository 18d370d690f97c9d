//! A part of a time that has a column of its own, such as the month or the hour.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use crate::table::calendar::{self, month_of_name};
use crate::table::{Row, Written, ends_of_range, time_of_day};

pub(super) const DAY: f64 = 86_400.0;

/// What a column adds to a date.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Part {
    Quarter,
    Month,
    Week,
    Day,
    DayOfYear,
    /// A time of day such as `09:30`.
    Clock,
    /// `AM` or `PM`.
    Half,
    /// `930` for 09:30, whose last two digits count this many seconds each.
    Digits(f64),
    /// Hours, minutes or slots of so many seconds, of which the first has this number.
    Count {
        seconds: f64,
        first: f64,
    },
}

/// The date and time that a cell shows. For a moment with a zone, those of UTC.
pub(super) fn shown(written: Written) -> Option<DateTime> {
    match written {
        Written::Local(local) => Some(local),
        Written::Exact(seconds) => {
            Timestamp::from_second(seconds as i64).ok().map(|time| Offset::UTC.to_datetime(time))
        }
    }
}

/// A time of day that stands alone: also the start of `09:00-10:00`, and one that Excel put on its day zero.
pub(super) fn clock_cell(text: &str) -> Option<(SignedDuration, Option<Offset>)> {
    let is_day_zero = ["1899-12-3", "1900-01-0", "1904-01-01"].iter().any(|day| text.starts_with(day));
    let text = if is_day_zero { text.get("1899-12-31T".len()..)? } else { text };
    time_of_day(ends_of_range(text).map_or(text, |ends| ends.0))
}

impl Part {
    pub(super) fn add_to(self, written: Written, row: &Row<'_>, column: usize) -> Option<Written> {
        let (text, start) = (row.text(column), shown(written)?);
        let number = || row.number(column).ok().flatten();
        let small = || number().map(|number| number as i8);
        let day = |date: Option<Date>| date.map(|date| Written::Local(date.into()));
        let seconds = match self {
            Self::Quarter => {
                let quarter: i8 =
                    text.trim_start_matches('Q').parse().ok().filter(|quarter| (1..=4).contains(quarter))?;
                return day(Date::new(start.year(), 3 * quarter - 2, 1).ok());
            }
            Self::Month => return day(Date::new(start.year(), month_of_name(text).or_else(small)?, 1).ok()),
            Self::Week => return day(calendar::week(start.year(), small()?)),
            Self::Day => return day(Date::new(start.year(), start.month(), small()?).ok()),
            Self::DayOfYear => return day(start.date().with().day_of_year(number()? as i16).build().ok()),
            Self::Half => {
                let half = ["am", "pm"].iter().position(|half| text.eq_ignore_ascii_case(half))? as i8;
                return start.with().hour(start.hour() % 12 + 12 * half).build().ok().map(Written::Local);
            }
            Self::Clock => match clock_cell(text)? {
                clock @ (_, Some(_)) => return Written::of(start.date(), clock),
                (since_midnight, None) => since_midnight.as_secs_f64(),
            },
            Self::Digits(last) => {
                let digits = number()? * if last > 1.0 { 100.0 } else { 1.0 };
                let [hours, minutes, seconds] =
                    [digits / 1e4, digits / 100.0 % 100.0, digits % 100.0].map(f64::floor);
                (minutes < 60.0 && seconds < 60.0).then_some(3600.0 * hours + 60.0 * minutes + seconds)?
            }
            // A share of a day is rounded in its export.
            Self::Count { seconds, first } if seconds > 1.0 => ((number()? - first) * seconds).round(),
            Self::Count { seconds, first } => (number()? - first) * seconds,
        };
        let length =
            SignedDuration::try_from_secs_f64(seconds).ok().filter(|_| (0.0..=DAY).contains(&seconds))?;
        match written {
            // Midnight in UTC is how many tools write a plain date.
            Written::Exact(time) if time % DAY != 0.0 => Some(Written::Exact(time + seconds)),
            _ => start.checked_add(length).ok().map(Written::Local),
        }
    }
}
