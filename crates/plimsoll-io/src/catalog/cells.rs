//! Amounts and prices among words, as in `2 vCPUs for a 7h 12m burst` and `$0.096 hourly`.

use std::sync::LazyLock;

use regex::Regex;

use crate::FileError;
use crate::measurements::words::Words;
use crate::table::Row;
use crate::table::calendar::is_among;

/// Providers bill a month as a twelfth of 365 days.
const HOURS_PER_MONTH: f64 = 730.0;
/// Each period's words, the abbreviations that mean it only after `per`, and its hours.
const PERIODS: [(&str, &str, f64); 7] = [
    ("hour hours hourly hr hrs perhour", "h", 1.0),
    ("month months monthly mo mth permonth", "mon", HOURS_PER_MONTH),
    ("year yearly annual annually yr peryear", "y annum", 12.0 * HOURS_PER_MONTH),
    ("week weekly", "wk", 168.0),
    ("day days daily", "d", 24.0),
    ("minute minutely", "min", 1.0 / 60.0),
    ("second secondly", "s sec", 1.0 / 3600.0),
];
pub(super) const CURRENCIES: &str = "usd eur gbp jpy cny inr aud cad chf dollar dollars euro euros";
/// Parts of a currency, and how many make a whole one.
const SUBUNITS: [(&str, f64); 5] = [
    ("millicents millicent", 1e5),
    ("cents cent ct cts usc pence paise", 100.0),
    ("mills millidollars milliusd", 1e3),
    ("micros microdollars microusd", 1e6),
    ("nanos nanodollars nanousd", 1e9),
];

/// How many of the subunit that some words name, as in `cents/hr`, make a whole one.
pub(super) fn subunits(words: &Words) -> Option<f64> {
    SUBUNITS.iter().find(|(names, _)| words.has(names) && !words.has("centos percent")).map(|pair| pair.1)
}

/// A number after any currency, and what follows it.
static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^(?:[A-Z]{3}|[A-Z]{0,2}\p{Sc})?\s*(-?\.?[0-9](?:[.,'\s]?[0-9])*(?:[eE][-+]?[0-9]+)?)\s*(.*)$",
    )
    .expect("the pattern is valid")
});

/// The digits that a cell starts with, and the rest.
pub(super) fn split(text: &str) -> Option<(&str, &str)> {
    let (_, [digits, rest]) = AMOUNT.captures(text)?.extract();
    Some((digits, rest))
}

pub(super) fn is_period(word: &str) -> bool {
    PERIODS.iter().any(|(names, short, _)| is_among(word, names) || is_among(word, short))
}

/// The hours in the first period that some words name, as in `$/mo` or `100 Hours`. `3 year` is a term, and no period.
pub(super) fn hours(words: &Words) -> Option<f64> {
    let list: Vec<&str> = words.iter().collect();
    let at = |position: usize| {
        let (word, before) = (list[position], position.checked_sub(1).map_or("", |before| list[before]));
        let is_named = |(names, short, _): &&(&str, &str, f64)| {
            is_among(word, names) || before == "per" && is_among(word, short)
        };
        let hours = PERIODS.iter().find(is_named)?.2;
        let count = before.parse::<u16>().ok().filter(|count| *count > 0);
        let is_term = hours > HOURS_PER_MONTH && (count.is_some() || is_among(before, "one two three"));
        (!is_term).then(|| hours * count.filter(|_| word.ends_with('s')).map_or(1.0, f64::from))
    };
    let is_joined = |word: &str| list.iter().any(|whole| whole.ends_with(word) || whole.starts_with(word));
    let joined = [("hour", 1.0), ("month", HOURS_PER_MONTH)].into_iter().find(|(word, _)| is_joined(word));
    (0..list.len()).find_map(at).or(joined.map(|pair| pair.1))
}

/// The hours in the period that a cell, or the end of one, names.
pub(super) fn hours_in(text: &str) -> Option<f64> {
    hours(&Words::of(&format!("per {text}")))
}

/// A price, and the hours that it is for if the cell says. A cell with no digit, such as `unavailable`, has none.
pub(super) fn price(row: &Row, column: usize) -> Result<Option<(f64, Option<f64>)>, FileError> {
    let text = row.text(column);
    if !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return Ok(None);
    }
    let unreadable = || row.error(column, "is not a price such as 0.096 or $70 monthly; correct it");
    let (digits, rest) = split(text).ok_or_else(unreadable)?;
    let words = Words::of(rest);
    let is_known = |word: &str| is_period(word) || is_among(word, CURRENCIES) || is_among(word, "per a an");
    if !words.iter().all(is_known) {
        return Err(unreadable());
    }
    Ok(Some((row.number_in(column, digits)?, hours_in(rest))))
}

/// A count such as `2`, `500m` or `2 vCPUs (1 core)`.
pub(super) fn count(row: &Row, column: usize) -> Result<Option<f64>, FileError> {
    match split(row.text(column)) {
        Some((digits, rest)) if !["", "m"].contains(&rest) => row.number_in(column, digits).map(Some),
        _ => row.number(column),
    }
}
