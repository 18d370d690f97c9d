//! Numbers as people write them.

use jiff::{Span, SpanRelativeTo};
use plimsoll_core::units::{Dimension, Quantity};

use super::ratio::{self, PERCENT};

/// The mark before a number's fraction. The other one separates thousands.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, strum::VariantArray, strum::IntoStaticStr, strum::EnumMessage,
)]
#[strum(serialize_all = "kebab-case")]
pub enum DecimalMark {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

/// What a cell turns out to hold.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Reading {
    Number(Quantity),
    /// A number with either mark, but not the same one.
    Ambiguous,
    Text,
}

impl Reading {
    pub(super) fn quantity(&self) -> Option<Quantity> {
        if let Self::Number(found) = self { Some(*found) } else { None }
    }
}

/// The usual ways to write "no value", with those of Excel's locales, Docker, nvidia-smi and databases.
const MISSING: [&str; 22] = [
    "",
    "-",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "undefined",
    "--",
    "-- / --",
    "–",
    "—",
    "n.a.",
    "#nv",
    "#n/d",
    "nil",
    "\\n",
    "no data",
    "not available",
    "not supported",
    "unknown error",
];

/// Whether a cell says that it has no value, perhaps in brackets.
#[inline]
pub(super) fn is_missing(text: &str) -> bool {
    !text.as_bytes().first().is_some_and(u8::is_ascii_digit) && is_word_for_missing(text)
}

fn is_word_for_missing(text: &str) -> bool {
    let inner = [('[', ']'), ('<', '>'), ('(', ')')]
        .into_iter()
        .find_map(|(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    let text = inner.unwrap_or(text);
    !text.starts_with(|letter: char| letter.is_ascii_digit())
        && (MISSING.iter().any(|word| text.eq_ignore_ascii_case(word)) || inner == Some("unknown"))
}

fn is_space(letter: char) -> bool {
    letter.is_whitespace() || letter == '\'' || letter == '’'
}

/// The two amounts of `500MiB / 2GiB`.
pub(super) fn halves(text: &str) -> Option<(&str, &str)> {
    let (first, second) = text.split_once('/')?;
    let is_bytes = |half: &str| {
        let found = read_single(half, DecimalMark::Point).or_else(|| read_single(half, DecimalMark::Comma));
        found.is_some_and(|found| found.dimension() == Some(Dimension::Bytes))
    };
    Some((first.trim_end(), second.trim_start())).filter(|_| is_bytes(first) && is_bytes(second))
}

/// Reads `1h 22m`, `2 days`, `PT90S` or `01:22:00`. A day is 24 hours.
pub(super) fn duration(text: &str) -> Option<Quantity> {
    // Grafana writes `1.5 day`, but a span has fractions only of hours and less.
    let (count, word) = ratio::split_word(text);
    if let Some((_, days)) =
        [("day", 1.0), ("week", 7.0)].iter().find(|unit| unit.0 == word.trim_end_matches('s'))
        && let Ok(count) = count.trim_end().parse::<f64>()
    {
        return Quantity::new(count * days * 86_400.0, "s");
    }
    let length = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Quantity::new(length.as_secs_f64(), "s")
}

/// A duration that can be nothing else. A clock may give the time of day, and `3d` is a name.
fn duration_in_words(text: &str) -> Option<Quantity> {
    let is_worded = text.starts_with(|letter: char| letter.is_ascii_digit()) || text.starts_with("PT");
    (is_worded && text.matches(char::is_alphabetic).count() > 1).then(|| duration(text)).flatten()
}

/// The exponent that Grafana abbreviates in `1.05K req/s` and `2 Mil`. Alone, `4K` is a name and `4 B` is bytes.
fn exponent(suffix: &str, is_spaced: bool, is_rate: bool) -> Option<&'static str> {
    let words = if is_rate { ["K", "M", "B", "T"] } else { ["K", "Mil", "Bil", "Tri"] };
    let index = words.iter().position(|word| *word == suffix).filter(|_| is_spaced || is_rate)?;
    Some(["e3", "e6", "e9", "e12"][index])
}

/// Reads `text` as written with `mark`, if that is possible.
pub(super) fn read_with(text: &str, mark: DecimalMark) -> Option<Quantity> {
    read_single(halves(text).map_or(text, |halves| halves.0), mark)
}

fn read_single(text: &str, mark: DecimalMark) -> Option<Quantity> {
    let (point, thousands) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (text, ratio) = ratio::split(text);
    let text = text.trim().trim_matches(['$', '€', '£']).trim();
    let (number, suffix) = ratio::split_word(text);
    let is_rate = ratio.is_some_and(|ratio| ratio.ending != PERCENT);
    let (exponent, suffix) = exponent(suffix, number.ends_with(char::is_whitespace), is_rate)
        .map_or(("", suffix), |exponent| (exponent, ""));
    let number = number.trim_end();
    let (sign, number) = number.strip_prefix(['-', '−']).map_or(("", number), |rest| ("-", rest));
    let (whole, fraction) = number.split_once(point).unwrap_or((number, ""));
    let groups: Vec<&str> = whole.split(|letter| letter == thousands || is_space(letter)).collect();
    if let [first, rest @ ..] = groups.as_slice()
        && !rest.is_empty()
        && (!(1..=3).contains(&first.len())
            || first.starts_with('0')
            || rest.iter().any(|group| group.len() != 3))
    {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    Quantity::new(format!("{sign}{}{point}{fraction}{exponent}", groups.concat()).parse().ok()?, suffix)
}

/// Reads `text` with the column's mark or, where that is unknown, with the only one that fits.
pub(super) fn read(text: &str, mark: Option<DecimalMark>) -> Reading {
    let found = match mark {
        Some(mark) => read_with(text, mark),
        None => match (read_with(text, DecimalMark::Point), read_with(text, DecimalMark::Comma)) {
            (Some(first), Some(second)) if first != second => return Reading::Ambiguous,
            (first, second) => first.or(second),
        },
    };
    found.or_else(|| duration_in_words(text)).map_or(Reading::Text, Reading::Number)
}
