//! Time zones as cells and headers name them.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use regex::Regex;

/// Abbreviations that mean one offset, in minutes.
const ABBREVIATIONS: [(&str, i32); 18] = [
    ("UTC GMT Z WET", 0),
    ("CET MEZ WEST", 60),
    ("CEST MESZ EET SAST", 120),
    ("EEST MSK", 180),
    ("HKT SGT AWST", 480),
    ("JST KST", 540),
    ("ACST", 570),
    ("AEST", 600),
    ("AEDT", 660),
    ("NZST", 720),
    ("NZDT", 780),
    ("BRT", -180),
    ("EDT", -240),
    ("EST CDT", -300),
    ("MDT", -360),
    ("MST PDT", -420),
    ("PST AKDT", -480),
    ("HST", -600),
];
/// Each of these is in use for several zones.
const AMBIGUOUS: [&str; 4] = ["CST", "IST", "BST", "AST"];
const REGIONS: [(&str, &str, &str); 4] = [
    ("ET", "eastern time", "America/New_York"),
    ("CT", "central time", "America/Chicago"),
    ("MT", "mountain time", "America/Denver"),
    ("PT", "pacific time", "America/Los_Angeles"),
];
/// Noon on 15 January and 15 July 2024, when a zone shows both of its abbreviations.
const SEASONS: [i64; 2] = [1_705_320_000, 1_721_044_800];

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Reads `Z`, `CET`, `+01:00`, `UTC-5` or `+0000 UTC`.
pub(super) fn offset(text: &str) -> Option<Offset> {
    static FORM: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?i:UTC|GMT)? ?([+−-]) ?([0-9]{1,2})(?::?([0-5][0-9]))?(?: .*)?$"));
    let named = ABBREVIATIONS.iter().find(|(names, _)| names.split(' ').any(|name| name == text));
    let minutes = named.map(|entry| entry.1).or_else(|| {
        let found = FORM.captures(text)?;
        let number = |group| found.get(group).and_then(|digits| digits.as_str().parse().ok()).unwrap_or(0);
        Some((60 * number(2) + number(3)) * if &found[1] == "+" { 1 } else { -1 })
    })?;
    Offset::from_seconds(60 * minutes).ok()
}

/// Reads an offset, or a name such as `Europe/Paris`.
pub(crate) fn zone_named(text: &str) -> Option<TimeZone> {
    offset(text).map(TimeZone::fixed).or_else(|| TimeZone::get(text).ok())
}

/// The zone that a heading gives its column.
#[derive(Debug, Clone, Default)]
pub(super) enum Stated {
    #[default]
    None,
    Zone(TimeZone),
    /// An abbreviation that several zones share.
    Ambiguous(String),
}

/// Whether it is the heading of the times in a log of Windows' Performance Monitor.
pub(super) fn is_perfmon(label: &str) -> bool {
    label.starts_with("(PDH-")
}

/// The zone in a heading. The user's zone is used where it agrees with one season's name or offset, since it
/// also knows when the clocks change.
pub(super) fn of_heading(label: &str, given: Option<&TimeZone>, first: Option<DateTime>) -> Stated {
    static OFFSET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"((?i:UTC|GMT) ?[+−-] ?[0-9]{1,2}(?::?[0-9]{2})?)|[(\[ ]([+−-][0-9]{2}:?[0-9]{2})")
    });
    if is_perfmon(label) {
        return of_perfmon(label, given, first).map_or(Stated::None, Stated::Zone);
    }
    let written = OFFSET.captures(label).and_then(|found| offset(found.get(1).or(found.get(2))?.as_str()));
    let names = label.split(|letter: char| !(letter.is_ascii_alphanumeric() || "/_-".contains(letter)));
    let (lower, mut words) = (label.to_lowercase(), label.split(|letter: char| !letter.is_alphabetic()));
    let region = REGIONS
        .iter()
        .find(|(short, long, _)| lower.contains(long) || words.clone().any(|word| word == *short));
    let mut names = names.filter(|name| name.contains('/')).chain(region.map(|region| region.2));
    if let Some(zone) =
        written.map(TimeZone::fixed).or_else(|| names.find_map(|name| TimeZone::get(name).ok()))
    {
        return Stated::Zone(zone);
    }
    let of_word = |word: &str| {
        let upper = word.to_uppercase();
        if upper == "GMT" || upper.ends_with("UTC") || upper.starts_with("UTC") {
            return Some(Stated::Zone(TimeZone::UTC));
        }
        if AMBIGUOUS.contains(&upper.as_str()) {
            return Some(if given.is_some() { Stated::None } else { Stated::Ambiguous(upper) });
        }
        let offset =
            offset(&upper).filter(|_| word == upper || !["WEST", "WET", "Z"].contains(&upper.as_str()))?;
        let mut seasons = SEASONS.into_iter().filter_map(|second| Timestamp::from_second(second).ok());
        let given =
            given.filter(|zone| seasons.any(|moment| zone.to_offset_info(moment).abbreviation() == upper));
        Some(Stated::Zone(given.cloned().unwrap_or(TimeZone::fixed(offset))))
    };
    words.find_map(of_word).unwrap_or_default()
}

/// `(PDH-CSV 4.0) (Pacific Standard Time)(480)` ends in the minutes to add to reach UTC when the log began.
fn of_perfmon(label: &str, given: Option<&TimeZone>, first: Option<DateTime>) -> Option<TimeZone> {
    let bias: i16 = label.strip_suffix(')')?.rsplit_once('(')?.1.parse().ok()?;
    let fixed = TimeZone::fixed(Offset::from_seconds(-60 * i32::from(bias)).ok()?);
    let agrees = |zone: &&TimeZone| {
        !label.contains("UTC")
            && !label.contains("Universal")
            && first.is_some_and(|first| zone.to_timestamp(first).ok() == fixed.to_timestamp(first).ok())
    };
    Some(given.filter(agrees).cloned().unwrap_or(fixed))
}
