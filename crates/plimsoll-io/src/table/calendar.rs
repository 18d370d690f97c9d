//! The names of months and weekdays in English, German, French and Spanish, and dates with no separators.

use jiff::civil::{Date, DateTime, ISOWeekDate, Weekday};

const MONTHS: [&str; 12] = [
    "jan january januar jän janv janvier ene enero",
    "feb february februar févr février febrero",
    "mar march mär mrz märz mars marzo",
    "apr april avr avril abr abril",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juil juillet julio",
    "aug august août ago agosto",
    "sep sept september septembre septiembre",
    "oct october okt oktober octobre octubre",
    "nov november novembre noviembre",
    "dec december dez dezember déc décembre dic diciembre",
];
const WEEKDAYS: &str = "mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday \
    saturday sunday mo di mi do fr sa so montag dienstag mittwoch donnerstag freitag samstag sonntag lundi mardi \
    mercredi jeudi vendredi samedi dimanche lunes martes miércoles jueves viernes sábado domingo";
const YEAR_WORDS: &str = "year yr yyyy jahr année annee año date iso calendar";

/// Whether `word` is among those of a list with spaces between them.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The number of the month with this name.
pub(crate) fn month_of_name(word: &str) -> Option<i8> {
    let word = word.starts_with(char::is_alphabetic).then(|| word.trim_end_matches('.').to_lowercase())?;
    (1..).zip(MONTHS).find(|(_, names)| is_among(&word, names)).map(|(month, _)| month)
}

pub(crate) fn is_weekday(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && is_among(&word.trim_end_matches('.').to_lowercase(), WEEKDAYS)
}

/// The Monday of an ISO week.
pub(crate) fn week(year: i16, week: i8) -> Option<Date> {
    ISOWeekDate::new(year, week, Weekday::Monday).ok().map(ISOWeekDate::date)
}

/// Four digits that are a year of Unix time, and no more than a century ahead.
pub(super) fn recent_year(text: &str) -> Option<i16> {
    text.parse().ok().filter(|year| (1970..2100).contains(year))
}

/// A way to write a date that is also a way to write something else.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Compact {
    /// `202403`, `20240328`, and on to `20240328093000`.
    Calendar,
    /// `240328`.
    ShortYear,
    /// `202413`.
    Week,
    /// `2024`.
    Year,
    /// Excel's `Mar-24`.
    NamedMonth,
}

impl Compact {
    /// The form of a column's numbers, if they are dates. A log's own seconds pass through 20,240,328 too, but
    /// few of those are a valid date, so several that nearly all are leave no doubt. For one or two, and for
    /// the forms that many numbers fit, the name must say so.
    pub(super) fn of(cells: &[&str], name: &str) -> Option<Self> {
        let says = |words: &[&str]| name.split('_').any(|word| words.contains(&word));
        let is_date = says(&["date", "day", "ds", "datum"]);
        let is_month = says(&["month", "yearmonth", "yyyymm", "period", "monat"]);
        let forms = [
            (Self::Week, says(&["week", "yearweek", "yyyyww", "woche", "kw"]).then_some(1)),
            (Self::Calendar, Some(if is_date || is_month { 1 } else { 3 })),
            (Self::ShortYear, is_date.then_some(1)),
            (Self::NamedMonth, is_month.then_some(1)),
            (Self::Year, name.split('_').all(|word| is_among(word, YEAR_WORDS)).then_some(1)),
        ];
        let times = || cells.iter().filter(|text| !is_placeholder(text));
        let fits = |form: Self, needed: usize| {
            let mut dates: Vec<DateTime> = times().filter_map(|text| form.read(text)).collect();
            let is_nearly_all = 10 * dates.len() >= 9 * times().count();
            dates.sort_unstable();
            dates.dedup();
            is_nearly_all && dates.len() >= needed
        };
        forms
            .into_iter()
            .find(|&(form, needed)| needed.is_some_and(|needed| fits(form, needed)))
            .map(|found| found.0)
    }

    pub(super) fn read(self, text: &str) -> Option<DateTime> {
        if self == Self::NamedMonth {
            let (month, year) = text.split_once(['-', ' '])?;
            return Date::new(recent_year(&format!("20{year}"))?, month_of_name(month)?, 1)
                .ok()
                .map(DateTime::from);
        }
        if !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let pair = |at: usize, absent: i8| {
            text.get(at..at + 2).and_then(|digits| digits.parse().ok()).unwrap_or(absent)
        };
        let year = || recent_year(&text[..4]);
        match (self, text.len()) {
            (Self::Calendar, 6 | 8 | 10 | 12 | 14) | (Self::Year, 4) => {
                DateTime::new(year()?, pair(4, 1), pair(6, 1), pair(8, 0), pair(10, 0), pair(12, 0), 0).ok()
            }
            (Self::ShortYear, 6) => Self::Calendar.read(&format!("20{text}")),
            (Self::Week, 6) => week(year()?, pair(4, 1)).map(DateTime::from),
            _ => None,
        }
    }
}

/// Whether a database wrote this for "no time".
pub(super) fn is_placeholder(text: &str) -> bool {
    text == "0" || text == "-1"
}
