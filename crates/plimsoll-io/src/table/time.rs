//! Times as people write them.

use std::sync::LazyLock;

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::Regex;

use super::calendar::{self, is_weekday, month_of_name, recent_year};
use super::zone;

/// What stands between the parts of a date.
const BETWEEN: [char; 8] = ['/', '-', '.', ',', ' ', '年', '月', '日'];

/// Which comes first in a date such as `01/02/2024`.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum DateOrder {
    /// 1 February.
    DayFirst,
    /// 2 January.
    MonthFirst,
}

/// A time as written.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Written {
    /// Unix seconds, or those of a log's own clock.
    Exact(f64),
    Local(DateTime),
}

impl Written {
    /// A length of time after the start of a day, with the offset that follows it.
    pub(crate) fn of(date: Date, (since_midnight, offset): (SignedDuration, Option<Offset>)) -> Option<Self> {
        let local = DateTime::from(date).checked_add(since_midnight).ok()?;
        match offset {
            Some(offset) => offset.to_timestamp(local).ok().map(|exact| Self::Exact(seconds_of(exact))),
            None => Some(Self::Local(local)),
        }
    }
}

pub(super) fn seconds_of(moment: Timestamp) -> f64 {
    moment.as_second() as f64 + f64::from(moment.subsec_nanosecond()) / 1e9
}

/// The first and the last moment at which a zone's clocks show a time. They differ when clocks go back.
pub(crate) fn passes(local: DateTime, zone: &TimeZone) -> Option<[f64; 2]> {
    let choices = zone.to_ambiguous_timestamp(local);
    Some([choices.compatible().ok()?, choices.later().ok()?].map(seconds_of))
}

/// Reads a date with or without a time of day. A month, a quarter or a week stands for its start.
pub(super) fn read(text: &str, order: DateOrder) -> Option<Written> {
    if text.len() < "1/2/24".len() || !(text.contains(BETWEEN) || text.contains(['T', 'Q', 'W'])) {
        return None;
    }
    if let Ok(exact) = text.parse() {
        return Some(Written::Exact(seconds_of(exact)));
    }
    if text.ends_with(']') {
        return text.parse().ok().map(|zoned: ZonedDateTime| Written::Exact(seconds_of(zoned.timestamp())));
    }
    let local = text.parse().ok().filter(|_| text.contains(['-', 'T']));
    local.map(Written::Local).or_else(|| spelled(text, order))
}

/// The first run of digits or of letters, and what follows it.
fn next_part(text: &str) -> Option<(&str, &str)> {
    let text = text.trim_start_matches(BETWEEN);
    let is_number = text.starts_with(|letter: char| letter.is_ascii_digit());
    let goes_on = |letter: char| {
        if is_number { letter.is_ascii_digit() } else { letter.is_alphabetic() && !BETWEEN.contains(&letter) }
    };
    Some(text.split_at(text.len() - text.trim_start_matches(goes_on).len()))
        .filter(|(part, _)| !part.is_empty())
}

fn spelled(text: &str, order: DateOrder) -> Option<Written> {
    let text = next_part(text).filter(|(word, _)| is_weekday(word)).map_or(text, |(_, rest)| rest);
    let (mut parts, mut rest) = (Vec::with_capacity(3), text);
    // Apache has a colon after the year. Before any other colon stands an hour.
    while parts.len() < 3
        && let Some((part, after)) =
            next_part(rest).filter(|(part, after)| part.len() == 4 || !after.starts_with(':'))
    {
        parts.push(part);
        rest = after;
    }
    // Dates with dots are day first wherever they are used.
    let order = if text[..text.len() - rest.len()].contains('.') { DateOrder::DayFirst } else { order };
    // As `date` prints it: `Mon Mar  2 09:00:00 UTC 2026`.
    if parts.len() == 2 && !rest.is_empty() && month_of_name(parts[0]).is_some() {
        let (clock, year) = rest.rsplit_once(' ')?;
        parts.push(year);
        rest = clock;
    }
    let is_number =
        parts.len() == 2 && !text.contains(['-', '/', '年']) && !text.contains(char::is_alphabetic);
    let date = date_of(&parts, order).filter(|_| !is_number)?;
    let clock = rest.trim_start_matches(['日', ',', 'T', ':', '_', '@', ' ', '\u{a0}', '\u{202f}']);
    let clock = ["at ", ". ", "- "].iter().find_map(|word| clock.strip_prefix(word)).unwrap_or(clock);
    match clock {
        "" | "." | "月" => Some(Written::Local(date.into())),
        _ if parts.len() < 3 => None,
        "UTC" | "GMT" => Written::of(date, (SignedDuration::ZERO, Some(Offset::UTC))),
        _ => Written::of(date, time_of_day(clock)?),
    }
}

