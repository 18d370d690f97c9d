//! Nationwide public holidays, from the table that `make_holidays.py` writes.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use jiff::civil::Date;

use crate::units::ParseError;

const TABLE: &str = include_str!("holidays.txt");
/// The years that the table covers.
pub(super) const YEARS: RangeInclusive<i16> = 2010..=2040;

/// A country whose public holidays are known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Country {
    code: &'static str,
    holidays: &'static str,
}

impl FromStr for Country {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let wanted = if text.trim().eq_ignore_ascii_case("uk") { "GB" } else { text.trim() };
        let lines =
            TABLE.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '));
        let mut countries = lines.map(|(code, holidays)| Self { code, holidays });
        countries.find(|country| country.code.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
            ParseError(format!(
                "{text:?} is not a country with known holidays; write two letters, as in US, DE or IN"
            ))
        })
    }
}

impl fmt::Display for Country {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.code)
    }
}

impl fmt::Debug for Country {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// A date as days since 1970.
pub(super) fn day_number(year: i16, month: i8, day: i8) -> Option<i64> {
    let since = Date::new(year, month, day).ok()?.duration_since(Date::constant(1970, 1, 1));
    Some(since.as_hours() / 24)
}

impl Country {
    /// Each holiday's dates, as days since 1970.
    pub(super) fn holidays(self) -> Vec<Vec<i64>> {
        let dates = |holiday: &str| -> Option<Vec<i64>> {
            if let Some((month, day)) = holiday.split_once('-') {
                let (month, day) = (month.parse().ok()?, day.parse().ok()?);
                return Some(YEARS.filter_map(|year| day_number(year, month, day)).collect());
            }
            let mut date = day_number(*YEARS.start(), 1, 1)?;
            let next = |gap: &str| {
                date += i64::from_str_radix(gap, 36).ok()?;
                Some(date)
            };
            holiday.split('.').map(next).collect()
        };
        self.holidays.split(' ').filter_map(dates).collect()
    }
}