fn date_of(parts: &[&str], order: DateOrder) -> Option<Date> {
    let month_of = |text: &str| month_of_name(text).or_else(|| text.parse().ok());
    let is_year = |text: &str| text.len() == 4 && text.starts_with(|letter: char| letter.is_ascii_digit());
    let (year, month, day) = match *parts {
        [year, "W", week] => return calendar::week(recent_year(year)?, week.parse().ok()?),
        [year, "Q", quarter] | ["Q", quarter, year] => {
            let month = ["1", "2", "3", "4"].iter().position(|known| *known == quarter)? * 3 + 1;
            return Date::new(recent_year(year)?, month as i8, 1).ok();
        }
        [year, month] | [month, year] if recent_year(year).is_some() => (year, month, "1"),
        [year, month, day] if is_year(year) => (year, month, day),
        [month, day, year] if month_of_name(month).is_some() => (year, month, day),
        [day, month, year] if order == DateOrder::DayFirst || month_of_name(month).is_some() => {
            (year, month, day)
        }
        [month, day, year] => (year, month, day),
        _ => return None,
    };
    // Two digits are read as POSIX reads them.
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (2, year @ 0..69) => 2000 + year,
        (2, year) => 1900 + year,
        (4, year @ 1000..) => year,
        _ => return None,
    };
    Date::new(year, month_of(month)?, day.parse().ok()?).ok()
}

/// Reads `09:30`, `9:30:00.250 PM`, `9 am`, `24:00` or `09:30:00 +0100`, as the time since midnight.
pub(crate) fn time_of_day(text: &str) -> Option<(SignedDuration, Option<Offset>)> {
    static FORM: LazyLock<Regex> = LazyLock::new(|| {
        zone::pattern(concat!(
            r"^([0-9]{1,2})(?:[:.h]([0-5][0-9])(?:[:.]([0-5][0-9])(?:[.,]([0-9]{1,9}))?)?)?",
            r"\s*(?:([AaPp])\.?\s?[Mm]\.?|Uhr)?\s*(.*)$"
        ))
    });
    let found = FORM.captures(text)?;
    let group = |index| found.get(index).map_or("", |found| found.as_str());
    let [hour, minute, second, fraction] = [1, 2, 3, 4].map(|index| group(index).parse::<i64>().unwrap_or(0));
    let hour = match group(5) {
        "" => hour,
        _ if !(1..=12).contains(&hour) => return None,
        half => hour % 12 + if half.eq_ignore_ascii_case("p") { 12 } else { 0 },
    };
    let nanoseconds = fraction * 10i64.pow(9 - group(4).len() as u32);
    let since_midnight = SignedDuration::new(3600 * hour + 60 * minute + second, nanoseconds as i32);
    let offset = if group(6).is_empty() { None } else { Some(zone::offset(group(6))?) };
    (since_midnight <= SignedDuration::from_hours(24)).then_some((since_midnight, offset))
}

/// The two ends of `09:00-10:00` or `2024-03-01 09:00 - 10:00`, which could also be a time and its offset.
pub(crate) fn ends_of_range(text: &str) -> Option<(&str, &str)> {
    let (start, end) = text.rsplit_once(['-', '–'])?;
    let is_clock = time_of_day(end.trim_start()).is_some();
    (is_clock && start.matches(':').count() == end.matches(':').count()).then(|| (start.trim_end(), end))
}

/// What one cell says about the order of day and month.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum OrderHint {
    Only(DateOrder),
    Either,
    Irrelevant,
}

pub(super) fn order_hint(text: &str) -> OrderHint {
    match (read(text, DateOrder::DayFirst), read(text, DateOrder::MonthFirst)) {
        (Some(_), None) => OrderHint::Only(DateOrder::DayFirst),
        (None, Some(_)) => OrderHint::Only(DateOrder::MonthFirst),
        (first, second) if first != second => OrderHint::Either,
        _ => OrderHint::Irrelevant,
    }
}

/// Whether it is a date with its day and month in either order.
pub(super) fn is_date(text: &str) -> bool {
    [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().any(|order| read(text, order).is_some())
}

/// How many ticks of a numeric clock make a second, judged by a typical reading.
///
/// Size decides before the header does, since exports often say milliseconds and hold seconds.
pub(super) fn ticks_per_second(typical: f64, header_unit: Option<f64>) -> f64 {
    /// 1973 in Unix seconds. Smaller readings count from the log's own start.
    const CALENDAR: f64 = 1e8;
    let by_size = [1e9, 1e6, 1e3, 1.0].into_iter().find(|ticks| typical >= CALENDAR * ticks);
    by_size.or(header_unit.map(f64::recip)).unwrap_or(1.0)
}

/// Whether sorted readings look like a spreadsheet's count of days, between 1995 and 2050.
pub(super) fn are_day_numbers(sorted: &[f64]) -> bool {
    let in_range = sorted.iter().all(|days| (34_700.0..54_800.0).contains(days));
    let gaps = || sorted.windows(2).map(|pair| pair[1] - pair[0]);
    // Readings that are all 30 apart are seconds.
    let has_months = gaps().any(|gap| gap == 31.0);
    let is_days = |gap: &f64| *gap <= 7.0 || (has_months && (28.0..=31.0).contains(gap));
    in_range && sorted.len() > 1 && gaps().filter(is_days).count() * 2 >= sorted.len()
}
